//! The test files, whose modules and providers are installed with the configuration's own.

use clap::Args;
use orogen_addr::{Dialect, VersionConstraints};
use orogen_config::{Module, ModuleLocator, join_path};
use orogen_install::Requirements;
use orogen_syntax::Diagnostics;
use orogen_test::SuiteFile;

use crate::workdir::Workdir;

const DEFAULT_DIRECTORY: &str = "tests";

#[derive(Args)]
pub struct TestDirectory {
    /// Where test files are, besides the root module's directory
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    test_directory: String,
}

impl TestDirectory {
    /// As the paths of the files in it start.
    pub fn path(&self) -> String {
        join_path(&self.test_directory.replace(std::path::MAIN_SEPARATOR, "/"), ".")
    }

    pub fn is_default(&self) -> bool {
        self.test_directory == DEFAULT_DIRECTORY
    }

    pub fn load(&self, workdir: &Workdir, locator: &dyn ModuleLocator) -> (Vec<SuiteFile>, Diagnostics) {
        orogen_test::load_suite(&workdir.root_dir, &self.path(), &workdir.load_options(locator, true))
    }
}

/// The providers that a file's own `provider` blocks name. Terraform installs none for them.
pub fn providers_of(file: &SuiteFile, root: &Module) -> Requirements {
    let real =
        file.file.providers.values().filter(|provider| provider.mock.is_none() && root.dialect == Dialect::OpenTofu);
    real.map(|provider| (root.provider_source(&provider.block.name), VersionConstraints::default())).collect()
}
