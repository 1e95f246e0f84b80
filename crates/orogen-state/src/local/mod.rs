//! States in files on this machine.

mod guard;
mod in_place;
mod replace;
mod store;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_host::Env;
pub use store::LocalStore;

use crate::disk::{Disk, OsDisk, if_present, parent};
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

    fn path_for(&self, disk: &dyn Disk, state: &Path) -> Option<PathBuf> {
        match self {
            Self::Default => Some(default_backup(state)),
            Self::Timestamped => {
                // Several commands fit in one second.
                let names = disk.list(parent(state)).unwrap_or_default();
                let is_free = |path: &PathBuf| !names.iter().any(|name| path.ends_with(name));
                let seconds = jiff::Timestamp::now().as_second()..;
                seconds.map(|second| state.with_added_extension(format!("{second}.backup"))).find(is_free)
            }
            Self::Off => None,
            Self::Path(path) => Some(path.clone()),
        }
    }
}

fn default_backup(state: &Path) -> PathBuf {
    state.with_added_extension("backup")
}

/// The local backend: one file for the default workspace, and a directory for each other one.
#[derive(Clone)]
pub struct LocalWorkspaces {
    disk: Arc<dyn Disk>,
    paths: LocalPaths,
}

impl LocalWorkspaces {
    pub fn new(env: &Env, paths: LocalPaths) -> Self {
        Self { disk: Arc::new(OsDisk::new(env)), paths }
    }

    /// The file that a workspace's state is read from, as the user named it.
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
        if name == DEFAULT_WORKSPACE || !is_workspace_name(name) || orogen_host::is_misread(name.as_ref()) {
            return Err(Error::Refused(format!("{name:?} cannot be the name of a workspace's directory.")));
        }
        let dir = self.root().join(name);
        // Where names ignore case, two workspaces would share one state.
        if self.disk.absolute(&dir).exists()
            && let Ok(names) = self.disk.list(self.root())
            && !names.iter().any(|listed| listed == name)
        {
            return Err(Error::Refused(format!(
                "The workspace {name:?} exists with other capital letters, which this file system does not tell apart."
            )));
        }
        Ok(dir)
    }
}

impl Workspaces for LocalWorkspaces {
    fn list(&self) -> Result<Vec<String>> {
        let mut names = self.disk.names_in(self.root())?;
        names.retain(|name| name != DEFAULT_WORKSPACE && self.disk.absolute(self.root()).join(name).is_dir());
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        Ok(names)
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        let path = self.state_path(name)?;
        let out = self.paths.state_out.as_ref().unwrap_or(&path);
        Ok(Box::new(LocalStore::on(Arc::clone(&self.disk), &path, out, &self.paths.backup)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let dir = self.dir_of(name)?;
        if_present(fs::remove_dir_all(self.disk.absolute(&dir))).map(drop).map_err(Error::io("remove", &dir))
    }

    fn reserve(&self, name: &str) -> Result<bool> {
        self.disk.ensure_dir(&self.dir_of(name)?, false).map(|()| true)
    }
}
