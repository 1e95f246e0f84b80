//! `orogen state mv`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::Target;
use orogen_state::{Ledger, Pending, Session, State};

use super::{CommonFlags, EditFlags, done, finish, lock_for_edit, parse_address, say};
use crate::commands::Run;
use crate::context::Context;
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::ui::Ui;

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
        let workdir = self.common.open_with_state(context, self.edit.state.as_deref())?;
        let (from, to): (Target, Target) = (parse_address(&self.source)?, parse_address(&self.destination)?);
        let refuse = |reason| error("Invalid state move request", format!("Cannot move {from} to {to}: {reason}."));

        let source = self.edit.open(&workdir, "state-mv")?;
        let is_source = |path: &PathBuf| {
            std::fs::canonicalize(path)
                .is_ok_and(|path| std::fs::canonicalize(source.location()).is_ok_and(|own| own == path))
        };
        let other = self.state_out.filter(|path| !is_source(path));
        if from == to && other.is_none() {
            return Err(error("Invalid state move request", format!("{from} is both the source and the destination.")));
        }
        let other = other
            .map(|path| lock_for_edit(&workdir, Some(path), self.backup_out, &self.edit.lock, "state-mv"))
            .transpose()?;

        let mut remaining = source.state().clone();
        let mut received = other.as_ref().map(|session| session.state().clone());
        let moved = remaining.take_for_move(&from, &to).map_err(refuse)?;
        let moves = moved.moves.clone();
        match &mut received {
            Some(received) => remaining.finish_move_to(received, moved).map_err(refuse)?,
            None => remaining.finish_move(moved).map_err(refuse)?,
        }

        let mut pending = source.pending().to_vec();
        let followed: Vec<_> = pending.extract_if(.., |entry| entry.follow_move(&from, &to)).collect();

        if !self.dry_run {
            // The destination goes first: a failure between the two leaves the objects in both, never in neither.
            match other.zip(received) {
                Some((session, state)) => {
                    let all = [session.pending(), &followed].concat();
                    commit_with_pending(ui, session, state, all)?;
                }
                None => pending.extend(followed),
            }
            commit_with_pending(ui, source, remaining, pending)?;
        }
        let verb = if self.dry_run { "Would move" } else { "Move" };
        for (from, to) in &moves {
            say(ui, format_args!("{verb} {:?} to {:?}", from.to_string(), to.to_string()));
        }
        if self.dry_run {
            Ok(Exit::SUCCESS)
        } else {
            done(ui, format_args!("Successfully moved {} object(s).", moves.len()))
        }
    }
}

fn commit_with_pending(ui: &Ui, mut session: Session, state: State, mut pending: Vec<Pending>) -> Fallible<()> {
    pending.sort_by_key(|entry| entry.began);
    session.rebase(state)?;
    session.replace_pending(pending)?;
    finish(ui, session, Session::save)
}
