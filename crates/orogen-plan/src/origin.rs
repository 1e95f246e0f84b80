//! What a plan was made from. It is saved with the plan, and must still hold when the plan is applied.

use std::collections::BTreeMap;

use orogen_addr::{ProviderSource, ResourceInstance, Version};
use orogen_config::Snapshot;
use orogen_state::Stamp;
use orogen_value::{Str, Type, Value};

#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    pub config: Snapshot,
    pub backend: BackendSettings,
    pub workspace: String,
    pub state: Stamp,
    pub providers: BTreeMap<ProviderSource, Version>,
    /// The variables that took their defaults, sorted.
    pub defaulted: Vec<Str>,
    /// No file had the plan's path yet.
    pub is_new_file: bool,
    /// The checksum of each managed instance that was stored otherwise than the plan's prior state has it; `None` for
    /// one that was not stored. An older plan has no such list.
    pub stored_otherwise: Option<Vec<(ResourceInstance, Option<u32>)>>,
}

/// A backend's type and its arguments.
#[derive(Clone, PartialEq)]
pub struct BackendSettings {
    pub kind: Str,
    pub config: Value,
}

/// No backend, for a plan of a state that is only in memory.
impl Default for BackendSettings {
    fn default() -> Self {
        Self { kind: Str::new(), config: Value::null(Type::Dynamic) }
    }
}
