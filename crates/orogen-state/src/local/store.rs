use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_host::Env;
use serde::{Deserialize, Serialize};

use super::guard::{WriteGuard, open_locked};
use super::replace::replace;
use super::{Backup, default_backup, in_place};
use crate::disk::{Disk, DiskFile, OsDisk, companion, hidden_sibling, if_present, parent};
use crate::{Error, LockInfo, Result, Revision, StateStore, Stored, ensure_unchanged};

/// A state file, locked as OpenTofu and Terraform lock it.
pub struct LocalStore {
    disk: Arc<dyn Disk>,
    /// The file to read until the first write, if it is not `path`.
    source: Option<PathBuf>,
    /// The file to lock and write, as the user named it.
    path: PathBuf,
    /// Where `path` leads through symbolic links.
    target: PathBuf,
    backup: Option<PathBuf>,
    locked: Option<Box<dyn DiskFile>>,
    /// The locked file is empty and exists only to carry the lock.
    placeholder: bool,
    last_checksum: Option<u32>,
}

/// The content of `.NAME.lock.info`. It only describes the lock, which the operating system holds.
#[derive(Serialize, Deserialize)]
struct InfoFile {
    #[serde(flatten)]
    info: LockInfo,
    /// Tells a file that a killed command made for its lock from a state that lost its content.
    #[serde(rename = "OrogenPlaceholder", default, skip_serializing_if = "std::ops::Not::not")]
    placeholder: bool,
}

impl LocalStore {
    pub fn new(env: &Env, path: impl AsRef<Path>, backup: &Backup) -> Self {
        Self::on(Arc::new(OsDisk::new(env)), path.as_ref(), path.as_ref(), backup)
    }

    /// A store that reads `source` and writes `path`.
    pub fn on(disk: Arc<dyn Disk>, source: &Path, path: &Path, backup: &Backup) -> Self {
        let target = disk.resolve(path);
        let is_redirected = disk.absolute(&disk.resolve(source)) != disk.absolute(&target);
        Self {
            source: is_redirected.then(|| source.to_owned()),
            path: path.to_owned(),
            target,
            backup: backup.path_for(&*disk, path),
            locked: None,
            placeholder: false,
            last_checksum: None,
            disk,
        }
    }

    fn info_path(&self) -> PathBuf {
        hidden_sibling(&self.path, ".lock.info")
    }

    fn info_file(&self) -> Option<InfoFile> {
        serde_json::from_slice(&self.disk.read(&self.info_path()).ok()?).ok()
    }

    fn write_info(&self, info: &LockInfo) -> io::Result<()> {
        let file = InfoFile { info: info.for_path(self.path.to_string_lossy()), placeholder: self.placeholder };
        if_present(self.disk.remove(&self.info_path()))?;
        self.disk.create(&self.info_path())?.write_at(0, &serde_json::to_vec(&file)?)?;
        self.disk.share(&self.info_path(), &self.target);
        Ok(())
    }

    fn is_marked_placeholder(&self) -> bool {
        self.placeholder || self.info_file().is_some_and(|file| file.placeholder)
    }

    /// The content of the written file, through the locked handle: some systems refuse any other.
    fn read_target(&mut self) -> Result<Option<Vec<u8>>> {
        let bytes = match &mut self.locked {
            Some(file) => Some(file.read_all().map_err(Error::io("read", &self.path))?),
            None => self.disk.read_if_present(&self.path)?,
        };
        let bytes = bytes.map(|bytes| in_place::mended(&*self.disk, &self.target, bytes));
        Ok(bytes.filter(|bytes| !(bytes.is_empty() && self.is_marked_placeholder())))
    }

    fn guard_write(&self) -> Result<Option<WriteGuard>> {
        WriteGuard::take(&self.disk, &self.target).map_err(Error::io("write", &self.path))
    }

    /// Looks after a `.orogen` that an earlier release made, or that was made when the state had other users.
    fn tend_companions(&self) {
        if let Some(dir) = self.companion_dir().filter(|dir| self.disk.list(parent(dir)).is_ok()) {
            self.disk.share_companions(&self.target);
            companion::keep_out_of_git(&*self.disk, parent(&dir));
        }
    }

    /// Deletes a state that was kept only for the length of a command, and has been saved.
    pub fn erase(env: &Env, path: &Path) -> Result<()> {
        let disk = OsDisk::new(env);
        if_present(disk.remove(path)).map_err(Error::io("remove", path))?;
        companion::remove_if_unused(&disk, path);
        Ok(())
    }
}

impl StateStore for LocalStore {
    fn location(&self) -> String {
        self.source.as_ref().unwrap_or(&self.path).display().to_string()
    }

