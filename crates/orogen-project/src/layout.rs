//! The data directory, and the workspace that it selects. Paths are as messages show them: [`Env::path`] gives the
//! one for the system.

use std::path::{Path, PathBuf};

use orogen_host::Env;
use orogen_state::{DEFAULT_WORKSPACE, is_workspace_name};
use orogen_syntax::decode_text;

use crate::error::{Fallible, OrError, error};

pub const WORKSPACE_VARIABLE: &str = "TF_WORKSPACE";

/// `.terraform`, or `TF_DATA_DIR`.
pub fn data_dir(env: &Env) -> PathBuf {
    env.var("TF_DATA_DIR").unwrap_or(".terraform").into()
}

fn workspace_file(env: &Env) -> PathBuf {
    data_dir(env).join("environment")
}

pub fn selected_workspace(env: &Env) -> Fallible<String> {
    let file = workspace_file(env);
    let name = match env.var(WORKSPACE_VARIABLE) {
        Some(name) => name.to_owned(),
        None if env.path(&file).exists() => read_text(env, &file)?.trim().to_owned(),
        None => String::new(),
    };
    if name.is_empty() {
        return Ok(DEFAULT_WORKSPACE.into());
    }
    check_workspace_name(&name)?;
    Ok(name)
}

pub fn select_workspace(env: &Env, name: &str) -> Fallible<()> {
    let file = workspace_file(env);
    let summary = format!("Cannot write {}", file.display());
    std::fs::create_dir_all(env.path(data_dir(env))).or_error(&summary)?;
    std::fs::write(env.path(&file), name).or_error(summary)
}

/// Refuses a name that could not be one segment of a path or a URL as it is.
pub fn check_workspace_name(name: &str) -> Fallible<()> {
    if is_workspace_name(name) {
        return Ok(());
    }
    Err(error("Invalid workspace name", format!("{name:?} must hold only letters, digits and the signs -_.~$&+:=@")))
}

pub fn read_bytes(env: &Env, path: &Path) -> Fallible<Vec<u8>> {
    std::fs::read(env.path(path)).or_error(format!("Cannot read {}", path.display()))
}

/// A file's text, in whichever encoding it was saved.
pub fn read_text(env: &Env, path: &Path) -> Fallible<String> {
    decode_text(&read_bytes(env, path)?).or_error(format!("Cannot read {}", path.display()))
}

/// Whether two paths lead to one file that exists.
pub fn is_same_file(env: &Env, a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    match (env.path(a).canonicalize(), env.path(b).canonicalize()) {
        (Ok(a), Ok(b)) => a == b,
        _ => false,
    }
}
