//! One spelling for each file, which need not exist.

use std::path::{Component, Path, PathBuf};

/// An absolute path with its links followed as far as it exists, and with no `.` or `..`.
pub fn real_path(path: &Path) -> PathBuf {
    let existing = path.ancestors().find_map(|start| Some((dunce::canonicalize(start).ok()?, start)));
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
