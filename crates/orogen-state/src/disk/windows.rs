//! New files take their directory's access list, which in a user's profile is private.

use std::fs::{DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::path::Path;

use orogen_host::Env;

pub fn private_dir() -> DirBuilder {
    DirBuilder::new()
}

pub fn share_file(_path: &Path, _model: &Path) -> io::Result<()> {
    Ok(())
}

pub fn share_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

/// The standard library does not expose file indexes here.
pub fn same_file(left: &Metadata, right: &Metadata) -> bool {
    left.created().ok() == right.created().ok()
}

/// NTFS journals its directories, and offers no call to sync one.
pub fn sync_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

/// `LockFileEx`, as in the other tools.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn unlock(file: &File) -> io::Result<()> {
    file.unlock()
}

pub fn user_at_host(env: &Env) -> String {
    let variable = |name| env.var(name).unwrap_or_default();
    format!("{}@{}", variable("USERNAME"), variable("COMPUTERNAME"))
}
