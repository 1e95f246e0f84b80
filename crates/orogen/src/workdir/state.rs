//! The working directory's way to its state.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use orogen_state::encryption::Encryption;
use orogen_state::{LocalWorkspaces, LockRequest, Options, Session, Workspaces};

use super::{Workdir, data_dir, errored};
use crate::backend::{Backend, Settings};
use crate::context::variable;
use crate::flags::{LockFlags, StateFlags};
use crate::log;
use crate::outcome::{Fallible, OrError};
use crate::ui::{Ui, to_stderr};

/// The seconds between snapshots during an apply.
const SNAPSHOT_INTERVAL: &str = "TF_STATE_PERSIST_INTERVAL";
/// The seconds for which an outage of the backend is waited out.
const OUTAGE_LIMIT: &str = "OROGEN_BACKEND_WAIT";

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
            !ui.cancel.is_raised()
        };
        let request = LockRequest { operation: purpose, timeout: flags.lock_timeout, keep_waiting: &keep_waiting };
        let session = open(backend, workspace, options.clone(), flags.lock.then_some(&request))?;
        // Another tool may have turned encryption on. With a fallback, that is known only once the state is saved.
        if session.stamp().lineage.is_some() && !options.cipher.has_fallback() {
            errored::encrypt_like(&session, ui, &options);
        }
        Ok(session)
    }

    pub fn open_state(&self, backend: &Backend, workspace: &str, lock: Option<&LockRequest>) -> Fallible<Session> {
        open(backend, workspace, self.state_options()?, lock).map(|session| self.announce(session))
    }

    pub fn state_options(&self) -> Fallible<Options> {
        let cipher = self.encryption()?.state.clone();
        let mut options = Options {
            dialect: self.dialect,
            cipher,
            data_dir: data_dir(),
            cancel: self.context.ui.cancel.clone(),
            notify: Arc::new(|notice| to_stderr(&format!("\n{notice}\n"))),
            ..Options::new(&self.context.env)
        };
        if options.cipher.encrypts() {
            options.histories_to_encrypt = Some(local_histories());
        }
        options.snapshot_interval = seconds_in(SNAPSHOT_INTERVAL)?.unwrap_or(options.snapshot_interval);
        options.outage_limit = seconds_in(OUTAGE_LIMIT)?.unwrap_or(options.outage_limit);
        Ok(options)
    }

    fn announce(&self, mut session: Session) -> Session {
        session.take_warnings().into_iter().for_each(|warning| self.context.ui.warn(warning));
        session
    }
}

fn seconds_in(name: &str) -> Fallible<Option<Duration>> {
    let Some(text) = variable(name) else { return Ok(None) };
    Ok(Some(Duration::from_secs(text.parse().or_error(format!("Invalid {name}"))?)))
}

fn open(backend: &Backend, workspace: &str, mut options: Options, lock: Option<&LockRequest>) -> Fallible<Session> {
    let store = backend.workspaces.open(workspace)?;
    if store.companion_dir().is_none() {
        options.former_journals = journals_left_by_a_migration(workspace);
    }
    log::debug(format_args!("reading the state at {}", store.location()));
    Ok(Session::open(store, options, lock)?)
}

/// Another tool's migration leaves the local state empty, and knows nothing of the journals beside it.
fn journals_left_by_a_migration(workspace: &str) -> Option<PathBuf> {
    let local = LocalWorkspaces::new(&crate::context::process_env(), Default::default());
    let dir = local.open(workspace).ok()?.companion_dir()?;
    let has_state = local.state_path(workspace).ok()?.metadata().is_ok_and(|file| file.len() > 0);
    // Until a backend is recorded, the local state is still the current one.
    let is_left = dir.is_dir() && !has_state && Settings::initialised().ok()?.is_some();
    is_left.then_some(dir)
}

/// Those of every local state in the working directory, and of its workspaces.
fn local_histories() -> Vec<PathBuf> {
    let local = LocalWorkspaces::new(&crate::context::process_env(), Default::default());
    let workspaces = local.list().unwrap_or_default();
    let own = workspaces.iter().filter_map(|name| local.open(name).ok()?.companion_dir());
    let roots = own.filter_map(|dir| dir.parent()?.read_dir().ok());
    roots.flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

/// Runs a write to its end despite an interrupt, and releases the lock.
pub fn finish<T>(
    ui: &Ui,
    mut session: Session,
    write: impl FnOnce(&mut Session) -> orogen_state::Result<T>,
) -> Fallible<T> {
    let _signals = ui.catch_signals();
    let written = write(&mut session);
    session.take_warnings().into_iter().for_each(|warning| ui.warn(warning));
    let value = written?;
    session.close()?;
    Ok(value)
}
