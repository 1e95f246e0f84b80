use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

#[cfg(unix)]
use super::access::{share_dir, share_file};
#[cfg(windows)]
use super::platform::{share_dir, share_file};
use super::{Disk, DiskFile, companion, parent, platform};

const READ_ATTEMPTS: usize = 5;
const MAX_LINKS: usize = 40;

/// The real file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsDisk;

impl Disk for OsDisk {
    /// Reads again if the file changed meanwhile: readers take no lock.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for _ in 0..READ_ATTEMPTS {
            let mut file = File::open(path)?;
            let before = file.metadata()?;
            bytes.clear();
            file.read_to_end(&mut bytes)?;
            let after = fs::metadata(path)?;
            let unchanged = platform::same_file(&before, &after) && before.modified().ok() == after.modified().ok();
            if unchanged || !before.is_file() {
                break;
            }
        }
        Ok(bytes)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = platform::private_file().read(true).write(true).create_new(true).open(path)?;
        if let Some(state) = companion::state_of(parent(path)) {
            self.share(path, &state);
        }
        Ok(Box::new(file))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::options().read(true).write(true).open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if fs::metadata(to).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        fs::rename(from, to)
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        fs::hard_link(existing, new)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create_dir(&self, dir: &Path, private: bool) -> io::Result<()> {
        if private { platform::private_dir().create(dir) } else { fs::create_dir(dir) }?;
        let _ = share_dir(dir);
        Ok(())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        platform::sync_dir(dir)
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
    }

    fn share(&self, path: &Path, model: &Path) {
        let _ = share_file(path, model);
    }

    fn share_companions(&self, state: &Path) {
        let Some(dir) = companion::dir_of(state) else { return };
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

impl DiskFile for File {
    fn read_all(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.rewind()?;
        self.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.write_all(bytes)
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }

    fn try_lock(&mut self) -> io::Result<bool> {
        platform::try_lock(self)
    }

    fn is_at(&self, path: &Path) -> bool {
        matches!((self.metadata(), fs::metadata(path)), (Ok(open), Ok(named)) if platform::same_file(&open, &named))
    }
}
