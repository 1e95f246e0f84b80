//! Finds the dialect of a directory: from the user, the lock file or the state.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;
use orogen_addr::Dialect;
use orogen_install::LOCK_FILE_NAME;
use orogen_state::{Session, State};

use super::{Workdir, selected_workspace};
use crate::backend::{Settings, local_state_path};
use crate::context::Context;
use crate::flags::StateFlags;

/// How much of a state is searched for a registry, so that a large one does not slow every command.
const SEARCHED_BYTES: u64 = 1 << 20;

/// OpenTofu's host wins: its users sometimes name Terraform's registry outright, and the reverse does not happen.
const PRECEDENCE: [Dialect; 2] = [Dialect::OpenTofu, Dialect::Terraform];

impl Context {
    /// The dialect of the current directory, as far as files on this machine show it. A [`Workdir`] remembers it.
    pub fn dialect(&self) -> Dialect {
        self.dialect_with(None)
    }

    /// The same, for a command that was given `-state`.
    pub(super) fn dialect_with(&self, state: Option<&Path>) -> Dialect {
        let of_state = || registry_in_file(&local_state(state)?, "provider[\\\"");
        self.settled_dialect().or_else(of_state).unwrap_or(Dialect::OpenTofu)
    }

    /// The dialect, if it is known without a look at the state.
    pub fn settled_dialect(&self) -> Option<Dialect> {
        self.identity.dialect().or_else(|| registry_in_file(Path::new(LOCK_FILE_NAME), "provider \""))
    }
}

impl Workdir<'_> {
    /// Takes the dialect of `state`, or else of another workspace's, unless it is settled. For a state that is remote
    /// or encrypted, this is how it reaches the lock file.
    pub fn follow_state(&mut self, state: Option<&State>) {
        if self.context.settled_dialect().is_some() {
            return;
        }
        let before = self.dialect;
        let found = state.and_then(registry_in_state).or_else(|| self.dialect_without_a_registry());
        self.set_dialect(found.unwrap_or_else(|| self.context.dialect()));
        // A backend in a `.tofu` file is one that the other dialect does not see.
        if self.dialect != before && self.root_module().is_ok() && self.backend_settings().is_err() {
            self.set_dialect(before);
        }
    }

    /// For a state that names no registry: that of another workspace, or else the tool that wrote this one.
    /// Credentials and keys for one workspace may not reach the others, so a failure is no error.
    fn dialect_without_a_registry(&self) -> Option<Dialect> {
        let root = self.root_module().ok()?;
        if root.module_calls.is_empty() && root.provider_requirements().keys().all(|source| source.is_builtin()) {
            return None;
        }
        let workspaces = self.backend(&StateFlags::default()).ok()?.workspaces;
        let open = |name: &str| Session::open(workspaces.open(name).ok()?, self.state_options().ok()?, None).ok();
        let names = workspaces.list().unwrap_or_default();
        let mut others = names.iter().filter(|name| **name != self.workspace);
        let registry = others.find_map(|name| registry_in_state(open(name)?.state()));
        registry.or_else(|| open(&self.workspace)?.was_written_by_terraform().then_some(Dialect::Terraform))
    }

    /// Forgets what was read in the old dialect.
    pub fn set_dialect(&mut self, dialect: Dialect) {
        if std::mem::replace(&mut self.dialect, dialect) != dialect {
            self.root.take();
            self.cli_config.take();
            self.providers.take();
            self.encryption.take();
        }
    }
}

/// The selected workspace's file, unless the backend is remote.
fn local_state(flag: Option<&Path>) -> Option<PathBuf> {
    if let Some(path) = flag {
        return Some(path.to_owned());
    }
    let settings = Settings::initialised().ok()?.or_else(|| Settings::implicit().ok())?;
    local_state_path(&settings, &selected_workspace().ok()?)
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
