//! The providers that `init` left in a working directory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use orogen_addr::{ProviderSource, Version, VersionConstraints};
use orogen_host::Env;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::hash::Hasher;
use crate::{CliConfig, LOCK_FILE_NAME, LockFile, Platform, ProviderLock, files};

/// The providers that a configuration needs, each with the constraints of all its modules.
pub type Requirements = BTreeMap<ProviderSource, VersionConstraints>;

/// A provider that may be run.
#[derive(Clone, Debug)]
pub struct ProviderPackage {
    /// A relative path starts from the root module's directory.
    pub executable: PathBuf,
    /// The `h1:` hash of the package. A development override has neither this nor a version.
    pub hash: Option<String>,
    pub version: Option<Version>,
}

pub struct InstalledProviders {
    env: Env,
    /// As the user knows it.
    root: PathBuf,
    lock: LockFile,
    overrides: BTreeMap<ProviderSource, PathBuf>,
    hasher: Hasher,
    verified: BTreeMap<ProviderSource, OnceLock<Result<ProviderPackage, Diagnostic>>>,
}

impl InstalledProviders {
    /// Touches no file: each package is verified when it is first asked for.
    pub fn new(data_dir: impl AsRef<Path>, lock: LockFile, config: &CliConfig) -> InstalledProviders {
        InstalledProviders {
            env: config.env.clone(),
            root: providers_dir(data_dir.as_ref()),
            verified: lock.providers.keys().map(|source| (source.clone(), OnceLock::new())).collect(),
            lock,
            overrides: config.dev_overrides.clone(),
            hasher: Hasher::new(&config.env),
        }
    }

    pub fn lock(&self) -> &LockFile {
        &self.lock
    }

    /// The providers that are locked or overridden.
    pub fn sources(&self) -> Vec<ProviderSource> {
        let sources: BTreeSet<_> = self.lock.providers.keys().chain(self.overrides.keys()).cloned().collect();
        sources.into_iter().collect()
    }

    /// A provider's executable, once its package has been checked against the lock file.
    pub fn package(&self, source: &ProviderSource) -> Result<ProviderPackage, Diagnostic> {
        if let Some(dir) = self.overrides.get(source) {
            let executable = self.executable_in(dir, source).ok_or_else(|| {
                let detail = format!(
                    "The development override for {source} names {}, which holds no file called terraform-provider-{}.",
                    dir.display(),
                    source.name
                );
                Diagnostic::error("Provider override not found", detail)
            })?;
            return Ok(ProviderPackage { executable, hash: None, version: None });
        }
        match (self.lock.providers.get(source), self.verified.get(source)) {
            (Some(entry), Some(cell)) => cell.get_or_init(|| self.verify(source, entry)).clone(),
            _ => Err(not_installed(format!("No version of {source} is selected in {LOCK_FILE_NAME}."))),
        }
    }

    /// Checks that the lock file selects an acceptable version of every required provider.
    pub fn check(&self, requirements: &Requirements) -> Diagnostics {
        let mut problems = String::new();
        let mut command = "init";
        for (source, constraints) in
            requirements.iter().filter(|(source, _)| !source.is_builtin() && !self.overrides.contains_key(source))
        {
            match self.lock.providers.get(source) {
                None => problems += &format!("  - provider {source}: required, but no version is selected\n"),
                Some(entry) if !allows(constraints, &entry.version) => {
                    problems += &format!(
                        "  - provider {source}: version {} is selected, but \"{constraints}\" is required\n",
                        entry.version
                    );
                    command = "init -upgrade";
                }
                Some(_) => {}
            }
        }
        if problems.is_empty() {
            return Diagnostics::default();
        }
        let detail = format!(
            "{LOCK_FILE_NAME} does not agree with the configuration:\n{problems}\nRun \"orogen {command}\" to bring it up to date."
        );
        Diagnostic::error("Inconsistent dependency lock file", detail).into()
    }

