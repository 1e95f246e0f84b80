//! `orogen get`

use clap::Args;

use crate::command::Run;
use crate::context::Context;
use crate::flags::{TestDirectory, VariableFlags};
use crate::outcome::{Exit, Outcome};
use crate::ui::{InstallProgress, JsonFlags};

/// Installs the modules that the configuration calls, as `init` does, and nothing else.
#[derive(Args)]
pub struct Get {
    /// Download installed modules again, at the newest allowed versions
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Get {
    fn run(self, context: &Context) -> Outcome {
        let mut root = context.open(self.variables.options())?;
        context.ui.start_json(&self.json, root.dialect())?;
        root.install_modules(&self.tests.test_directory, self.update, &InstallProgress::new(&context.ui))?;
        Ok(Exit::SUCCESS)
    }
}
