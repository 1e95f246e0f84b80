//! The journals of one state on this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::{Disk, DiskFile, companion, if_present, parent};
use crate::{Error, Options, Result, Revision, StateStore};

const EXTENSION: &str = ".journal";

/// A journal is written to the first of two folders that takes it, and looked for in a few more.
pub(crate) struct Folders {
    disk: Arc<dyn Disk>,
    preferred: PathBuf,
    spare: PathBuf,
    /// What the names of the folders for a remote state's location start with, whatever the login.
    family: Option<String>,
    former: Option<PathBuf>,
}

/// Which folder a journal is in.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Origin {
    #[default]
    Own,
    /// That of another login to the same location, which may or may not lead to the same state.
    OtherLogin,
    /// That of the local state that this one may have been migrated from.
    Former,
}

/// What the folders hold.
#[derive(Default)]
pub(crate) struct Listing {
    pub paths: BTreeMap<String, (PathBuf, Origin)>,
    /// Set if this user may not look into one of the state's own.
    pub denial: Option<Error>,
}

impl Folders {
    pub fn of(store: &dyn StateStore, options: &Options) -> Self {
        let digest = |text: String| Revision::of(text.as_bytes()).0;
        let place = format!("state-{}", digest(store.location()));
        let (disk, spare) = (Arc::clone(&options.disk), options.data_dir.join("orogen").join(&place));
        if let Some(preferred) = store.companion_dir() {
            return Self { disk, preferred, spare, family: None, former: None };
        }
        // People delete the data directory freely, so it is only the second choice.
        let name = format!("{place}-{:08x}", crc32fast::hash(store.login().as_bytes()));
        let preferred = Path::new(companion::ROOT).join(name);
        Self { disk, preferred, spare, family: Some(place), former: options.former_journals.clone() }
    }

    pub fn preferred(&self) -> &Path {
        &self.preferred
    }

    pub fn list(&self) -> Result<Listing> {
        let mut dirs: Vec<_> = self.former.iter().map(|dir| (dir.clone(), Origin::Former)).collect();
        if let Some(family) = &self.family {
            let root = parent(&self.preferred);
            let names = self.disk.list(root).unwrap_or_default();
            let related = names.iter().filter(|name| name.starts_with(family));
            dirs.extend(related.map(|name| (root.join(name), Origin::OtherLogin)));
        }
        dirs.extend([(self.spare.clone(), Origin::Own), (self.preferred.clone(), Origin::Own)]);

        let mut listing = Listing::default();
        for (dir, origin) in dirs {
            match self.disk.names_in(&dir) {
                Ok(files) => {
                    for name in files.iter().filter_map(|file| file.strip_suffix(EXTENSION)) {
                        listing.paths.insert(name.to_owned(), (path_in(&dir, name), origin));
                    }
                }
                Err(_) if origin != Origin::Own => {}
                Err(error) if error.is_denial() => listing.denial = Some(error),
                Err(error) => return Err(error),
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

    /// Makes it durable that a journal exists. Whoever made its folder, or `.orogen`, may have died before a sync.
    pub fn sync_name(&self, path: &Path) -> Result<()> {
        for dir in path.ancestors().take(3).map(parent) {
            match self.disk.sync_dir(dir).map_err(Error::io("sync", dir)) {
                Err(error) if is_closed(&error) => {}
                synced => synced?,
            }
        }
        Ok(())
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
