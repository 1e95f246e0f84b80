//! Makes "compare, then replace" one step for every writer of a state, whether or not it holds the state's lock.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::disk::{Disk, DiskFile, hidden_sibling, if_present};

const LOCK_ATTEMPTS: usize = 8;
const PAUSE: Duration = Duration::from_millis(2);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Another user's guard is closed to us for a moment after it is made, and for good if that user was killed then.
const LONGEST_DENIAL: Duration = Duration::from_secs(2);

/// A locked file beside the state, which exists for the length of one write.
pub struct WriteGuard {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    _file: Box<dyn DiskFile>,
}

impl WriteGuard {
    /// Waits for any other write to end. `None` where no file can be made or locked: the state must be saved there too.
    pub fn take(disk: &Arc<dyn Disk>, state: &Path) -> io::Result<Option<WriteGuard>> {
        let (path, started) = (hidden_sibling(state, ".writing"), Instant::now());
        let is_denied = |error: &io::Error| error.kind() == ErrorKind::PermissionDenied;
        while started.elapsed() < LONGEST_WAIT {
            match open_locked(&**disk, &path) {
                Ok(Some((file, _))) => {
                    disk.share(&path, state);
                    return Ok(Some(WriteGuard { disk: Arc::clone(disk), path, _file: file }));
                }
                Ok(None) => {}
                Err(error) if is_denied(&error) && started.elapsed() < LONGEST_DENIAL => {}
                Err(_) => {
                    disk.discard(&path);
                    return Ok(None);
                }
            }
            std::thread::sleep(PAUSE);
        }
        Err(io::Error::new(ErrorKind::TimedOut, "another command has been writing it for a minute"))
    }
}

impl Drop for WriteGuard {
    fn drop(&mut self) {
        self.disk.discard(&self.path);
    }
}

/// The locked file and whether it had to be made, or `None` if someone else holds the lock.
pub fn open_locked(disk: &dyn Disk, path: &Path) -> io::Result<Option<(Box<dyn DiskFile>, bool)>> {
    for _ in 0..LOCK_ATTEMPTS {
        let (mut file, made) = match if_present(disk.open(path))? {
            Some(file) => (file, false),
            None => match disk.create(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                created => (created?, true),
            },
        };
        if !file.try_lock()? {
            break;
        }
        // The previous holder may have removed or replaced the file just before it let go.
        if file.is_at(path) {
            return Ok(Some((file, made)));
        }
    }
    Ok(None)
}
