//! Loading a configuration while downloading the modules it calls.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use orogen_config::{ModuleLocation, ModuleLocator, ModuleRequest};
use orogen_install::{Fetcher, ModuleCall, ModuleInstaller, Network};
use orogen_syntax::Diagnostics;

use super::{Clouds, Project, TestDirectory};
use crate::outcome::{Fallible, OrError, error};
use crate::workdir::{Workdir, data_dir};

/// Loads the project, downloading what is missing. `on_first_call` runs if there is any module to install.
pub fn install_modules(
    workdir: &Workdir,
    network: &Network,
    tests: &TestDirectory,
    upgrade: bool,
    on_first_call: &(dyn Fn() + Sync),
) -> Fallible<Project> {
    let installer = ModuleInstaller::new(Fetcher { network, cloud: &Clouds }, &data_dir(), workdir.dialect, upgrade);
    let locator = Installing { installer: Mutex::new(installer), on_first_call, first_call: Once::new() };
    let failure = "Cannot record the installed modules";
    loop {
        let loaded = Project::load_with(workdir, tests, &locator);
        if !locator.installer().download_queued().or_error(failure)? {
            locator.installer().save().or_error(failure)?;
            return workdir.context.ui.accept(loaded);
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
