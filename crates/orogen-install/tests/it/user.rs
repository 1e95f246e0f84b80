//! A user with a home directory of their own, who installs into working directories under it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use orogen_addr::{Dialect, ProviderSource, VersionConstraints};
use orogen_host::Env;
use orogen_install::*;
use orogen_syntax::{Diagnostics, Span};
use orogen_testkit::registry::{Registry, authority_pem, zip_of};

const WINDOWS_NAMES: [(&str, &str); 6] = [
    ("127.0.0.1:", "127.0.0.1_"),
    ("/", "\\"),
    (".tofurc", "tofu.rc"),
    (".terraformrc", "terraform.rc"),
    (".terraform.d", "terraform.d"),
    (".netrc", "_netrc"),
];

pub struct User {
    home: tempfile::TempDir,
    vars: Vec<(String, String)>,
    events: Mutex<Vec<String>>,
    pub dialect: Dialect,
}

impl Reporter for User {
    fn event(&self, event: Event) {
        self.events.lock().unwrap().push(event.to_string());
    }
}

impl CloudAccess for User {
    /// A package whose `main.tf` says what was asked for.
    fn read_s3(&self, object: S3Object) -> Result<Vec<u8>, String> {
        Ok(zip_of(&[("main.tf", format!("{} {:?}", object.url, object.settings))]))
    }

    fn google_headers(&self) -> Result<Vec<(String, String)>, String> {
        Err("tests reach only an emulator, which needs no token".into())
    }
}

