//! States in files on this machine.

mod guard;
mod in_place;
mod replace;
mod store;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use store::LocalStore;

use crate::disk::{Disk, OsDisk, if_present};
use crate::{DEFAULT_WORKSPACE, Error, Result, StateStore, Workspaces, is_workspace_name};

const STATE_FILE: &str = "terraform.tfstate";
const WORKSPACE_DIR: &str = "terraform.tfstate.d";

/// The local backend's settings, and the flags that override them.
#[derive(Clone, Debug, Default)]
pub struct LocalPaths {
    /// The backend's `path`: the default workspace's file.
    pub path: Option<PathBuf>,
    /// The backend's `workspace_dir`.
    pub workspace_dir: Option<PathBuf>,
    /// `-state`: the file to read, whatever the workspace.
    pub state: Option<PathBuf>,
    /// `-state-out`: the file to write, if not the one that was read.
    pub state_out: Option<PathBuf>,
    pub backup: Backup,
}

/// Where the state goes before it is replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Backup {
    /// Beside the written file, with `.backup` added to its name.
    #[default]
    Default,
    /// Like the default, with the time in its name, so that a later command keeps it.
    Timestamped,
    Off,
    Path(PathBuf),
}

impl Backup {
    /// Reads the value of `-backup`, where `-` turns backups off.
    pub fn from_flag(flag: Option<&Path>) -> Self {
        match flag {
            Some(path) if path == Path::new("-") => Self::Off,
            Some(path) if !path.as_os_str().is_empty() => Self::Path(path.to_owned()),
            _ => Self::Default,
        }
    }

    fn path_for(&self, state: &Path) -> Option<PathBuf> {
        match self {
            Self::Default => Some(state.with_added_extension("backup")),
            // Several commands fit in one second.
            Self::Timestamped => (jiff::Timestamp::now().as_second()..)
                .map(|second| state.with_added_extension(format!("{second}.backup")))
                .find(|path| !path.exists()),
            Self::Off => None,
            Self::Path(path) => Some(path.clone()),
        }
    }
}

/// The local backend: one file for the default workspace, and a directory for each other one.
#[derive(Clone, Debug, Default)]
pub struct LocalWorkspaces {
    paths: LocalPaths,
}

impl LocalWorkspaces {
    pub fn new(paths: LocalPaths) -> Self {
        Self { paths }
    }

    /// The file that a workspace's state is read from.
    pub fn state_path(&self, name: &str) -> Result<PathBuf> {
        match (&self.paths.state, name) {
            (Some(path), _) => Ok(path.clone()),
            (None, DEFAULT_WORKSPACE) => Ok(self.paths.path.clone().unwrap_or_else(|| STATE_FILE.into())),
            (None, _) => Ok(self.dir_of(name)?.join(STATE_FILE)),
        }
    }

    fn root(&self) -> &Path {
        self.paths.workspace_dir.as_deref().unwrap_or(Path::new(WORKSPACE_DIR))
    }

    fn dir_of(&self, name: &str) -> Result<PathBuf> {
        if name == DEFAULT_WORKSPACE || !is_workspace_name(name) {
            return Err(Error::Refused(format!("{name:?} cannot be the name of a workspace's directory.")));
        }
        Ok(self.root().join(name))
    }
}

impl Workspaces for LocalWorkspaces {
    fn list(&self) -> Result<Vec<String>> {
        let mut names = <dyn Disk>::names_in(&OsDisk, self.root())?;
        names.retain(|name| name != DEFAULT_WORKSPACE && self.root().join(name).is_dir());
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        Ok(names)
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let path = self.state_path(name)?;
        let out = self.paths.state_out.as_ref().unwrap_or(&path);
        Ok(Box::new(LocalStore::on(Arc::new(OsDisk), &path, out, &self.paths.backup)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let dir = self.dir_of(name)?;
        if_present(fs::remove_dir_all(&dir)).map(drop).map_err(Error::io("remove", &dir))
    }

    fn reserve(&self, name: &str) -> Result<bool> {
        <dyn Disk>::ensure_dir(&OsDisk, &self.dir_of(name)?, false).map(|()| true)
    }
}
