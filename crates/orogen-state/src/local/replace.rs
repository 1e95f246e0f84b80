//! Replaces a state file atomically while keeping its identity.
//!
//! The lock belongs to the file, not to its name, and OpenTofu and Terraform wait for it with the
//! file already open. After a plain rename they would wake up, read the old state, and write to a
//! file that has no name. So the new content first takes the name in a stand-in, which is the atomic
//! step; then the original is rewritten out of sight and takes its name back.

use std::io;
use std::path::Path;

use super::in_place;
use crate::disk::{Disk, DiskFile, needs_write_in_place, parent, rewrite, temporary_for};

/// `file` is the open file at `path`, if there is one; on return it is again, and locked if `locked`.
pub fn replace(
    disk: &dyn Disk,
    path: &Path,
    file: &mut Option<Box<dyn DiskFile>>,
    locked: bool,
    bytes: &[u8],
) -> io::Result<()> {
    let (stand_in_path, parked_path) = (temporary_for(path), temporary_for(path));
    let mut stand_in = match (disk.write_new(&stand_in_path, bytes), file.as_mut()) {
        (Err(error), Some(file)) if needs_write_in_place(&error) => {
            return in_place::write(disk, path, file.as_mut(), None, bytes);
        }
        (made, _) => made?,
    };
    disk.share(&stand_in_path, path);
    // Without hard links the stand-in simply stays.
    let parked = file.is_some() && disk.link(path, &parked_path).is_ok();
    let lock = if locked { stand_in.try_lock().map(drop) } else { Ok(()) };
    if let Err(error) = lock.and_then(|()| disk.rename(&stand_in_path, path)) {
        disk.discard(&parked_path);
        if let Some(file) = file
            && needs_write_in_place(&error)
        {
            return in_place::write(disk, path, file.as_mut(), Some(&stand_in_path), bytes);
        }
        disk.discard(&stand_in_path);
        return Err(error);
    }
    let original = file.replace(stand_in);
    let durable = disk.sync_dir(parent(path));
    if parked && let Some(mut original) = original {
        // The state is safe by now, so a failure here costs only the file's identity.
        if durable.is_ok() && rewrite(original.as_mut(), bytes).and_then(|()| disk.rename(&parked_path, path)).is_ok() {
            *file = Some(original);
        } else {
            disk.discard(&parked_path);
        }
    }
    durable
}
