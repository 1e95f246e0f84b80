//! The provider network mirror protocol.

use std::collections::BTreeMap;

use orogen_addr::ProviderSource;
use serde::{Deserialize, Serialize};
use url::Url;

use super::package::{Listing, PackageId, ZipLocation, ZipOffer, known_hashes};
use crate::Trust;
use crate::error::Result;
use crate::net::{Answer, Network};

/// `index.json`
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub versions: BTreeMap<String, serde_json::Map<String, serde_json::Value>>,
}

/// `VERSION.json`
#[derive(Default, Serialize, Deserialize)]
pub struct Release {
    /// By platform.
    pub archives: BTreeMap<String, Archive>,
}

#[derive(Serialize, Deserialize)]
pub struct Archive {
    pub hashes: Option<Vec<String>>,
    pub url: String,
}

fn get(network: &Network, base: &Url, source: &ProviderSource, document: &str) -> Result<Option<Answer>> {
    network.fetch(&network.service_at(base)?.request(&format!("{source}/{document}.json")))?.found()
}

pub fn versions(network: &Network, base: &Url, source: &ProviderSource) -> Result<Option<Listing>> {
    get(network, base, source, "index")?
        .map(|answer| Ok(Listing::of(answer.json::<Index>()?.versions.keys())))
        .transpose()
}

pub fn offer(network: &Network, base: &Url, trust_all_hashes: bool, id: PackageId) -> Result<Option<Box<ZipOffer>>> {
    let Some(answer) = get(network, base, id.source, &id.version.to_string())? else { return Ok(None) };
    let release: Release = answer.json()?;
    let Some(archive) = release.archives.get(&id.platform.to_string()) else { return Ok(None) };
    let expected = known_hashes(archive.hashes.iter().flatten());
    if expected.is_empty() && archive.hashes.iter().flatten().next().is_some() {
        return Err(answer.invalid("none of the package's hashes is an h1: or zh: one"));
    }
    let trust = if expected.is_empty() { Trust::Unauthenticated } else { Trust::Checksum };
    let request = network.provider_request(answer.link(&archive.url)?)?;
    let mut offer = ZipOffer::new(ZipLocation::Url(request), expected, trust);
    if trust_all_hashes {
        offer.vouched = known_hashes(release.archives.values().flat_map(|archive| archive.hashes.iter().flatten()));
    }
    Ok(Some(offer))
}
