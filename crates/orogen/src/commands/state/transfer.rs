//! `orogen state pull` and `orogen state push`

use std::io::Read;
use std::path::PathBuf;

use clap::Args;
use orogen_state::StateFile;

use super::{CommonFlags, finish, open_even_if_damaged};
use crate::commands::Run;
use crate::context::Context;
use crate::flags::{LockFlags, StateFlags, VariableFlags};
use crate::outcome::{Exit, OrError, Outcome};
use crate::workdir::Workdir;

/// Prints the state as JSON, decrypted and with sensitive values in the clear. Prints nothing if there is no state.
#[derive(Args)]
pub struct Pull {
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Pull {
    fn run(self, context: &Context) -> Outcome {
        let output = context.ui.data();
        let session = Workdir::open(context, &self.variables)?.read_state(&StateFlags::default())?;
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
        let workdir = self.common.open(context)?;
        let (name, bytes) = if self.file.as_os_str() == "-" {
            let mut bytes = Vec::new();
            ("The standard input".to_owned(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (self.file.display().to_string(), std::fs::read(&self.file))
        };
        let bytes = bytes.or_error(format!("Cannot read {}", self.file.display()))?;
        let file = StateFile::read_supplied(bytes, &workdir.encryption()?.state, &name)?;
        let session = open_even_if_damaged(&workdir, None, &self.lock, "state-push")?;
        finish(&context.ui, session, |session| session.overwrite(file, self.force))?;
        Ok(Exit::SUCCESS)
    }
}
