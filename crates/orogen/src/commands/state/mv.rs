//! `orogen state mv`

use std::path::PathBuf;

use clap::Args;
use orogen_project::{MoveRequest, Roots};
use orogen_state::Backup;

use super::{CommonFlags, EditFlags, done, parse_address};
use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::roots_flags::{RootsFlags, split_root};

/// Gives a resource, an instance or a module another address, in this state, another file or another root.
///
/// The real objects are not touched. A "moved" block does the same in a plan that others can review.
#[derive(Args)]
pub struct Move {
    /// The address in the state; ROOT:ADDRESS, for both, moves between the roots below this directory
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
        let request = |from, to| -> Fallible<_> {
            Ok(MoveRequest {
                from: parse_address(from)?,
                to: parse_address(to)?,
                into: self.state_out.clone(),
                backup_of_into: Backup::from_flag(self.backup_out.as_deref()),
                dry_run: self.dry_run,
            })
        };
        let (moves, [giver, taker]) = match (split_root(&self.source), split_root(&self.destination)) {
            (None, None) => {
                let root = self.edit.open(context, &self.common)?;
                (root.move_objects(&request(&self.source, &self.destination)?)?, Default::default())
            }
            (Some((giver, from)), Some((taker, to))) => {
                let moves = self.open_all(context)?.move_objects(giver, taker, &request(from, to)?)?;
                (moves, [giver, taker].map(|root| format!("{root}:")))
            }
            _ => return Err(error("Invalid state move request", "Write both addresses as ROOT:ADDRESS, or neither.")),
        };
        let verb = if self.dry_run { "Would move" } else { "Move" };
        for (from, to) in &moves {
            ui.say(format_args!("{verb} {:?} to {:?}", format!("{giver}{from}"), format!("{taker}{to}")));
        }
        if self.dry_run || moves.is_empty() {
            return Ok(Exit::SUCCESS);
        }
        done(ui, format_args!("Successfully moved {} object(s).", moves.len()))
    }
}

impl Move {
    fn open_all(&self, context: &Context) -> Fallible<Roots> {
        if [&self.edit.state, &self.edit.backup, &self.state_out, &self.backup_out].iter().any(|path| path.is_some()) {
            let detail =
                "-state, -state-out, -backup and -backup-out name files, and ROOT:ADDRESS names a root's state.";
            return Err(error("Incompatible options", detail));
        }
        context.ui.start_json(&self.common.json, context.dialect())?;
        RootsFlags::default().open(context, self.edit.lock.added_to(self.common.variables.options()))
    }
}
