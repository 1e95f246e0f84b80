//! Gives objects another address, in the same state or in another file.

use std::path::PathBuf;

use orogen_addr::Target;
use orogen_state::{Backup, Move, Session};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::destination::destination_before;
use crate::error::{Fallible, error};
use crate::layout::is_same_file;
use crate::root::Root;

const PURPOSE: &str = "state-mv";
const INVALID: &str = "Invalid state move request";

/// See [`Root::move_objects`].
#[derive(Clone, Debug)]
pub struct MoveRequest {
    pub from: Target,
    pub to: Target,
    /// Another state file to move into, which need not exist.
    pub into: Option<PathBuf>,
    /// Where the previous content of that file is kept.
    pub backup_of_into: Backup,
    /// Change nothing.
    pub dry_run: bool,
}

impl MoveRequest {
    fn refuse(&self, reason: impl std::fmt::Display) -> Diagnostics {
        error(INVALID, format!("Cannot move {} to {}: {reason}.", self.from, self.to))
    }
}

impl Root {
    /// Returns each move, as its old and new address. There are none if a pending `moved` block makes it already.
    pub fn move_objects(&self, request: &MoveRequest) -> Fallible<Vec<(Target, Target)>> {
        let source = self.lock_for_edit(PURPOSE)?;
        match &request.into {
            Some(path) if !is_same_file(self.env(), path, source.location()) => {
                let destination = self.lock_file_for_edit(path, &request.backup_of_into, PURPOSE)?;
                self.move_between(source, destination, request)
            }
            _ => self.move_within(source, request),
        }
    }

    fn move_within(&self, mut session: Session, request: &MoveRequest) -> Fallible<Vec<(Target, Target)>> {
        let MoveRequest { from, to, .. } = request;
        if from == to {
            return Err(error(INVALID, format!("{from} is both the source and the destination.")));
        }
        let earlier = destination_before(self, session.state(), from, to).map_err(|reason| request.refuse(reason))?;
        if let Some(earlier) = &earlier {
            let detail = format!(
                "Other objects are yet to move there, so the state has it as {earlier} for now. The next apply moves \
                 it to {to} with them."
            );
            self.frontend.warn(Diagnostic::warning("The destination is part of a pending move", detail));
            if earlier == from {
                return Ok(Vec::new());
            }
        }
        let to = earlier.as_ref().unwrap_or(to);

        let mut state = session.state().clone();
        let taken = state.take_for_move(from, to).map_err(|reason| request.refuse(reason))?;
        let moves = taken.moves.clone();
        state.finish_move(taken).map_err(|reason| request.refuse(reason))?;
        if !request.dry_run {
            session.move_within(state, Move { from, to })?;
            self.write_state(session, Session::save)?;
        }
        Ok(moves)
    }

    fn move_between(
        &self,
        mut source: Session,
        mut destination: Session,
        request: &MoveRequest,
    ) -> Fallible<Vec<(Target, Target)>> {
        let MoveRequest { from, to, .. } = request;
        let (mut remaining, mut received) = (source.state().clone(), destination.state().clone());
        let taken = remaining.take_for_move(from, to).map_err(|reason| request.refuse(reason))?;
        let moves = taken.moves.clone();
        remaining.finish_move_to(&mut received, taken).map_err(|reason| request.refuse(reason))?;
        if !request.dry_run {
            // The destination goes first: a failure between the two leaves the objects in both, never in neither.
            destination.move_in(received, Move { from, to }, &source)?;
            self.write_state(destination, Session::save)?;
            source.move_out(remaining, Move { from, to })?;
            self.write_state(source, Session::save)?;
        }
        Ok(moves)
    }
}
