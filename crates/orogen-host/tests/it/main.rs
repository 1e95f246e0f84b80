#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[cfg(unix)]
mod command;
mod env;
mod files;
#[cfg(all(unix, feature = "network"))]
mod proxies;
#[cfg(feature = "network")]
mod retries;
#[cfg(feature = "network")]
mod trust;

use std::path::PathBuf;

use orogen_host::Env;
use tempfile::TempDir;

/// A directory that is not the process's.
struct Scratch {
    dir: PathBuf,
    _guard: TempDir,
}

impl Scratch {
    fn new() -> Scratch {
        let guard = tempfile::tempdir().unwrap();
        Scratch { dir: dunce::canonicalize(guard.path()).unwrap(), _guard: guard }
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.dir.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    fn env(&self, variables: &[(&str, &str)]) -> Env {
        Env::new(&self.dir, variables.iter().copied())
    }
}
