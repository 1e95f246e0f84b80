//! Fills a directory that serves as a filesystem mirror and, on a web server, as a network mirror.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use orogen_addr::ProviderSource;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::install::check_locked;
use super::lock::for_each_package;
use super::net_mirror::{Archive, Index, Release};
use super::package::{Offer, PackageId};
use super::{Catalog, fs_mirror};
use crate::error::{Error, IoContext, Result};
use crate::installed::source_dir;
use crate::{LockFile, Platform, Requirements, Trust, archive, files};

/// Adds the required providers to the mirror at `root`, keeping what it has.
pub fn mirror_providers(
    catalog: &Catalog,
    requirements: &Requirements,
    lock: &LockFile,
    platforms: &[Platform],
    root: &Path,
) -> Diagnostics {
    let root = &catalog.env().path(root);
    let (added, mut diagnostics) =
        for_each_package(catalog, requirements, lock, platforms, |id| Ok(((), add_package(catalog, id, lock, root)?)));
    for source in added.into_iter().map(|(source, ..)| source).collect::<BTreeSet<_>>() {
        let failure = |error: Error| {
            let error = error.shown_in(catalog.env());
            Diagnostic::error("Failed to update the mirror's index", format!("Could not index {source}: {error}."))
        };
        diagnostics.extend(write_indexes(root, source).map_err(failure).err());
    }
    diagnostics
}

fn add_package(catalog: &Catalog, id: PackageId, lock: &LockFile, root: &Path) -> Result<Trust> {
    let Offer::Packed(offer) = catalog.offer(id)? else {
        return Err(Error::Unavailable("only its unpacked form is available".into()));
    };
    let path = id.zip(root);
    let scratch = files::scratch_dir(files::create_parent(&path)?)?;
    let (mut zip, _, hashes) = offer.fetch_verified(catalog.network, id, scratch.path())?;
    // A lock file without zh: hashes speaks for some platforms only.
    if let Some(entry) =
        lock.providers.get(id.source).filter(|entry| entry.hashes.iter().any(|hash| hash.starts_with("zh:")))
    {
        check_locked(&entry.hashes, &hashes)?;
    }
    let staged = scratch.path().join("package");
    let mut publish = || {
        zip.file.rewind()?;
        io::copy(&mut zip.file, &mut File::create(&staged)?)?;
        orogen_host::rename(&staged, &path)
    };
    publish().doing("write", &path)?;
    Ok(offer.trust)
}

fn write_indexes(root: &Path, source: &ProviderSource) -> Result<()> {
    let mut releases: BTreeMap<String, Release> = BTreeMap::new();
    for entry in fs_mirror::entries(root, source).into_iter().filter(|entry| entry.packed) {
        let h1 = archive::zip_hashes(&File::open(&entry.path).doing("read", &entry.path)?)?.packed;
        let url = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        releases
            .entry(entry.version.to_string())
            .or_default()
            .archives
            .insert(entry.platform.to_string(), Archive { hashes: Some(vec![h1]), url });
    }
    let dir = source_dir(root, source);
    for (version, release) in &releases {
        files::write_json(&dir.join(format!("{version}.json")), release, files::PUBLIC)?;
    }
    let index = Index { versions: releases.into_keys().map(|version| (version, Default::default())).collect() };
    files::write_json(&dir.join("index.json"), &index, files::PUBLIC)
}
