use url::Url;

/// A host name with an optional port, in the form used to compare them: lower-case ASCII, without `:443`.
pub fn normalize_host(text: &str) -> Option<String> {
    if text.contains(['/', '\\', '@', '?', '#']) {
        return None;
    }
    Some(host_of(&Url::parse(&format!("https://{text}")).ok()?))
}

pub(crate) fn host_of(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
}
