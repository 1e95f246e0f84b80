//! A root's way to its state.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use orogen_host::Env;
use orogen_state::encryption::Encryption;
use orogen_state::{
    Claim, LocalPaths, LocalWorkspaces, LockRequest, Options, OutputState, Session, StateFile, StateStore, Workspaces,
};
use orogen_syntax::Diagnostics;
use orogen_value::Str;

use super::{LockOptions, Root, load_once};
use crate::backend::{Backend, CHOICE, INIT_REQUIRED, Settings, StatePaths, current_settings, recorded_settings};
use crate::error::{Fallible, OrError, error};
use crate::frontend::{Notice, Unattended};
use crate::layout::{data_dir, read_bytes};
use crate::stack::with_deep_stack;
use crate::{encryption, errored};

/// The seconds between snapshots during an apply.
const SNAPSHOT_INTERVAL: &str = "TF_STATE_PERSIST_INTERVAL";
/// The seconds for which an outage of the backend is waited out.
const OUTAGE_LIMIT: &str = "OROGEN_BACKEND_WAIT";

impl Root {
    /// The selected workspace's state, with no lock.
    pub fn read_state(&self) -> Fallible<Session> {
        self.read_state_with(&self.backend()?, &self.workspace, self.state_options()?)
    }

    /// The same for a look at its history, which is the way out when it is damaged.
    pub fn read_state_for_history(&self) -> Fallible<Session> {
        self.read_state_with(&self.backend()?, &self.workspace, self.options_for_history()?)
    }

    /// The selected workspace's outputs, even where the credentials may read nothing else of its state.
    pub fn read_outputs(&self) -> Fallible<BTreeMap<Str, OutputState>> {
        self.outputs_in(self.backend()?)
    }

    /// The same from the backend that `init` would set up, if it has not run.
    pub(crate) fn read_outputs_before_init(&self) -> Fallible<BTreeMap<Str, OutputState>> {
        self.outputs_in(self.connect(&self.intended_backend_settings()?, &StatePaths::default())?)
    }

    fn outputs_in(&self, backend: Backend) -> Fallible<BTreeMap<Str, OutputState>> {
        if let Some(hcp) = backend.hiding_state(&self.workspace)? {
            return Ok(hcp.outputs(&self.workspace)?);
        }
        let session = self.read_state_with(&backend, &self.workspace, self.state_options()?)?;
        let outputs = session.state().outputs.clone();
        self.runtime.discard(session);
        Ok(outputs)
    }

    /// The selected workspace's state, locked. `purpose` is what the lock tells others.
    pub fn lock_state(&self, purpose: &str) -> Fallible<Session> {
        self.lock_state_in(&self.backend_to_write()?, &self.workspace, purpose)
    }

    /// The same for work on the pending operations, which has no use for the warnings about them.
    pub fn lock_state_quietly(&self, purpose: &str) -> Fallible<Session> {
        let only_reads = matches!(self.options.lock, LockOptions::Skip);
        let backend = if only_reads { self.backend()? } else { self.backend_to_write()? };
        let mut session = self.lock_session(&backend, &self.workspace, purpose, self.state_options()?)?;
        session.take_warnings();
        Ok(session)
    }

    /// The same for work that replaces the state, and so is the way out when it is damaged.
    pub fn lock_state_even_if_damaged(&self, purpose: &str) -> Fallible<Session> {
        let options = Options { accept_damaged: true, ..self.state_options()? };
        self.lock_session(&self.backend_to_write()?, &self.workspace, purpose, options)
    }

    /// The same for work that brings back an earlier state.
    pub fn lock_state_for_history(&self, purpose: &str) -> Fallible<Session> {
        let options = self.options_for_history()?;
        self.lock_session(&self.backend_to_write()?, &self.workspace, purpose, options)
    }

    fn options_for_history(&self) -> Fallible<Options> {
        Ok(Options { accept_damaged: true, is_for_history: true, ..self.state_options()? })
    }

    /// Runs `write` to its end despite an interrupt, and releases the lock.
    pub fn write_state<T>(
        &self,
        mut session: Session,
        write: impl FnOnce(&mut Session) -> orogen_state::Result<T>,
    ) -> Fallible<T> {
        let _guard = self.frontend.defer_exit();
        let written = with_deep_stack(|| write(&mut session));
        self.frontend.warn_of_all(session.take_warnings());
        let value = written?;
        self.hand_back_state()?;
        session.close()?;
        Ok(value)
    }

