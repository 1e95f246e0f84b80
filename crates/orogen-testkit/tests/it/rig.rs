//! A directory in which to run the scriptable plugin, and a record of what it was asked.

use std::fs;
use std::path::{Path, PathBuf};

use orogen_addr::{Dialect, ProviderSource};
use orogen_host::Env;
use orogen_plugin::{Package, PluginHost, Plugins, Settings};
use tempfile::TempDir;

use crate::lifecycle::Driver;

pub const FAKE: &str = env!("CARGO_BIN_EXE_terraform-provider-fake");

pub struct Rig {
    pub dir: TempDir,
    pub settings: Settings,
    pub package: Package,
}

pub fn source() -> ProviderSource {
    ProviderSource::implied("fake", Dialect::OpenTofu)
}

impl Rig {
    pub fn new(script: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let env = Env::new(&dir, [("FAKE_LOG", "log"), ("FAKE_WORLD", "world")]).with_vars(script.iter().copied());
        // Windows opens no socket without this.
        let env = env.with_vars(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        let settings = Settings { cache_dir: Some("cache".into()), ..Settings::new(&env, Dialect::OpenTofu) };
        Self {
            dir,
            settings,
            package: Package { executable: std::path::absolute(FAKE).unwrap(), hash: Some("h1:first".into()) },
        }
    }

    /// What one command would have.
    pub fn plugins(&self) -> Plugins {
        Plugins::new(&PluginHost::default(), [(source(), self.package.clone())].into(), self.settings.clone())
    }

    pub fn driver(&self) -> Driver {
        Driver::configured(&self.plugins(), &source(), "{}")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The process that logged each such event.
    pub fn pids(&self, event: &str) -> Vec<String> {
        pids_in(&self.path("log"), event)
    }

    /// How many times the plugin has been started, and asked for its schema.
    pub fn effort(&self) -> (usize, usize) {
        (self.pids("Start").len(), self.pids("GetProviderSchema").len())
    }
}

pub fn pids_in(log: &Path, event: &str) -> Vec<String> {
    let log = fs::read_to_string(log).unwrap_or_default();
    log.lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|line| line.1 == event)
        .map(|line| line.0.into())
        .collect()
}
