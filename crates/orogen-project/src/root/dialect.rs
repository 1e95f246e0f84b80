//! Finds the dialect of a directory: from the user, the lock file or the state.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;
use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_install::LOCK_FILE_NAME;
use orogen_state::{Session, State};

use super::{Loaded, Root};
use crate::backend::{Settings, StatePaths, local_state_path, recorded_settings};
use crate::layout::selected_workspace;

/// How much of a state is searched for a registry, so that a large one does not slow every command.
const SEARCHED_BYTES: u64 = 1 << 20;

/// OpenTofu's host wins: its users sometimes name Terraform's registry outright, and the reverse does not happen.
const PRECEDENCE: [Dialect; 2] = [Dialect::OpenTofu, Dialect::Terraform];

/// The dialect of a directory, as far as files on this machine show it. `chosen` wins, and `state` is a file to look
/// at instead of the selected workspace's.
pub fn detect_dialect(env: &Env, chosen: Option<Dialect>, state: Option<&Path>) -> Dialect {
    if let Some(dialect) = settled_dialect(env, chosen) {
        return dialect;
    }
    let state = state.map(Path::to_owned).or_else(|| local_state(env));
    state.and_then(|path| registry_in_file(&env.path(path), "provider[\\\"")).unwrap_or(Dialect::OpenTofu)
}

/// The dialect, if it is known without a look at the state.
fn settled_dialect(env: &Env, chosen: Option<Dialect>) -> Option<Dialect> {
    chosen.or_else(|| registry_in_file(&env.path(LOCK_FILE_NAME), "provider \""))
}

impl Root {
    pub(crate) fn is_dialect_settled(&self) -> bool {
        settled_dialect(self.env(), self.options.dialect).is_some()
    }

    /// Takes the dialect of `state`, or else of another workspace's, unless it is settled. For a state that is remote
    /// or encrypted, this is how it reaches the lock file.
    pub(crate) fn follow_state(&mut self, state: Option<&State>) {
        if self.is_dialect_settled() {
            return;
        }
        let before = self.dialect;
        let found = state.and_then(registry_in_state).or_else(|| self.dialect_without_a_registry());
        self.set_dialect(found.unwrap_or_else(|| detect_dialect(self.env(), None, None)));
        // A backend in a `.tofu` file is one that the other dialect does not see.
        if self.dialect != before && self.module().is_ok() && self.backend_settings().is_err() {
            self.set_dialect(before);
        }
    }

    /// For a state that names no registry: that of another workspace, or else the tool that wrote this one.
    /// Credentials and keys for one workspace may not reach the others, so a failure is no error.
    fn dialect_without_a_registry(&self) -> Option<Dialect> {
        let root = self.module().ok()?;
        if root.module_calls.is_empty() && root.provider_requirements().keys().all(|source| source.is_builtin()) {
            return None;
        }
        let workspaces = self.connect(&self.backend_settings().ok()?, &StatePaths::default()).ok()?.workspaces;
        let open = |name: &str| Session::open(workspaces.open(name).ok()?, self.state_options().ok()?, None).ok();
        let names = workspaces.list().unwrap_or_default();
        let mut others = names.iter().filter(|name| **name != self.workspace);
        let registry = others.find_map(|name| registry_in_state(open(name)?.state()));
        registry.or_else(|| open(&self.workspace)?.was_written_by_terraform().then_some(Dialect::Terraform))
    }

    /// Forgets what was read in the old dialect.
    pub(crate) fn set_dialect(&mut self, dialect: Dialect) {
        if self.dialect != dialect {
            self.dialect = dialect;
            self.loaded = Loaded::default();
        }
    }
}

/// The selected workspace's file, unless the backend is remote.
fn local_state(env: &Env) -> Option<PathBuf> {
    let settings = recorded_settings(env).ok()?.or_else(|| Settings::implicit().ok())?;
    local_state_path(env, &settings, &selected_workspace(env).ok()?)
}

fn registry_in_state(state: &State) -> Option<Dialect> {
    let hosts: BTreeSet<&str> = state.providers().into_iter().map(|source| source.host.as_str()).collect();
    PRECEDENCE.into_iter().find(|dialect| hosts.contains(dialect.default_registry()))
}

fn registry_in_file(path: &Path, before: &str) -> Option<Dialect> {
    // A pipe can be read only once.
    if !path.is_file() {
        return None;
    }
    let mut text = Vec::new();
    File::open(path).ok()?.take(SEARCHED_BYTES).read_to_end(&mut text).ok()?;
    let is_named = |dialect: &Dialect| {
        memmem::find(&text, format!("{before}{}/", dialect.default_registry()).as_bytes()).is_some()
    };
    PRECEDENCE.into_iter().find(is_named)
}