    /// Where the selected workspace's state is kept, for a look at its lock. Nothing is read.
    pub fn store(&self) -> Fallible<Box<dyn StateStore>> {
        Ok(self.backend()?.workspaces.open(&self.workspace)?)
    }

    /// Reads a state that the user supplies, which may be plain or under the root's key. `name` is for messages.
    pub fn decode_state(&self, bytes: Vec<u8>, name: &str) -> Fallible<StateFile> {
        let cipher = &self.encryption()?.state;
        Ok(with_deep_stack(|| StateFile::read_supplied(bytes, cipher, name))?)
    }

    /// The same from a file.
    pub fn read_state_file(&self, path: &Path) -> Fallible<StateFile> {
        self.decode_state(read_bytes(self.env(), &self.user_path(path))?, &path.display().to_string())
    }

    /// The `backend` block alone. It may leave required arguments to `-backend-config`.
    pub(crate) fn declared_backend(&self) -> Fallible<Option<Settings>> {
        self.with_early_scope(Settings::declared)
    }

    /// The settings that `init` recorded, provided that the configuration still agrees with them.
    pub(crate) fn backend_settings(&self) -> Fallible<Settings> {
        let declared = self.declared_backend()?;
        let is_completed = declared.is_some() && !self.options.backend_config.is_empty();
        let current = current_settings(self.env(), declared)?;
        if is_completed && self.with_backend_config(&current)? != current {
            return Err(error(INIT_REQUIRED, format!("The root's backend_config has changed. {CHOICE}")));
        }
        Ok(current)
    }

    /// The same or, before the first `init`, those that it would record.
    pub(crate) fn intended_backend_settings(&self) -> Fallible<Settings> {
        match (self.declared_backend()?, recorded_settings(self.env())?) {
            (Some(declared), None) => self.with_backend_config(&declared),
            _ => self.backend_settings(),
        }
    }

    fn with_backend_config(&self, settings: &Settings) -> Fallible<Settings> {
        self.with_early_scope(|_, scope| {
            settings.completed(&self.options.backend_config, scope, &Unattended::default())
        })
    }

    pub(crate) fn backend(&self) -> Fallible<Backend> {
        self.connect(&self.backend_settings()?, &self.options.state)
    }

    /// The same for a plan, or anything else that evaluates the configuration against the state.
    pub(crate) fn backend_to_run(&self) -> Fallible<Backend> {
        let backend = self.backend()?;
        self.require_local_execution(&backend)?;
        Ok(backend)
    }

    fn backend_to_write(&self) -> Fallible<Backend> {
        let backend = self.backend()?;
        self.check_remote_version(&backend, &self.workspace)?;
        Ok(backend)
    }

    pub(crate) fn connect(&self, settings: &Settings, paths: &StatePaths) -> Fallible<Backend> {
        Backend::connect(self.env(), settings, paths, self.caller(settings))
    }

    /// How states and plans are encrypted.
    pub(crate) fn encryption(&self) -> Fallible<&Encryption> {
        load_once(&self.loaded.encryption, || {
            self.with_early_scope(|module, scope| encryption::load(module, scope, &*self.frontend))
        })
    }

    pub(crate) fn read_state_with(&self, backend: &Backend, workspace: &str, options: Options) -> Fallible<Session> {
        let mut session = read(self.claim(backend, workspace, options, None)?)?;
        self.frontend.warn_of_all(session.take_warnings());
        Ok(session)
    }

    pub(crate) fn lock_state_in(&self, backend: &Backend, workspace: &str, purpose: &str) -> Fallible<Session> {
        self.lock_state_with(backend, workspace, purpose, self.state_options()?)
    }

    pub(crate) fn lock_state_with(
        &self,
        backend: &Backend,
        workspace: &str,
        purpose: &str,
        options: Options,
    ) -> Fallible<Session> {
        let mut session = self.lock_session(backend, workspace, purpose, options)?;
        self.frontend.warn_of_all(session.take_warnings());
        Ok(session)
    }

    pub(crate) fn state_options(&self) -> Fallible<Options> {
        let (env, frontend) = (self.env(), Arc::clone(&self.frontend));
        let mut options = Options {
            dialect: self.dialect,
            cipher: self.encryption()?.state.clone(),
            data_dir: data_dir(env),
            cancel: self.options.cancel.clone(),
            notify: Arc::new(move |text| frontend.notice(Notice::Backend(text))),
            ..Options::new(env)
        };
        if options.cipher.encrypts() {
            options.histories_to_encrypt = Some(local_histories(env));
        }
        if let Some(interval) = seconds_in(env, SNAPSHOT_INTERVAL)? {
            options.snapshot_interval = interval;
        }
        if let Some(limit) = seconds_in(env, OUTAGE_LIMIT)? {
            options.outage_limit = limit;
        }
        Ok(options)
    }

