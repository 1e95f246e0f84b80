//! `orogen test`

mod junit;
mod signals;
mod view;

use std::path::PathBuf;

use clap::Args;
use orogen_project::TestOptions;
use orogen_test::Status;

use crate::call_flags::CallFlags;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{TestDirectory, VariableFlags};
use crate::outcome::{Exit, OrError, Outcome, error};
use crate::ui::JsonFlags;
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
    #[command(flatten)]
    calls: CallFlags,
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
        if self.cloud_run.is_some() {
            return Err(error("The -cloud-run option is not supported", "Orogen runs tests on this machine only."));
        }
        let root = context.open(self.calls.added_to(context, self.variables.options()))?;
        let options = TestOptions { test_dir: self.tests.test_directory, filter: self.filter, verbose: self.verbose };
        let tests = root.tests(&options)?;

        let _signals = signals::catch_signals(ui, &tests.states);
        let player = tests.player();
        let mut view = View::start(ui, root.dialect(), &tests.files);
        for file in &tests.files {
            view.file(&file.file.path, |reporter| player.play(file, reporter));
        }
        let (status, results) = view.finish();
        if let Some(path) = &self.junit_xml {
            std::fs::write(context.env.path(path), junit::report(&results, ui.style()))
                .or_error(format!("Cannot write {}", path.display()))?;
        }
        Ok(if status <= Status::Pass && !ui.cancel.is_raised() { Exit::SUCCESS } else { Exit::FAILURE })
    }
}
