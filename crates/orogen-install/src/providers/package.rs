//! A provider package: which one it is, where it is, and what it must hash to.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use orogen_addr::{ProviderSource, Version};

use crate::archive::ZipHashes;
use crate::error::{Error, IoContext, Result};
use crate::hash::Hasher;
use crate::net::{Download, Network, Request};
use crate::{Platform, Trust, archive, installed};

pub type Hashes = BTreeSet<String>;

#[derive(Clone, Copy)]
pub struct PackageId<'a> {
    pub source: &'a ProviderSource,
    pub version: &'a Version,
    pub platform: &'a Platform,
}

impl PackageId<'_> {
    /// The package's place in the unpacked layout.
    pub fn dir(&self, root: &Path) -> PathBuf {
        installed::package_dir(root, self.source, self.version, self.platform)
    }

    /// The package's place in the packed layout.
    pub fn zip(&self, root: &Path) -> PathBuf {
        let name = format!("terraform-provider-{}_{}_{}.zip", self.source.name, self.version, self.platform);
        installed::source_dir(root, self.source).join(name)
    }
}

impl fmt::Display for PackageId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{}", self.source.for_display(), self.version)
    }
}

/// The versions that one place has of a provider.
#[derive(Default)]
pub struct Listing {
    pub versions: BTreeSet<Version>,
    /// Notices from a registry, such as that the provider has moved.
    pub warnings: Vec<String>,
}

impl Listing {
    /// Passes over whatever is not a version number.
    pub fn of(versions: impl IntoIterator<Item = impl AsRef<str>>) -> Listing {
        Listing {
            versions: versions.into_iter().filter_map(|text| text.as_ref().parse().ok()).collect(),
            warnings: Vec::new(),
        }
    }
}

/// A package as a registry or mirror describes it.
pub enum Offer {
    Unpacked(PathBuf),
    Packed(Box<ZipOffer>),
}

pub struct ZipOffer {
    pub location: ZipLocation,
    /// The package must have one of these, if there are any.
    pub expected: Hashes,
    /// Hashes of this and other platforms' packages that may go into the lock file once this one is verified.
    pub vouched: Hashes,
    pub trust: Trust,
    pub retries: Option<u32>,
}

pub enum ZipLocation {
    File(PathBuf),
    Url(Request),
}

impl ZipOffer {
    pub fn new(location: ZipLocation, expected: Hashes, trust: Trust) -> Box<ZipOffer> {
        Box::new(ZipOffer { location, expected, vouched: Hashes::new(), trust, retries: None })
    }

    /// Fetches the archive. If its own hash is all that is expected, a wrong one is refused unopened.
    pub fn fetch(&self, network: &Network, id: PackageId, scratch: &Path) -> Result<Download> {
        let zip = match &self.location {
            ZipLocation::File(path) => Download {
                file: File::open(path).doing("read", path)?,
                sha256: Hasher::new(&network.config.env).file(path)?,
            },
            ZipLocation::Url(request) => network.download(request, &id.to_string(), scratch, self.retries)?,
        };
        if self.expected.iter().all(|hash| hash.starts_with("zh:")) {
            self.check(&[zh(&zip.sha256)].into())?;
        }
        Ok(zip)
    }

    /// Fetches and verifies the archive without unpacking it.
    /// Also returns its `h1:` hash once unpacked, and all its hashes.
    pub fn fetch_verified(
        &self,
        network: &Network,
        id: PackageId,
        scratch: &Path,
    ) -> Result<(Download, String, Hashes)> {
        let zip = self.fetch(network, id, scratch)?;
        let ZipHashes { packed, unpacked } = archive::zip_hashes(&zip.file)?;
        let hashes = [packed, unpacked.clone(), zh(&zip.sha256)].into();
        self.check(&hashes)?;
        Ok((zip, unpacked, hashes))
    }

    /// What goes into the lock file beside the unpacked `h1:` hash, for a package that has the `actual` hashes.
    pub fn learned(&self, actual: &Hashes) -> Hashes {
        let confirmed = self.expected.intersection(actual).filter(|hash| hash.starts_with("h1:"));
        confirmed.chain(&self.vouched).cloned().collect()
    }

    pub fn check(&self, actual: &Hashes) -> Result<()> {
        if self.expected.is_empty() || !self.expected.is_disjoint(actual) {
            return Ok(());
        }
        let list = |hashes: &Hashes| Vec::from_iter(hashes.iter().cloned()).join(", ");
        Err(Error::Untrusted(format!(
            "the package has the wrong checksum (expected {}, got {})",
            list(&self.expected),
            list(actual)
        )))
    }
}

pub fn zh(sha256: &str) -> String {
    format!("zh:{}", sha256.to_ascii_lowercase())
}

/// Those of a server's hashes that are well formed and of a scheme we can compute.
pub fn known_hashes<'a>(hashes: impl IntoIterator<Item = &'a String>) -> Hashes {
    hashes
        .into_iter()
        .filter(|hash| (hash.starts_with("h1:") || hash.starts_with("zh:")) && crate::lock_file::is_hash(hash))
        .cloned()
        .collect()
}
