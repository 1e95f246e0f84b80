//! Loading a configuration while downloading the modules it calls.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use orogen_config::{ModuleLocation, ModuleLocator, ModuleRequest};
use orogen_install::{Fetcher, ModuleCall, ModuleInstaller, Network, Reporter};
use orogen_syntax::Diagnostics;

use super::cloud::Clouds;
use super::report::{InitReporter, InitStep};
use crate::error::{Fallible, OrError, error};
use crate::layout::data_dir;
use crate::root::Root;
use crate::suite::Suite;

impl Root {
    /// Installs the modules that the configuration and its tests call, as [`Root::init`] does, and nothing else.
    pub fn install_modules(&mut self, test_dir: &str, upgrade: bool, reporter: &dyn Reporter) -> Fallible<()> {
        self.forget_installed();
        install(self, &self.network(reporter)?, test_dir, upgrade, &|| ())?;
        Ok(())
    }

    /// Copies a module into the directory, which must be empty. Open the root again to see it.
    pub fn copy_module(self, source: &str, reporter: &dyn InitReporter) -> Fallible<()> {
        let mut entries = std::fs::read_dir(self.env().dir()).or_error("Cannot list the directory")?.flatten();
        if entries.any(|entry| entry.file_name() != ".terraform") {
            let detail = "-from-module copies a module only into an empty directory.";
            return Err(error("The directory is not empty", detail));
        }
        reporter.step(self.dialect(), InitStep::CopyingModule(&orogen_install::redact(source)));
        let network = self.network(reporter)?;
        let fetcher = Fetcher { network: &network, cloud: &Clouds(self.env()) };
        Ok(orogen_install::copy_module(fetcher, source, None, self.dialect(), Path::new("."))?)
    }
}

/// Loads the suite, downloading what is missing. `on_first_call` runs if there is any module to install.
pub fn install(
    root: &Root,
    network: &Network,
    test_dir: &str,
    upgrade: bool,
    on_first_call: &(dyn Fn() + Sync),
) -> Fallible<Suite> {
    let fetcher = Fetcher { network, cloud: &Clouds(root.env()) };
    let installer = ModuleInstaller::new(fetcher, &data_dir(root.env()), root.dialect(), upgrade);
    let locator = Installing { installer: Mutex::new(installer), on_first_call, first_call: Once::new() };
    let failure = "Cannot record the installed modules";
    loop {
        let loaded = root.load_suite(test_dir, &locator);
        if !locator.installer().download_queued().or_error(failure)? {
            locator.installer().save().or_error(failure)?;
            return root.frontend.accept(loaded);
        }
    }
}

struct Installing<'a> {
    installer: Mutex<ModuleInstaller<'a>>,
    on_first_call: &'a (dyn Fn() + Sync),
    first_call: Once,
}

impl<'a> Installing<'a> {
    fn installer(&self) -> MutexGuard<'_, ModuleInstaller<'a>> {
        self.installer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ModuleLocator for Installing<'_> {
    fn locate(&self, request: &ModuleRequest) -> Fallible<ModuleLocation> {
        self.first_call.call_once(self.on_first_call);
        let call = ModuleCall {
            key: &request.key(),
            source: request.source,
            constraints: request.version,
            parent_dir: request.parent_dir,
            source_span: request.source_span,
        };
        match self.installer().locate(&call) {
            Some(Ok(record)) => Ok(ModuleLocation { dir: record.dir, version: record.version }),
            Some(Err(problem)) => Err(Diagnostics::from(problem.or_at(request.header))),
            // Never shown: a load that queues a download is repeated.
            None => Err(error("Module not downloaded yet", "")),
        }
    }
}
