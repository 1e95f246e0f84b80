use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use orogen_addr::{AbsResource, DeposedKey, InstanceKey, Mode, ProviderConfig, ProviderSource, ResourceInstance};
use orogen_value::{Str, Value};

use super::{CheckResults, Object, same_items};

/// The objects under management and the root module's outputs.
///
/// No instance is without objects. A resource may be without instances, as after a failed create.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub resources: BTreeMap<AbsResource, ResourceState>,
    pub outputs: BTreeMap<Str, OutputState>,
    pub checks: Vec<CheckResults>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceState {
    pub provider: ProviderConfig,
    pub instances: BTreeMap<InstanceKey, InstanceState>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstanceState {
    pub current: Option<Arc<Object>>,
    pub deposed: BTreeMap<DeposedKey, Arc<Object>>,
    /// Which instance of the provider configuration, if that has `for_each`.
    pub provider_key: InstanceKey,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutputState {
    /// Known, and with no mark but `CONCEALED`.
    pub value: Value,
    pub sensitive: bool,
    /// The output's deprecation message.
    pub deprecated: Option<String>,
}

impl State {
    /// Whether there are neither objects nor outputs.
    pub fn is_empty(&self) -> bool {
        self.instance_count() == 0 && self.outputs.is_empty()
    }

    pub fn has_managed_objects(&self) -> bool {
        self.resources
            .iter()
            .any(|(addr, resource)| addr.resource.mode == Mode::Managed && !resource.instances.is_empty())
    }

    pub fn instance(&self, addr: &ResourceInstance) -> Option<&InstanceState> {
        self.resources.get(&addr.resource)?.instances.get(&addr.key)
    }

    /// The current object at `addr`, or one of its deposed objects.
    pub fn object(&self, addr: &ResourceInstance, deposed: Option<DeposedKey>) -> Option<&Arc<Object>> {
        self.instance(addr)?.object(deposed)
    }

    /// Every instance, in the order of their addresses.
    pub fn instances(&self) -> impl Iterator<Item = (ResourceInstance, &ResourceState, &InstanceState)> {
        self.resources.iter().flat_map(|(addr, resource)| {
            resource.instances.iter().map(move |(key, instance)| (addr.instance(key.clone()), resource, instance))
        })
    }

    pub fn instance_count(&self) -> usize {
        self.resources.values().map(|resource| resource.instances.len()).sum()
    }

    pub fn providers(&self) -> BTreeSet<&ProviderSource> {
        self.resources.values().map(|resource| &resource.provider.source).collect()
    }

    /// Takes an instance out with all its objects, and says which provider managed it.
    pub fn remove_instance(&mut self, addr: &ResourceInstance) -> Option<(ProviderConfig, InstanceState)> {
        let resource = self.resources.get_mut(&addr.resource)?;
        let removed = (resource.provider.clone(), resource.instances.remove(&addr.key)?);
        if resource.instances.is_empty() {
            self.resources.remove(&addr.resource);
        }
        Some(removed)
    }

    /// Puts an instance at `addr`. A resource that is there already keeps its provider.
    pub fn insert_instance(&mut self, addr: ResourceInstance, provider: ProviderConfig, instance: InstanceState) {
        let resource = self.resources.entry(addr.resource);
        resource.or_insert_with(|| ResourceState::new(provider)).instances.insert(addr.key, instance);
    }

    pub(crate) fn has_checks(&self, checks: &[CheckResults]) -> bool {
        same_items(&self.checks, checks)
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.resources == other.resources && self.outputs == other.outputs && self.has_checks(&other.checks)
    }
}

impl ResourceState {
    pub fn new(provider: ProviderConfig) -> Self {
        Self { provider, instances: BTreeMap::new() }
    }
}

impl InstanceState {
    pub fn is_empty(&self) -> bool {
        self.current.is_none() && self.deposed.is_empty()
    }

    pub fn object(&self, deposed: Option<DeposedKey>) -> Option<&Arc<Object>> {
        match deposed {
            None => self.current.as_ref(),
            Some(key) => self.deposed.get(&key),
        }
    }

    /// The current object, then the deposed ones.
    pub fn objects(&self) -> impl Iterator<Item = (Option<DeposedKey>, &Arc<Object>)> {
        let deposed = self.deposed.iter().map(|(key, object)| (Some(*key), object));
        self.current.iter().map(|object| (None, object)).chain(deposed)
    }

    /// Sets or clears one object, and returns the one that was there.
    pub fn put(&mut self, deposed: Option<DeposedKey>, object: Option<Arc<Object>>) -> Option<Arc<Object>> {
        match (deposed, object) {
            (None, object) => std::mem::replace(&mut self.current, object),
            (Some(key), Some(object)) => self.deposed.insert(key, object),
            (Some(key), None) => self.deposed.remove(&key),
        }
    }
}
