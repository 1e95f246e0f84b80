//! Brings the directory in which a unit runs up to date with its source, its own files and its generated ones.
//!
//! That directory may hold the only copy of a state, so no state is ever written or removed here.

mod listing;
mod manifest;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use orogen_syntax::Diagnostic;
use walkdir::WalkDir;

use self::listing::{Listing, Rules};
use crate::paths::{parent, relative, resolve};
use crate::setup::{Effect, Generated, Layout, Setup, Source, hashed, is_signed};
use crate::{Result, not_built};

/// While it has the digest of the source's version, Terragrunt does not copy the source again.
const VERSION_FILE: &str = ".terragrunt-source-version";

pub struct Staged {
    pub layout: Layout,
    /// For each copy of one of the user's files, that file.
    originals: BTreeMap<PathBuf, PathBuf>,
    /// The same for the states that Terragrunt would have copied.
    pub states: BTreeMap<PathBuf, PathBuf>,
}

enum Content {
    Copy(PathBuf),
    Made(Vec<u8>),
}

impl Content {
    fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Content::Copy(path) => fs::read(path).map_err(|cause| failure(path, &cause)),
            Content::Made(bytes) => Ok(bytes.clone()),
        }
    }
}

impl Setup {
    /// `package` is the local source, or the download of a remote one.
    pub fn stage(&self, package: &Path) -> Result<Staged> {
        let Layout { unit_dir, package_dir, work_dir, source, span, cache_dir } = &self.layout;
        let rules = Rules::new(&self.include_in_copy, &self.exclude_from_copy, parent(cache_dir))?;
        let module_dir = package.join(work_dir.strip_prefix(package_dir).unwrap_or(work_dir));
        if !module_dir.is_dir() {
            let missing = match source {
                Source::Local(_) => format!("There is no directory at {}.", relative(unit_dir, &module_dir)),
                Source::Remote(_) => format!("The package has no directory {}.", relative(package, &module_dir)),
            };
            let error = Diagnostic::error("The source does not exist", missing).without_source();
            return Err(Diagnostic { span: span.clone(), ..error });
        }
        let from_source = match source {
            Source::Local(_) => Listing::of(package, package_dir, Some(&rules))?,
            Source::Remote(_) => Listing::of(package, package_dir, None)?,
        };
        let from_unit = Listing::of(unit_dir, work_dir, Some(&rules))?;
        let copies = from_source.files.iter().chain(&from_unit.files);
        let mut wanted = copies.map(|(copy, original)| (copy.clone(), Content::Copy(original.clone()))).collect();
        for file in &self.generated {
            generate(file, &self.layout, &mut wanted)?;
        }

        let dirs: BTreeSet<_> = from_source.dirs.iter().chain(&from_unit.dirs).collect();
        let mut has_changed = false;
        for stale in self.stale_files(&dirs, &wanted) {
            has_changed |= remove(&stale)?;
        }
        for dir in dirs {
            fs::create_dir_all(dir).map_err(|cause| failure(dir, &cause))?;
        }
        for (path, content) in &wanted {
            has_changed |= write(path, content)?;
        }
        let (of_source, of_unit): (Vec<_>, Vec<_>) = wanted.keys().partition(|it| from_source.files.contains_key(*it));
        write(&package_dir.join(manifest::OF_SOURCE), &Content::Made(manifest::encode(&of_source)))?;
        write(&work_dir.join(manifest::OF_UNIT), &Content::Made(manifest::encode(&of_unit)))?;
        self.note_version(has_changed)?;

        let is_users = |original: &Path| matches!(source, Source::Local(_)) || !original.starts_with(package);
        let originals = wanted.into_iter().filter_map(|(copy, content)| match content {
            Content::Copy(original) if is_users(&original) => Some((copy, original)),
            _ => None,
        });
        let states = from_source.states.into_iter().chain(from_unit.states).collect();
        Ok(Staged { layout: self.layout.clone(), originals: originals.collect(), states })
    }

    /// What either tool put there, and is no longer wanted. Other files are a provider's, or a hook's.
    fn stale_files(&self, dirs: &BTreeSet<&PathBuf>, wanted: &BTreeMap<PathBuf, Content>) -> Vec<PathBuf> {
        let Layout { package_dir, work_dir, .. } = &self.layout;
        let mut found = manifest::listed(package_dir, manifest::OF_SOURCE);
        found.extend(manifest::listed(work_dir, manifest::OF_UNIT));
        // Terragrunt lists neither what it generates nor what it downloads.
        let is_stale = |path: &PathBuf| !self.has_hooks || fs::read(path).is_ok_and(|bytes| is_signed(&bytes));
        let unlisted = dirs.iter().flat_map(|dir| configuration_files(dir));
        found.extend(unlisted.filter(|path| !wanted.contains_key(path) && is_stale(path)));
        found.retain(|path| !wanted.contains_key(path) && !listing::is_state(path));
        found
    }

