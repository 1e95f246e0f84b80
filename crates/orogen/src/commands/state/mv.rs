//! `orogen state mv`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::Target;
use orogen_state::Session;
use orogen_syntax::Diagnostic;

use super::destination::destination_before;
use super::{CommonFlags, EditFlags, done, finish, lock_for_edit, parse_address, say};
use crate::commands::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome, error};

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

        let mut source = self.edit.open(&workdir, "state-mv")?;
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

        let earlier = if other.is_none() {
            destination_before(&workdir, source.state(), &from, &to).map_err(refuse)?
        } else {
            None
        };
        if let Some(earlier) = &earlier {
            let detail = format!(
                "Other objects are yet to move there, so the state has it as {earlier} for now. The next apply moves \
                 it to {to} with them."
            );
            ui.warn(Diagnostic::warning("The destination is part of a pending move", detail));
            if *earlier == from {
                return Ok(Exit::SUCCESS);
            }
        }
        let to = earlier.unwrap_or_else(|| to.clone());

        let mut remaining = source.state().clone();
        let mut received = other.as_ref().map(|session| session.state().clone());
        let moved = remaining.take_for_move(&from, &to).map_err(refuse)?;
        let moves = moved.moves.clone();
        match &mut received {
            Some(received) => remaining.finish_move_to(received, moved).map_err(refuse)?,
            None => remaining.finish_move(moved).map_err(refuse)?,
        }

        if !self.dry_run {
            let step = orogen_state::Move { from: &from, to: &to };
            match other.zip(received) {
                // The destination goes first: a failure between the two leaves the objects in both, never in neither.
                Some((mut session, state)) => {
                    session.move_in(state, step, &source)?;
                    finish(ui, session, Session::save)?;
                    source.move_out(remaining, step)?;
                }
                None => source.move_within(remaining, step)?,
            }
            finish(ui, source, Session::save)?;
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
