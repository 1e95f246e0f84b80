//! Installs the providers that a configuration needs into a working directory.

use std::path::{Path, PathBuf};

use orogen_addr::{ProviderSource, Version, VersionConstraints};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Catalog;
use super::package::{Hashes, Offer, PackageId, ZipLocation, ZipOffer, zh};
use super::store::{Store, Stored};
use crate::error::{Error, Result};
use crate::installed::{allows, find_executable, providers_dir};
use crate::{Event, LOCK_FILE_NAME, LockFile, Platform, ProviderLock, Requirements, Trust, files, parallel, sys};

#[derive(Default)]
pub struct Installation {
    /// Selects the providers that were installed, and no others.
    pub lock: LockFile,
    /// Providers newly locked with a hash for this platform alone.
    pub single_platform: Vec<ProviderSource>,
    pub diagnostics: Diagnostics,
}

/// Installs all required providers at once, keeping to `previous` unless asked to upgrade.
pub fn install_providers(
    catalog: &Catalog,
    data_dir: &Path,
    requirements: &Requirements,
    previous: &LockFile,
    upgrade: bool,
) -> Installation {
    let wanted: Vec<_> = requirements
        .iter()
        .filter(|(source, _)| !source.is_builtin())
        .map(|(source, constraints)| (source, constraints, previous_entry(previous, source)))
        .collect();
    let mut installation = Installation::default();
    if wanted.is_empty() {
        return installation;
    }
    let root = providers_dir(&catalog.env().path(data_dir));
    let installer = Installer {
        catalog,
        store: Store::choose(catalog.network.config, &root),
        root,
        platform: Platform::current(),
        upgrade,
    };
    for (source, constraints, locked) in &wanted {
        catalog.announce(source, constraints, if upgrade { None } else { locked.as_ref() });
    }
    let results =
        parallel::map(&wanted, |(source, constraints, locked)| installer.install(source, constraints, locked.as_ref()));
    for ((source, _, locked), result) in wanted.into_iter().zip(results) {
        let entry = match result {
            Ok((entry, warning)) => {
                if entry.hashes.len() == 1 && locked.is_none_or(|locked| locked.hashes != entry.hashes) {
                    installation.single_platform.push(source.clone());
                }
                installation.diagnostics.extend(warning);
                Some(entry)
            }
            // A provider under development need not have been published.
            Err(_) if catalog.network.config.dev_overrides.contains_key(source) => locked,
            Err(error) => {
                installation.diagnostics.push(error);
                None
            }
        };
        installation.lock.providers.extend(entry.map(|entry| (source.clone(), entry)));
    }
    installation
}

/// A directory that changes hands between the two default registries keeps its versions. The
/// registries serve different builds, so it cannot keep its hashes.
fn previous_entry(previous: &LockFile, source: &ProviderSource) -> Option<ProviderLock> {
    let from_other_registry = || {
        let entry = previous.providers.get(&source.in_registry_of(source.dialect()?.other()))?;
        Some(ProviderLock { hashes: Hashes::new(), ..entry.clone() })
    };
    previous.providers.get(source).cloned().or_else(from_other_registry)
}

pub(super) fn lock_entry(version: Version, constraints: &VersionConstraints, hashes: Hashes) -> ProviderLock {
    ProviderLock { version, constraints: (!constraints.is_empty()).then(|| constraints.to_string()), hashes }
}

struct Installer<'a> {
    catalog: &'a Catalog<'a>,
    store: Store,
    root: PathBuf,
    platform: Platform,
    upgrade: bool,
}

