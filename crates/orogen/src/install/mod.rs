//! What `init`, `get` and the `providers` commands share: progress reports and loading with downloads.

mod cloud;
mod modules;
mod reporter;
mod test_files;

use orogen_config::{Config, ModuleLocator};
use orogen_install::Requirements;
use orogen_syntax::Diagnostics;
use orogen_test::SuiteFile;

pub use cloud::Clouds;
pub use modules::install_modules;
pub use reporter::{Progress, announce};
pub use test_files::{TestDirectory, providers_of};

use crate::outcome::Fallible;
use crate::workdir::Workdir;

/// A configuration together with what its tests call for.
pub struct Project {
    pub config: Config,
    pub tests: Vec<SuiteFile>,
}

impl Project {
    /// Loads the modules that are already installed.
    pub fn load(workdir: &Workdir, tests: &TestDirectory) -> Fallible<Project> {
        workdir.context.ui.accept(Project::load_with(workdir, tests, &workdir.installed_modules()?))
    }

    fn load_with(workdir: &Workdir, tests: &TestDirectory, locator: &dyn ModuleLocator) -> (Project, Diagnostics) {
        let (config, mut diagnostics) = workdir.load_config_with(locator, true);
        let tests = diagnostics.absorb(tests.load(workdir, locator));
        (Project { config, tests }, diagnostics)
    }

    pub fn provider_requirements(&self) -> Requirements {
        let mut requirements = self.config.provider_requirements();
        for file in &self.tests {
            let of_runs = file.modules.values().flat_map(Config::provider_requirements);
            for (source, constraints) in of_runs.chain(providers_of(file, self.config.root())) {
                requirements.entry(source).or_default().merge(&constraints);
            }
        }
        requirements
    }
}
