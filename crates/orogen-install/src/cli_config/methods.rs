//! The `provider_installation` block.

use std::path::PathBuf;

use orogen_addr::{Dialect, ProviderSource};
use orogen_syntax::Diagnostic;
use url::Url;

use super::syntax::Item;

/// One place to look for providers, and the providers it applies to.
#[derive(Clone, Debug)]
pub struct Method {
    pub location: Location,
    pub(crate) include: Vec<Pattern>,
    pub(crate) exclude: Vec<Pattern>,
    pub(crate) download_retries: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Location {
    /// Each provider's own registry.
    Direct,
    FilesystemMirror(PathBuf),
    NetworkMirror {
        url: Url,
        trust_all_hashes: bool,
    },
    OciMirror {
        repository_template: String,
    },
}

impl Location {
    pub fn network_mirror(url: &str, trust_all_hashes: bool) -> Result<Location, String> {
        let url = Url::parse(&format!("{}/", url.trim_end_matches('/'))).ok().filter(|url| url.scheme() == "https");
        Ok(Location::NetworkMirror { url: url.ok_or("A network mirror is given by an https: URL.")?, trust_all_hashes })
    }
}

impl From<Location> for Method {
    fn from(location: Location) -> Method {
        Method { location, include: Vec::new(), exclude: Vec::new(), download_retries: None }
    }
}

impl Method {
    pub(crate) fn covers(&self, source: &ProviderSource) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    pub(super) fn decode(block: &Item, dialect: Dialect) -> Result<Method, Diagnostic> {
        let patterns = |key: &str| match block.get(key)? {
            Some(item) => item
                .texts()?
                .iter()
                .map(|text| Pattern::parse(text, dialect).map_err(|problem| item.invalid(problem)))
                .collect(),
            None => Ok(Vec::new()),
        };
        let include = patterns("include")?;
        let location = match block.key.as_str() {
            "direct" => Location::Direct,
            "filesystem_mirror" => Location::FilesystemMirror(block.required("path")?.text()?.into()),
            "network_mirror" => {
                let url = block.required("url")?;
                let trusted = block.get("trust_all_hashes")?.map(|item| item.parsed("true or false")).transpose()?;
                Location::network_mirror(url.text()?, trusted.unwrap_or(false)).map_err(|problem| url.invalid(problem))?
            }
            "oci_mirror" => Location::OciMirror { repository_template: decode_template(block.required("repository_template")?, &include)? },
            other => return Err(block.invalid(format!("{other:?} is not an installation method: use direct, filesystem_mirror, network_mirror, oci_mirror or dev_overrides."))),
        };
        let download_retries =
            block.get("download_retry_count")?.map(|item| item.parsed("a whole number")).transpose()?;
        Ok(Method { location, include, exclude: patterns("exclude")?, download_retries })
    }
}

const PLACEHOLDERS: [&str; 3] = ["${hostname}", "${namespace}", "${type}"];

/// The OCI repository that a `repository_template` gives for a provider.
pub(crate) fn fill_template(template: &str, parts: [&str; 3]) -> String {
    PLACEHOLDERS
        .iter()
        .zip(parts)
        .fold(template.to_owned(), |text, (placeholder, part)| text.replace(placeholder, part))
}

/// A template must tell apart all the providers that the method includes.
fn decode_template(item: &Item, include: &[Pattern]) -> Result<String, Diagnostic> {
    let template = item.text()?.replace(' ', "");
    if fill_template(&template, [""; 3]).contains(['$', '%']) {
        return Err(item.invalid(format!("A repository template can interpolate only {}.", PLACEHOLDERS.join(", "))));
    }
    for (index, placeholder) in PLACEHOLDERS.iter().enumerate() {
        let fixed = include.first().is_some_and(|first| {
            include.iter().all(|pattern| pattern.0[index] != "*" && pattern.0[index] == first.0[index])
        });
        if !fixed && !template.contains(placeholder) {
            return Err(item.invalid(format!(
                "The template must use {placeholder}, as \"include\" allows more than one value for it."
            )));
        }
    }
    Ok(template)
}

/// A provider address in which trailing parts may be `*`.
#[derive(Clone, Debug)]
pub(crate) struct Pattern([String; 3]);

impl Pattern {
    fn parse(text: &str, dialect: Dialect) -> Result<Pattern, String> {
        let invalid =
            || format!("{text:?} is not a provider pattern such as \"example.com/*/*\" or \"hashicorp/aws\".");
        let parts = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => [dialect.default_registry(), namespace, name],
            [host, namespace, name] => [host, namespace, name],
            _ => return Err(invalid()),
        };
        if parts.contains(&"") || parts.windows(2).any(|pair| pair[0] == "*" && pair[1] != "*") {
            return Err(invalid());
        }
        Ok(Pattern(parts.map(str::to_lowercase)))
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        self.0
            .iter()
            .zip([&source.host, &source.namespace, &source.name])
            .all(|(pattern, part)| pattern == "*" || **pattern == **part)
    }
}
