//! The cache directory that holds the peers, real providers and servers that tests use.

mod install;
pub mod packages;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Each peer looks for unqualified sources under its own registry's name.
pub(crate) const REGISTRIES: [&str; 2] = ["registry.opentofu.org", "registry.terraform.io"];

#[derive(Clone, Debug)]
pub struct Testbed {
    root: PathBuf,
}

impl Testbed {
    /// `OROGEN_TEST_CACHE`, or `orogen-tests` in the user's cache directory. It need not exist.
    pub fn locate() -> Testbed {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let caches = || {
            variable("XDG_CACHE_HOME").unwrap_or_else(|| env::home_dir().unwrap_or_else(env::temp_dir).join(".cache"))
        };
        Testbed { root: variable("OROGEN_TEST_CACHE").unwrap_or_else(|| caches().join("orogen-tests")) }
    }

    /// A program of the test bed's, or else of the system's.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        let file = format!("{name}{}", env::consts::EXE_SUFFIX);
        env::split_paths(&self.search_path()).map(|dir| dir.join(&file)).find(|path| path.is_file())
    }

    pub fn has_provider(&self, name: &str) -> bool {
        self.mirror().join(REGISTRIES[0]).join("hashicorp").join(name).is_dir()
    }

    /// A filesystem mirror of [`packages::PROVIDERS`].
    pub fn mirror(&self) -> PathBuf {
        self.root.join("mirror")
    }

    /// The interpreter that can import [`packages::PYPI`].
    pub fn python(&self) -> Option<PathBuf> {
        Some(self.python_dir().join("bin/python")).filter(|path| path.exists())
    }

    /// `PATH` with the test bed's programs first.
    pub fn search_path(&self) -> OsString {
        let own =
            [self.python_dir(), self.conda_dir(), self.servers_dir(), self.linters_dir()].map(|dir| dir.join("bin"));
        path_with(own.into_iter().chain([self.node_dir().join("node_modules/.bin")]))
    }

    /// Orogen's schema and hash cache, shared between tests and apart from the user's.
    pub(crate) fn orogen_cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    fn conda_dir(&self) -> PathBuf {
        self.root.join("conda")
    }

    fn servers_dir(&self) -> PathBuf {
        self.root.join("servers")
    }

    fn linters_dir(&self) -> PathBuf {
        self.root.join("linters")
    }

    fn node_dir(&self) -> PathBuf {
        self.root.join("node")
    }

    fn python_dir(&self) -> PathBuf {
        self.root.join("python")
    }
}

/// Where a Python virtual environment keeps its programs.
pub(crate) fn venv_programs(venv: &Path) -> PathBuf {
    venv.join(if cfg!(windows) { "Scripts" } else { "bin" })
}

/// `PATH` with these directories first.
pub(crate) fn path_with(first: impl IntoIterator<Item = PathBuf>) -> OsString {
    let system = env::var_os("PATH").unwrap_or_default();
    env::join_paths(first.into_iter().chain(env::split_paths(&system))).unwrap_or(system)
}