    fn place(&self) -> String {
        orogen_host::real_path(&self.disk.absolute(&self.target)).display().to_string()
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        let bytes = match &self.source {
            Some(source) => {
                let found = self.disk.read_if_present(source)?;
                found.map(|bytes| in_place::mended(&*self.disk, &self.disk.resolve(source), bytes))
            }
            None => self.read_target()?,
        };
        let Some(bytes) = bytes else { return Ok(None) };
        let checksum = crc32fast::hash(&bytes);
        self.last_checksum = Some(checksum);
        Ok(Some(Stored { revision: Revision::of_checksum(bytes.len(), checksum), bytes }))
    }

    fn last_checksum(&self) -> Option<u32> {
        self.last_checksum
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        self.disk.ensure_dir(parent(&self.target), false)?;
        let _guard = self.guard_write()?;
        self.check_lock()?;
        if self.source.is_none() {
            ensure_unchanged(self, expected)?;
        }
        let written = if self.locked.is_some() {
            replace(&*self.disk, &self.target, &mut self.locked, true, bytes)
        } else {
            if_present(self.disk.open(&self.target))
                .and_then(|mut file| replace(&*self.disk, &self.target, &mut file, false, bytes))
        };
        written.map_err(Error::io("write", &self.path))?;
        self.disk.discard(&in_place::copy_path(&self.target));
        self.source = None;
        self.placeholder = false;
        Ok(Revision::of(bytes))
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        self.disk.ensure_dir(parent(&self.target), false)?;
        let opened = open_locked(&*self.disk, &self.target).map_err(Error::io("lock", &self.path))?;
        let Some((file, made)) = opened else {
            return Err(Error::Locked(self.info_file().map(|file| Box::new(file.info))));
        };
        self.locked = Some(file);
        self.placeholder = made || (self.is_marked_placeholder() && self.read_target()?.is_none());
        self.disk.discard_temporaries(&self.target);
        self.disk.discard_temporaries(&default_backup(&self.path));
        self.tend_companions();
        // The lock holds without its description, and a full disk must not keep a plan from running.
        let _ = self.write_info(info);
        Ok(())
    }

    fn unlock(&mut self) -> Result<()> {
        let Some(mut file) = self.locked.take() else { return Ok(()) };
        // A writer with no lock may be about to fill the placeholder.
        let _guard = if self.placeholder { self.guard_write()? } else { None };
        if file.is_at(&self.target) {
            if std::mem::take(&mut self.placeholder) && file.read_all().is_ok_and(|bytes| bytes.is_empty()) {
                self.disk.remove(&self.target).map_err(Error::io("remove", &self.path))?;
            }
            self.disk.discard(&self.info_path());
        }
        Ok(())
    }

    fn check_lock(&mut self) -> Result<()> {
        if self.locked.as_ref().is_none_or(|file| file.is_at(&self.target)) {
            return Ok(());
        }
        Err(Error::LockLost(format!("{} was removed or replaced", self.path.display())))
    }

    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        let Some(InfoFile { info, .. }) = self.info_file() else { return Ok(None) };
        let probe = self.disk.open(&self.target).and_then(|mut file| file.try_lock());
        let free = if_present(probe).map_err(Error::io("test the lock of", &self.path))?;
        Ok((free == Some(false)).then_some(info))
    }

    fn force_unlock(&mut self, _id: &str) -> Result<()> {
        let situation = match self.lock_holder()? {
            Some(_) => "is locked by a running command; stop that command to release it",
            None => "is not locked",
        };
        Err(Error::Unlock(format!(
            "{} {situation}. The lock of a local state ends with the process that took it.",
            self.path.display()
        )))
    }

    fn companion_dir(&self) -> Option<PathBuf> {
        companion::dir_of(&self.target)
    }

    fn is_redirected(&self) -> bool {
        self.source.is_some()
    }

    fn back_up(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(path) = self.backup.clone() else { return Ok(()) };
        let overwritten = if self.is_redirected() { self.read_target()? } else { None };
        self.disk.write_atomically(&path, overwritten.as_deref().filter(|bytes| !bytes.is_empty()).unwrap_or(bytes))?;
        // The state's own directory may be all that keeps others from it, so a backup elsewhere stays private.
        if parent(&path) == parent(&self.target) {
            self.disk.share(&path, &self.target);
        }
        Ok(())
    }

    fn backup(&self) -> Option<(PathBuf, Vec<u8>)> {
        let path = default_backup(self.source.as_ref().unwrap_or(&self.path));
        self.disk.read(&path).ok().map(|bytes| (path, bytes))
    }
}
