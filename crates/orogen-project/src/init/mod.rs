//! Prepares a root for everything else: its backend, its modules and its providers.

mod backend;
mod cloud;
mod migrate;
mod modules;
mod packages;
mod providers;
mod renaming;
mod report;
mod selection;

use std::path::PathBuf;

use orogen_terragrunt::Argument;

use crate::error::{Fallible, error};
use crate::root::{Root, Wrapping};
use crate::suite::DEFAULT_TEST_DIR;
pub use backend::BackendOptions;
pub use cloud::Clouds;
pub use report::{InitReporter, InitStep};

/// See [`Root::init`].
#[derive(Clone, Debug)]
pub struct InitOptions {
    /// Choose the newest allowed versions of modules and providers.
    pub upgrade: bool,
    /// Use the modules that are installed, and download none.
    pub skip_modules: bool,
    /// Take providers from these directories and nowhere else.
    pub plugin_dirs: Vec<PathBuf>,
    /// Check providers against the lock file, but never change it.
    pub keep_lock_file: bool,
    pub backend: BackendOptions,
    pub test_dir: String,
}

impl Default for InitOptions {
    fn default() -> InitOptions {
        InitOptions {
            upgrade: false,
            skip_modules: false,
            plugin_dirs: Vec::new(),
            keep_lock_file: false,
            backend: BackendOptions::default(),
            test_dir: DEFAULT_TEST_DIR.into(),
        }
    }
}

impl InitOptions {
    /// Refuses options that contradict each other.
    pub fn check(&self) -> Fallible<()> {
        if self.upgrade && self.keep_lock_file {
            let detail = "-upgrade changes the lock file, which -lockfile=readonly forbids.";
            return Err(error("Incompatible options", detail));
        }
        Ok(())
    }

    /// With those that a unit's `extra_arguments` add.
    fn for_unit(&self, wrapping: &Wrapping) -> InitOptions {
        let mut options = self.clone();
        for argument in &wrapping.setup.arguments {
            match argument {
                Argument::Upgrade => options.upgrade = true,
                Argument::Reconfigure => options.backend.reconfigure |= self.backend.only_reads(),
                Argument::ReadOnlyLockFile => options.keep_lock_file = true,
                Argument::PluginDir(dir) => options.plugin_dirs.push(dir.into()),
                _ => {}
            }
        }
        options
    }
}

/// How [`Root::init`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initialized {
    Ready,
    /// The directory holds no configuration, so nothing was done.
    Empty,
}

impl Root {
    /// Sets up the backend, and installs modules and providers. It is safe to run again at any time.
    pub fn init(&mut self, options: &InitOptions, reporter: &dyn InitReporter) -> Fallible<Initialized> {
        let Some(wrapping) = self.wrapping.clone() else { return self.init_module(options, reporter) };
        self.before("init", Some(&wrapping.outline))?;
        let result = self.init_module(&options.for_unit(&wrapping), reporter);
        let result = result.and_then(|initialized| self.hand_back_lock_file().map(|()| initialized));
        self.after("init", Some(&wrapping.outline), result)
    }

    fn init_module(&mut self, options: &InitOptions, reporter: &dyn InitReporter) -> Fallible<Initialized> {
        options.check()?;
        if options.backend.only_reads() {
            self.find_readable_dialect();
        }
        if self.module()?.files.is_empty() {
            return Ok(Initialized::Empty);
        }

        let state = backend::init(self, &options.backend, reporter)?;
        if !options.backend.skip {
            let assumed = self.dialect();
            self.follow_state(state.as_ref());
            if self.dialect() != assumed {
                backend::record_again(self)?;
            }
        }
        self.forget_installed();
        let network = self.network(reporter)?;
        let suite = if options.skip_modules {
            self.suite(&options.test_dir)?
        } else {
            let step = if options.upgrade { InitStep::UpgradingModules } else { InitStep::InstallingModules };
            let announce = || reporter.step(self.dialect(), step);
            modules::install(self, &network, &options.test_dir, options.upgrade, &announce)?
        };
        let requirements = providers::requirements(self, &suite, state.as_ref())?;
        providers::install(self, &network, &requirements, options, reporter)?;
        Ok(Initialized::Ready)
    }

    /// The way to the state is in the configuration, which only the state's dialect may be able to read.
    /// No state is migrated on such a guess.
    fn find_readable_dialect(&mut self) {
        if self.is_dialect_settled() || self.module().is_ok() {
            return;
        }
        let assumed = self.dialect();
        self.set_dialect(assumed.other());
        if !self.module().is_ok_and(|module| module.backend.is_some() || module.cloud.is_some()) {
            self.set_dialect(assumed);
        }
    }
}
