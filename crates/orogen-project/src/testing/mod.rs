//! Runs a root's tests, and keeps a record of the objects that they make.

mod leftovers;
mod records;

use std::path::Path;
use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_config::Config;
use orogen_config::inputs::Inputs;
use orogen_engine::Host;
use orogen_host::Cancel;
use orogen_syntax::Diagnostic;
use orogen_test::{Reporter, Runner, States, SuiteFile};

use crate::error::{Fallible, error};
use crate::providers::Subject;
use crate::root::Root;
use crate::stack::with_deep_stack;
use crate::suite::{DEFAULT_TEST_DIR, Suite, normal_path};
pub use leftovers::leftover_error;
use records::RecordFiles;

/// See [`Root::tests`].
#[derive(Clone, Debug)]
pub struct TestOptions {
    pub test_dir: String,
    /// Only these test files, if there are any.
    pub filter: Vec<String>,
    /// Report the plan or the state of each run.
    pub verbose: bool,
}

/// Tests that are ready to run. The root's [`Cancel`] skips the runs that are left, and lets the clean-up run.
pub struct Tests {
    pub files: Vec<SuiteFile>,
    /// The states of the runs that have objects. A caller that must exit at once can abandon them.
    pub states: Arc<States>,
    config: Config,
    host: Host,
    cleanup_host: Host,
    variables: TestVariables,
    verbose: bool,
}

/// The variables from outside the test files.
struct TestVariables {
    beside_module: Inputs,
    /// With the test directory's variable files.
    in_directory: Inputs,
}

/// Plays test files, which share the providers that need no configuration.
pub struct Player<'t> {
    tests: &'t Tests,
    runner: Runner<'t>,
}

impl Root {
    /// Loads the tests, and warns of what earlier ones left behind.
    pub fn tests(&self, options: &TestOptions) -> Fallible<Tests> {
        let test_dir = normal_path(&options.test_dir);
        self.check_test_dir(&test_dir)?;
        let plugins = self.plugins()?;
        plugins.start_in_background();
        let Suite { config, tests: mut files } = self.suite(&test_dir)?;
        self.filter_tests(&mut files, &options.filter);
        let configs: Vec<&Config> =
            [&config].into_iter().chain(files.iter().flat_map(|file| file.modules.values())).collect();
        for config in &configs {
            self.frontend.check(plugins.check(config))?;
        }
        let variables = with_deep_stack(|| self.test_variables(&test_dir))?;

        // The encryption block may rest on a variable that only a test file sets.
        let encryption = self.encryption().cloned().unwrap_or_default();
        let host = self.host(Subject::Configs(&configs), encryption.clone())?;
        let cleanup_host = Host { cancel: Cancel::default(), ..self.host(Subject::Configs(&configs), encryption)? };

        let records = RecordFiles::new(self, &files, &variables.in_directory);
        records.encrypt_earlier(&*self.frontend);
        leftovers::warn_of_earlier(self, &records);
        let states = Arc::new(States::new(Box::new(records)));
        Ok(Tests { files, states, config, host, cleanup_host, variables, verbose: options.verbose })
    }

    fn check_test_dir(&self, dir: &str) -> Fallible<()> {
        if Path::new(dir).has_root() || Path::new(dir).starts_with("..") {
            let detail = "It must be a relative path to a directory inside the module's.";
            return Err(error("Invalid test directory", detail));
        }
        if dir != DEFAULT_TEST_DIR && !self.env().path(dir).is_dir() {
            let detail = format!("There is no directory {dir}.");
            self.frontend.warn(Diagnostic::warning("Test directory does not exist", detail));
        }
        Ok(())
    }

    fn filter_tests(&self, files: &mut Vec<SuiteFile>, filter: &[String]) {
        if filter.is_empty() {
            return;
        }
        let wanted: Vec<String> = filter.iter().map(|path| normal_path(path)).collect();
        for path in wanted.iter().filter(|path| !files.iter().any(|file| file.file.path == **path)) {
            let detail = format!("{path} is not among the test files. A filter is a path from the current directory.");
            self.frontend.warn(Diagnostic::warning("Unknown test file", detail));
        }
        files.retain(|file| wanted.contains(&file.file.path));
    }

    fn test_variables(&self, test_dir: &str) -> Fallible<TestVariables> {
        let (mut beside_module, mut diagnostics) = Inputs::collect(".", self.files(), self.env(), &[]);
        let (mut in_directory, mut flags) = (beside_module.clone(), Inputs::default());
        diagnostics.extend(in_directory.add_directory(test_dir, self.files()));
        diagnostics.extend(flags.add_flags(&self.options.variables, self.files()));
        beside_module.add_all(flags.clone());
        in_directory.add_all(flags);
        self.frontend.accept((TestVariables { beside_module, in_directory }, diagnostics))
    }
}

impl Tests {
    pub fn player(&self) -> Player<'_> {
        let runner = Runner::new(&self.config, &self.host, &self.cleanup_host, &self.states, self.verbose);
        Player { tests: self, runner }
    }
}

impl Player<'_> {
    /// Plays one of [`Tests::files`], and destroys what it made.
    pub fn play(&self, file: &SuiteFile, reporter: &mut dyn Reporter) {
        let Tests { config, variables, .. } = self.tests;
        // Terraform keeps the test directory's variable files for the tests in it.
        let is_apart = config.dialect == Dialect::Terraform && !file.file.path.contains('/');
        let given = if is_apart { &variables.beside_module } else { &variables.in_directory };
        with_deep_stack(|| self.runner.play(file, given, reporter));
    }
}
