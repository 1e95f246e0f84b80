//! What the plugins of all root modules share.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use orogen_syntax::Diagnostics;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::fingerprint::Fingerprint;
use crate::schemas::PluginSchemas;
use crate::tls::Identity;

/// One I/O thread, one certificate, and the schemas that may be reused. Each is made when it is first needed.
///
/// Clones share them. They are released with the last clone, of which [`crate::Plugins`] and each open provider hold one.
#[derive(Clone, Default)]
pub struct PluginHost(Arc<Shared>);

#[derive(Default)]
struct Shared {
    runtime: OnceLock<io::Result<Runtime>>,
    identity: Arc<Identity>,
    /// By the package's hash and the environment.
    schemas: Mutex<BTreeMap<(String, Fingerprint), SchemaEntry>>,
}

type SchemaEntry = Arc<Mutex<Sharing>>;

#[derive(Default)]
enum Sharing {
    #[default]
    NotLoaded,
    Reused(Arc<PluginSchemas>),
    EachAsks,
}

impl PluginHost {
    /// The way to the I/O thread. A task must not own the host, since that thread cannot wait for its own end.
    pub(crate) fn runtime(&self) -> Result<&Handle, String> {
        let start = || Builder::new_multi_thread().worker_threads(1).thread_name("plugin-io").enable_all().build();
        match self.0.runtime.get_or_init(start) {
            Ok(runtime) => Ok(runtime.handle()),
            Err(error) => Err(format!("no thread could be started to talk to it: {error}")),
        }
    }

    pub(crate) fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.0.identity)
    }

    /// A package's schemas. One root module loads them while the others with such an environment wait.
    /// A failure is not shared, since it may come from that root's directory or variables.
    pub(crate) fn schemas(
        &self,
        hash: &str,
        environment: Fingerprint,
        load: impl FnOnce() -> Result<Arc<PluginSchemas>, Diagnostics>,
    ) -> Result<Arc<PluginSchemas>, Diagnostics> {
        let entry = Arc::clone(lock(&self.0.schemas).entry((hash.to_owned(), environment)).or_default());
        let mut sharing = lock(&entry);
        match &*sharing {
            Sharing::Reused(schemas) => Ok(Arc::clone(schemas)),
            Sharing::EachAsks => {
                drop(sharing);
                load()
            }
            Sharing::NotLoaded => {
                let schemas = load()?;
                *sharing =
                    if schemas.are_reusable() { Sharing::Reused(Arc::clone(&schemas)) } else { Sharing::EachAsks };
                Ok(schemas)
            }
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
