//! Brings a working directory's modules in line with its configuration.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use orogen_addr::{Dialect, VersionConstraints};
use orogen_host::Env;
use orogen_syntax::{Diagnostic, Span};

use super::download::{Downloader, Origin, SharedResult, Wanted};
use super::fetch::Fetcher;
use super::manifest::modules_dir;
use super::source::{clean_path, escapes};
use super::{ModuleManifest, ModuleRecord, ModuleSource, StaleModule, redact};
use crate::error::{Error, Result};
use crate::{Event, files};

const MAX_LINKS: usize = 40;

/// A `module` block, with its source and version evaluated.
pub struct ModuleCall<'a> {
    pub key: &'a str,
    pub source: &'a str,
    pub constraints: Option<&'a VersionConstraints>,
    pub parent_dir: &'a str,
    pub source_span: &'a Span,
}

/// The caller loads the configuration, asking [`locate`](Self::locate) about each call, and loads it
/// again for as long as [`download_queued`](Self::download_queued) finds work. So all the
/// modules at one depth are downloaded together.
pub struct ModuleInstaller<'a> {
    fetcher: Fetcher<'a>,
    downloader: Downloader<'a>,
    data_dir: PathBuf,
    dialect: Dialect,
    upgrade: bool,
    manifest: ModuleManifest,
    on_disk: ModuleManifest,
    /// By key; `None` while the module waits in the queue.
    answers: BTreeMap<String, Option<Result<Located, Diagnostic>>>,
    /// With each call's normalised source.
    queue: Vec<(Wanted, String)>,
}

#[derive(Clone)]
struct Located {
    record: ModuleRecord,
    /// The module's directory within its package, unless it belongs to the root module's own tree.
    in_package: Option<String>,
}

