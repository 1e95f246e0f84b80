//! Files that arguments and variables name. A path may start with `~/`, or from the root module's directory.

use std::path::PathBuf;

use orogen_host::Env;

use crate::error::{BackendError, invalid};

/// A relative path stays relative.
pub fn expand_home(env: &Env, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), env.home()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// The path to hand to the system.
pub fn resolve(env: &Env, path: &str) -> PathBuf {
    env.path(expand_home(env, path))
}

pub fn read_bytes(env: &Env, path: &str) -> Result<Vec<u8>, BackendError> {
    std::fs::read(resolve(env, path)).map_err(|error| invalid(format!("{path} cannot be read ({error})")))
}

pub fn read_file(env: &Env, path: &str) -> Result<String, BackendError> {
    let bytes = read_bytes(env, path)?;
    orogen_syntax::decode_text(&bytes).map_err(|error| invalid(format!("{path} cannot be read ({error})")))
}

/// Some arguments hold either a secret or the path of its file.
pub fn file_or_text(env: &Env, text: &str) -> Result<String, BackendError> {
    if resolve(env, text).exists() { read_file(env, text) } else { Ok(text.to_owned()) }
}

/// The PEM text of a file of authorities.
pub fn read_certificates(env: &Env, path: &str) -> Result<String, BackendError> {
    let pem = read_file(env, path)?;
    match orogen_host::tls::certificates(&pem) {
        Some(_) => Ok(pem),
        None => Err(invalid(format!("{path} holds no valid certificates"))),
    }
}

/// The PEM text of the authorities in a directory and below it.
pub fn read_certificate_dir(env: &Env, path: &str) -> Result<String, BackendError> {
    let mut all = String::new();
    for entry in walkdir::WalkDir::new(resolve(env, path)).sort_by_file_name() {
        let entry = entry.map_err(|error| invalid(format!("{path} cannot be read ({error})")))?;
        if entry.path().is_file() {
            all += &read_certificates(env, &env.shown(entry.path()).to_string_lossy())?;
            all.push('\n');
        }
    }
    if all.is_empty() { Err(invalid(format!("{path} holds no certificates"))) } else { Ok(all) }
}
