//! `.orogen/NAME.runs`, which holds the journals and the history of the local state `NAME` beside `.orogen`.

use std::path::{Path, PathBuf};

use super::{Disk, OsDisk, if_present, parent};

pub const ROOT: &str = ".orogen";
const EXTENSION: &str = "runs";
const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &[u8] = b"# Made by Orogen. The files here are copies of a state, and hold its secrets.\n*\n";

/// Scripts that list `*terraform.tfstate*`, or search for `*.tfstate`, expect to meet files only.
pub fn dir_of(state: &Path) -> Option<PathBuf> {
    Some(state.with_file_name(ROOT).join(state.file_name()?).with_added_extension(EXTENSION))
}

/// The inverse of [`dir_of`].
pub fn state_of(dir: &Path) -> Option<PathBuf> {
    if dir.extension()? != EXTENSION || !is_root(parent(dir)) {
        return None;
    }
    Some(parent(dir).with_file_name(dir.file_stem()?))
}

pub fn is_root(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| name == ROOT)
}

/// Makes `.orogen` ignore itself, unless it has rules already. A failure must not hold up a journal, and the next
/// command tries again.
pub fn keep_out_of_git(disk: &dyn Disk, root: &Path) {
    let path = root.join(IGNORE_FILE);
    let is_missing = if_present(disk.read(&path)).is_ok_and(|rules| rules.unwrap_or_default().is_empty());
    if is_missing && disk.write_atomically(&path, IGNORE_ALL).is_ok() {
        disk.share(&path, root);
    }
}

/// Removes the directory of `state` if it is empty, and `.orogen` if that leaves it with no purpose.
pub fn remove_if_unused(disk: &OsDisk, state: &Path) {
    let Some(dir) = dir_of(&disk.absolute(state)) else { return };
    let root = parent(&dir);
    let _ = std::fs::remove_dir(&dir);
    let disk: &dyn Disk = disk;
    if disk.list(root).is_ok_and(|names| names == [IGNORE_FILE]) {
        disk.discard(&root.join(IGNORE_FILE));
        if std::fs::remove_dir(root).is_err() {
            keep_out_of_git(disk, root);
        }
    }
}
