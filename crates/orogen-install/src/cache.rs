//! What the user's cache holds, and the removal of what has not been used lately.

use std::path::{Path, PathBuf};
use std::time::Duration;

use orogen_host::{Env, note_use, real_path, unused_for};

use crate::error::Result;
use crate::{files, user};

pub(crate) const PACKAGES: &str = "providers-v1";
pub(crate) const HASHES: &str = "hashes-v1";
pub const SCHEMAS_DIR: &str = "schemas";
/// The file beside each package has this extension.
pub(crate) const RECORD: &str = "h1";
/// The host, namespace, name, version and platform come before a package.
const PACKAGE_DEPTH: usize = 5;

pub struct CacheItem {
    /// `SOURCE VERSION PLATFORM`, for a provider's package.
    pub package: Option<String>,
    pub bytes: u64,
    pub unused_for: Duration,
    path: PathBuf,
}

/// Only what Orogen put there: the directory may be one that a user named, with other things in it.
pub fn cache_items(env: &Env) -> Vec<CacheItem> {
    let Some(root) = user::cache_dir(env) else { return Vec::new() };
    let mut dirs = vec![(Vec::new(), root.join(PACKAGES))];
    for _ in 0..PACKAGE_DEPTH {
        let below = |(names, dir): (Vec<String>, PathBuf)| {
            files::entries(&dir).into_iter().map(move |(name, path)| ([names.clone(), vec![name]].concat(), path))
        };
        dirs = dirs.into_iter().flat_map(below).collect();
    }
    let mut items = Vec::new();
    for (names, dir) in dirs {
        let name = format!("{} {}", names[..3].join("/"), names[3..].join(" "));
        for (entry, path) in files::entries(&dir).into_iter().filter(|(_, path)| path.is_dir()) {
            let package = if is_digest(&entry) {
                name.clone()
            } else if entry.starts_with(files::SCRATCH_PREFIX) {
                format!("{name} (unfinished)")
            } else {
                continue;
            };
            let unused_for = unused_for(&path.with_extension(RECORD)).or(unused_for(&path)).unwrap_or_default();
            items.push(CacheItem { package: Some(package), bytes: size(&path), unused_for, path });
        }
    }
    let mut schemas = files::entries(&root.join(SCHEMAS_DIR));
    schemas.retain(|(name, _)| name.strip_suffix(".schemas").is_some_and(is_digest));
    let mut hashes = files::entries(&root.join(HASHES));
    hashes.retain(|(name, _)| is_device_and_inode(name));
    for (_, path) in schemas.into_iter().chain(hashes).filter(|(_, path)| path.is_file()) {
        items.push(CacheItem {
            package: None,
            bytes: size(&path),
            unused_for: unused_for(&path).unwrap_or_default(),
            path,
        });
    }
    items
}

impl CacheItem {
    pub fn remove(&self) -> Result<()> {
        let (Some(_), Some(parent)) = (&self.package, self.path.parent()) else { return files::remove(&self.path) };
        let _exclusive = files::lock_dir(parent)?;
        // Without its record, no `init` links to a package that is half gone.
        files::remove(&self.path.with_extension(RECORD))?;
        files::remove(&self.path)
    }
}

/// `dir` is a package, or a link to one. One that is not in the cache has no record.
pub(crate) fn note_package_use(dir: &Path) {
    note_use(&real_path(dir).with_extension(RECORD));
}

fn is_digest(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_device_and_inode(name: &str) -> bool {
    name.split_once('-').is_some_and(|(device, inode)| [device, inode].iter().all(|part| part.parse::<u64>().is_ok()))
}

fn size(path: &Path) -> u64 {
    let sizes = walkdir::WalkDir::new(path).into_iter().flatten().flat_map(|entry| entry.metadata());
    sizes.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}
