//! The factory of plugins, which launches each as few times as it can.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use orogen_addr::ProviderSource;
use orogen_provider::{Provider, ProviderFactory, Schemas};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::client::Client;
use crate::connection::Connection;
use crate::fingerprint::{Fingerprint, fingerprint};
use crate::host::lock;
use crate::launch::{Launch, Origin};
use crate::schemas::{PluginSchemas, Sent};
use crate::wire::{self, Method};
use crate::{PluginHost, Settings, cache};

/// An installed provider.
#[derive(Clone, Debug)]
pub struct Package {
    pub executable: PathBuf,
    /// The hash of the package's contents. Without one, as for a development build, its schemas are not cached.
    pub hash: Option<String>,
}

/// Opens the providers of one root module, which are installed or already running.
///
/// A provider's process ends when the provider is dropped. Those that nobody opened end when this is.
pub struct Plugins {
    slots: BTreeMap<ProviderSource, Slot>,
    settings: Arc<Settings>,
    environment: Fingerprint,
    host: PluginHost,
}

struct Slot {
    source: ProviderSource,
    origin: Origin,
    schemas: OnceLock<Result<Arc<PluginSchemas>, Diagnostics>>,
    spare: Mutex<Spare>,
}

/// A process that nobody has opened yet.
enum Spare {
    NotStarted,
    Starting(Launch),
    /// It has been asked for its schemas.
    Asked(Box<Connection>),
    Gone,
}

impl Plugins {
    pub fn new(host: &PluginHost, packages: BTreeMap<ProviderSource, Package>, settings: Settings) -> Self {
        let installed = packages.into_iter().map(|(source, package)| (source, Origin::Package(package)));
        let running = settings.reattach.iter().map(|(source, at)| (source.clone(), Origin::Running(at.clone())));
        let slot = |(source, origin): (ProviderSource, _)| {
            (source.clone(), Slot { source, origin, schemas: OnceLock::new(), spare: Mutex::new(Spare::NotStarted) })
        };
        Self {
            slots: installed.chain(running).map(slot).collect(),
            environment: fingerprint(&settings.env),
            settings: Arc::new(settings),
            host: host.clone(),
        }
    }

    /// The providers that it can open.
    pub fn sources(&self) -> impl Iterator<Item = &ProviderSource> {
        self.slots.keys()
    }

    /// Starts a provider in the background, for its first use. A failure is reported then.
    pub fn prelaunch(&self, source: &ProviderSource) {
        if let Some(slot) = self.slots.get(source) {
            let mut spare = lock(&slot.spare);
            if matches!(*spare, Spare::NotStarted) {
                *spare = self.start(slot).map_or(Spare::Gone, Spare::Starting);
            }
        }
    }

    /// Ends the processes that were started but never opened. Dropping does the same.
    pub fn discard_spares(&self) {
        for slot in self.slots.values() {
            slot.replace_spare(Spare::Gone);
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

    fn start(&self, slot: &Slot) -> Result<Launch, String> {
        Launch::begin(&self.host, &slot.source, slot.origin.clone(), self.settings.clone())
    }

    /// The spare process or a new one, and whether it has been asked for its schemas.
    fn connect(&self, slot: &Slot) -> Result<(Connection, bool), Diagnostic> {
        let spare = std::mem::replace(&mut *lock(&slot.spare), Spare::Gone);
        let started = match spare {
            Spare::Asked(connection) => return Ok((*connection, true)),
            Spare::Starting(launch) => launch.finish(),
            Spare::NotStarted | Spare::Gone => self.start(slot).and_then(Launch::finish),
        };
        started.map(|connection| (connection, false)).map_err(|cause| {
            Diagnostic::error("Failed to load plugin", format!("Provider {} did not start, as {cause}", slot.source))
        })
    }

    fn cache_entry<'a>(&'a self, slot: &'a Slot) -> Option<cache::Entry<'a>> {
        let dir = self.settings.env.path(self.settings.cache_dir.as_ref()?);
        Some(cache::Entry { dir, package_hash: slot.hash()?, environment: self.environment })
    }

    fn schemas_of(&self, slot: &Slot) -> Result<Arc<PluginSchemas>, Diagnostics> {
        let find = || match slot.hash() {
            Some(hash) => self.host.schemas(hash, self.environment, || self.load_schemas(slot)),
            None => self.load_schemas(slot),
        };
        slot.schemas.get_or_init(find).clone()
    }

    /// From the disk, or else from the plugin.
    fn load_schemas(&self, slot: &Slot) -> Result<Arc<PluginSchemas>, Diagnostics> {
        let cached = self.cache_entry(slot).and_then(|entry| PluginSchemas::new(entry.load()?).ok());
        match cached {
            Some(schemas) => Ok(Arc::new(schemas)),
            None => self.fetch_schemas(slot).map(Arc::new),
        }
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
        if let Some(entry) = self.cache_entry(slot).filter(|_| schemas.are_reusable()) {
            // A cache that cannot be written only makes the next command slower.
            let _ = entry.store(sent);
        }
        slot.replace_spare(Spare::Asked(Box::new(connection)));
        Ok(schemas)
    }
}

impl Slot {
    fn hash(&self) -> Option<&str> {
        match &self.origin {
            Origin::Package(package) => package.hash.as_deref(),
            Origin::Running(_) => None,
        }
    }

    /// Ends the process that was spare until now.
    fn replace_spare(&self, new: Spare) {
        let old = std::mem::replace(&mut *lock(&self.spare), new);
        match old {
            Spare::Starting(launch) => launch.abandon(),
            Spare::Asked(connection) => drop(connection),
            Spare::NotStarted | Spare::Gone => {}
        }
    }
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
        Ok(Arc::new(Client::new(connection, schemas, Arc::clone(&self.settings))))
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        self.discard_spares();
    }
}
