//! Providers mirrored in an OCI registry.

use orogen_addr::ProviderSource;

use super::package::{Listing, PackageId, ZipLocation, ZipOffer, zh};
use crate::Trust;
use crate::cli_config::fill_template;
use crate::error::Result;
use crate::net::Network;
use crate::net::oci::{Descriptor, Repository};

const RELEASE_TYPE: &str = "application/vnd.opentofu.provider";
const PACKAGE_TYPE: &str = "application/vnd.opentofu.provider-target";

pub fn repository_address(template: &str, source: &ProviderSource) -> String {
    fill_template(template, [&source.host, &source.namespace, &source.name])
}

/// A tag cannot hold the `+` of a version's build, so `_` stands for it.
pub fn versions(network: &Network, template: &str, source: &ProviderSource) -> Result<Option<Listing>> {
    let tags = Repository::open(network, &repository_address(template, source))?.tags()?;
    let is_full_version = |tag: &String| tag.starts_with(|c: char| c.is_ascii_digit()) && tag.matches('.').count() >= 2;
    Ok(tags.map(|tags| Listing::of(tags.into_iter().filter(is_full_version).map(|tag| tag.replace('_', "+")))))
}

pub fn offer(network: &Network, template: &str, id: PackageId) -> Result<Option<Box<ZipOffer>>> {
    let repository = Repository::open(network, &repository_address(template, id.source))?;
    let Some(release) = repository.manifest(&id.version.to_string().replace('+', "_"), RELEASE_TYPE)? else {
        return Ok(None);
    };
    let is_wanted = |entry: &&Descriptor| {
        let platform = entry.platform.as_ref();
        entry.artifact_type.as_deref() == Some(PACKAGE_TYPE)
            && platform
                .is_some_and(|platform| platform.os == id.platform.os && platform.architecture == id.platform.arch)
    };
    let Some(entry) = release.manifests.iter().find(is_wanted) else { return Ok(None) };
    let Some(manifest) = repository.manifest(&entry.digest, PACKAGE_TYPE)? else { return Ok(None) };
    let (request, sha256) = repository.zip_layer(&manifest)?;
    let mut offer = ZipOffer::new(ZipLocation::Url(request), [zh(&sha256)].into(), Trust::Checksum);
    offer.vouched = offer.expected.clone();
    Ok(Some(offer))
}
