use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The environment variables and launch directory that locate a user's settings.
#[derive(Clone, Default)]
pub struct UserEnv {
    vars: Arc<BTreeMap<String, OsString>>,
    launch_dir: PathBuf,
}

impl UserEnv {
    pub fn from_process() -> UserEnv {
        let vars = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        UserEnv { vars: Arc::new(vars.collect()), launch_dir: std::env::current_dir().unwrap_or_default() }
    }

    pub fn new(vars: impl IntoIterator<Item = (String, String)>, launch_dir: PathBuf) -> UserEnv {
        UserEnv { vars: Arc::new(vars.into_iter().map(|(name, value)| (name, value.into())).collect()), launch_dir }
    }

    /// A variable's value, unless it is unset or empty.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name)?.to_str().filter(|value| !value.is_empty())
    }

    /// The root of everything Orogen caches for this user.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        if let Some(dir) = self.path("OROGEN_CACHE_DIR") {
            return Some(dir);
        }
        let base = if cfg!(windows) {
            self.path("LOCALAPPDATA")
        } else {
            let default = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
            self.path("XDG_CACHE_HOME").or_else(|| Some(self.home()?.join(default)))
        };
        Some(base?.join("orogen"))
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.vars.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str()?)))
    }

    pub(crate) fn is_enabled(&self, name: &str) -> bool {
        self.var(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.vars.get(name).filter(|value| !value.is_empty()).map(|value| self.resolve(value))
    }

    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.launch_dir.join(path)
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// Where further `*.tfrc` files and the credentials file live.
    pub(crate) fn config_dir(&self) -> Option<PathBuf> {
        if cfg!(windows) {
            return Some(self.path("APPDATA")?.join("terraform.d"));
        }
        let classic = self.home().map(|home| home.join(".terraform.d"));
        let xdg = self.path("XDG_CONFIG_HOME").map(|dir| dir.join("opentofu"));
        match xdg {
            Some(xdg) if !classic.as_ref().is_some_and(|dir| dir.exists()) => Some(xdg),
            _ => classic,
        }
    }

    /// The directories that both peers search for providers and credentials helpers.
    pub(crate) fn plugin_dirs(&self) -> Vec<PathBuf> {
        let mut dirs = vec![self.resolve("terraform.d")];
        dirs.extend(self.config_dir());
        if cfg!(windows) {
            dirs.extend(self.path("APPDATA").map(|dir| dir.join("HashiCorp/Terraform")));
        } else if cfg!(target_os = "macos") {
            dirs.extend(self.home().map(|home| home.join("Library/Application Support/io.terraform")));
            dirs.push("/Library/Application Support/io.terraform".into());
        } else {
            let own = self.path("XDG_DATA_HOME").or_else(|| Some(self.home()?.join(".local/share")));
            let shared = std::env::split_paths(self.var("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share"));
            dirs.extend(own.into_iter().chain(shared).flat_map(|dir| [dir.join("opentofu"), dir.join("terraform")]));
        }
        dirs.into_iter().map(|dir| dir.join("plugins")).filter(|dir| dir.is_dir()).collect()
    }

    /// Replaces `$NAME` and `${NAME}` with the variable's value.
    pub(crate) fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let bare_end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let (name, rest) =
                piece.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or(piece.split_at(bare_end));
            expanded.push_str(if name.is_empty() { "$" } else { self.var(name).unwrap_or_default() });
            expanded.push_str(rest);
        }
        expanded
    }
}
