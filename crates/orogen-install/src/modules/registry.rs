//! The module registry protocol.

use orogen_addr::{Version, VersionConstraints};
use serde::Deserialize;

use super::http::next_source;
use super::{RegistryModule, RemoteSource};
use crate::error::{Error, Result};
use crate::net::Network;

const SERVICE: &str = "modules.v1";

pub fn releases(network: &Network, module: &RegistryModule) -> Result<Vec<Version>> {
    #[derive(Deserialize)]
    struct Modules {
        modules: Vec<Module>,
    }
    #[derive(Deserialize)]
    struct Module {
        versions: Option<Vec<Entry>>,
    }
    #[derive(Deserialize)]
    struct Entry {
        version: String,
    }
    let answer = network
        .fetch(&network.service(&module.host, SERVICE)?.request(&format!("{}/versions", module.path)))?
        .found()?;
    let answer = answer
        .ok_or_else(|| Error::Unavailable(format!("the registry {} has no module {}", module.host, module.path)))?;
    let entries = answer.json::<Modules>()?.modules.into_iter().next().and_then(|module| module.versions);
    Ok(entries.into_iter().flatten().filter_map(|entry| Version::of_module(&entry.version).ok()).collect())
}

/// As in the peers, of releases that differ only in their builds, the one that is listed first counts.
pub fn newest<'a>(releases: &'a [Version], constraints: &VersionConstraints) -> Result<&'a Version> {
    let allowed = releases.iter().rev().filter(|version| constraints.allows_module(version));
    allowed.max_by(|one, other| one.precedence(other)).ok_or_else(|| {
        Error::Unavailable(match releases.iter().max() {
            Some(newest) => {
                format!("no release meets the constraints \"{constraints}\" (the newest available is {newest})")
            }
            None => "the registry has no release of it".into(),
        })
    })
}

/// Where one release's source code is. The peers ask for `1.2.0` even if the registry lists it as `v1.2`.
pub fn location(network: &Network, module: &RegistryModule, version: &Version) -> Result<RemoteSource> {
    #[derive(Deserialize)]
    struct Body {
        location: String,
    }
    let answer = network
        .fetch(&network.service(&module.host, SERVICE)?.request(&format!("{}/{version}/download", module.path)))?
        .successful()?;
    let in_body = answer.json::<Body>().ok().map(|body| body.location).filter(|location| !location.is_empty());
    let location = in_body.as_deref().or(answer.header("x-terraform-get"));
    next_source(&answer, location.ok_or_else(|| answer.invalid("it gives no location for the module"))?)
}
