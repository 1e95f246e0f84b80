//! `orogen state mv`

use std::path::PathBuf;

use clap::Args;
use orogen_project::MoveRequest;
use orogen_state::Backup;

use super::{CommonFlags, EditFlags, done, parse_address};
use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome};

/// Gives a resource, an instance or a module another address, in this state or in another file.
///
/// The real objects are not touched. A "moved" block does the same in a plan that others can review.
#[derive(Args)]
pub struct Move {
    /// The address in the state
    #[arg(value_name = "SOURCE")]
    source: String,
    /// The address to move it to, which must be free
    #[arg(value_name = "DESTINATION")]
    destination: String,
    /// Say what would move, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Move into this state file, creating it if need be
    #[arg(long, value_name = "FILE")]
    state_out: Option<PathBuf>,
    /// Where to keep the previous content of -state-out
    #[arg(long, value_name = "FILE")]
    backup_out: Option<PathBuf>,
    #[command(flatten)]
    edit: EditFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Move {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = self.edit.open(context, &self.common)?;
        let moves = root.move_objects(&MoveRequest {
            from: parse_address(&self.source)?,
            to: parse_address(&self.destination)?,
            into: self.state_out,
            backup_of_into: Backup::from_flag(self.backup_out.as_deref()),
            dry_run: self.dry_run,
        })?;
        let verb = if self.dry_run { "Would move" } else { "Move" };
        for (from, to) in &moves {
            ui.say(format_args!("{verb} {:?} to {:?}", from.to_string(), to.to_string()));
        }
        if self.dry_run || moves.is_empty() {
            return Ok(Exit::SUCCESS);
        }
        done(ui, format_args!("Successfully moved {} object(s).", moves.len()))
    }
}
