//! What every command is given.

use std::path::{Path, PathBuf};

use orogen_addr::Dialect;
use orogen_install::{LOCK_FILE_NAME, UserEnv};

use crate::identity::Identity;
use crate::ui::Ui;

/// The process has already changed to the `-chdir` directory, so relative paths start there.
pub struct Context {
    pub ui: Ui,
    pub identity: Identity,
    pub user: UserEnv,
    /// Where the process started, before `-chdir`: the value of `path.cwd`.
    pub original_dir: PathBuf,
}

impl Context {
    /// The dialect of the current directory. A [`Workdir`](crate::workdir::Workdir) remembers it.
    pub fn dialect(&self) -> Dialect {
        self.identity.dialect(Path::new(LOCK_FILE_NAME), Path::new("terraform.tfstate"))
    }
}

/// An environment variable. Empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Every environment variable whose name and value are text.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}
