//! Files that may hold secrets, and that only their owner may read.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;

/// Options under which a new file is private. One that exists keeps its mode.
/// On Windows it takes its directory's access list, which in a user's profile is private.
#[cfg_attr(not(unix), allow(unused_mut))]
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// An empty private file, whatever was at `path`. A link is followed, and a pipe or a device is left as it is.
pub fn create_private(path: &Path) -> io::Result<File> {
    if is_exposed(path) {
        // Whoever has the old file open could go on reading it, so a new one is better than a new mode.
        // A mount point, or a file in a read-only directory, cannot be removed.
        if path.is_symlink() || fs::remove_file(path).is_err() {
            restrict(path)?;
        }
    }
    private_file().create(true).write(true).truncate(true).open(path)
}

/// A private file to add to, which keeps what it holds.
pub fn append_private(path: &Path) -> io::Result<File> {
    if is_exposed(path) {
        restrict(path)?;
    }
    private_file().create(true).append(true).open(path)
}

/// Whether this is a regular file that others have access to. `/dev/stdout` and its like stand for the caller's streams.
#[cfg(unix)]
fn is_exposed(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name));
    !is_stream && path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o077 != 0)
}

#[cfg(unix)]
fn restrict(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600)).map_err(|cause| {
        io::Error::new(cause.kind(), format!("others can read the file, and it cannot be made private: {cause}"))
    })
}

#[cfg(not(unix))]
fn is_exposed(_: &Path) -> bool {
    false
}

#[cfg(not(unix))]
fn restrict(_: &Path) -> io::Result<()> {
    Ok(())
}
