use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use orogen_syntax::Diagnostic;

use super::Journal;
use crate::disk::{Disk, DiskFile, if_present};
use crate::encryption::Cipher;
use crate::{Error, RemoteJournals, Result, StateStore};

const EXTENSION: &str = ".journal";

/// Where the journals of one state are kept: in a directory, and with the store if it can.
pub(crate) struct Shelf {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    remote_failed: bool,
    /// Set when the store first refuses, and taken by whoever reports it.
    pub warning: Option<Diagnostic>,
}

impl Shelf {
    pub fn new(disk: Arc<dyn Disk>, dir: PathBuf) -> Self {
        Self { disk, dir, remote_failed: false, warning: None }
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}{EXTENSION}"))
    }

    /// Every journal. Where both places have one, the longer copy counts.
    pub fn read_all(&mut self, store: &mut dyn StateStore, cipher: &Cipher) -> Result<Vec<Journal>> {
        let mut found = BTreeMap::new();
        for (name, bytes) in self.remotely(store, |remote| remote.read_all()).unwrap_or_default() {
            // The name becomes part of a path.
            if name.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric()) {
                let location = format!("The journal {name} of {}", store.location());
                found.insert(name.clone(), Journal::decode(name, &bytes, cipher, &location)?);
            }
        }
        for name in self.disk.names_in(&self.dir)?.iter().filter_map(|name| name.strip_suffix(EXTENSION)) {
            let path = self.path_of(name);
            let Some(bytes) = self.disk.read_if_present(&path)? else { continue };
            let local = Journal::decode(name.to_owned(), &bytes, cipher, &format!("The journal {}", path.display()))?;
            if found.get(name).is_none_or(|remote| remote.intact().len() < local.intact().len()) {
                found.insert(name.to_owned(), local);
            }
        }
        Ok(found.into_values().collect())
    }

    pub fn create(&self, name: &str) -> Result<Box<dyn DiskFile>> {
        self.disk.ensure_dir(&self.dir, true)?;
        let path = self.path_of(name);
        self.disk.create(&path).map_err(Error::io("create", &path))
    }

    pub fn sync_dir(&self) -> Result<()> {
        self.disk.sync_dir(&self.dir).map_err(Error::io("sync", &self.dir))
    }

    pub fn upload(&mut self, store: &mut dyn StateStore, name: &str, sequence: u64, batch: &[u8]) {
        self.remotely(store, |remote| remote.append(name, sequence, batch));
    }

    pub fn remove(&mut self, store: &mut dyn StateStore, name: &str) -> Result<()> {
        let remote = store.journals().map_or(Ok(()), |remote| remote.remove(name));
        let path = self.path_of(name);
        if_present(self.disk.remove(&path)).map_err(Error::io("remove", &path))?;
        if self.remote_failed { Ok(()) } else { remote }
    }

    fn remotely<T>(
        &mut self,
        store: &mut dyn StateStore,
        call: impl FnOnce(&mut dyn RemoteJournals) -> Result<T>,
    ) -> Option<T> {
        let outcome = call(store.journals().filter(|_| !self.remote_failed)?);
        if let Err(error) = &outcome {
            self.remote_failed = true;
            self.warning = Some(Diagnostic::warning(
                "The journal is kept on this machine only",
                format!(
                    "The backend's journal could not be used: {error}\n\nIf an apply is killed, its results can be recovered only from {}.",
                    self.dir.display()
                ),
            ));
        }
        outcome.ok()
    }
}
