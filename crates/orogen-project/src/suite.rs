//! A configuration together with its test files, whose modules and providers are installed with its own.

use orogen_addr::{Dialect, VersionConstraints};
use orogen_config::{Config, Module, ModuleLocator, join_path};
use orogen_install::Requirements;
use orogen_syntax::Diagnostics;
use orogen_test::SuiteFile;

use crate::error::Fallible;
use crate::root::Root;
use crate::stack::with_deep_stack;

/// Where test files are, besides the root module's directory, unless the user says otherwise.
pub const DEFAULT_TEST_DIR: &str = "tests";

/// A configuration together with what its tests call for.
pub struct Suite {
    pub config: Config,
    pub tests: Vec<SuiteFile>,
}

impl Suite {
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

impl Root {
    /// Loads the configuration and the tests with the modules that are already installed.
    pub fn suite(&self, test_dir: &str) -> Fallible<Suite> {
        self.frontend.accept(self.load_suite(test_dir, &self.installed_modules()?))
    }

    pub(crate) fn load_suite(&self, test_dir: &str, locator: &dyn ModuleLocator) -> (Suite, Diagnostics) {
        let (config, mut diagnostics) = self.load_config(locator, true);
        let tests = diagnostics.absorb(self.load_test_files(test_dir, locator));
        (Suite { config, tests }, diagnostics)
    }

    pub(crate) fn load_test_files(&self, test_dir: &str, locator: &dyn ModuleLocator) -> (Vec<SuiteFile>, Diagnostics) {
        let options = self.load_options(locator, true);
        with_deep_stack(|| orogen_test::load_suite(&self.options.module_dir, &normal_path(test_dir), &options))
    }
}

/// A path that the user typed, spelled as the paths of loaded files are.
pub fn normal_path(path: &str) -> String {
    join_path(&orogen_host::with_slashes(path), ".")
}

/// The providers that a file's own `provider` blocks name. Terraform installs none for them.
pub fn providers_of(file: &SuiteFile, root: &Module) -> Requirements {
    if root.dialect == Dialect::Terraform {
        return Requirements::new();
    }
    let real = file.file.providers.values().filter(|provider| provider.mock.is_none());
    real.map(|provider| (root.provider_source(&provider.block.name), VersionConstraints::default())).collect()
}
