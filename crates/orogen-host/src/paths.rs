//! One spelling for each file, which need not exist.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf, Prefix};

/// An absolute path with its links followed as far as it exists, and with no `.` or `..`.
pub fn real_path(path: &Path) -> PathBuf {
    let existing = path.ancestors().find_map(|start| Some((canonical(start).ok()?, start)));
    let Some((mut real, start)) = existing else { return path.to_owned() };
    for component in path.components().skip(start.components().count()) {
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            name => real.push(name),
        }
    }
    real
}

/// The real path of something that exists. A network share on Windows stays as it was named, since `cmd` can run
/// there only through a drive letter.
#[allow(clippy::disallowed_methods, reason = "the path is absolute already")]
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = dunce::canonicalize(path)?;
    match real.components().next() {
        Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::VerbatimUNC(..)) => {
            std::path::absolute(path)
        }
        _ => Ok(real),
    }
}

/// A path as the language and the stored formats write it, on every system.
pub fn with_slashes(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Whether Windows would take a file's name for something else: a drive, a stream, a device such as `nul`, or the name
/// without its final dot or space.
#[allow(clippy::disallowed_methods, reason = "the path is absolute already")]
pub fn is_misread(name: &OsStr) -> bool {
    if !cfg!(windows) {
        return false;
    }
    let path = Path::new(r"C:\").join(name);
    name.as_encoded_bytes().contains(&b':') || !std::path::absolute(&path).is_ok_and(|read| read == path)
}
