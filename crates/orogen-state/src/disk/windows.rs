//! New files take their directory's access list, which in a user's profile is private.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use orogen_host::Env;
use same_file::Handle;
use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

/// The upper half of the offset of the one byte that is locked. Windows refuses to read a locked range, so the byte
/// lies past the end of any file. It is inside the range that the other tools lock.
const LOCKED_BYTE: u32 = 1 << 30;

pub fn private_dir() -> DirBuilder {
    DirBuilder::new()
}

pub fn share_file(_path: &Path, _model: &Path) -> io::Result<()> {
    Ok(())
}

pub fn share_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(Handle::from_file(file.try_clone()?)? == Handle::from_path(path)?)
}

/// NTFS journals its directories, and offers no call to sync one.
pub fn sync_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

#[allow(unsafe_code)]
pub fn try_lock(file: &File) -> io::Result<bool> {
    let mut start = OVERLAPPED::default();
    start.Anonymous.Anonymous.OffsetHigh = LOCKED_BYTE;
    let flags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: the handle and `start` outlive the call, which does not wait. The standard library locks only whole files.
    if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &raw mut start) } != 0 {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed()) { Ok(false) } else { Err(error) }
}

#[allow(unsafe_code)]
pub fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: the handle outlives the call, which takes no pointer.
    let is_unlocked = unsafe { UnlockFile(file.as_raw_handle(), 0, LOCKED_BYTE, 1, 0) } != 0;
    if is_unlocked { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn user_at_host(env: &Env) -> String {
    let variable = |name| env.var(name).unwrap_or_default();
    format!("{}@{}", variable("USERNAME"), variable("COMPUTERNAME"))
}