    fn note_version(&self, has_changed: bool) -> Result<()> {
        let path = self.layout.package_dir.join(VERSION_FILE);
        match &self.layout.source {
            Source::Remote(address) => {
                let query = address.split_once('?').map_or("", |(_, query)| query);
                write(&path, &Content::Made(hashed(query).into_bytes())).map(drop)
            }
            Source::Local(_) if has_changed => remove(&path).map(drop),
            Source::Local(_) => Ok(()),
        }
    }
}

impl Staged {
    /// The name of a file from the root module's directory, as one that leads from the unit to the file to edit.
    pub fn shown(&self, name: &str) -> String {
        let copy = resolve(&self.layout.work_dir, name);
        relative(&self.layout.unit_dir, self.originals.get(&copy).unwrap_or(&copy))
    }

    /// The places from which a file or directory would be copied to `path`, the source's first; or else `path` itself.
    pub fn origins(&self, path: &Path) -> Vec<PathBuf> {
        let Layout { unit_dir, package_dir, work_dir, source, .. } = &self.layout;
        let path = resolve(work_dir, path);
        let Ok(in_package) = path.strip_prefix(package_dir) else { return vec![path] };
        let mut origins = Vec::new();
        if let Source::Local(package) = source {
            origins.push(resolve(package, in_package));
        }
        origins.extend(path.strip_prefix(work_dir).map(|inside| resolve(unit_dir, inside)));
        origins
    }
}

fn generate(file: &Generated, layout: &Layout, wanted: &mut BTreeMap<PathBuf, Content>) -> Result<()> {
    let path = resolve(&layout.work_dir, &file.path);
    if !path.starts_with(&layout.package_dir) || listing::is_state(&path) {
        let feature = "Generating a state, or a file outside the copy of the source,";
        return Err(not_built(feature, "Give a relative path.").at(&file.span));
    }
    if let Some(existing) = wanted.get(&path) {
        match file.on_existing {
            Effect::Keep => return Ok(()),
            Effect::Replace => {}
            Effect::ReplaceSigned if is_signed(&existing.bytes()?) => {}
            Effect::ReplaceSigned | Effect::Fail => {
                let detail =
                    format!("The source or the unit already has {}, and this block may not replace it.", file.path);
                return Err(Diagnostic::error("Cannot generate a file", detail).at(&file.span));
            }
        }
    }
    match &file.text {
        Some(text) => wanted.insert(path, Content::Made(text.clone().into_bytes())),
        None => wanted.remove(&path),
    };
    Ok(())
}

/// Whether the file had to change.
fn write(path: &Path, content: &Content) -> Result<bool> {
    let bytes = content.bytes()?;
    let permissions = match content {
        Content::Copy(original) => fs::metadata(original).ok().map(|metadata| metadata.permissions()),
        Content::Made(_) => None,
    };
    let has_permissions = || {
        permissions.as_ref().is_none_or(|wanted| fs::metadata(path).is_ok_and(|found| found.permissions() == *wanted))
    };
    if fs::read(path).is_ok_and(|found| found == bytes) && has_permissions() {
        return Ok(false);
    }
    // The old one may be a link into a store that Terragrunt shares between units.
    remove(path)?;
    let create = || {
        fs::create_dir_all(parent(path))?;
        let mut file = orogen_host::create_private(path)?;
        file.write_all(&bytes)?;
        permissions.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions))
    };
    create().map_err(|cause| failure(path, &cause))?;
    Ok(true)
}

/// Whether there was such a file.
fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(false),
        Err(cause) => Err(failure(path, &cause)),
    }
}

fn failure(path: &Path, cause: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Cannot prepare the unit's directory", format!("{}: {cause}.", path.display()))
}

fn configuration_files(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_configuration = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.strip_suffix(".json").unwrap_or(&name);
        [".tf", ".tofu", ".auto.tfvars"].iter().any(|end| name.ends_with(end)) || name == "terraform.tfvars"
    };
    let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(is_configuration).filter(|path| !path.is_dir())
}

/// The files that are loaded from a root module's directory, with what they hold.
pub fn configuration_in(dir: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    configuration_files(dir).map(|path| (path.clone(), fs::read(path).ok())).collect()
}

/// Gives another unit a package that has been downloaded.
pub fn copy_download(from: &Path, to: &Path) -> Result<()> {
    let Listing { files, states, dirs } = Listing::of(from, to, None)?;
    for dir in &dirs {
        fs::create_dir_all(dir).map_err(|cause| failure(dir, &cause))?;
    }
    files.into_iter().chain(states).try_for_each(|(copy, original)| write(&copy, &Content::Copy(original)).map(drop))
}

/// Whether either tool has prepared this directory to run a unit in. It has a copy of the unit's file, and is no unit.
pub fn is_working_dir(dir: &Path) -> bool {
    dir.join(manifest::OF_UNIT).exists() || dir.components().any(|part| part.as_os_str() == crate::CACHE_DIR)
}

/// Those in which a unit has run.
pub fn working_dirs_below(cache_dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || (entry.file_type().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b"."))
    };
    let dirs = WalkDir::new(cache_dir).sort_by_file_name().into_iter().filter_entry(is_searched).flatten();
    dirs.map(walkdir::DirEntry::into_path).filter(|dir| dir.join(manifest::OF_UNIT).exists())
}
