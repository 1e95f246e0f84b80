//! The few file operations that the state's safety rests on, so that tests can fail each in turn.

#[cfg(unix)]
mod access;
pub(crate) mod companion;
mod os;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::io;
use std::path::{Path, PathBuf};

pub use os::OsDisk;
pub(crate) use platform::user_at_host;

use crate::{Error, Result};

/// A file system. Nothing is durable until its file, and then its directory, has been synced.
pub trait Disk: Send + Sync {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// Makes a file that only this user can read, or in the directory of a state's journals, the state's users.
    /// Fails if it exists.
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    /// Opens an existing file for reading and writing.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives a file a second name.
    fn link(&self, existing: &Path, new: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// The names in a directory, in no order.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    /// Makes one directory. If `private`, the files in it are closed to all but this user, or the users of the state
    /// that it belongs to. Fails if it exists.
    fn create_dir(&self, dir: &Path, private: bool) -> io::Result<()>;
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// Where `path` leads if it is a symbolic link, even one to a file that does not exist yet.
    fn resolve(&self, path: &Path) -> PathBuf;
    /// `path` as it is named from any directory.
    fn absolute(&self, path: &Path) -> PathBuf;
    /// Opens a file to those who may use `model`, and to no others, as far as this user may.
    fn share(&self, _path: &Path, _model: &Path) {}
    /// Brings the journals and the history of a state in line with its access, which may have changed.
    fn share_companions(&self, _state: &Path) {}
}

/// An open file. Dropping it releases its lock.
pub trait DiskFile: Send {
    fn read_all(&mut self) -> io::Result<Vec<u8>>;
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&mut self, length: u64) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;
    /// Takes the lock that OpenTofu and Terraform take. False if someone holds it.
    fn try_lock(&mut self) -> io::Result<bool>;
    /// Whether `path` still names this file.
    fn is_at(&self, path: &Path) -> bool;
}

impl dyn Disk + '_ {
    pub(crate) fn read_if_present(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        if_present(self.read(path)).map_err(Error::io("read", path))
    }

    /// The sorted names in `dir`; none if it does not exist.
    pub(crate) fn names_in(&self, dir: &Path) -> Result<Vec<String>> {
        let mut names = if_present(self.list(dir)).map_err(Error::io("list", dir))?.unwrap_or_default();
        names.sort_unstable();
        Ok(names)
    }

    /// Makes `dir` and its missing ancestors, durably. Only `dir` itself can be private. A `.orogen` among them
    /// is kept out of git.
    pub(crate) fn ensure_dir(&self, dir: &Path, private: bool) -> Result<()> {
        let mut made = self.create_dir(dir, private);
        if made.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) && parent(dir) != dir {
            self.ensure_dir(parent(dir), false)?;
            made = self.create_dir(dir, private);
        }
        match made {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => made.and_then(|()| self.sync_dir(parent(dir))).map_err(Error::io("create", dir))?,
        }
        if private && let Some(root) = dir.ancestors().find(|ancestor| companion::is_root(ancestor)) {
            companion::keep_out_of_git(self, root);
        }
        Ok(())
    }

    /// Makes a private file whose content is durable, or leaves nothing.
    pub(crate) fn write_new(&self, path: &Path, bytes: &[u8]) -> io::Result<Box<dyn DiskFile>> {
        let mut file = self.create(path)?;
        file.write_at(0, bytes).and_then(|()| file.sync()).inspect_err(|_| self.discard(path))?;
        Ok(file)
    }

    /// Replaces a file's content at once: a crash leaves the old content or the new. A file that cannot be
    /// replaced is overwritten.
    pub fn write_atomically(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let target = self.resolve(path);
        let temporary = temporary_for(&target);
        self.write_new(&temporary, bytes).map_err(Error::io("write", path))?;
        let written = match self.rename(&temporary, &target).inspect_err(|_| self.discard(&temporary)) {
            Err(error) if is_pinned(&error) => self.open(&target).and_then(|mut file| rewrite(file.as_mut(), bytes)),
            renamed => renamed,
        };
        written.map_err(Error::io("write", path))
    }

    /// Removes a file that does no harm if it stays.
    pub(crate) fn discard(&self, path: &Path) {
        let _ = self.remove(path);
    }

    /// Removes the temporary files that a killed process left for `target`.
    pub(crate) fn discard_temporaries(&self, target: &Path) {
        let prefix = format!(".{}{TEMPORARY}", file_name(target));
        let names = self.list(parent(target)).unwrap_or_default();
        for name in names.iter().filter(|name| name.starts_with(&prefix)) {
            self.discard(&target.with_file_name(name));
        }
    }
}

pub(crate) fn rewrite(file: &mut dyn DiskFile, bytes: &[u8]) -> io::Result<()> {
    file.write_at(0, bytes)?;
    file.truncate(bytes.len() as u64)?;
    file.sync()
}

/// Whether a rename failed because its target is a mount point or, on Windows, is open in another program.
fn is_pinned(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ResourceBusy | io::ErrorKind::CrossesDevices) || orogen_host::is_in_use(error)
}

/// Whether a file may be writable although it could not be replaced: it is pinned, or its directory is not ours.
pub(crate) fn needs_write_in_place(error: &io::Error) -> bool {
    is_pinned(error) || matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}

const TEMPORARY: &str = ".orogen-tmp-";

pub(crate) fn temporary_for(target: &Path) -> PathBuf {
    hidden_sibling(target, &format!("{TEMPORARY}{:08x}", fastrand::u32(..)))
}

/// `dir/.NAME{suffix}` for `dir/NAME`.
pub(crate) fn hidden_sibling(path: &Path, suffix: &str) -> PathBuf {
    path.with_file_name(format!(".{}{suffix}", file_name(path)))
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
