//! File operations that leave either the old state or the new one. Every path here is absolute.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use orogen_host::{rename, replace_file};
use walkdir::WalkDir;

use crate::error::{Error, IoContext, Result};
use crate::sys;

pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;

/// A text file's contents, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let bytes = match fs::read(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.doing("read", path)?,
    };
    let text = orogen_syntax::decode_text(&bytes).map_err(|error| io::Error::other(format!("it {error}")));
    text.doing("read", path).map(Some)
}

/// Creates the directory that will hold `path`.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).doing("create", parent)?;
    Ok(parent)
}

/// Replaces a file in one step. A symbolic link at `path` is followed, not replaced.
pub fn write_atomically(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    create_parent(path)?;
    replace_file(path, |file| file.write_all(bytes).and_then(|()| sys::set_mode(file.path(), mode)))
        .doing("write", path)
}

/// Removes whatever is at `path`, without following a link.
pub fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(meta) if meta.is_symlink() => sys::remove_symlink(path),
        Ok(meta) if meta.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
    }
    .doing("remove", path)
}

/// The entries of a directory by name; none if it cannot be listed.
pub fn entries(dir: &Path) -> Vec<(String, PathBuf)> {
    let listing = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        listing.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path()))).collect();
    entries.sort();
    entries
}

/// Every entry below `root` with its relative path, parents first.
pub fn walk(root: &Path) -> impl Iterator<Item = Result<(PathBuf, walkdir::DirEntry)>> {
    WalkDir::new(root).min_depth(1).into_iter().map(move |entry| {
        let entry = entry.map_err(|error| Error::Io { action: "list", path: root.to_owned(), source: error.into() })?;
        Ok((entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned(), entry))
    })
}

/// Copies a directory, less any Git history and working data in it.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    // Listed first, as the destination may lie inside the source.
    let entries = walk(from).collect::<Result<Vec<_>>>()?;
    fs::create_dir_all(to).doing("create", to)?;
    for (relative, entry) in
        entries.into_iter().filter(|(path, _)| !path.starts_with(".git") && !path.starts_with(".terraform"))
    {
        let target = to.join(relative);
        if entry.file_type().is_dir() {
            fs::create_dir_all(&target)
        } else if entry.file_type().is_symlink() {
            fs::read_link(entry.path()).and_then(|link| sys::symlink(&link, &target))
        } else {
            fs::copy(entry.path(), &target).map(drop)
        }
        .doing("write", &target)?;
    }
    Ok(())
}

pub fn link_to_dir(target: &Path, link: &Path) -> Result<()> {
    // Without any `.` in it.
    sys::link_to_dir(&target.components().collect::<PathBuf>(), link).doing("link to", target)
}

/// Makes `link` show the directory `target`, in place of whatever else is there: by a link where the system allows
/// one, else by a copy.
pub fn link_dir(target: &Path, link: &Path) -> Result<()> {
    if fs::canonicalize(link).is_ok_and(|real| fs::canonicalize(target).is_ok_and(|target| target == real)) {
        return Ok(());
    }
    install_dir(link, |staged| link_to_dir(target, staged).or_else(|_| copy_tree(target, staged)))
}

/// Has `fill` create a directory under a scratch name, and moves it to `destination` only if that succeeds.
pub fn install_dir<T>(destination: &Path, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let scratch = scratch_dir(create_parent(destination)?)?;
    let staged = scratch.path().join("new");
    let result = fill(&staged)?;
    if fs::symlink_metadata(destination).is_ok() {
        rename(destination, &scratch.path().join("old")).doing("replace", destination)?;
    }
    rename(&staged, destination).doing("create", destination)?;
    Ok(result)
}

pub const SCRATCH_PREFIX: &str = ".partial-";

pub fn scratch_dir(parent: &Path) -> Result<tempfile::TempDir> {
    fs::create_dir_all(parent).doing("create", parent)?;
    tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(parent).doing("write in", parent)
}

/// Waits for sole use of `dir` among Orogen's processes and threads, then clears what a killed one left there.
/// Where the file system has no locks, work may be done twice, but each directory still appears whole.
pub fn lock_dir(dir: &Path) -> Result<Option<File>> {
    fs::create_dir_all(dir).doing("create", dir)?;
    let Some(lock) = sys::lockable(dir).ok().filter(|file| file.lock().is_ok()) else { return Ok(None) };
    for (_, leftover) in entries(dir).iter().filter(|(name, _)| name.starts_with(SCRATCH_PREFIX)) {
        remove(leftover)?;
    }
    Ok(Some(lock))
}

pub fn write_json(path: &Path, value: &impl serde::Serialize, mode: u32) -> Result<()> {
    let json = serde_json::to_vec_pretty(value).map_err(io::Error::from).doing("write", path)?;
    write_atomically(path, &json, mode)
}
