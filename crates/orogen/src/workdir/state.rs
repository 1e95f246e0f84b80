//! The working directory's way to its state.

use std::cell::Cell;
use std::time::Duration;

use orogen_state::encryption::Encryption;
use orogen_state::{LockRequest, Options, Session};

use super::{Workdir, data_dir};
use crate::backend::{Backend, Settings};
use crate::context::variable;
use crate::flags::{LockFlags, StateFlags};
use crate::log;
use crate::outcome::{Fallible, OrError};

/// The seconds between snapshots during an apply.
const SNAPSHOT_INTERVAL: &str = "TF_STATE_PERSIST_INTERVAL";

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
        let encryption = crate::encryption::load(self)?;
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
        self.lock_state_with(backend, workspace, flags, purpose, self.state_options()?)
            .map(|session| self.announce(session))
    }

    /// Takes the options from the caller, and leaves the session's warnings to it.
    pub fn lock_state_with(
        &self,
        backend: &Backend,
        workspace: &str,
        flags: &LockFlags,
        purpose: &str,
        options: Options,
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
        open(backend, workspace, options, flags.lock.then_some(&request))
    }

    pub fn open_state(&self, backend: &Backend, workspace: &str, lock: Option<&LockRequest>) -> Fallible<Session> {
        open(backend, workspace, self.state_options()?, lock).map(|session| self.announce(session))
    }

    pub fn state_options(&self) -> Fallible<Options> {
        let cipher = self.encryption()?.state.clone();
        let mut options = Options { dialect: self.dialect, cipher, data_dir: data_dir(), ..Options::default() };
        if let Some(seconds) = variable(SNAPSHOT_INTERVAL) {
            options.snapshot_interval =
                Duration::from_secs(seconds.parse().or_error(format!("Invalid {SNAPSHOT_INTERVAL}"))?);
        }
        Ok(options)
    }

    fn announce(&self, mut session: Session) -> Session {
        session.take_warnings().into_iter().for_each(|warning| self.context.ui.warn(warning));
        session
    }
}

fn open(backend: &Backend, workspace: &str, options: Options, lock: Option<&LockRequest>) -> Fallible<Session> {
    let store = backend.workspaces.open(workspace)?;
    log::debug(format_args!("reading the state at {}", store.location()));
    Ok(Session::open(store, options, lock)?)
}