impl Installer<'_> {
    fn install(
        &self,
        source: &ProviderSource,
        constraints: &VersionConstraints,
        locked: Option<&ProviderLock>,
    ) -> Result<(ProviderLock, Option<Diagnostic>), Diagnostic> {
        let pinned = if self.upgrade { None } else { locked.map(|entry| &entry.version) };
        let remote = self.catalog.needs_network(source);
        let (version, warning) = match pinned {
            // Nothing is asked of a server about a locked version, unless it has to be downloaded.
            Some(version) if remote && allows(constraints, version) => (version.clone(), None),
            _ => self.catalog.select(source, constraints, pinned)?,
        };
        let mut hashes =
            locked.filter(|entry| entry.version == version).map(|entry| entry.hashes.clone()).unwrap_or_default();
        let id = PackageId { source, version: &version, platform: &self.platform };
        let learned = self.place(id, &hashes, remote).map_err(|error| error.shown_in(self.catalog.env()));
        hashes.extend(learned.map_err(|error| {
            Diagnostic::error("Failed to install provider", format!("Could not install {id}: {error}."))
        })?);
        Ok((lock_entry(version, constraints, hashes), warning))
    }

    /// Puts a package that matches `locked` into the working directory. Returns hashes to record.
    fn place(&self, id: PackageId, locked: &Hashes, remote: bool) -> Result<Hashes> {
        let (source, version) = (id.source.clone(), id.version.clone());
        let is_locked = |hashes: &Hashes| !hashes.is_disjoint(locked);
        if !locked.is_empty()
            && let Ok(installed) = self.store.inspect(id, id.dir(&self.root))
            && is_locked(&installed.hashes)
            && find_executable(&installed.dir, id.source).is_some_and(|program| sys::is_executable(&program))
        {
            self.report(Event::AlreadyInstalled { source, version });
            return Ok(Hashes::new());
        }
        let config = self.catalog.network.config;
        let trusts_cache = config.plugin_cache_dir.is_some() && config.cache_may_break_lock_file;
        let may_use_cache = trusts_cache || (!locked.is_empty() && (remote || config.plugin_cache_dir.is_some()));
        if may_use_cache && let Some(cached) = self.store.find(id, |hashes| trusts_cache || is_locked(hashes)) {
            files::link_dir(&cached.dir, &id.dir(&self.root))?;
            self.report(Event::LinkedFromCache { source, version });
            return Ok([cached.h1].into());
        }

        self.report(Event::Installing { source: source.clone(), version: version.clone() });
        let (stored, mut hashes, trust) = match self.catalog.offer(id)? {
            Offer::Unpacked(dir) => {
                let stored = self.store.inspect(id, dir)?;
                check_locked(locked, &stored.hashes)?;
                (self.store.adopt(id, stored)?, Hashes::new(), Trust::Unauthenticated)
            }
            Offer::Packed(offer) => {
                let stored = self.unpack(id, &offer, locked)?;
                let learned = offer.learned(&stored.hashes);
                (stored, learned, offer.trust)
            }
        };
        files::link_dir(&stored.dir, &id.dir(&self.root))?;
        self.report(Event::Installed { source, version, trust });
        hashes.insert(stored.h1);
        Ok(hashes)
    }

    /// Of several root modules that need one package, the first fetches it and the rest find it stored.
    fn unpack(&self, id: PackageId, offer: &ZipOffer, locked: &Hashes) -> Result<Stored> {
        let parent_dir = self.store.parent_dir(id);
        let _exclusive = files::lock_dir(&parent_dir)?;
        let offered = match &offer.location {
            ZipLocation::File(path) => &[zh(&self.store.hasher.file(path)?)].into(),
            ZipLocation::Url(_) => &offer.expected,
        };
        if let Some(stored) = self.store.find(id, |hashes| !hashes.is_disjoint(offered)) {
            check_locked(locked, &stored.hashes)?;
            return Ok(stored);
        }
        let zip = offer.fetch(self.catalog.network, id, &parent_dir)?;
        self.store.add(id, &zip, |hashes| offer.check(hashes).and_then(|()| check_locked(locked, hashes)))
    }

    fn report(&self, event: Event) {
        self.catalog.network.reporter.event(event);
    }
}

pub(super) fn check_locked(locked: &Hashes, actual: &Hashes) -> Result<()> {
    if locked.is_empty() || !locked.is_disjoint(actual) {
        return Ok(());
    }
    Err(Error::Untrusted(format!(
        "the package does not match any of the checksums in {LOCK_FILE_NAME}. If those were recorded on another platform, \"orogen providers lock\" adds this one's"
    )))
}
