//! `orogen test`

mod junit;
mod leftovers;
mod records;
mod view;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use orogen_addr::Dialect;
use orogen_config::inputs::Inputs;
use orogen_config::join_path;
use orogen_engine::Host;
use orogen_host::{Cancel, Files};
use orogen_syntax::Diagnostic;
use orogen_test::{Runner, States, Status, SuiteFile};

use super::Run;
use crate::context::Context;
use crate::flags::{JsonFlags, VariableFlags};
use crate::install::{Project, TestDirectory};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::Ui;
use crate::workdir::Workdir;
use records::RecordFiles;
use view::View;

/// Runs the module's tests: the .tftest.hcl files here and in the test directory.
///
/// Unless they are mocked, tests create real objects. These are destroyed at the end of each file; any that cannot be
/// are listed, and their state is saved.
#[derive(Args)]
pub struct Test {
    /// Run only this test file; repeatable
    #[arg(long, value_name = "FILE")]
    filter: Vec<String>,
    /// Print the plan or the state of each run
    #[arg(long)]
    verbose: bool,
    /// Also write the results to FILE, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit_xml: Option<PathBuf>,
    /// The most parallel runs at once, and the most provider calls in each
    #[arg(long, value_name = "N", default_value = "10")]
    parallelism: NonZeroUsize,
    #[arg(long, hide = true)]
    cloud_run: Option<String>,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Test {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        ui.start_json(&self.json, context.dialect())?;
        ui.allow_input(false);
        self.check_options(ui)?;
        let workdir = Workdir::open(context, &self.variables)?;
        let providers = workdir.providers()?;
        providers.start_in_background();
        let Project { config, tests } = Project::load(&workdir, &self.tests)?;
        let suite = self.select(tests, ui);
        for config in [&config].into_iter().chain(suite.iter().flat_map(|file| file.modules.values())) {
            ui.check(providers.check(config))?;
            providers.adapt_to(config);
        }
        let (beside_module, in_directory) = self.given(ui, &Files::new(&context.env))?;
        let host = workdir.host(self.parallelism.get())?;
        let cleanup_host = Host { cancel: Cancel::default(), ..workdir.host(self.parallelism.get())? };

        let records = RecordFiles::new(&workdir, &suite, &in_directory);
        records.encrypt_earlier(ui);
        leftovers::warn_of_earlier(ui, &records);
        let states = Arc::new(States::new(Box::new(records)));
        let _signals = leftovers::catch_signals(ui, &states);
        let runner = Runner::new(&config, &host, &cleanup_host, &states, self.verbose);
        let mut view = View::start(ui, workdir.dialect, &suite);
        for file in &suite {
            // Terraform keeps the test directory's variable files for the tests in it.
            let is_apart = workdir.dialect == Dialect::Terraform && !file.file.path.contains('/');
            view.file(&file.file.path, |reporter| {
                runner.play(file, if is_apart { &beside_module } else { &in_directory }, reporter)
            });
        }
        let (status, results) = view.finish();
        if let Some(path) = &self.junit_xml {
            std::fs::write(path, junit::report(&results, ui.style))
                .or_error(format!("Cannot write {}", path.display()))?;
        }
        Ok(if status <= Status::Pass && !ui.cancel.is_raised() { Exit::SUCCESS } else { Exit::FAILURE })
    }
}

impl Test {
    fn check_options(&self, ui: &Ui) -> Fallible<()> {
        if self.cloud_run.is_some() {
            return Err(error("The -cloud-run option is not supported", "Orogen runs tests on this machine only."));
        }
        let directory = self.tests.path();
        if Path::new(&directory).has_root() || Path::new(&directory).starts_with("..") {
            return Err(error(
                "Invalid test directory",
                "It must be a relative path to a directory inside the module's.",
            ));
        }
        if !self.tests.is_default() && !Path::new(&directory).is_dir() {
            ui.warn(Diagnostic::warning(
                "Test directory does not exist",
                format!("There is no directory {directory}."),
            ));
        }
        Ok(())
    }

    fn select(&self, mut suite: Vec<SuiteFile>, ui: &Ui) -> Vec<SuiteFile> {
        let wanted: Vec<String> =
            self.filter.iter().map(|path| join_path(".", &path.replace(std::path::MAIN_SEPARATOR, "/"))).collect();
        for path in wanted.iter().filter(|path| !suite.iter().any(|file| file.file.path == **path)) {
            let detail = format!("{path} is not among the test files. A filter is a path from the current directory.");
            ui.warn(Diagnostic::warning("Unknown test file", detail));
        }
        suite.retain(|file| wanted.is_empty() || wanted.contains(&file.file.path));
        suite
    }

    /// The variables from outside the test files: without the test directory's files, and with them.
    fn given(&self, ui: &Ui, files: &Files) -> Fallible<(Inputs, Inputs)> {
        let (mut beside_module, mut diagnostics) = Inputs::collect(".", files, std::env::vars_os(), &[]);
        let (mut in_directory, mut flags) = (beside_module.clone(), Inputs::default());
        diagnostics.extend(in_directory.add_directory(&self.tests.path(), files));
        diagnostics.extend(flags.add_flags(&self.variables.0, files));
        beside_module.add_all(flags.clone());
        in_directory.add_all(flags);
        ui.accept(((beside_module, in_directory), diagnostics))
    }
}
