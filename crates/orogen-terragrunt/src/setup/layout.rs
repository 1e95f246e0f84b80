//! Where a unit's code comes from, and the directory in which Terragrunt runs it.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use orogen_host::{Env, with_slashes};
use orogen_syntax::{Diagnostic, Span};
use sha1::{Digest, Sha1};

use crate::config::Section;
use crate::paths::resolve;
use crate::world::World;
use crate::{CACHE_DIR, Result};

#[derive(Clone, PartialEq)]
pub enum Source {
    /// A directory. Without a `source` it is the unit's own.
    Local(PathBuf),
    /// A package's full address, without a subdirectory. That of a registry starts with `tfr://`.
    Remote(String),
}

#[derive(Clone, PartialEq)]
pub struct Layout {
    pub unit_dir: PathBuf,
    pub source: Source,
    /// Where `source` is written.
    pub span: Option<Span>,
    /// It holds this unit's copies, one for each source that the unit has had.
    pub cache_dir: PathBuf,
    /// The copy of all that comes before `//` in the source.
    pub package_dir: PathBuf,
    /// The root module's directory in that copy.
    pub work_dir: PathBuf,
}

impl Layout {
    pub(crate) fn of(
        unit_dir: &Path,
        top: &Section,
        terraform: Option<&Section>,
        env: &Env,
        world: &dyn World,
    ) -> Result<Layout> {
        let written = terraform.map_or(Ok(None), |section| section.word("source"))?;
        let span = terraform.filter(|_| written.is_some()).map(|section| section.span("source").clone());
        // The address may hold a credential.
        let invalid = |detail: String| Diagnostic {
            span: span.clone(),
            ..Diagnostic::error("Invalid source", detail).without_source()
        };
        let (package, subdir) = split_subdir(written.as_deref().unwrap_or("."));
        let source = match package.strip_prefix("file://") {
            Some(path) => {
                // As in `file:///C:/modules`.
                let from_drive = path.strip_prefix('/').filter(|rest| cfg!(windows) && Path::new(rest).is_absolute());
                Source::Local(resolve(unit_dir, from_drive.unwrap_or(path)))
            }
            None if package.starts_with("tfr://") => Source::Remote(package),
            None if is_local(&package) => Source::Local(resolve(unit_dir, without_query(&package))),
            None => Source::Remote(world.full_address(&package).map_err(invalid)?),
        };
        let cache_dir = download_dir(unit_dir, top, env)?.join(hashed(&with_slashes(unit_dir)));
        let package_dir = cache_dir.join(match &source {
            Source::Local(dir) => hashed(&file_url(dir)),
            Source::Remote(address) => hashed(without_query(address)),
        });
        let work_dir = resolve(&package_dir, subdir.trim_start_matches('/'));
        if !work_dir.starts_with(&package_dir) {
            return Err(invalid("What follows \"//\" must lie inside what comes before it.".into()));
        }
        Ok(Layout { unit_dir: unit_dir.to_owned(), source, span, cache_dir, package_dir, work_dir })
    }

    /// The root module's directory in a local source.
    pub fn local_module_dir(&self) -> Option<PathBuf> {
        match &self.source {
            Source::Local(package) => Some(resolve(package, self.work_dir.strip_prefix(&self.package_dir).ok()?)),
            Source::Remote(_) => None,
        }
    }

    /// Where a remote package is kept as it was downloaded.
    pub fn download_of(&self, address: &str) -> PathBuf {
        self.cache_dir.join(".downloads").join(hashed(address))
    }
}

/// As Terragrunt names its directories.
pub fn hashed(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha1::digest(text))
}

fn download_dir(unit_dir: &Path, top: &Section, env: &Env) -> Result<PathBuf> {
    if let Some(dir) = env.var("TG_DOWNLOAD_DIR") {
        return Ok(resolve(unit_dir, dir));
    }
    match top.word("download_dir")? {
        Some(dir) if Path::new(&dir).is_absolute() => Ok(resolve(unit_dir, dir)),
        Some(_) => Err(top.invalid("download_dir", "must be an absolute path")),
        None => Ok(unit_dir.join(CACHE_DIR)),
    }
}

fn file_url(dir: &Path) -> String {
    let mut url = String::from("file://");
    for byte in with_slashes(dir).bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte) {
            url.push(char::from(byte));
        } else {
            url += &format!("%{byte:02X}");
        }
    }
    url
}

fn without_query(address: &str) -> &str {
    address.split('?').next().unwrap_or(address)
}

/// Unlike in a `module` block, a path need not start with a dot.
fn is_local(package: &str) -> bool {
    let host = package.split('/').next().unwrap_or_default();
    let is_host = ["github.com", "gitlab.com", "bitbucket.org"].contains(&host)
        || [".amazonaws.com", ".googleapis.com"].iter().any(|end| host.ends_with(end));
    Path::new(package).is_absolute() || !(is_host || host.contains(':'))
}

/// `PACKAGE//SUBDIR?QUERY` as `PACKAGE?QUERY` and `SUBDIR`.
fn split_subdir(text: &str) -> (String, String) {
    let (location, query) = text.split_at(without_query(text).len());
    let start = location.find("://").map_or(0, |scheme_end| scheme_end + 3);
    match location[start..].split_once("//") {
        Some((package, subdir)) => (format!("{}{package}{query}", &location[..start]), subdir.to_owned()),
        None => (text.to_owned(), String::new()),
    }
}
