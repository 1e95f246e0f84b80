//! The provider registry protocol.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ProviderSource};
use serde::Deserialize;

use super::package::{Hashes, Listing, PackageId, ZipLocation, ZipOffer, known_hashes, zh};
use super::signature;
use crate::error::{Error, Result};
use crate::net::{Answer, Network, Request};
use crate::{Trust, user};

const PLUGIN_PROTOCOLS: [&str; 2] = ["5", "6"];

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Release>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Package {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<SigningKeys>,
    /// By platform.
    packages: Option<BTreeMap<String, PlatformHashes>>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

#[derive(Deserialize)]
struct PlatformHashes {
    hashes: Vec<String>,
}

fn get(network: &Network, source: &ProviderSource, path: &str) -> Result<Option<Answer>> {
    let service = network.service(&source.host, "providers.v1")?;
    network.fetch(&service.request(&format!("{}/{}/{path}", source.namespace, source.name)))?.found()
}

pub fn versions(network: &Network, source: &ProviderSource) -> Result<Option<Listing>> {
    let Some(answer) = get(network, source, "versions")? else { return Ok(None) };
    let Versions { versions, warnings } = answer.json()?;
    Ok(Some(Listing {
        warnings: warnings.unwrap_or_default(),
        ..Listing::of(versions.into_iter().flatten().map(|release| release.version))
    }))
}

pub fn offer(network: &Network, id: PackageId) -> Result<Option<Box<ZipOffer>>> {
    let path = format!("{}/download/{}/{}", id.version, id.platform.os, id.platform.arch);
    let Some(answer) = get(network, id.source, &path)? else { return Ok(None) };
    let package: Package = answer.json()?;
    if package.os != id.platform.os || package.arch != id.platform.arch {
        return Err(answer.invalid(format!("it describes a package for {}_{}", package.os, package.arch)));
    }
    check_protocols(package.protocols.as_deref().unwrap_or_default())?;

    let sums = fetch_linked(network, &answer, &package.shasums_url)?;
    let trust = authenticate(network, id.source, &answer, &package, &sums)?;
    let sums = String::from_utf8_lossy(&sums);
    let sums: Vec<_> = sums.trim_start_matches('\u{feff}').lines().filter_map(parse_sum).collect();
    let expected = zh(&package.shasum);
    if !sums.contains(&(&package.filename, expected.clone())) {
        return Err(Error::Untrusted(format!(
            "the registry's checksum for {} is not the one in the provider's list of checksums",
            package.filename
        )));
    }

    let request = network.provider_request(answer.link(&package.download_url)?)?;
    let mut offer = ZipOffer::new(ZipLocation::Url(request), [expected].into(), trust);
    offer.vouched = sums.into_iter().map(|(_, hash)| hash).collect();
    for platform in package.packages.iter().flat_map(BTreeMap::values) {
        let hashes: Hashes = known_hashes(&platform.hashes);
        if hashes.iter().any(|hash| hash.starts_with("zh:") && !offer.vouched.contains(hash)) {
            return Err(Error::Untrusted(
                "the registry reports a checksum that is not in the provider's list of checksums".into(),
            ));
        }
        offer.vouched.extend(hashes);
    }
    Ok(Some(offer))
}

fn check_protocols(protocols: &[String]) -> Result<()> {
    let is_spoken =
        |protocol: &String| protocol.split('.').next().is_some_and(|major| PLUGIN_PROTOCOLS.contains(&major));
    if protocols.is_empty() || protocols.iter().any(is_spoken) {
        return Ok(());
    }
    Err(Error::Unavailable(format!(
        "it speaks plugin protocol {}, and Orogen speaks {}; choose another version",
        protocols.join(", "),
        PLUGIN_PROTOCOLS.join(" and ")
    )))
}

fn fetch_linked(network: &Network, answer: &Answer, reference: &str) -> Result<Vec<u8>> {
    Ok(network.fetch(&Request::new(answer.link(reference)?))?.successful()?.body)
}

fn authenticate(
    network: &Network,
    source: &ProviderSource,
    answer: &Answer,
    package: &Package,
    sums: &[u8],
) -> Result<Trust> {
    let env = &network.config.env;
    let keys: Vec<_> = package
        .signing_keys
        .iter()
        .flat_map(|keys| keys.gpg_public_keys.iter().flatten())
        .map(|key| key.ascii_armor.as_str())
        .collect();
    if keys.is_empty() {
        // OpenTofu's own registry lacks the keys of many providers, and documents this exception.
        let excused =
            source.dialect() == Some(Dialect::OpenTofu) && !user::is_enabled(env, "OPENTOFU_ENFORCE_GPG_VALIDATION");
        return if excused {
            Ok(Trust::Unsigned)
        } else {
            Err(Error::Untrusted("the registry has no signing key for this provider".into()))
        };
    }
    let signature = fetch_linked(network, answer, package.shasums_signature_url.as_deref().unwrap_or_default())?;
    match signature::verify(sums, &signature, &keys)? {
        Trust::Signed { key_id, expired: true } if user::is_enabled(env, "OPENTOFU_ENFORCE_GPG_EXPIRATION") => {
            Err(Error::Untrusted(format!(
                "the key {key_id} that signed it has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set"
            )))
        }
        trust => Ok(trust),
    }
}

/// One line of `sha256sum`'s output, as a file name and its `zh:` hash. The peers ignore any further words.
fn parse_sum(line: &str) -> Option<(&str, String)> {
    let mut words = line.split_whitespace();
    let (digest, name) = (words.next()?, words.next()?);
    (digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| (name.trim_start_matches('*'), zh(digest)))
}

#[test]
fn a_line_of_checksums_may_be_spaced_in_any_way() {
    let digest = "AB".repeat(32);
    for line in ["#  a.zip", "# a.zip", "\t #\ta.zip\r", "# *a.zip", "#  a.zip 1024"] {
        assert_eq!(parse_sum(&line.replace('#', &digest)), Some(("a.zip", zh(&digest))), "{line}");
    }
    for line in ["", "#", "#0  a.zip", "SHA256 (a.zip) = #"] {
        assert_eq!(parse_sum(&line.replace('#', &digest)), None, "{line}");
    }
}