    /// Leaves the session's warnings to the caller.
    fn lock_session(&self, backend: &Backend, workspace: &str, purpose: &str, options: Options) -> Fallible<Session> {
        let _guard = self.frontend.defer_exit();
        self.read_locked(self.take_lock(backend, workspace, purpose, options.clone())?, &options)
    }

    /// The caller defers the exit, and goes on with [`Self::read_locked`].
    pub(crate) fn take_lock(
        &self,
        backend: &Backend,
        workspace: &str,
        purpose: &str,
        options: Options,
    ) -> Fallible<Claim> {
        let announced = Cell::new(false);
        let keep_waiting = || {
            if !announced.replace(true) {
                self.frontend.notice(Notice::WaitingForLock);
            }
            !self.options.cancel.is_raised()
        };
        let request = match self.options.lock {
            LockOptions::Wait(timeout) => {
                Some(LockRequest { operation: purpose, timeout, keep_waiting: &keep_waiting })
            }
            LockOptions::Skip => None,
        };
        self.claim(backend, workspace, options, request.as_ref())
    }

    pub(crate) fn read_locked(&self, claim: Claim, options: &Options) -> Fallible<Session> {
        let session = read(claim)?;
        // Another tool may have turned encryption on. With a fallback, that is known only once the state is saved.
        if session.stamp().lineage.is_some() && !options.cipher.has_fallback() {
            errored::encrypt_like(self.env(), &session, &*self.frontend, options);
        }
        Ok(session)
    }

    fn claim(
        &self,
        backend: &Backend,
        workspace: &str,
        mut options: Options,
        lock: Option<&LockRequest>,
    ) -> Fallible<Claim> {
        let store = backend.workspaces.open(workspace)?;
        if store.companion_dir().is_none() {
            options.former_journals = journals_left_by_a_migration(self.env(), workspace);
        }
        self.options.log.debug(format_args!("reading the state at {}", store.location()));
        Session::claim(store, options, lock).map_err(not_loaded)
    }
}

fn read(claim: Claim) -> Fallible<Session> {
    with_deep_stack(|| claim.read()).map_err(not_loaded)
}

fn not_loaded(cause: orogen_state::Error) -> Diagnostics {
    match cause {
        // Nothing has been done yet. Terragrunt runs the command again if a timeout has this heading.
        orogen_state::Error::Unreachable(cause) => error("Failed to load state", cause),
        other => other.into(),
    }
}

/// Refuses a session on a place where nothing is stored.
pub fn require_stored(session: Session) -> Fallible<Session> {
    if session.exists() {
        return Ok(session);
    }
    let detail = format!("Nothing is stored at {}. Apply the configuration first.", session.location());
    Err(error("No state file was found!", detail))
}

fn seconds_in(env: &Env, name: &str) -> Fallible<Option<Duration>> {
    let Some(text) = env.var(name) else { return Ok(None) };
    Ok(Some(Duration::from_secs(text.parse().or_error(format!("Invalid {name}"))?)))
}

/// Another tool's migration leaves the local state empty, and knows nothing of the journals beside it.
fn journals_left_by_a_migration(env: &Env, workspace: &str) -> Option<PathBuf> {
    let local = LocalWorkspaces::new(env, LocalPaths::default());
    let dir = local.open(workspace).ok()?.companion_dir()?;
    let has_state = env.path(local.state_path(workspace).ok()?).metadata().is_ok_and(|file| file.len() > 0);
    // Until a backend is recorded, the local state is still the current one.
    let is_left = env.path(&dir).is_dir() && !has_state && recorded_settings(env).ok()?.is_some();
    is_left.then_some(dir)
}

/// Those of every local state in the working directory, and of its workspaces.
fn local_histories(env: &Env) -> Vec<PathBuf> {
    let local = LocalWorkspaces::new(env, LocalPaths::default());
    let mut histories = Vec::new();
    for workspace in local.list().unwrap_or_default() {
        let Some(own) = local.open(&workspace).ok().and_then(|store| store.companion_dir()) else { continue };
        let Some(parent) = own.parent() else { continue };
        let Ok(entries) = env.path(parent).read_dir() else { continue };
        let dirs = entries.flatten().filter(|entry| entry.path().is_dir());
        histories.extend(dirs.map(|entry| parent.join(entry.file_name())));
    }
    histories
}
