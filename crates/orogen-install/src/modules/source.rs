//! Module source addresses, normalised as the peers record them in `modules.json`.

use std::fmt;
use std::path::Path;

use orogen_addr::Dialect;
use url::{Url, form_urlencoded};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleSource {
    /// A path that starts with `./` or `../`, within the caller's package.
    Local(String),
    Registry {
        module: RegistryModule,
        subdir: String,
    },
    Remote(RemoteSource),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegistryModule {
    pub host: String,
    /// `namespace/name/system`
    pub path: String,
}

/// A directory within a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteSource {
    /// A URL, perhaps after a `git::` or like prefix.
    pub package: String,
    pub subdir: String,
}

impl ModuleSource {
    pub fn parse(text: &str, dialect: Dialect) -> Result<ModuleSource, String> {
        if ["./", "../", ".\\", "..\\"].iter().any(|prefix| text.starts_with(prefix)) {
            let path = clean_path(&text.replace('\\', "/"));
            return Ok(ModuleSource::Local(match path.as_str() {
                "." | ".." => path + "/",
                _ if path.starts_with("../") => path,
                _ => format!("./{path}"),
            }));
        }
        let (package, subdir) = split_subdir(text);
        match RegistryModule::parse(&package, dialect) {
            Some(module) => Ok(ModuleSource::Registry { module, subdir: checked_subdir(subdir)? }),
            None => RemoteSource::parse(text).map(ModuleSource::Remote),
        }
    }
}

impl RegistryModule {
    fn parse(text: &str, dialect: Dialect) -> Option<RegistryModule> {
        let (host, namespace, name, system) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name, system] => (dialect.default_registry().to_owned(), namespace, name, system),
            [host, namespace, name, system] if host.contains('.') => {
                (crate::normalize_host(host)?, namespace, name, system)
            }
            _ => return None,
        };
        let is_name = |part: &str| {
            let alphanumeric = |c: char| c.is_ascii_alphanumeric();
            part.starts_with(alphanumeric)
                && part.ends_with(alphanumeric)
                && part.chars().all(|c| alphanumeric(c) || c == '-' || c == '_')
        };
        let is_system =
            !system.is_empty() && system.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        let is_registry = host != "github.com" && host != "bitbucket.org";
        (is_registry && is_name(namespace) && is_name(name) && is_system)
            .then(|| RegistryModule { host, path: format!("{namespace}/{name}/{system}") })
    }
}

impl RemoteSource {
    pub fn parse(text: &str) -> Result<RemoteSource, String> {
        let (scheme, address) = split_forced_scheme(text);
        let (address, subdir) = split_subdir(address);
        if address.contains("://") {
            let package = scheme.map_or(address.clone(), |scheme| format!("{scheme}::{address}"));
            return Ok(RemoteSource { package, subdir: checked_subdir(subdir)? });
        }
        let shorthand = expand_shorthand(&address, scheme).ok_or_else(|| {
            format!("{:?} is not a registry address, a URL or an absolute path. A local path must start with \"./\" or \"../\".", redact(text))
        })?;
        let package =
            scheme.or(shorthand.scheme).map_or(shorthand.url.clone(), |scheme| format!("{scheme}::{}", shorthand.url));
        Ok(RemoteSource { package, subdir: checked_subdir(&format!("./{}/{subdir}", shorthand.subdir))? })
    }
}

struct Shorthand {
    scheme: Option<&'static str>,
    url: String,
    subdir: String,
}

