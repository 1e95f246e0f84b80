//! Files that arguments and variables name. A path may start with `~/`, or from the root module's directory.

use std::path::{Path, PathBuf};

use orogen_host::Env;

use crate::error::{BackendError, invalid};

const SHORTEST_SECRET: usize = 20;
const USUAL_EXTENSIONS: [&str; 10] = ["json", "pem", "crt", "cer", "key", "pfx", "p12", "txt", "yaml", "yml"];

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
    let file = resolve(env, path);
    std::fs::read(&file).map_err(|error| {
        if may_be_secret(&file) {
            invalid(format!("a path cannot be read ({error}), and is not shown since it may be the secret itself"))
        } else {
            invalid(format!("{path} cannot be read ({error})"))
        }
    })
}

/// People paste a key or a token where its file's path belongs. So the part of a path that does not exist is taken
/// for a secret, unless each name in it is plain, and is either short or has a usual extension.
fn may_be_secret(path: &Path) -> bool {
    let existing = path.ancestors().find(|ancestor| ancestor.exists());
    let missing = existing.and_then(|existing| path.strip_prefix(existing).ok()).unwrap_or(path);
    !missing.iter().map(Path::new).all(|name| {
        let text = name.to_string_lossy();
        let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || " ._-~$@()".contains(letter));
        let has_extension = name.extension().is_some_and(|own| USUAL_EXTENSIONS.iter().any(|usual| own == *usual));
        is_plain && (text.len() < SHORTEST_SECRET || has_extension)
    })
}

pub fn read_file(env: &Env, path: &str) -> Result<String, BackendError> {
    let bytes = read_bytes(env, path)?;
    orogen_syntax::decode_text(&bytes).map_err(|error| invalid(format!("{path} cannot be read ({error})")))
}

/// A file that holds one token, which is not empty.
pub fn read_token(env: &Env, path: &str) -> Result<String, BackendError> {
    match read_file(env, path)?.trim() {
        "" => Err(invalid(format!("{path} is empty"))),
        token => Ok(token.to_owned()),
    }
}

/// Some arguments hold either a secret or the path of its file.
pub fn file_or_text(env: &Env, text: &str) -> Result<String, BackendError> {
    if resolve(env, text).exists() { read_file(env, text) } else { Ok(text.to_owned()) }
}

/// A file of certificates or keys, whose comments may be in any encoding.
pub fn read_pem(env: &Env, path: &str) -> Result<String, BackendError> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(env, path)?).0.into_owned())
}

/// The PEM text of a file of authorities.
pub fn read_certificates(env: &Env, path: &str) -> Result<String, BackendError> {
    let pem = read_pem(env, path)?;
    if orogen_host::tls::authorities_in(pem.as_bytes()).is_empty() {
        return Err(invalid(format!("{path} holds no valid certificates")));
    }
    Ok(pem)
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
