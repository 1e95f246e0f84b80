//! Where a user's settings and caches are, as the variables say.
//!
//! A relative path in a variable starts from the launch directory: `-chdir` does not move it.

use std::path::PathBuf;

use orogen_host::Env;

/// The root of everything Orogen caches for this user.
pub fn cache_dir(env: &Env) -> Option<PathBuf> {
    if let Some(dir) = path_in(env, "OROGEN_CACHE_DIR") {
        return Some(dir);
    }
    let base = if cfg!(windows) {
        path_in(env, "LOCALAPPDATA")
    } else {
        let default = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        path_in(env, "XDG_CACHE_HOME").or_else(|| Some(home(env)?.join(default)))
    };
    Some(base?.join("orogen"))
}

/// Where further `*.tfrc` files and the credentials file live.
pub(crate) fn config_dir(env: &Env) -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(path_in(env, "APPDATA")?.join("terraform.d"));
    }
    let classic = home(env).map(|home| home.join(".terraform.d"));
    let xdg = path_in(env, "XDG_CONFIG_HOME").map(|dir| dir.join("opentofu"));
    match xdg {
        Some(xdg) if !classic.as_ref().is_some_and(|dir| dir.exists()) => Some(xdg),
        _ => classic,
    }
}

/// The directories that both peers search for providers and credentials helpers.
pub(crate) fn plugin_dirs(env: &Env) -> Vec<PathBuf> {
    let mut dirs = vec![env.launch_dir().join("terraform.d")];
    dirs.extend(config_dir(env));
    if cfg!(windows) {
        dirs.extend(path_in(env, "APPDATA").map(|dir| dir.join("HashiCorp/Terraform")));
    } else if cfg!(target_os = "macos") {
        dirs.extend(home(env).map(|home| home.join("Library/Application Support/io.terraform")));
        dirs.push("/Library/Application Support/io.terraform".into());
    } else {
        let own = path_in(env, "XDG_DATA_HOME").or_else(|| Some(home(env)?.join(".local/share")));
        let shared = std::env::split_paths(env.var("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share"));
        dirs.extend(own.into_iter().chain(shared).flat_map(|dir| [dir.join("opentofu"), dir.join("terraform")]));
    }
    dirs.into_iter().map(|dir| env.path(dir).join("plugins")).filter(|dir| dir.is_dir()).collect()
}

/// Only the variable counts, so a process without one reads no user's settings.
pub(crate) fn home(env: &Env) -> Option<PathBuf> {
    path_in(env, if cfg!(windows) { "USERPROFILE" } else { "HOME" })
}

/// The absolute path that a variable names.
pub(crate) fn path_in(env: &Env, variable: &str) -> Option<PathBuf> {
    let path = env.var_os(variable).filter(|path| !path.is_empty())?;
    Some(env.launch_dir().join(path))
}

pub(crate) fn is_enabled(env: &Env, variable: &str) -> bool {
    env.var(variable).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
}

/// Replaces `$NAME` and `${NAME}` with the variable's value.
pub(crate) fn expand(env: &Env, text: &str) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let bare_end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) =
            piece.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or(piece.split_at(bare_end));
        expanded.push_str(if name.is_empty() { "$" } else { env.var(name).unwrap_or_default() });
        expanded.push_str(rest);
    }
    expanded
}
