//! Records providers' hashes for several platforms without installing them.

use orogen_addr::{ProviderSource, Version};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Catalog;
use super::install::lock_entry;
use super::package::{Hashes, Offer, PackageId};
use crate::error::Result;
use crate::hash::Hasher;
use crate::{Event, LockFile, Platform, Requirements, Trust, parallel};

/// `previous`, with the hashes of every required provider added for each platform.
pub fn lock_providers(
    catalog: &Catalog,
    requirements: &Requirements,
    previous: &LockFile,
    platforms: &[Platform],
) -> (LockFile, Diagnostics) {
    let mut lock = previous.clone();
    let (retrieved, diagnostics) =
        for_each_package(catalog, requirements, previous, platforms, |id| hash_package(catalog, id));
    for (source, version, hashes) in retrieved {
        let known = lock.providers.remove(source).map(|entry| entry.hashes).unwrap_or_default();
        lock.providers.insert(source.clone(), lock_entry(version, &requirements[source], &known | &hashes));
    }
    (lock, diagnostics)
}

fn hash_package(catalog: &Catalog, id: PackageId) -> Result<(Hashes, Trust)> {
    match catalog.offer(id)? {
        Offer::Unpacked(dir) => Ok(([Hasher::new(catalog.env()).directory(&dir)?].into(), Trust::Unauthenticated)),
        Offer::Packed(offer) => {
            let (_, h1, actual) = offer.fetch_verified(catalog.network, id, &catalog.env().temp_dir())?;
            let mut hashes = offer.learned(&actual);
            hashes.insert(h1);
            Ok((hashes, offer.trust))
        }
    }
}

/// Selects each provider's version, keeping a locked one, and retrieves its package for each platform.
pub(super) fn for_each_package<'a, T: Send>(
    catalog: &Catalog,
    requirements: &'a Requirements,
    lock: &LockFile,
    platforms: &[Platform],
    retrieve: impl Fn(PackageId) -> Result<(T, Trust)> + Sync,
) -> (Vec<(&'a ProviderSource, Version, T)>, Diagnostics) {
    let mut diagnostics = Diagnostics::default();
    let mut packages = Vec::new();
    for (source, constraints) in requirements.iter().filter(|(source, _)| !source.is_builtin()) {
        let pinned = lock.providers.get(source);
        catalog.announce(source, constraints, pinned);
        if let Some((version, warning)) =
            diagnostics.collect(catalog.select(source, constraints, pinned.map(|entry| &entry.version)))
        {
            diagnostics.extend(warning);
            packages.extend(platforms.iter().map(|platform| (source, version.clone(), platform)));
        }
    }
    let results = parallel::map(&packages, |&(source, ref version, platform)| {
        let id = PackageId { source, version, platform };
        let (result, trust) = retrieve(id).map_err(|error| {
            let error = error.shown_in(catalog.env());
            Diagnostic::error(
                "Failed to retrieve provider",
                format!("Could not retrieve {id} for {platform}: {error}."),
            )
        })?;
        catalog.network.reporter.event(Event::Retrieved {
            source: source.clone(),
            version: version.clone(),
            platform: platform.clone(),
            trust,
        });
        Ok::<_, Diagnostic>((source, version.clone(), result))
    });
    (results.into_iter().filter_map(|result| diagnostics.collect(result)).collect(), diagnostics)
}
