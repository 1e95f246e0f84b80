//! Downloads the modules of many calls at once, asking for each thing only once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_addr::{Version, VersionConstraints};

use super::fetch::{Fetcher, find_subdir};
use super::source::clean_path;
use super::{RegistryModule, RemoteSource, redact, registry};
use crate::error::{Error, Result};
use crate::{Event, files, parallel};

/// One call's need for a module that is not local.
pub struct Wanted {
    pub key: String,
    pub origin: Origin,
    /// Where the whole package goes.
    pub destination: PathBuf,
}

pub enum Origin {
    Registry { module: RegistryModule, constraints: VersionConstraints, subdir: String },
    Remote(RemoteSource),
}

pub struct Downloaded {
    pub version: Option<Version>,
    /// The module's directory within its package.
    pub subdir: String,
}

/// Many calls may fail for one cause.
pub type SharedResult<T> = Result<T, Arc<Error>>;

/// Answers by question.
struct Memo<K, V>(BTreeMap<K, SharedResult<V>>);

impl<K: Ord + Sync, V: Send> Memo<K, V> {
    /// Works out, in parallel, the answers that are not known yet.
    fn fill(&mut self, keys: impl Iterator<Item = K>, work: impl Fn(&K) -> Result<V> + Sync) {
        let mut missing: Vec<K> = keys.filter(|key| !self.0.contains_key(key)).collect();
        missing.sort();
        missing.dedup();
        let answers = parallel::map(&missing, |key| work(key).map_err(Arc::new));
        self.0.extend(missing.into_iter().zip(answers));
    }

    fn get(&self, key: &K) -> SharedResult<&V> {
        self.0[key].as_ref().map_err(Arc::clone)
    }
}

pub struct Downloader<'a> {
    fetcher: Fetcher<'a>,
    releases: Memo<RegistryModule, Vec<Version>>,
    locations: Memo<(RegistryModule, Version), RemoteSource>,
    /// Where the first copy of each package is.
    packages: Memo<String, PathBuf>,
}

impl<'a> Downloader<'a> {
    pub fn new(fetcher: Fetcher<'a>) -> Downloader<'a> {
        Downloader {
            fetcher,
            releases: Memo(BTreeMap::new()),
            locations: Memo(BTreeMap::new()),
            packages: Memo(BTreeMap::new()),
        }
    }

    pub fn download(&mut self, wanted: &[Wanted]) -> Vec<SharedResult<Downloaded>> {
        let sources = self.resolve(wanted);
        let mut destinations = BTreeMap::new();
        for (call, (source, version)) in
            wanted.iter().zip(&sources).filter_map(|(call, source)| Some((call, source.as_ref().ok()?)))
        {
            let package = match &call.origin {
                Origin::Registry { module, .. } => module.to_string(),
                Origin::Remote(source) => redact(&source.package),
            };
            self.fetcher.network.reporter.event(Event::DownloadingModule {
                key: call.key.clone(),
                package,
                version: version.clone(),
            });
            destinations.entry(source.package.clone()).or_insert(&call.destination);
        }
        let fetcher = self.fetcher;
        self.packages.fill(destinations.keys().cloned(), |package| {
            files::install_dir(destinations[package], |staged| fetcher.fetch(package, staged))
                .map(|()| destinations[package].clone())
                .map_err(|error| error.shown_in(fetcher.env()))
        });
        let place = |(call, source): (&Wanted, SharedResult<(RemoteSource, Option<Version>)>)| {
            let (source, version) = source?;
            let subdir = share(self.packages.get(&source.package)?, &call.destination)
                .and_then(|()| find_subdir(&call.destination, &source.subdir));
            Ok(Downloaded { version, subdir: subdir.map_err(|error| error.shown_in(fetcher.env()))? })
        };
        wanted.iter().zip(sources).map(place).collect()
    }

    /// Turns registry addresses into the sources and versions they stand for.
    fn resolve(&mut self, wanted: &[Wanted]) -> Vec<SharedResult<(RemoteSource, Option<Version>)>> {
        let network = self.fetcher.network;
        let from_registries = wanted.iter().filter_map(|call| match &call.origin {
            Origin::Registry { module, constraints, .. } => Some((module, constraints)),
            Origin::Remote(_) => None,
        });
        self.releases.fill(from_registries.clone().map(|(module, _)| module.clone()), |module| {
            registry::releases(network, module)
        });
        let choose = |module: &RegistryModule, constraints: &VersionConstraints| {
            registry::newest(self.releases.get(module)?, constraints).cloned().map_err(Arc::new)
        };
        let chosen = from_registries
            .filter_map(|(module, constraints)| Some((module.clone(), choose(module, constraints).ok()?)));
        self.locations.fill(chosen, |(module, version)| registry::location(network, module, version));
        let resolve = |call: &Wanted| match &call.origin {
            Origin::Remote(source) => Ok((source.clone(), None)),
            Origin::Registry { module, constraints, subdir } => {
                let version = choose(module, constraints)?;
                let location = self.locations.get(&(module.clone(), version.clone()))?;
                let subdir = clean_path(&format!("./{}/{subdir}", location.subdir));
                Ok((
                    RemoteSource {
                        package: location.package.clone(),
                        subdir: if subdir == "." { String::new() } else { subdir },
                    },
                    Some(version),
                ))
            }
        };
        wanted.iter().map(resolve).collect()
    }
}

/// Each call gets a copy of its own, as modules write files under `path.module`.
fn share(first: &Path, destination: &Path) -> Result<()> {
    if first == destination {
        return Ok(());
    }
    files::install_dir(destination, |staged| match std::fs::read_link(first) {
        Ok(target) => files::link_to_dir(&target, staged),
        Err(_) => files::copy_tree(first, staged),
    })
}
