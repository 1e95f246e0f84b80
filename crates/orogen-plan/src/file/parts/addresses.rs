//! The addresses of modules, resources, providers and attributes.

use orogen_addr as live;
use orogen_value::Str;

use crate::file::PlanFileError;
use crate::file::convert::{Restored, Stores, store_all, stored_enum, stored_struct};

pub type ModulePath = Vec<Str>;

impl Stores<live::ModulePath> for ModulePath {
    fn store(path: &live::ModulePath) -> Self {
        path.steps().to_vec()
    }

    fn restore(self) -> Restored<live::ModulePath> {
        Ok(if self.is_empty() { live::ModulePath::root() } else { live::ModulePath(self.into()) })
    }
}

pub type ModuleInstance = Vec<(Str, InstanceKey)>;

impl Stores<live::ModuleInstance> for ModuleInstance {
    fn store(module: &live::ModuleInstance) -> Self {
        store_all(module.steps())
    }

    fn restore(self) -> Restored<live::ModuleInstance> {
        self.into_iter().map(Stores::<(Str, live::InstanceKey)>::restore).collect()
    }
}

pub type DeposedKey = u32;

impl Stores<live::DeposedKey> for DeposedKey {
    fn store(key: &live::DeposedKey) -> Self {
        key.0
    }

    fn restore(self) -> Restored<live::DeposedKey> {
        Ok(live::DeposedKey(self))
    }
}

pub type Version = String;

impl Stores<live::Version> for Version {
    fn store(version: &live::Version) -> Self {
        version.to_string()
    }

    fn restore(self) -> Restored<live::Version> {
        live::Version::of_module(&self).map_err(|_| PlanFileError::Damaged)
    }
}

stored_enum! {
    InstanceKey for live::InstanceKey {
        None,
        Int(index: usize),
        Str(key: Str),
    }
}

stored_enum! {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "lowercase")]
    Mode for live::Mode {
        Ephemeral,
        Data,
        Managed,
        // No plan holds one.
        List,
    }
}

stored_struct! {
    Resource for live::Resource {
        mode: Mode,
        type_name: Str,
        name: Str,
    }
}

stored_struct! {
    AbsResource for live::AbsResource {
        module: ModuleInstance,
        resource: Resource,
    }
}

stored_struct! {
    ResourceInstance for live::ResourceInstance {
        resource: AbsResource,
        key: InstanceKey,
    }
}

stored_struct! {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    ProviderSource for live::ProviderSource {
        host: Str,
        namespace: Str,
        name: Str,
    }
}

stored_struct! {
    ProviderConfig for live::ProviderConfig {
        module: ModulePath,
        source: ProviderSource,
        alias: Option<Str>,
    }
}

stored_enum! {
    PathStep for orogen_value::PathStep {
        Attr(name: Str),
        Key(key: Str),
        Index(index: usize),
    }
}