impl User {
    pub fn new() -> User {
        let mut user = User {
            home: tempfile::tempdir().unwrap(),
            vars: Vec::new(),
            events: Mutex::default(),
            dialect: Dialect::OpenTofu,
        };
        let authority = user.write("authority.pem", authority_pem());
        user.set("HOME", ".")
            .set("USERPROFILE", ".")
            .set("APPDATA", ".")
            .set("PATH", env!("PATH"))
            .set("SSL_CERT_FILE", authority.to_str().unwrap())
            .set("OROGEN_CACHE_DIR", "cache")
            .set("XDG_DATA_DIRS", "nowhere");
        user
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut User {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// `name` is written as on Unix.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        let mut name = name.as_ref().to_str().unwrap().to_owned();
        if cfg!(windows) {
            name = WINDOWS_NAMES.iter().fold(name, |name, (unix, windows)| name.replace(unix, windows));
        }
        orogen_host::real_path(self.home.path()).join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// The home directory as the root module's, which it never is for this process.
    pub fn env(&self) -> Env {
        Env::new(self.path(""), self.vars.clone())
    }

    pub fn load_config(&self) -> (CliConfig, Diagnostics) {
        CliConfig::load(&self.env(), self.dialect)
    }

    pub fn config(&self) -> CliConfig {
        let (config, diagnostics) = self.load_config();
        assert_eq!(text(&diagnostics), "");
        config
    }

    /// The events since the last call, one to a line.
    pub fn heard(&self) -> String {
        std::mem::take(&mut *self.events.lock().unwrap()).join("\n")
    }

    /// The files under a directory, not counting those behind links, or those that lock a directory on Windows.
    pub fn files_in(&self, dir: &str) -> Vec<PathBuf> {
        walkdir::WalkDir::new(self.path(dir))
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir() && entry.file_name() != ".lock")
            .map(|entry| entry.into_path())
            .collect()
    }

    pub fn install(
        &self,
        dir: &str,
        requirements: &Requirements,
        lock: &LockFile,
        upgrade: bool,
    ) -> Result<LockFile, String> {
        let config = self.config();
        let installation = install_providers(
            &Catalog::configured(&Network::new(&config, self)),
            Path::new(dir),
            requirements,
            lock,
            upgrade,
        );
        if installation.diagnostics.has_errors() { Err(text(&installation.diagnostics)) } else { Ok(installation.lock) }
    }

    /// Installs the newest version of one provider, with no lock file.
    pub fn install_fresh(&self, dir: &str, source: &ProviderSource) -> Result<LockFile, String> {
        self.install(dir, &requiring(source, ""), &LockFile::default(), false)
    }

    /// The contents of the executable that a command in `dir` would run.
    pub fn runnable(&self, dir: &str, lock: &LockFile, source: &ProviderSource) -> Result<String, String> {
        let package = InstalledProviders::new(dir, lock.clone(), &self.config()).package(source);
        package.map(|package| fs::read_to_string(self.path(package.executable)).unwrap()).map_err(|error| error.detail)
    }

    /// Installs module calls, each given as a key, a source and a version constraint.
    pub fn install_modules(&self, calls: &[(&str, &str, &str)], upgrade: bool) -> Vec<Result<ModuleRecord, String>> {
        let config = self.config();
        let network = Network::new(&config, self);
        let mut installer = ModuleInstaller::new(
            Fetcher { network: &network, cloud: self },
            Path::new("data"),
            Dialect::OpenTofu,
            upgrade,
        );
        loop {
            let mut results: Vec<Result<ModuleRecord, String>> = Vec::new();
            for (key, source, constraints) in calls {
                let parent_dir = match key.rsplit_once('.') {
                    None => Some(".".to_owned()),
                    Some((parent, _)) => {
                        results.iter().flatten().find(|record| record.key == parent).map(|record| record.dir.clone())
                    }
                };
                let Some(parent_dir) = &parent_dir else { continue };
                let answer = installer.locate(&ModuleCall {
                    key,
                    source,
                    constraints: Some(&VersionConstraints::of_module(constraints).unwrap()),
                    parent_dir,
                    source_span: &Span::synthetic("main.tf"),
                });
                results.extend(answer.map(|answer| answer.map_err(|error| error.detail)));
            }
            if !installer.download_queued().unwrap() {
                installer.save().unwrap();
                return results;
            }
        }
    }

    /// Downloads one module afresh, and returns its `main.tf`.
    pub fn module(&self, source: &str) -> Result<String, String> {
        self.install_modules(&[("m", source, "")], true).remove(0).map(|record| self.main_tf(&record))
    }

    pub fn main_tf(&self, record: &ModuleRecord) -> String {
        fs::read_to_string(self.path(&record.dir).join("main.tf")).unwrap()
    }
}

pub fn text(diagnostics: &Diagnostics) -> String {
    diagnostics.iter().map(|diagnostic| format!("{}: {}\n", diagnostic.summary, diagnostic.detail)).collect()
}

pub fn source(text: &str) -> ProviderSource {
    ProviderSource::parse(text, Dialect::OpenTofu).unwrap()
}

pub fn requiring(source: &ProviderSource, constraints: &str) -> Requirements {
    [(source.clone(), constraints.parse().unwrap())].into()
}

/// Packages of the provider `widget`, whose executable holds `label` and its platform.
pub fn widget(label: &str) -> impl Fn(&str) -> Vec<u8> {
    move |platform| {
        zip_of(&[("terraform-provider-widget_v1", format!("{label} {platform}")), ("docs/LICENSE", String::new())])
    }
}

/// What this platform's package from [`widget`] holds.
pub fn widget_here(label: &str) -> Result<String, String> {
    Ok(format!("{label} {}", Platform::current()))
}

/// A registry with version 1.0.0 of `widget`, labelled `one`.
pub fn widget_registry() -> (Registry, ProviderSource) {
    let mut registry = Registry::start();
    registry.publish_provider("widget", "1.0.0", widget("one"));
    let source = source(&format!("{}/acme/widget", registry.host()));
    (registry, source)
}

pub fn widget_zip_path() -> String {
    format!("/files/terraform-provider-widget_1.0.0_{}.zip", Platform::current())
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, String>, expected: &str) {
    assert!(
        result.as_ref().is_err_and(|message| message.contains(expected)),
        "expected a failure with {expected:?}, got {result:?}"
    );
}