impl<'a> ModuleInstaller<'a> {
    pub fn new(fetcher: Fetcher<'a>, data_dir: &Path, dialect: Dialect, upgrade: bool) -> ModuleInstaller<'a> {
        // A damaged manifest is repaired by installing everything again.
        let manifest = ModuleManifest::read(fetcher.env(), data_dir).unwrap_or_default();
        ModuleInstaller {
            fetcher,
            downloader: Downloader::new(fetcher),
            data_dir: data_dir.to_owned(),
            dialect,
            upgrade,
            on_disk: manifest.clone(),
            manifest,
            answers: BTreeMap::new(),
            queue: Vec::new(),
        }
    }

    /// Where a call's module is, or `None` if it has yet to be downloaded.
    pub fn locate(&mut self, call: &ModuleCall) -> Option<Result<ModuleRecord, Diagnostic>> {
        if !self.answers.contains_key(call.key) {
            let answer = self.examine(call).transpose();
            self.answers.insert(call.key.to_owned(), answer);
        }
        Some(self.answers.get(call.key)?.clone()?.map(|located| located.record))
    }

    /// Returns whether there was anything to download.
    pub fn download_queued(&mut self) -> Result<bool> {
        if self.queue.is_empty() {
            return Ok(false);
        }
        let env = self.fetcher.env();
        let _exclusive =
            files::lock_dir(&env.path(modules_dir(&self.data_dir))).map_err(|error| error.shown_in(env))?;
        // First, so that no record ever describes a directory that has been replaced.
        self.save()?;
        let (wanted, sources): (Vec<_>, Vec<_>) = std::mem::take(&mut self.queue).into_iter().unzip();
        let results = self.downloader.download(&wanted);
        for ((call, source), result) in wanted.into_iter().zip(sources).zip(results) {
            let answer = match result {
                Ok(downloaded) => {
                    let dir = clean_path(&format!("{}/{}", self.package_dir(&call.key), downloaded.subdir));
                    Ok(self.record(
                        ModuleRecord { key: call.key.clone(), source, version: downloaded.version, dir },
                        Some(downloaded.subdir),
                    ))
                }
                Err(error) => Err(download_failure(&call.key, &source, &error)),
            };
            self.answers.insert(call.key, Some(answer));
        }
        Ok(true)
    }

    /// Writes the manifest, if it has changed.
    pub fn save(&mut self) -> Result<()> {
        if self.manifest != self.on_disk {
            self.manifest.records.entry(String::new()).or_insert(ModuleRecord {
                key: String::new(),
                source: String::new(),
                version: None,
                dir: ".".into(),
            });
            self.manifest.write(self.fetcher.env(), &self.data_dir)?;
            self.on_disk = self.manifest.clone();
        }
        Ok(())
    }

    fn examine(&mut self, call: &ModuleCall) -> Result<Option<Located>, Diagnostic> {
        let (source, origin) =
            parse_source(call.source, call.constraints, self.dialect).map_err(|error| error.at(call.source_span))?;
        let installed = self.manifest.locate(call.key, call.source, call.constraints, self.dialect).ok();
        let env = self.fetcher.env();
        let installed =
            if self.upgrade { None } else { installed.filter(|record| env.path(&record.dir).is_dir()).cloned() };
        let Some(origin) = origin else {
            let (dir, in_package) = self.local_dir(call, &source)?;
            if let Some(record) = installed.filter(|record| record.dir == dir) {
                return Ok(Some(Located { record, in_package }));
            }
            self.forget(call.key);
            return Ok(Some(
                self.record(ModuleRecord { key: call.key.to_owned(), source, version: None, dir }, in_package),
            ));
        };
        let package_dir = self.package_dir(call.key);
        if let Some(record) = installed {
            let in_package = record.dir.strip_prefix(&package_dir).map(str::to_owned);
            return Ok(Some(Located { record, in_package }));
        }
        self.forget(call.key);
        self.queue.push((Wanted { key: call.key.to_owned(), origin, destination: env.path(package_dir) }, source));
        Ok(None)
    }

    fn local_dir(&self, call: &ModuleCall, path: &str) -> Result<(String, Option<String>), Diagnostic> {
        let parent =
            call.key.rsplit_once('.').and_then(|(parent, _)| self.answers.get(parent)?.as_ref()?.as_ref().ok());
        let in_package =
            parent.and_then(|parent| parent.in_package.as_ref()).map(|dir| clean_path(&format!("./{dir}/{path}")));
        if in_package.as_deref().is_some_and(escapes) {
            let detail =
                format!("The path {path:?} leads out of the package that the calling module was downloaded in.");
            return Err(Diagnostic::error("Local module path escapes module package", detail));
        }
        let dir = clean_path(&format!("{}/{path}", call.parent_dir));
        let env = self.fetcher.env();
        match resolve_links(env, &dir).filter(|dir| env.path(dir).is_dir()) {
            Some(dir) => Ok((dir, in_package)),
            None => Err(Diagnostic::error(
                "Unreadable module directory",
                format!("The module {:?} should be in {dir}, but there is no such directory.", call.key),
            )),
        }
    }

    fn package_dir(&self, key: &str) -> String {
        clean_path(&orogen_host::with_slashes(modules_dir(&self.data_dir).join(key)))
    }

    /// Drops the records of a module and of all below it.
    fn forget(&mut self, key: &str) {
        let below = self.manifest.records.extract_if(format!("{key}.")..format!("{key}/"), |_, _| true);
        below.for_each(drop);
        self.manifest.records.remove(key);
    }

    fn record(&mut self, record: ModuleRecord, in_package: Option<String>) -> Located {
        self.fetcher
            .network
            .reporter
            .event(Event::ModuleInstalled { key: record.key.clone(), dir: record.dir.clone() });
        self.manifest.records.insert(record.key.clone(), record.clone());
        Located { record, in_package }
    }
}

/// Copies one module's files into `destination`, for `init -from-module` or a Terragrunt unit.
pub fn copy_module(
    fetcher: Fetcher,
    source: &str,
    version: Option<&VersionConstraints>,
    dialect: Dialect,
    destination: &Path,
) -> Result<(), Diagnostic> {
    let (normalised, origin) = parse_source(source, version, dialect)?;
    copy_from(fetcher, &normalised, origin, &fetcher.env().path(destination)).map_err(|error| {
        Diagnostic::error("Failed to copy the module", format!("Could not copy {:?}: {error}.", redact(&normalised)))
    })
}

fn copy_from(fetcher: Fetcher, source: &str, origin: Option<Origin>, destination: &Path) -> SharedResult<()> {
    let env = fetcher.env();
    let copy = |from: PathBuf| files::copy_tree(&from, destination).map_err(|error| error.shown_in(env));
    let Some(origin) = origin else { return Ok(copy(env.path(source))?) };
    let scratch = files::scratch_dir(&env.temp_dir())?;
    let package = scratch.path().join("package");
    let wanted = Wanted { key: "the root module".into(), origin, destination: package.clone() };
    for downloaded in Downloader::new(fetcher).download(&[wanted]) {
        copy(package.join(downloaded?.subdir))?;
    }
    Ok(())
}

/// The normalised source, and where to download it from unless it is local.
fn parse_source(
    text: &str,
    constraints: Option<&VersionConstraints>,
    dialect: Dialect,
) -> Result<(String, Option<Origin>), Diagnostic> {
    let source =
        ModuleSource::parse(text, dialect).map_err(|problem| StaleModule::InvalidSource(problem).diagnostic())?;
    let normalised = source.to_string();
    let constraints = constraints.cloned().unwrap_or_default();
    let origin = match source {
        ModuleSource::Registry { module, subdir } => Some(Origin::Registry { module, constraints, subdir }),
        _ if !constraints.is_empty() => {
            return Err(Diagnostic::error(
                "Invalid version constraint",
                "Only a module from a registry can have a version. Select a revision of a repository with ?ref= in its source.",
            ));
        }
        ModuleSource::Remote(remote) => Some(Origin::Remote(remote)),
        ModuleSource::Local(_) => None,
    };
    Ok((normalised, origin))
}

fn download_failure(key: &str, source: &str, error: &Error) -> Diagnostic {
    let (shown, problem) = (redact(source), error.to_string());
    let diagnostic = Diagnostic::error(
        "Failed to download module",
        format!("Could not download module {key:?} from {shown:?}: {}.", problem.trim_end_matches('.')),
    );
    if shown == source { diagnostic } else { diagnostic.without_source() }
}

/// Follows symbolic links but keeps a relative path relative, as the peers do for `path.module`.
fn resolve_links(env: &Env, path: &str) -> Option<String> {
    let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
    let mut resolved = String::from(if path.starts_with('/') { "/" } else { "." });
    let mut links = 0;
    while let Some(part) = pending.pop() {
        let next = clean_path(&format!("{resolved}/{part}"));
        let Ok(target) = fs::read_link(env.path(&next)) else {
            resolved = next;
            continue;
        };
        links += 1;
        if links > MAX_LINKS {
            return None;
        }
        if target.is_absolute() {
            resolved = String::from(if cfg!(windows) { "." } else { "/" });
        }
        pending.extend(target.to_str()?.rsplit(['/', std::path::MAIN_SEPARATOR]).map(str::to_owned));
    }
    Some(resolved)
}
