//! All the places that providers may come from, consulted as one.

use std::path::PathBuf;

use orogen_addr::{ProviderSource, Version, VersionConstraints};
use orogen_host::Env;
use orogen_syntax::Diagnostic;

use super::package::{Listing, Offer, PackageId};
use super::{fs_mirror, net_mirror, oci_mirror, registry};
use crate::error::{Error, Result};
use crate::installed::allows;
use crate::{Event, LOCK_FILE_NAME, Location, Method, Network, ProviderLock, user};

pub struct Catalog<'a> {
    pub(super) network: &'a Network<'a>,
    methods: Vec<Method>,
    /// A provider found in one of these is never sought in its registry.
    implied_mirrors: Vec<PathBuf>,
}

impl<'a> Catalog<'a> {
    /// The methods of the CLI configuration, or else the implied mirrors and the registries.
    pub fn configured(network: &'a Network<'a>) -> Catalog<'a> {
        if let Some(methods) = network.config.methods.clone() {
            return Catalog { network, methods, implied_mirrors: Vec::new() };
        }
        let implied_mirrors = user::plugin_dirs(&network.config.env);
        let locations = implied_mirrors.iter().cloned().map(Location::FilesystemMirror).chain([Location::Direct]);
        Catalog { implied_mirrors: implied_mirrors.clone(), ..Catalog::of(network, locations) }
    }

    /// These places and no others.
    pub fn of(network: &'a Network<'a>, locations: impl IntoIterator<Item = Location>) -> Catalog<'a> {
        Catalog { network, methods: locations.into_iter().map(Method::from).collect(), implied_mirrors: Vec::new() }
    }

    pub(super) fn env(&self) -> &Env {
        &self.network.config.env
    }

    fn methods_for(&self, source: &ProviderSource) -> Vec<&Method> {
        let mirrored = self.implied_mirrors.iter().any(|root| fs_mirror::versions(root, source).is_some());
        self.methods
            .iter()
            .filter(|method| method.covers(source) && !(mirrored && matches!(method.location, Location::Direct)))
            .collect()
    }

    pub(super) fn needs_network(&self, source: &ProviderSource) -> bool {
        self.methods_for(source).iter().any(|method| !matches!(method.location, Location::FilesystemMirror(_)))
    }

    /// Announces how a provider's version will be chosen.
    pub(super) fn announce(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        pinned: Option<&ProviderLock>,
    ) {
        let source = source.clone();
        self.network.reporter.event(match pinned {
            Some(_) => Event::ReusingVersion { source },
            None => Event::Finding { source, constraints: constraints.clone() },
        });
    }

    /// The pinned version, or else the newest that the constraints allow; and a registry's warning, if any.
    pub(super) fn select(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        pinned: Option<&Version>,
    ) -> Result<(Version, Option<Diagnostic>), Diagnostic> {
        let failure = |problem: String| {
            Diagnostic::error(
                "Failed to query available provider packages",
                format!("Could not choose a version of {}: {problem}.", source.for_display()),
            )
        };
        if let Some(version) = pinned.filter(|version| !allows(constraints, version)) {
            return Err(failure(format!(
                "{LOCK_FILE_NAME} selects {version}, which does not meet \"{constraints}\". Run \"orogen init -upgrade\" to choose again"
            )));
        }
        let Listing { versions, warnings } = self.versions(source).map_err(|error| failure(error.to_string()))?;
        let newest = versions
            .last()
            .map(|version| format!("the newest available is {version}"))
            .unwrap_or("none is available".into());
        let version = match pinned {
            Some(version) => versions.get(version).ok_or_else(|| {
                failure(format!("{LOCK_FILE_NAME} selects {version}, which is no longer available ({newest})"))
            }),
            None => versions
                .iter()
                .rfind(|version| constraints.allows(version))
                .ok_or_else(|| failure(format!("no release meets the constraints \"{constraints}\" ({newest})"))),
        };
        let detail = format!("About {source}, its registry says:\n  - {}", warnings.join("\n  - "));
        Ok((
            version?.clone(),
            (!warnings.is_empty())
                .then(|| Diagnostic::warning("Additional provider information from registry", detail)),
        ))
    }

    fn versions(&self, source: &ProviderSource) -> Result<Listing> {
        let methods = self.methods_for(source);
        let mut all: Option<Listing> = None;
        for method in &methods {
            let listing = match &method.location {
                Location::Direct => registry::versions(self.network, source)?,
                Location::FilesystemMirror(root) => fs_mirror::versions(&self.env().path(root), source),
                Location::NetworkMirror { url, .. } => net_mirror::versions(self.network, url, source)?,
                Location::OciMirror { repository_template } => {
                    oci_mirror::versions(self.network, repository_template, source)?
                }
            };
            if let Some(listing) = listing {
                let all = all.get_or_insert_default();
                all.versions.extend(listing.versions);
                all.warnings.extend(listing.warnings);
            }
        }
        all.ok_or_else(|| {
            let places: Vec<_> = methods.iter().map(|method| describe(&method.location, source)).collect();
            Error::Unavailable(match places[..] {
                [] => format!("no installation method in the CLI configuration includes {source}"),
                _ => format!("{source} was not found in {}. Check its source address in required_providers; \"orogen providers\" shows which modules need it", places.join(" or ")),
            })
        })
    }

    /// The package from the first place that has it.
    pub(super) fn offer(&self, id: PackageId) -> Result<Offer> {
        for method in self.methods_for(id.source) {
            let offer = match &method.location {
                Location::Direct => registry::offer(self.network, id)?.map(Offer::Packed),
                Location::FilesystemMirror(root) => fs_mirror::offer(&self.env().path(root), id),
                Location::NetworkMirror { url, trust_all_hashes } => {
                    net_mirror::offer(self.network, url, *trust_all_hashes, id)?.map(Offer::Packed)
                }
                Location::OciMirror { repository_template } => {
                    oci_mirror::offer(self.network, repository_template, id)?.map(Offer::Packed)
                }
            };
            if let Some(mut offer) = offer {
                if let Offer::Packed(zip) = &mut offer {
                    zip.retries =
                        method.download_retries.or_else(|| self.env().var("TF_PROVIDER_DOWNLOAD_RETRY")?.parse().ok());
                }
                return Ok(offer);
            }
        }
        Err(Error::Unavailable(format!("there is no package of this version for {}", id.platform)))
    }
}

fn describe(location: &Location, source: &ProviderSource) -> String {
    match location {
        Location::Direct => format!("the registry {}", source.host),
        Location::FilesystemMirror(root) => root.display().to_string(),
        Location::NetworkMirror { url, .. } => crate::redact(url.as_str()),
        Location::OciMirror { repository_template } => oci_mirror::repository_address(repository_template, source),
    }
}
