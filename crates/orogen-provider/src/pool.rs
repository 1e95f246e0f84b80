//! The providers of one command: opened on first use, one process for each configuration.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::HashMap;
use orogen_addr::{InstanceKey, ProviderConfig, ProviderSource};
use orogen_syntax::Diagnostics;
use orogen_value::Value;

use crate::{Provider, ProviderFactory, Schemas};

/// A provider that is opened by the first thread that needs it.
pub struct Process {
    factory: Arc<dyn ProviderFactory>,
    source: ProviderSource,
    opened: OnceLock<Result<Arc<dyn Provider>, Diagnostics>>,
    /// The first configuration that it checked, and what it said.
    checked: OnceLock<(Value, Diagnostics)>,
}

impl Process {
    pub fn open(&self) -> Result<Arc<dyn Provider>, Diagnostics> {
        self.opened.get_or_init(|| self.factory.open(&self.source)).clone()
    }

    /// Asks once about one configuration: the old SDK checks all its own schemas in this call.
    pub fn check_config(&self, provider: &dyn Provider, config: &Value) -> Diagnostics {
        match self.checked.get_or_init(|| (config.clone(), provider.validate_provider_config(config))) {
            (checked, diagnostics) if checked == config => diagnostics.clone(),
            _ => provider.validate_provider_config(config),
        }
    }

    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }
}

/// A provider with its configuration.
pub struct Connection {
    process: Arc<Process>,
    config: Value,
    configured: OnceLock<(Option<Arc<dyn Provider>>, Diagnostics)>,
}

impl Connection {
    /// The provider, if it has been configured without error.
    pub fn ready(&self) -> Option<Arc<dyn Provider>> {
        self.configured.get()?.0.clone()
    }

    /// Blocks until the provider is configured. Every caller gets the same diagnostics.
    pub fn configure(&self) -> (Option<Arc<dyn Provider>>, Diagnostics) {
        let configure = || {
            let provider = match self.process.open() {
                Ok(provider) => provider,
                Err(errors) => return (None, errors),
            };
            let mut diagnostics = self.process.check_config(&*provider, &self.config);
            if !diagnostics.has_errors() {
                diagnostics.extend(provider.configure(&self.config));
            }
            ((!diagnostics.has_errors()).then_some(provider), diagnostics)
        };
        self.configured.get_or_init(configure).clone()
    }
}

type Loaded = Result<Arc<dyn Schemas>, Diagnostics>;

/// Opens providers on first use, and ends them when it is dropped.
pub struct ProviderPool {
    factory: Arc<dyn ProviderFactory>,
    schemas: Mutex<HashMap<ProviderSource, Loaded>>,
    /// Each provider's first process, and whether a configuration has claimed it.
    first: Mutex<HashMap<ProviderSource, (Arc<Process>, bool)>>,
    connections: Mutex<HashMap<(ProviderConfig, InstanceKey), Arc<Connection>>>,
}

impl ProviderPool {
    pub fn new(factory: Arc<dyn ProviderFactory>) -> Self {
        Self { factory, schemas: Mutex::default(), first: Mutex::default(), connections: Mutex::default() }
    }

    pub fn schemas(&self, source: &ProviderSource) -> Loaded {
        if let Some(schemas) = locked(&self.schemas).get(source) {
            return schemas.clone();
        }
        let schemas = self.factory.schemas(source);
        locked(&self.schemas).insert(source.clone(), schemas.clone());
        schemas
    }

    /// A provider for the calls that need no configuration, such as validation. Every caller gets the same one.
    pub fn unconfigured(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        self.any(source).open()
    }

    /// The same, for a worker to open.
    pub fn any(&self, source: &ProviderSource) -> Arc<Process> {
        let mut first = locked(&self.first);
        Arc::clone(&first.entry(source.clone()).or_insert_with(|| (self.new_process(source), false)).0)
    }

    /// A provider is configured once, so a configuration that changes between plan and apply gets a new process.
    pub fn connection(&self, addr: &ProviderConfig, key: &InstanceKey, config: Value) -> Arc<Connection> {
        let id = (addr.clone(), key.clone());
        if let Some(connection) = locked(&self.connections).get(&id).filter(|known| known.config == config) {
            return Arc::clone(connection);
        }
        let first = self.any(&addr.source);
        let claimed =
            locked(&self.first).get_mut(&addr.source).is_none_or(|entry| std::mem::replace(&mut entry.1, true));
        let process = if claimed { self.new_process(&addr.source) } else { first };
        let connection = Arc::new(Connection { process, config, configured: OnceLock::new() });
        locked(&self.connections).insert(id, Arc::clone(&connection));
        connection
    }

    /// Asks every running provider to end its calls early.
    pub fn stop(&self) {
        for connection in locked(&self.connections).values() {
            if let Some(Ok(provider)) = connection.process.opened.get() {
                provider.stop();
            }
        }
    }

    fn new_process(&self, source: &ProviderSource) -> Arc<Process> {
        Arc::new(Process {
            factory: Arc::clone(&self.factory),
            source: source.clone(),
            opened: OnceLock::new(),
            checked: OnceLock::new(),
        })
    }
}

impl Drop for ProviderPool {
    fn drop(&mut self) {
        self.end_all();
    }
}

impl ProviderPool {
    /// Ends the processes, side by side since each may take seconds. One that is needed again is started anew.
    pub fn end_all(&self) {
        let mut processes: Vec<_> = locked(&self.first).drain().map(|(_, (process, _))| process).collect();
        processes.extend(locked(&self.connections).drain().map(|(_, connection)| Arc::clone(&connection.process)));
        let opened = processes.into_iter().filter_map(|process| Arc::into_inner(process)?.opened.into_inner()?.ok());
        std::thread::scope(|scope| {
            for plugin in opened.filter(|provider| !provider.is_in_process()) {
                // Without a thread, it is dropped here.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || drop(plugin));
            }
        });
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
