//! `orogen state pull` and `orogen state push`

use std::io::Read;
use std::path::PathBuf;

use clap::Args;
use orogen_project::StatePaths;

use super::CommonFlags;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{LockFlags, VariableFlags};
use crate::outcome::{Exit, OrError, Outcome};

/// Prints the state as JSON, decrypted and with sensitive values in the clear. Prints nothing if there is no state.
#[derive(Args)]
pub struct Pull {
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Pull {
    fn run(self, context: &Context) -> Outcome {
        let output = context.ui.data();
        let session = context.open(self.variables.options())?.read_state()?;
        if session.exists() {
            output.put(session.to_json()?);
        }
        Ok(Exit::SUCCESS)
    }
}

/// Replaces the state with the content of a file.
///
/// The file must have the state's lineage, and a higher serial if it differs.
#[derive(Args)]
pub struct Push {
    /// A state file, or - for standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Accept an older or unrelated state
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Push {
    fn run(self, context: &Context) -> Outcome {
        let root = self.common.open_to_lock(context, StatePaths::default(), &self.lock)?;
        let file = if self.file.as_os_str() == "-" {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).or_error("Cannot read standard input")?;
            root.decode_state(bytes, "The standard input")?
        } else {
            root.read_state_file(&self.file)?
        };
        let session = root.lock_state_even_if_damaged("state-push")?;
        root.write_state(session, |session| session.overwrite(file, self.force))?;
        Ok(Exit::SUCCESS)
    }
}
