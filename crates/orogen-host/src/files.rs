//! Reads a root module's files, and remembers which.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata, ReadDir};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use walkdir::{DirEntry, WalkDir};

use crate::Env;

/// The way to the files that a configuration is made of or reads. Clones share one record.
#[derive(Clone, Debug)]
pub struct Files {
    env: Env,
    read: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Files {
    pub fn new(env: &Env) -> Files {
        Files { env: env.clone(), read: Arc::default() }
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    pub fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        File::open(self.record(path.as_ref()))
    }

    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        fs::read(self.record(path.as_ref()))
    }

    /// Follows symbolic links.
    pub fn metadata(&self, path: impl AsRef<Path>) -> io::Result<Metadata> {
        fs::metadata(self.record(path.as_ref()))
    }

    pub fn list(&self, dir: impl AsRef<Path>) -> io::Result<ReadDir> {
        fs::read_dir(self.record(dir.as_ref()))
    }

    /// The absolute paths of the regular files at most `depth` levels under `dir`, which alone is recorded.
    /// Links are followed. Unreadable directories, and links that dangle or loop, are passed over.
    pub fn below(&self, dir: impl AsRef<Path>, depth: usize) -> impl Iterator<Item = PathBuf> {
        let walk = WalkDir::new(self.record(dir.as_ref())).min_depth(1).max_depth(depth).follow_links(true);
        walk.into_iter().flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
    }

    /// The absolute path of each file and directory that was asked for so far, whether or not it exists.
    pub fn paths_read(&self) -> BTreeSet<PathBuf> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn record(&self, path: &Path) -> PathBuf {
        let path = self.env.path(path);
        self.read.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
        path
    }
}
