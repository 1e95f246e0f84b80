//! Where unpacked packages are kept, for working directories to link to.

use std::fs;
use std::path::{Path, PathBuf};

use orogen_host::Env;

use super::package::{Hashes, PackageId, zh};
use crate::archive::ZipHashes;
use crate::error::{Error, IoContext, Result};
use crate::hash::Hasher;
use crate::installed::find_executable;
use crate::net::Download;
use crate::{CliConfig, archive, cache, files, sys, user};

pub struct Store {
    layout: Layout,
    root: PathBuf,
    pub hasher: Hasher,
}

#[derive(PartialEq)]
enum Layout {
    /// One directory for each version and platform: the peers' plugin cache, or a working directory.
    Plain,
    /// Each archive unpacked under its own SHA-256, with its `h1:` hashes in a file beside it. Two
    /// builds that claim one version never meet, and a directory that is in use never changes.
    ByContent,
}

/// An unpacked package, and the hashes it was just found to have.
pub struct Stored {
    pub dir: PathBuf,
    pub h1: String,
    pub hashes: Hashes,
}

impl Store {
    /// The configured plugin cache, or else the per-user cache, or else the working directory itself.
    pub fn choose(config: &CliConfig, working_dir: &Path) -> Store {
        let (layout, root) = if let Some(dir) = &config.plugin_cache_dir {
            (Layout::Plain, dir.clone())
        } else if let Some(dir) = user_cache(&config.env) {
            (Layout::ByContent, dir)
        } else {
            (Layout::Plain, working_dir.to_owned())
        };
        Store { layout, root, hasher: Hasher::new(&config.env) }
    }

    /// The directory to lock, and to download into, while adding a package.
    pub fn parent_dir(&self, id: PackageId) -> PathBuf {
        let mut dir = id.dir(&self.root);
        if self.layout == Layout::Plain {
            dir.pop();
        }
        dir
    }

    /// An intact package whose hashes are acceptable.
    pub fn find(&self, id: PackageId, acceptable: impl Fn(&Hashes) -> bool) -> Option<Stored> {
        let found = match self.layout {
            Layout::Plain => self.inspect(id, id.dir(&self.root)).ok().filter(|stored| acceptable(&stored.hashes)),
            Layout::ByContent => self.find_by_content(id, acceptable),
        };
        found
            .filter(|stored| make_runnable(id, &stored.dir).is_ok())
            .inspect(|stored| cache::note_package_use(&stored.dir))
    }

    fn find_by_content(&self, id: PackageId, acceptable: impl Fn(&Hashes) -> bool) -> Option<Stored> {
        files::entries(&self.parent_dir(id)).into_iter().find_map(|(name, record)| {
            let mut hashes = Hashes::from([zh(name.strip_suffix(".h1")?)]);
            hashes.extend(fs::read_to_string(&record).ok()?.lines().map(str::to_owned));
            if !acceptable(&hashes) {
                return None;
            }
            let stored = self.inspect(id, record.with_extension("")).ok()?;
            hashes.contains(&stored.h1).then_some(Stored { hashes, ..stored })
        })
    }

    /// Unpacks an archive, and keeps it only if `check` passes its hashes.
    pub fn add(&self, id: PackageId, zip: &Download, check: impl Fn(&Hashes) -> Result<()>) -> Result<Stored> {
        let dir = if self.layout == Layout::Plain { id.dir(&self.root) } else { self.parent_dir(id).join(&zip.sha256) };
        // Another process may be running a plugin cache's copy, so an equal one is left in place.
        if self.layout == Layout::Plain
            && let Ok(mut stored) = self.inspect(id, dir.clone())
            && let ZipHashes { packed, unpacked } = archive::zip_hashes(&zip.file)?
            && stored.h1 == unpacked
        {
            stored.hashes.extend([packed, zh(&zip.sha256)]);
            check(&stored.hashes)?;
            make_runnable(id, &stored.dir)?;
            return Ok(stored);
        }
        files::install_dir(&dir, |staged| {
            archive::unpack(&zip.file, archive::Format::Zip, staged)?;
            make_runnable(id, staged)?;
            let mut stored = Stored { dir: dir.clone(), ..self.inspect(id, staged.to_owned())? };
            if archive::has_two_hashes(&zip.file)? {
                stored.hashes.insert(archive::zip_hashes(&zip.file)?.packed);
            }
            let record = Vec::from_iter(stored.hashes.iter().cloned()).join("\n");
            stored.hashes.insert(zh(&zip.sha256));
            check(&stored.hashes)?;
            if self.layout == Layout::ByContent {
                files::write_atomically(&dir.with_extension(cache::RECORD), record.as_bytes(), files::PUBLIC)?;
            }
            Ok(stored)
        })
    }

    /// Takes in a package that is already unpacked. A plugin cache gets a link to it, as from the peers.
    pub fn adopt(&self, id: PackageId, package: Stored) -> Result<Stored> {
        if self.layout == Layout::ByContent {
            return Ok(package);
        }
        let _exclusive = files::lock_dir(&self.parent_dir(id))?;
        let dir = id.dir(&self.root);
        // Another process may be reading an equal copy.
        let is_equal = self.inspect(id, dir.clone()).is_ok_and(|found| found.h1 == package.h1);
        if !is_equal || make_runnable(id, &dir).is_err() {
            files::link_dir(&package.dir, &dir)?;
        }
        Ok(Stored { dir, ..package })
    }

    /// Hashes an unpacked package, wherever it is.
    pub fn inspect(&self, id: PackageId, dir: PathBuf) -> Result<Stored> {
        if find_executable(&dir, id.source).is_none() {
            return Err(Error::Unavailable(format!(
                "the package holds no file called terraform-provider-{}",
                id.source.name
            )));
        }
        let h1 = self.hasher.directory(&dir)?;
        Ok(Stored { dir, hashes: [h1.clone()].into(), h1 })
    }
}

/// No hash covers a file's mode, and neither an archive nor a cache that was restored from one need have it.
fn make_runnable(id: PackageId, dir: &Path) -> Result<()> {
    match find_executable(dir, id.source) {
        Some(program) if !sys::is_executable(&program) => {
            sys::set_mode(&program, 0o755).doing("change the mode of", program)
        }
        _ => Ok(()),
    }
}

/// The per-user cache, unless it is turned off or cannot be written.
fn user_cache(env: &Env) -> Option<PathBuf> {
    if user::is_enabled(env, "OROGEN_NO_PACKAGE_CACHE") {
        return None;
    }
    let root = user::cache_dir(env)?.join(cache::PACKAGES);
    fs::create_dir_all(&root).ok()?;
    tempfile::tempfile_in(&root).ok()?;
    Some(root)
}
