//! Providers in a local directory, packed or unpacked.

use std::path::{Path, PathBuf};

use orogen_addr::{ProviderSource, Version};

use super::package::{Hashes, Listing, Offer, PackageId, ZipLocation, ZipOffer};
use crate::installed::source_dir;
use crate::{Platform, Trust, files};

pub struct Entry {
    pub version: Version,
    pub platform: Platform,
    pub path: PathBuf,
    pub packed: bool,
}

/// Every package that a mirror has of one provider.
pub fn entries(root: &Path, source: &ProviderSource) -> Vec<Entry> {
    let entry = |version: &str, platform: &str, path, packed| {
        Some(Entry { version: version.parse().ok()?, platform: platform.parse().ok()?, path, packed })
    };
    let prefix = format!("terraform-provider-{}_", source.name);
    let mut found = Vec::new();
    for (name, path) in files::entries(&provider_dir(root, source)) {
        match name.to_lowercase().strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(".zip")?.split_once('_')) {
            Some((version, platform)) => found.extend(entry(version, platform, path, true)),
            None => found.extend(
                files::entries(&path).into_iter().filter_map(|(platform, dir)| entry(&name, &platform, dir, false)),
            ),
        }
    }
    found
}

/// Addresses ignore case, so a mirror made by hand may spell a directory as its publisher does.
fn provider_dir(root: &Path, source: &ProviderSource) -> PathBuf {
    let exact = source_dir(root, source);
    if exact.is_dir() {
        return exact;
    }
    let child = |dir: PathBuf, part: &str| {
        files::entries(&dir).into_iter().find(|(name, _)| name.to_lowercase() == part).map(|(_, path)| path)
    };
    [&*source.host, &source.namespace, &source.name].into_iter().try_fold(root.to_owned(), child).unwrap_or(exact)
}

pub fn versions(root: &Path, source: &ProviderSource) -> Option<Listing> {
    let listing = Listing {
        versions: entries(root, source).into_iter().map(|entry| entry.version).collect(),
        warnings: Vec::new(),
    };
    Some(listing).filter(|listing| !listing.versions.is_empty())
}

pub fn offer(root: &Path, id: PackageId) -> Option<Offer> {
    let entry = entries(root, id.source)
        .into_iter()
        .find(|entry| entry.version == *id.version && entry.platform == *id.platform)?;
    if !entry.packed {
        return Some(Offer::Unpacked(entry.path));
    }
    Some(Offer::Packed(ZipOffer::new(ZipLocation::File(entry.path), Hashes::new(), Trust::Unauthenticated)))
}
