//! The working directory's way to its state.

use std::cell::Cell;

use orogen_state::encryption::Encryption;
use orogen_state::{LockRequest, Options, Session};

use super::{Workdir, data_dir};
use crate::backend::{Backend, Settings};
use crate::flags::{LockFlags, StateFlags};
use crate::log;
use crate::outcome::Fallible;

impl Workdir<'_> {
    /// The settings that `init` recorded, provided that the configuration still agrees with them.
    pub fn backend_settings(&self) -> Fallible<Settings> {
        Settings::current(self)
    }

    pub fn backend(&self, files: &StateFlags) -> Fallible<Backend> {
        Backend::connect(&self.backend_settings()?, files)
    }

    /// How states and plans are encrypted.
    pub fn encryption(&self) -> Fallible<&Encryption> {
        if let Some(encryption) = self.encryption.get() {
            return Ok(encryption);
        }
        let encryption = Encryption::default();
        Ok(self.encryption.get_or_init(|| encryption))
    }

    /// The selected workspace's state, with no lock.
    pub fn read_state(&self, files: &StateFlags) -> Fallible<Session> {
        self.open_state(&self.backend(files)?, &self.workspace, None)
    }

    /// The selected workspace's state, locked unless the flags say otherwise. `purpose` is what the lock tells others.
    pub fn lock_state(&self, files: &StateFlags, flags: &LockFlags, purpose: &str) -> Fallible<Session> {
        self.lock_state_in(&self.backend(files)?, &self.workspace, flags, purpose)
    }

    pub fn lock_state_in(
        &self,
        backend: &Backend,
        workspace: &str,
        flags: &LockFlags,
        purpose: &str,
    ) -> Fallible<Session> {
        let (ui, announced) = (&self.context.ui, Cell::new(false));
        let _signals = ui.catch_signals();
        let keep_waiting = || {
            if !announced.replace(true) {
                ui.line("Acquiring state lock. This may take a few moments...");
                ui.flush();
            }
            !ui.interrupt.is_raised()
        };
        let request = LockRequest { operation: purpose, timeout: flags.lock_timeout, keep_waiting: &keep_waiting };
        self.open_state(backend, workspace, flags.lock.then_some(&request))
    }

    pub fn open_state(&self, backend: &Backend, workspace: &str, lock: Option<&LockRequest>) -> Fallible<Session> {
        let store = backend.workspaces.open(workspace)?;
        log::debug(format_args!("reading the state at {}", store.location()));
        let cipher = self.encryption()?.state.clone();
        let options = Options { dialect: self.dialect, cipher, data_dir: data_dir(), ..Options::default() };
        let mut session = Session::open(store, options, lock)?;
        session.take_warnings().into_iter().for_each(|warning| self.context.ui.warn(warning));
        Ok(session)
    }
}
