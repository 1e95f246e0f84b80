//! The factory of plugins, which launches each as few times as it can.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use orogen_addr::ProviderSource;
use orogen_provider::{Provider, ProviderFactory, Schemas};
use orogen_syntax::{Diagnostic, Diagnostics};
use prost::Message;
use tokio::task::JoinHandle;

use crate::client::Client;
use crate::connection::Connection;
use crate::schemas::{PluginSchemas, Sent};
use crate::wire::{self, Method};
use crate::{Reattach, Settings, cache, grpc};

/// An installed provider.
#[derive(Clone, Debug)]
pub struct Package {
    pub executable: PathBuf,
    /// The hash of the package's contents. Without one, as for a development build, its schemas are not cached.
    pub hash: Option<String>,
}

/// Opens the providers that are installed or already running.
pub struct Plugins {
    slots: BTreeMap<ProviderSource, Slot>,
    settings: Arc<Settings>,
}

#[derive(Clone)]
enum Origin {
    Package(Package),
    Running(Reattach),
}

struct Slot {
    source: ProviderSource,
    origin: Origin,
    schemas: OnceLock<Result<Arc<PluginSchemas>, Diagnostics>>,
    spare: Mutex<Option<Spare>>,
}

/// A process that nobody has opened yet.
enum Spare {
    Starting(JoinHandle<Result<Connection, String>>),
    /// It has been asked for its schemas.
    Asked(Box<Connection>),
}

impl Plugins {
    pub fn new(packages: BTreeMap<ProviderSource, Package>, settings: Settings) -> Self {
        let installed = packages.into_iter().map(|(source, package)| (source, Origin::Package(package)));
        let running = settings.reattach.iter().map(|(source, at)| (source.clone(), Origin::Running(at.clone())));
        let slot = |(source, origin): (ProviderSource, _)| {
            (source.clone(), Slot { source, origin, schemas: OnceLock::new(), spare: Mutex::new(None) })
        };
        Self { slots: installed.chain(running).map(slot).collect(), settings: Arc::new(settings) }
    }

    /// The providers that it can open.
    pub fn sources(&self) -> impl Iterator<Item = &ProviderSource> {
        self.slots.keys()
    }

    /// Starts a provider in the background, for the next `open`. A failure is reported then.
    pub fn prelaunch(&self, source: &ProviderSource) {
        if let Some(slot) = self.slots.get(source) {
            let mut spare = slot.spare();
            if spare.is_none() {
                *spare = self.start(slot).ok().map(Spare::Starting);
            }
        }
    }

    /// Starts a provider in the background only if `schemas` would have to.
    pub fn prelaunch_for_schemas(&self, source: &ProviderSource) {
        let cached =
            |slot: &Slot| slot.schemas.get().is_some() || self.cache_entry(slot).is_some_and(|entry| entry.exists());
        if !self.slots.get(source).is_some_and(cached) {
            self.prelaunch(source);
        }
    }

    /// Ends the processes that were started but never opened. Dropping does the same.
    pub fn discard_spares(&self) {
        for spare in self.slots.values().filter_map(|slot| slot.spare().take()) {
            let connection = match spare {
                Spare::Asked(connection) => Ok(*connection),
                Spare::Starting(task) => {
                    task.abort();
                    finish(task)
                }
            };
            connection.iter().for_each(Connection::shut_down);
        }
    }

    fn slot(&self, source: &ProviderSource) -> Result<&Slot, Diagnostic> {
        self.slots.get(source).ok_or_else(|| {
            Diagnostic::error(
                "Missing required provider",
                format!("Provider {source} is not installed. Run \"init\" to install it."),
            )
        })
    }

    fn start(&self, slot: &Slot) -> Result<JoinHandle<Result<Connection, String>>, String> {
        let (source, origin, settings) = (slot.source.clone(), slot.origin.clone(), self.settings.clone());
        Ok(grpc::runtime()?.spawn(async move {
            match origin {
                Origin::Package(package) => Connection::launch(source, &package.executable, &settings).await,
                Origin::Running(running) => Connection::attach(source, &running).await,
            }
        }))
    }

    /// The spare process or a new one, and whether it has been asked for its schemas.
    fn connect(&self, slot: &Slot) -> Result<(Connection, bool), Diagnostic> {
        let spare = slot.spare().take();
        let started = match spare {
            Some(Spare::Asked(connection)) => return Ok((*connection, true)),
            Some(Spare::Starting(task)) => finish(task),
            None => self.start(slot).and_then(finish),
        };
        started.map(|connection| (connection, false)).map_err(|cause| {
            Diagnostic::error("Failed to load plugin", format!("Provider {} did not start, as {cause}", slot.source))
        })
    }

    fn cache_entry<'a>(&'a self, slot: &'a Slot) -> Option<cache::Entry<'a>> {
        let Origin::Package(package) = &slot.origin else { return None };
        Some(cache::Entry { dir: self.settings.cache_dir.as_deref()?, package_hash: package.hash.as_deref()? })
    }

    fn schemas_of(&self, slot: &Slot) -> Result<Arc<PluginSchemas>, Diagnostics> {
        let load = || {
            let cached = self.cache_entry(slot).and_then(|entry| PluginSchemas::new(entry.load()?).ok());
            cached.map_or_else(|| self.fetch_schemas(slot), Ok).map(Arc::new)
        };
        slot.schemas.get_or_init(load).clone()
    }

    fn fetch_schemas(&self, slot: &Slot) -> Result<PluginSchemas, Diagnostics> {
        let (connection, _) = self.connect(slot)?;
        let sent = Sent::fetch(&connection)?;
        let schemas = PluginSchemas::new(sent.clone()).and_then(|schemas| schemas.verify().map(|()| schemas));
        let schemas = schemas.map_err(|cause| {
            Diagnostic::error(
                "Invalid provider schema",
                format!("Provider {} sent a broken schema: {cause}.", slot.source),
            )
        })?;
        if let Some(entry) = self.cache_entry(slot) {
            // A cache that cannot be written only makes the next command slower.
            let _ = entry.store(&sent.encode_to_vec());
        }
        let displaced = slot.spare().replace(Spare::Asked(Box::new(connection)));
        if let Some(Spare::Starting(task)) = displaced {
            task.abort();
        }
        Ok(schemas)
    }
}

impl Slot {
    fn spare(&self) -> MutexGuard<'_, Option<Spare>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn finish(task: JoinHandle<Result<Connection, String>>) -> Result<Connection, String> {
    grpc::runtime()?.block_on(task).unwrap_or_else(|error| Err(format!("{error}.")))
}

impl ProviderFactory for Plugins {
    fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostics> {
        Ok(self.schemas_of(self.slot(source)?)?)
    }

    fn open(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        let slot = self.slot(source)?;
        let schemas = self.schemas_of(slot)?;
        let (connection, asked) = self.connect(slot)?;
        if !asked && !schemas.capabilities().schema_optional {
            // Such a provider sets itself up in this call. Its answer is known already.
            connection.call::<_, wire::Empty>(Method::GetProviderSchema, wire::Empty {})?;
        }
        Ok(Arc::new(Client::new(connection, schemas, self.settings.release.clone())))
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        self.discard_spares();
    }
}
