//! A run that lacks only its state. One root takes its lock at once; many take theirs in a fixed order.

use std::sync::Arc;

use orogen_state::{Claim, Session};

use super::locked::Purpose;
use crate::backend::{Backend, StateId};
use crate::error::Fallible;
use crate::providers::Neighbours;
use crate::root::Root;

type Finish<'r, T> = Box<dyn FnOnce(Session, Option<Arc<dyn Neighbours>>) -> Fallible<T> + Send + 'r>;

pub struct Prepared<'r, T> {
    pub(super) root: &'r Root,
    pub(super) backend: Backend,
    pub(super) purpose: Purpose,
    /// How many plugin processes the run is likely to need.
    pub providers: usize,
    pub(super) finish: Finish<'r, T>,
}

impl<T> Prepared<'_, T> {
    pub fn state_id(&self) -> Fallible<StateId> {
        self.backend.state_id(self.root.workspace())
    }

    /// For a root that runs alone.
    pub fn lock(self) -> Fallible<T> {
        let session = self.root.lock_state_in(&self.backend, self.root.workspace(), self.purpose.operation())?;
        (self.finish)(session, None)
    }

    /// The caller defers the exit.
    pub fn take_lock(&self) -> Fallible<Claim> {
        let root = self.root;
        root.take_lock(&self.backend, root.workspace(), self.purpose.operation(), root.state_options()?)
    }

    pub fn finish(self, claim: Claim, neighbours: Option<Arc<dyn Neighbours>>) -> Fallible<T> {
        let root = self.root;
        let mut session = root.read_locked(claim, &root.state_options()?)?;
        root.frontend.warn_of_all(session.take_warnings());
        (self.finish)(session, neighbours)
    }
}
