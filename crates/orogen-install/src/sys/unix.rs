use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use orogen_host::Env;

use super::FileIdentity;

/// The status change time is part of the identity because no program can set it back.
pub fn identity(_file: &fs::File, meta: &Metadata) -> Option<FileIdentity> {
    let changed = Duration::new(meta.ctime().try_into().ok()?, meta.ctime_nsec().try_into().ok()?);
    Some(FileIdentity {
        file: format!("{}-{}", meta.dev(), meta.ino()),
        stamp: format!("{}-{}.{}-{}", meta.len(), meta.mtime(), meta.mtime_nsec(), changed.as_nanos()),
        changed: UNIX_EPOCH + changed,
    })
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub use symlink as link_to_dir;

pub fn remove_symlink(link: &Path) -> io::Result<()> {
    fs::remove_file(link)
}

/// A handle whose lock stands for the whole directory.
pub fn lockable(dir: &Path) -> io::Result<fs::File> {
    fs::File::open(dir)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.mode() & 0o111 != 0)
}

pub fn browser(env: &Env) -> Command {
    env.command(if cfg!(target_os = "macos") { "open" } else { "xdg-open" })
}
