//! `orogen get`

use clap::Args;
use orogen_install::Network;

use super::Run;
use crate::context::Context;
use crate::flags::{JsonFlags, VariableFlags};
use crate::install::{Progress, TestDirectory, install_modules};
use crate::outcome::{Exit, Outcome};
use crate::workdir::Workdir;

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
        let workdir = Workdir::open(context, &self.variables)?;
        context.ui.start_json(&self.json, workdir.dialect)?;
        let progress = Progress::new(&context.ui);
        install_modules(&workdir, &Network::new(workdir.cli_config()?, &progress), &self.tests, self.update, &|| ())?;
        Ok(Exit::SUCCESS)
    }
}
