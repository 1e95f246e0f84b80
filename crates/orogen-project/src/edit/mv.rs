//! Gives objects another address, in the same state, in another file or in another root.

use std::cmp::Ordering;
use std::path::PathBuf;

use orogen_addr::Target;
use orogen_state::{Backup, Ledger, Move, Moving, Session, State};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::destination::destination_before;
use super::unfinished::{copies, has_mark, marked};
use crate::error::{Fallible, error};
use crate::layout::is_same_file;
use crate::root::{Root, require_stored};
use crate::stack::with_deep_stack;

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
                move_between((self, source), (self, destination), request, None)
            }
            _ => self.move_within(source, request),
        }
    }

    fn move_within(&self, mut session: Session, request: &MoveRequest) -> Fallible<Vec<(Target, Target)>> {
        let MoveRequest { from, to, .. } = request;
        if from == to {
            let unmarked = marked(session.state(), from, None);
            if unmarked != *session.state() && !request.dry_run {
                let detail = "The objects stay here. If the other root has them too, take them out with \"state rm\".";
                self.frontend.warn(Diagnostic::warning("The interrupted move is given up", detail));
                self.commit(session, unmarked)?;
                return Ok(Vec::new());
            }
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

    /// Moves objects into another root's state. `mark` names the two ends for whoever finds the move unfinished.
    pub(crate) fn move_to(
        &self,
        other: &Root,
        request: &MoveRequest,
        mark: &Moving,
    ) -> Fallible<Vec<(Target, Target)>> {
        let (ours, theirs) = (self.backend_for_edit()?, other.backend_for_edit()?);
        let lock = |root: &Root, backend| {
            let end = if std::ptr::eq(root, self) { &mark.from } else { &mark.to };
            let name = |error: Diagnostic| Diagnostic { address: Some(end.clone()), ..error };
            root.lock_state_in(backend, root.workspace(), PURPOSE)
                .map_err(|it| it.into_iter().map(name).collect::<Diagnostics>())
        };
        let (source, destination) = match ours.state_id(self.workspace())?.cmp(&theirs.state_id(other.workspace())?) {
            Ordering::Equal => return Err(request.refuse("the two roots have one state")),
            Ordering::Less => (lock(self, &ours)?, lock(other, &theirs)?),
            Ordering::Greater => {
                let destination = lock(other, &theirs)?;
                (lock(self, &ours)?, destination)
            }
        };
        move_between((self, require_stored(source)?), (other, destination), request, Some(mark))
    }

    fn save_edit(&self, session: &mut Session) -> Fallible<()> {
        let saved = with_deep_stack(|| session.save());
        self.frontend.warn_of_all(session.take_warnings());
        saved?;
        self.hand_back_state()
    }
}

/// The destination is written first: a failure between the two leaves the objects in both states, never in neither.
fn move_between(
    (giver, mut source): (&Root, Session),
    (taker, mut destination): (&Root, Session),
    request: &MoveRequest,
    mark: Option<&Moving>,
) -> Fallible<Vec<(Target, Target)>> {
    let MoveRequest { from, to, .. } = request;
    let step = Move { from, to };
    let mut received = destination.state().clone();
    let mut has_arrived = false;
    if let Some(mark) = mark {
        let is_resumed = has_mark(source.state(), from, mark);
        let is_undone = has_mark(&received, to, &Moving { from: mark.to.clone(), to: mark.from.clone() });
        if is_resumed || is_undone {
            let mut arriving = State::default();
            split(source.state(), &mut arriving, request)?;
            for addr in copies(&arriving, destination.state()) {
                received.remove_instance(&addr);
                has_arrived = is_resumed;
            }
        }
    }
    let (remaining, moves) = split(source.state(), &mut received, request)?;
    if request.dry_run {
        return Ok(moves);
    }
    let _guard = giver.frontend.defer_exit();
    if !has_arrived {
        if mark.is_some() {
            source.rebase(marked(source.state(), from, mark))?;
            giver.save_edit(&mut source)?;
        }
        destination.move_in(received, step, &source)?;
    }
    // What has arrived may be in nothing but a journal.
    taker.save_edit(&mut destination)?;
    source.move_out(remaining, step)?;
    giver.save_edit(&mut source)?;
    destination.close()?;
    source.close()?;
    Ok(moves)
}

/// Puts the objects into `destination`, and gives what is left of `source`, and each move.
fn split(source: &State, destination: &mut State, request: &MoveRequest) -> Fallible<(State, Vec<(Target, Target)>)> {
    let mut remaining = marked(source, &request.from, None);
    let taken = remaining.take_for_move(&request.from, &request.to).map_err(|reason| request.refuse(reason))?;
    let moves = taken.moves.clone();
    remaining.finish_move_to(destination, taken).map_err(|reason| request.refuse(reason))?;
    Ok((remaining, moves))
}
