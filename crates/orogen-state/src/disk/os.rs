use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use orogen_host::{Env, private_file};

#[cfg(unix)]
use super::access::{share_dir, share_file};
#[cfg(windows)]
use super::platform::{share_dir, share_file};
use super::{Disk, DiskFile, companion, parent, platform};

const READ_ATTEMPTS: usize = 5;
const MAX_LINKS: usize = 40;

/// The real file system. A relative path starts from the root module's directory.
#[derive(Clone, Debug)]
pub struct OsDisk {
    env: Env,
}

impl OsDisk {
    pub fn new(env: &Env) -> Self {
        Self { env: env.clone() }
    }

    fn wrap(&self, file: File) -> Box<dyn DiskFile> {
        Box::new(OsFile { file, env: self.env.clone(), is_locked: false })
    }
}

impl Disk for OsDisk {
    /// Reads again if the file changed meanwhile: readers take no lock.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let path = self.env.path(path);
        let mut bytes = Vec::new();
        for _ in 0..READ_ATTEMPTS {
            let mut file = File::open(&path)?;
            let before = file.metadata()?;
            bytes.clear();
            file.read_to_end(&mut bytes)?;
            let unchanged = platform::is_at(&file, &path).unwrap_or(false)
                && before.modified().ok() == file.metadata()?.modified().ok();
            if unchanged || !before.is_file() {
                break;
            }
        }
        Ok(bytes)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = private_file().read(true).write(true).create_new(true).open(self.env.path(path))?;
        if let Some(state) = companion::state_of(parent(path)) {
            self.share(path, &state);
        }
        Ok(self.wrap(file))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(self.wrap(File::options().read(true).write(true).open(self.env.path(path))?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let to = self.env.path(to);
        if fs::metadata(&to).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        fs::rename(self.env.path(from), to)
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        fs::hard_link(self.env.path(existing), self.env.path(new))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.env.path(path))
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(self.env.path(dir))?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create_dir(&self, dir: &Path, private: bool) -> io::Result<()> {
        let dir = self.env.path(dir);
        if private {
            platform::private_dir().create(&dir)?;
        } else {
            fs::create_dir(&dir)?;
        }
        let _ = share_dir(&dir);
        Ok(())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        platform::sync_dir(&self.env.path(dir))
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(self.env.path(link)).ok()?));
        std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.env.path(path)
    }

    fn share(&self, path: &Path, model: &Path) {
        let _ = share_file(&self.env.path(path), &self.env.path(model));
    }

    fn share_companions(&self, state: &Path) {
        let Some(dir) = companion::dir_of(&self.env.path(state)) else { return };
        for dir in [parent(&dir), &dir] {
            // A link could lead to files that are not ours to give away.
            if !dir.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                return;
            }
            let _ = share_dir(dir);
        }
        for path in self.list(&dir).unwrap_or_default().iter().map(|name| dir.join(name)) {
            if path.is_file() {
                self.share(&path, state);
            }
        }
    }
}

struct OsFile {
    file: File,
    env: Env,
    is_locked: bool,
}

impl DiskFile for OsFile {
    fn read_all(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.file.set_len(length)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn try_lock(&mut self) -> io::Result<bool> {
        self.is_locked = platform::try_lock(&self.file)?;
        Ok(self.is_locked)
    }

    fn is_at(&self, path: &Path) -> bool {
        platform::is_at(&self.file, &self.env.path(path)).unwrap_or(false)
    }
}

/// Closing is not enough: a child that another thread is starting shares the open file, and so its lock.
impl Drop for OsFile {
    fn drop(&mut self) {
        if self.is_locked {
            let _ = platform::unlock(&self.file);
        }
    }
}
