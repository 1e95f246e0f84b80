//! `orogen fix`

use clap::Args;

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::run_flags::QuietFlags;

/// Writes the moved and removed blocks that a plan's hints and warnings propose, and prints them for review.
///
/// They go into a new file in the root module. No other file changes, and neither does the state.
#[derive(Args)]
pub struct Fix {
    /// Print the blocks without writing them
    #[arg(long)]
    dry_run: bool,
    /// Trust the state instead of reading the real objects
    #[arg(long, default_value_t = true)]
    refresh: bool,
    #[command(flatten)]
    common: QuietFlags,
}

impl Run for Fix {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = self.common.into_operation_flags().open(context)?;
        let proposal = root.propose_fixes(!self.refresh)?;
        match proposal.text {
            None => ui.line("Nothing to fix."),
            Some(text) if self.dry_run => ui.data().put(text),
            Some(text) => {
                let path = root.write_fixes(&text)?;
                ui.print(format!("{text}\nWrote these blocks to {}. Review them, then plan again.\n", path.display()));
                if proposal.is_partial {
                    ui.line("Some blocks could not be planned yet, so another fix may find more.");
                }
            }
        }
        Ok(Exit::SUCCESS)
    }
}
