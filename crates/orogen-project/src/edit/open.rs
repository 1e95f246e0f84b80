//! Locks a state for an edit by hand.

use std::path::Path;

use orogen_state::{Backup, Ledger, LocalPaths, LocalWorkspaces, Session, State};

use crate::backend::{Backend, StatePaths};
use crate::error::Fallible;
use crate::root::{Root, require_stored};

impl Root {
    /// Locks a state that must exist: the file that the options name, or else the backend's.
    pub(super) fn lock_for_edit(&self, purpose: &str) -> Fallible<Session> {
        let StatePaths { state, backup, .. } = &self.options.state;
        let session = match state {
            Some(path) => self.lock_file_for_edit(path, backup, purpose)?,
            None => self.lock_state_in(&self.backend_for_edit()?, self.workspace(), purpose)?,
        };
        require_stored(session)
    }

    pub(super) fn backend_for_edit(&self) -> Fallible<Backend> {
        let paths = StatePaths { backup: lasting(&self.options.state.backup), ..StatePaths::default() };
        let backend = self.connect(&self.backend_settings()?, &paths)?;
        self.check_remote_version(&backend, self.workspace())?;
        Ok(backend)
    }

    /// Locks a state file, whatever the backend is.
    pub(super) fn lock_file_for_edit(&self, path: &Path, backup: &Backup, purpose: &str) -> Fallible<Session> {
        let paths = LocalPaths { state: Some(path.to_owned()), backup: lasting(backup), ..LocalPaths::default() };
        self.lock_state_in(&Backend::from(LocalWorkspaces::new(self.env(), paths)), self.workspace(), purpose)
    }

    /// Stores `state` in place of the session's, and releases the lock.
    pub(super) fn commit(&self, session: Session, state: State) -> Fallible<()> {
        self.write_state(session, |session| {
            session.rebase(state)?;
            session.save()
        })?;
        Ok(())
    }
}

/// An edit by hand always leaves a backup of a local state, and one that later commands do not overwrite.
fn lasting(backup: &Backup) -> Backup {
    match backup {
        Backup::Path(_) => backup.clone(),
        Backup::Default | Backup::Timestamped | Backup::Off => Backup::Timestamped,
    }
}
