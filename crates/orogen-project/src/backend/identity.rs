//! Tells whether two settings lead to one state.

use foldhash::HashMap;

use super::Backend;
use crate::error::Fallible;

/// The order is that in which several states are locked.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateId {
    place: String,
    /// It may hold a credential.
    login: String,
}

impl Backend {
    pub fn state_id(&self, workspace: &str) -> Fallible<StateId> {
        let store = self.workspaces.open(workspace)?;
        let place = store.place().replace("://localhost:", "://127.0.0.1:").replace(" at localhost:", " at 127.0.0.1:");
        Ok(StateId { place, login: store.login() })
    }
}

/// Whose each state is.
#[derive(Default)]
pub struct Owners(HashMap<String, Vec<(String, usize)>>);

impl Owners {
    /// Gives the owner that the state has already, if any.
    pub fn claim(&mut self, state: &StateId, owner: usize) -> Option<usize> {
        let owners = self.0.entry(state.place.clone()).or_default();
        let earlier = owners.iter().find(|(login, _)| *login == state.login).map(|(_, earlier)| *earlier);
        if earlier.is_none() {
            owners.push((state.login.clone(), owner));
        }
        earlier
    }

    /// A reader often has a login of its own, so the login counts only where it tells owners apart.
    pub fn find(&self, state: &StateId) -> Option<usize> {
        match &self.0.get(&state.place)?[..] {
            [(_, only)] => Some(*only),
            several => several.iter().find(|(login, _)| *login == state.login).map(|(_, owner)| *owner),
        }
    }
}