/// The URL that an address without one stands for.
fn expand_shorthand(address: &str, forced: Option<&str>) -> Option<Shorthand> {
    let (location, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    let shorthand = |scheme, url: String| Some(Shorthand { scheme, url, subdir: String::new() });
    if Path::new(location).is_absolute() {
        return shorthand(None, format!("{}{query}", Url::from_file_path(location).ok()?));
    }
    if let Some((login, path)) = location
        .split_once(':')
        .filter(|(login, _)| !login.contains('/') && (login.starts_with("git@") || forced == Some("git")))
    {
        let mut arguments: Vec<_> = form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).collect();
        arguments.sort();
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(arguments).finish();
        let separator = if query.is_empty() { "" } else { "?" };
        return shorthand(Some("git"), format!("ssh://{login}/{}{separator}{query}", path.trim_start_matches('/')));
    }
    let (host, path) = location.split_once('/')?;
    if host == "github.com" || host == "bitbucket.org" {
        let mut parts = path.splitn(3, '/');
        let (owner, repository) = (parts.next()?, parts.next()?);
        let url =
            format!("https://{host}/{owner}/{}.git{query}", repository.strip_suffix(".git").unwrap_or(repository));
        return Some(Shorthand { scheme: Some("git"), url, subdir: parts.next().unwrap_or_default().to_owned() });
    }
    if host.ends_with(".googleapis.com") {
        return shorthand(Some("gcs"), format!("https://www.googleapis.com/{path}{query}"));
    }
    match host.strip_suffix(".amazonaws.com")?.rsplit_once(".s3") {
        Some((bucket, region)) => {
            shorthand(Some("s3"), format!("https://s3{region}.amazonaws.com/{bucket}/{path}{query}"))
        }
        None => shorthand(Some("s3"), format!("https://{address}")),
    }
}

/// Splits `git::URL` into `git` and the URL.
pub(super) fn split_forced_scheme(text: &str) -> (Option<&str>, &str) {
    match text.split_once("::") {
        Some((scheme, rest)) if !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            (Some(scheme), rest)
        }
        _ => (None, text),
    }
}

/// Splits `PACKAGE//SUBDIR?QUERY` into `PACKAGE?QUERY` and `SUBDIR`.
fn split_subdir(text: &str) -> (String, &str) {
    let (location, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let start = location.find("://").map_or(0, |found| found + 3);
    match location[start..].find("//") {
        Some(found) => (format!("{}{query}", &location[..start + found]), &location[start + found + 2..]),
        None => (text.to_owned(), ""),
    }
}

fn checked_subdir(subdir: &str) -> Result<String, String> {
    match clean_path(&format!("./{subdir}")) {
        path if path == "." => Ok(String::new()),
        path if escapes(&path) => Err(format!("The subdirectory {path:?} lies outside the module's package.")),
        path => Ok(path),
    }
}

/// Whether a cleaned relative path leads out of the directory it starts in.
pub(super) fn escapes(path: &str) -> bool {
    path == ".." || path.starts_with("../")
}

/// Removes `.`, `..` and repeated slashes as far as the text alone allows.
pub(super) fn clean_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !part.is_empty() && *part != ".") {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    match (path.starts_with('/'), parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

/// An address fit to be shown: without a password, or any argument that could be a secret.
pub fn redact(address: &str) -> String {
    let (location, query) = address.split_once('?').unwrap_or((address, ""));
    let mut shown = location.to_owned();
    if let Some((scheme, rest)) = location.split_once("://") {
        let authority = rest.split('/').next().unwrap_or_default();
        // Over HTTP the user name alone is often a token.
        if let Some((login, _)) =
            authority.rsplit_once('@').filter(|(login, _)| login.contains(':') || !scheme.ends_with("ssh"))
        {
            shown = format!("{scheme}://redacted{}", &rest[login.len()..]);
        }
    }
    for (index, argument) in query.split('&').filter(|argument| !argument.is_empty()).enumerate() {
        let name = argument.split('=').next().unwrap_or_default();
        let public =
            ["ref", "rev", "depth", "tag", "digest", "archive", "checksum", "region", "version"].contains(&name);
        shown.push(if index == 0 { '?' } else { '&' });
        shown += &if public { argument.to_owned() } else { format!("{name}=redacted") };
    }
    shown
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (package, subdir) = match self {
            ModuleSource::Local(path) => return f.write_str(path),
            ModuleSource::Registry { module, subdir } => (&module.to_string(), subdir),
            ModuleSource::Remote(remote) => (&remote.package, &remote.subdir),
        };
        let (location, query) = package.split_at(package.find('?').unwrap_or(package.len()));
        let separator = if subdir.is_empty() { "" } else { "//" };
        write!(f, "{location}{separator}{subdir}{query}")
    }
}

impl fmt::Display for RegistryModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}
