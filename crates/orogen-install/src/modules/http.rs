//! URLs that answer with another source address.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::RemoteSource;
use crate::error::Result;
use crate::net::{Answer, Network};

/// Asks a URL that is not an archive where the module is.
pub fn follow(network: &Network, mut url: Url) -> Result<RemoteSource> {
    url.query_pairs_mut().append_pair("terraform-get", "1").append_pair("tofu-get", "1");
    let answer = network.fetch(&network.netrc_request(url)?)?.successful()?;
    let location = answer
        .header("x-terraform-get")
        .map(str::to_owned)
        .or_else(|| meta_location(&String::from_utf8_lossy(&answer.body)));
    let location = location.ok_or_else(|| answer.invalid("it has neither an X-Terraform-Get header nor a meta element; if this URL is an archive, add ?archive=zip or the like"))?;
    next_source(&answer, &location)
}

/// A source address given by a server, perhaps relative to the URL that gave it.
pub fn next_source(answer: &Answer, location: &str) -> Result<RemoteSource> {
    let is_relative = ["/", "./", "../"].iter().any(|prefix| location.starts_with(prefix));
    let absolute = if is_relative { answer.link(location)?.into() } else { location.to_owned() };
    RemoteSource::parse(&absolute).map_err(|problem| answer.invalid(problem.trim_end_matches('.')))
}

fn meta_location(page: &str) -> Option<String> {
    static ATTRIBUTE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"([\w-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s"']+)"#).ok());
    let attribute = |element: &str, name: &str| {
        let found = ATTRIBUTE.as_ref()?.captures_iter(element).find(|found| found[1].eq_ignore_ascii_case(name))?;
        Some(found[2].trim_matches(['"', '\'']).replace("&amp;", "&"))
    };
    let mut elements = page
        .split('<')
        .filter_map(|rest| rest.split('>').next())
        .filter(|element| element.get(..4).is_some_and(|name| name.eq_ignore_ascii_case("meta")));
    attribute(
        elements.find(|element| matches!(attribute(element, "name").as_deref(), Some("terraform-get" | "tofu-get")))?,
        "content",
    )
}
