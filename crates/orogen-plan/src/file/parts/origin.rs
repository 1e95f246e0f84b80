//! What the plan was made from.

use std::collections::BTreeMap;

use orogen_value::{Str, Value};

use super::{ModulePath, ProviderSource, Version};
use crate::file::convert::{Restored, Stores, stored_enum, stored_struct};

stored_struct! {
    Origin for crate::Origin {
        config: Snapshot,
        backend: BackendSettings,
        workspace: String,
        state: Stamp,
        providers: BTreeMap<ProviderSource, Version>,
        #[serde(default)]
        defaulted: Vec<Str>,
        #[serde(default)]
        is_new_file: bool,
        #[serde(default)]
        stored_otherwise: Option<Vec<(super::ResourceInstance, Option<u32>)>>,
    }
}

stored_struct! {
    Snapshot for orogen_config::Snapshot {
        dialect: Dialect,
        directories: BTreeMap<String, Vec<(String, String)>>,
        modules: Vec<SavedModule>,
    }
}

stored_enum! {
    Dialect for orogen_addr::Dialect {
        OpenTofu,
        Terraform,
    }
}

stored_struct! {
    SavedModule for orogen_config::SavedModule {
        path: ModulePath,
        dir: String,
        source: String,
        version_constraint: Option<String>,
        version: Option<Version>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        requirement_values: BTreeMap<(Str, Str), Option<String>>,
    }
}

stored_struct! {
    BackendSettings for crate::BackendSettings {
        kind: Str,
        config: Value,
    }
}

stored_struct! {
    Stamp for orogen_state::Stamp {
        lineage: Option<String>,
        serial: u64,
        replayed: usize,
    }
}
