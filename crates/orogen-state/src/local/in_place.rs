//! Writes a state whose name cannot be given to another file, as when it is a mount point.
//!
//! No such write is atomic. So a whole copy lies beside the file meanwhile, and readers turn to it if the file is torn.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::disk::{Disk, DiskFile, hidden_sibling, parent, rewrite};

pub fn copy_path(state: &Path) -> PathBuf {
    hidden_sibling(state, ".orogen-next")
}

/// `durable` is a synced file that holds `bytes`, unless the directory takes no new files.
pub fn write(
    disk: &dyn Disk,
    path: &Path,
    file: &mut dyn DiskFile,
    durable: Option<&Path>,
    bytes: &[u8],
) -> io::Result<()> {
    if let Some(durable) = durable {
        disk.rename(durable, &copy_path(path)).inspect_err(|_| disk.discard(durable))?;
        disk.sync_dir(parent(path))?;
    }
    let before = file.read_all()?;
    // The copy may go with a container. With blanks over the old tail, the file is valid even before it is cut.
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().max(before.len()), b' ');
    let written = file.write_at(0, &padded).and_then(|()| file.truncate(bytes.len() as u64)).and_then(|()| file.sync());
    if written.is_err() && is_json(&before) && rewrite(file, &before).is_ok() {
        disk.discard(&copy_path(path));
    }
    written
}

/// The content of a state, given what its file holds.
pub fn mended(disk: &dyn Disk, path: &Path, found: Vec<u8>) -> Vec<u8> {
    match disk.read(&copy_path(path)) {
        Ok(copy) if found.trim_ascii_end() == copy.trim_ascii_end() || !is_json(&found) => copy,
        _ => found,
    }
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}