    pub fn override_warning(&self) -> Option<Diagnostic> {
        override_warning(&self.overrides)
    }

    fn executable_in(&self, dir: &Path, source: &ProviderSource) -> Option<PathBuf> {
        let found = find_executable(&self.env.path(dir), source)?;
        Some(dir.join(found.file_name()?))
    }

    fn verify(&self, source: &ProviderSource, entry: &ProviderLock) -> Result<ProviderPackage, Diagnostic> {
        let version = &entry.version;
        let dir = package_dir(&self.root, source, version, &Platform::current());
        let executable =
            self.executable_in(&dir, source).ok_or_else(|| match std::fs::read_link(self.env.path(&dir)) {
                Ok(target) => not_installed(format!(
                    "{source} {version} is linked to {}, which no longer holds it. The cache may have been pruned.",
                    target.display()
                )),
                Err(_) => not_installed(format!("{source} {version} is not installed in {}.", self.root.display())),
            })?;
        crate::cache::note_package_use(&self.env.path(&dir));
        let hash = self.hasher.directory(&self.env.path(&dir)).map_err(|error| {
            not_installed(format!("To verify {source} {version}, Orogen {}.", error.shown_in(&self.env)))
        })?;
        if !entry.accepts([&hash].into_iter()) {
            return Err(not_installed(format!(
                "The installed package of {source} {version} does not match any of the checksums in {LOCK_FILE_NAME}, so it will not be run."
            )));
        }
        Ok(ProviderPackage { executable, hash: Some(hash), version: Some(version.clone()) })
    }
}

impl CliConfig {
    pub fn override_warning(&self) -> Option<Diagnostic> {
        override_warning(&self.dev_overrides)
    }
}

fn override_warning(overrides: &BTreeMap<ProviderSource, PathBuf>) -> Option<Diagnostic> {
    let list: String =
        overrides.iter().map(|(source, dir)| format!("\n  - {} in {}", source.for_display(), dir.display())).collect();
    let detail = format!(
        "The CLI configuration replaces these providers with local builds, whose versions and hashes are not checked:{list}"
    );
    (!list.is_empty()).then(|| Diagnostic::warning("Provider development overrides are in effect", detail))
}

/// Whether a version that is already selected may stay. With no constraints even a pre-release may.
pub(crate) fn allows(constraints: &VersionConstraints, version: &Version) -> bool {
    constraints.is_empty() || constraints.allows(version)
}

fn not_installed(problem: String) -> Diagnostic {
    Diagnostic::error(
        "Required plugins are not installed",
        format!(
            "{problem}\n\nRun \"orogen init\" to install the providers that this directory needs, with -all if it is one of many roots."
        ),
    )
}

pub(crate) fn providers_dir(data_dir: &Path) -> PathBuf {
    data_dir.join("providers")
}

/// Where a mirror, a cache or a working directory keeps all versions of a provider.
pub(crate) fn source_dir(root: &Path, source: &ProviderSource) -> PathBuf {
    // A port's colon is not allowed in a name on Windows.
    let host = if cfg!(windows) { source.host.replace(':', "_") } else { source.host.to_string() };
    root.join(host).join(&*source.namespace).join(&*source.name)
}

pub(crate) fn package_dir(root: &Path, source: &ProviderSource, version: &Version, platform: &Platform) -> PathBuf {
    source_dir(root, source).join(version.to_string()).join(platform.to_string())
}

pub(crate) fn find_executable(dir: &Path, source: &ProviderSource) -> Option<PathBuf> {
    find_program(dir, &format!("terraform-provider-{}", source.name))
}

/// The file called `stem`, perhaps with a version or an extension after it.
pub(crate) fn find_program(dir: &Path, stem: &str) -> Option<PathBuf> {
    let is_named =
        |name: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']));
    files::entries(dir).into_iter().find(|(name, path)| is_named(name) && path.is_file()).map(|(_, path)| path)
}
