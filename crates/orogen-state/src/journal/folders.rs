//! The journals of one state on this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::{Disk, DiskFile, if_present, parent};
use crate::{Error, Result};

const EXTENSION: &str = ".journal";

/// A journal is written to the first folder that takes it, and looked for in both.
pub(crate) struct Folders {
    disk: Arc<dyn Disk>,
    preferred: PathBuf,
    spare: PathBuf,
}

/// What the folders hold.
#[derive(Default)]
pub(crate) struct Listing {
    pub paths: BTreeMap<String, PathBuf>,
    /// Set if this user may not look into one of them.
    pub denial: Option<Error>,
}

impl Folders {
    pub fn new(disk: Arc<dyn Disk>, preferred: PathBuf, spare: PathBuf) -> Self {
        Self { disk, preferred, spare }
    }

    pub fn preferred(&self) -> &Path {
        &self.preferred
    }

    pub fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        for dir in [&self.spare, &self.preferred] {
            let files = match self.disk.names_in(dir) {
                Err(error) if error.is_denial() => {
                    listing.denial = Some(error);
                    continue;
                }
                listed => listed?,
            };
            for name in files.iter().filter_map(|file| file.strip_suffix(EXTENSION)) {
                listing.paths.insert(name.to_owned(), path_in(dir, name));
            }
        }
        Ok(listing)
    }

    /// Makes an empty journal.
    pub fn create(&self, name: &str) -> Result<(Box<dyn DiskFile>, PathBuf)> {
        let create_in = |dir: &Path| {
            self.disk.ensure_dir(dir, true)?;
            let path = path_in(dir, name);
            let file = self.disk.create(&path).map_err(Error::io("create", &path))?;
            Ok((file, path))
        };
        match create_in(&self.preferred) {
            Err(error) if is_closed(&error) => create_in(&self.spare).map_err(|_| error),
            created => created,
        }
    }

    /// Stores a whole journal durably.
    pub fn store(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let (mut file, path) = self.create(name)?;
        let written = file.write_at(0, bytes).and_then(|()| file.sync());
        written.map_err(Error::io("write", &path)).inspect_err(|_| self.disk.discard(&path))?;
        self.sync_name(&path)?;
        Ok(path)
    }

    /// Makes it durable that a journal exists.
    pub fn sync_name(&self, path: &Path) -> Result<()> {
        self.disk.sync_dir(parent(path)).map_err(Error::io("sync", parent(path)))
    }

    pub fn remove(&self, path: &Path) -> Result<()> {
        if_present(self.disk.remove(path)).map(drop).map_err(Error::io("remove", path))
    }
}

fn path_in(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}{EXTENSION}"))
}

fn is_closed(error: &Error) -> bool {
    error.is_denial()
        || matches!(error, Error::Io { source, .. } if source.kind() == std::io::ErrorKind::ReadOnlyFilesystem)
}
