//! What the roots of one process share.

use std::sync::{Arc, Mutex, PoisonError};

use orogen_config::SharedModules;
use orogen_plugin::PluginHost;

type Discarded = Mutex<Vec<Box<dyn Send>>>;

/// What the roots of one process share: the threads that talk to plugins, their schemas, and parsed modules.
/// Clones are the same runtime.
#[derive(Clone, Default)]
pub struct Runtime {
    /// `None` frees each value when it is discarded.
    discarded: Option<Arc<Discarded>>,
    pub(crate) plugin_host: PluginHost,
    pub(crate) modules: SharedModules,
}

impl Runtime {
    /// For a process that runs one command: what is discarded lives as long as the runtime. A caller that exits
    /// without dropping the runtime leaves that memory to the system, which is much faster than freeing it.
    pub fn for_one_command() -> Runtime {
        Runtime { discarded: Some(Arc::default()), ..Runtime::default() }
    }

    /// Takes a large value that is no longer needed, and that holds nothing but memory.
    pub fn discard(&self, value: impl Send + 'static) {
        if let Some(discarded) = &self.discarded {
            discarded.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(value));
        }
    }
}
