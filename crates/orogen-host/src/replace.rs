//! Puts a file or a directory in place in one step.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use tempfile::NamedTempFile;

use crate::{private_file, real_path};

/// Replaces the file at an absolute path, or the one that it links to, with one that `fill` has written.
/// The new file is private unless `fill` changes that.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>) -> io::Result<()> {
    let path = real_path(path);
    // On Windows the library's own way to make and to keep a file fails on a long path.
    let create = |draft: &Path| private_file().write(true).create_new(true).open(draft);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    fill(&mut draft)?;
    let mut draft = draft.into_temp_path();
    rename(&draft, &path)?;
    draft.disable_cleanup(true);
    Ok(())
}

/// Waits a moment for a file that is in use, as a new one is while a virus scanner reads it.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(3);
    let started = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) && started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(20))
            }
            result => return result,
        }
    }
}

/// Whether a rename may have failed because another program has a file open, which matters only on Windows.
pub fn is_in_use(error: &io::Error) -> bool {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    cfg!(windows)
        && (error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
}
