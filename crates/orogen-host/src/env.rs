//! A directory and environment variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// Where a root module runs: what a process would have as its current directory and its variables.
/// Cloning is cheap.
#[derive(Clone)]
pub struct Env {
    dir: Arc<Path>,
    launch_dir: Arc<Path>,
    home: Option<Arc<Path>>,
    vars: Arc<BTreeMap<OsString, OsString>>,
}

impl Env {
    /// The directory and variables of this process.
    #[allow(clippy::disallowed_methods)]
    pub fn from_process() -> io::Result<Env> {
        let env = Env::new(std::env::current_dir()?, std::env::vars_os());
        // Without `HOME`, the system's list of users still knows the directory.
        Ok(Env { home: std::env::home_dir().map(Arc::from), ..env })
    }

    /// Takes nothing from the process. The home directory is the one that `vars` name.
    ///
    /// # Panics
    ///
    /// If `dir` is not absolute.
    pub fn new<N: AsRef<OsStr>, V: AsRef<OsStr>>(dir: impl AsRef<Path>, vars: impl IntoIterator<Item = (N, V)>) -> Env {
        let dir: Arc<Path> = dir.as_ref().into();
        assert!(dir.is_absolute(), "{} is not absolute", dir.display());
        Env { launch_dir: Arc::clone(&dir), dir, home: None, vars: Arc::default() }.with_vars(vars)
    }

    /// The same with more variables, which win over those of the same name.
    pub fn with_vars<N: AsRef<OsStr>, V: AsRef<OsStr>>(mut self, vars: impl IntoIterator<Item = (N, V)>) -> Env {
        for (name, value) in vars {
            let (name, value) = (name.as_ref(), value.as_ref());
            if name == HOME_VARIABLE && !value.is_empty() {
                self.home = Some(Path::new(value).into());
            }
            let vars = Arc::make_mut(&mut self.vars);
            if cfg!(windows) {
                vars.retain(|other, _| !other.eq_ignore_ascii_case(name));
            }
            vars.insert(name.to_owned(), value.to_owned());
        }
        self
    }

    /// The same in another directory, as `-chdir` gives. The launch directory stays.
    pub fn in_dir(&self, dir: impl AsRef<Path>) -> io::Result<Env> {
        // On Unix the `.` makes the system refuse a file, and a directory that cannot be entered.
        let dir = self.path(dir).join(".");
        if !dir.metadata()?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Env { dir: crate::paths::canonical(&dir)?.into(), ..self.clone() })
    }

    /// The same for a command that is started in another directory, as after a shell's `cd`.
    pub fn started_in(&self, dir: impl AsRef<Path>) -> io::Result<Env> {
        let moved = self.in_dir(dir)?;
        let dir = Arc::clone(&moved.dir);
        Ok(Env { launch_dir: Arc::clone(&dir), ..moved }.with_vars([("PWD", dir.as_os_str())]))
    }

    /// The root module's directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where the command was started, before `-chdir`: the value of `path.cwd`.
    pub fn launch_dir(&self) -> &Path {
        &self.launch_dir
    }

    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    /// Where temporary files go.
    pub fn temp_dir(&self) -> PathBuf {
        let names: &[&str] = if cfg!(windows) { &["TMP", "TEMP", "USERPROFILE"] } else { &["TMPDIR"] };
        let named = names.iter().find_map(|name| self.var_os(name).filter(|value| !value.is_empty()));
        self.path(named.unwrap_or(OsStr::new("/tmp")))
    }

    /// A path to hand to the system. A relative one starts from the root module's directory.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    /// Undoes [`Self::path`], for a message.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        match path.strip_prefix(&self.dir) {
            Ok(inside) if inside.as_os_str().is_empty() => Path::new("."),
            Ok(inside) => inside,
            Err(_) => path,
        }
    }

    /// A variable's value, unless it is unset, empty or not UTF-8.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.var_os(name)?.to_str().filter(|value| !value.is_empty())
    }

    /// A variable's value, even an empty one.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        if cfg!(windows) {
            return self.vars().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        }
        self.vars.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// Every variable, by name.
    pub fn vars(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.vars.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }
}

const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

/// The variables are left out, since they hold credentials.
impl fmt::Debug for Env {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Env").field("dir", &self.dir).finish_non_exhaustive()
    }
}
