//! The file of `-generate-config-out`, which never replaces another.

use std::io::Write;
use std::path::Path;

use orogen_host::Env;

use crate::outcome::{Fallible, OrError, error};

/// Fails before the work, where [`write`] would fail after it.
pub fn require_absent(env: &Env, path: &Path) -> Fallible<()> {
    if env.path(path).symlink_metadata().is_ok() {
        let detail = format!("Remove {}, or choose another name.", path.display());
        return Err(error("Target generated file already exists", detail));
    }
    Ok(())
}

pub fn write(env: &Env, path: &Path, text: &str) -> Fallible<()> {
    let written = std::fs::File::create_new(env.path(path)).and_then(|mut file| file.write_all(text.as_bytes()));
    written.or_error(format!("Cannot write {}", path.display()))
}
