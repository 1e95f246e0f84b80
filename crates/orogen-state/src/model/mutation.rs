use std::sync::Arc;

use orogen_addr::{AbsResource, DeposedKey, InstanceKey, ProviderConfig, ResourceInstance};
use orogen_value::Str;

use super::{CheckResults, InstanceState, Object, OutputState, ResourceState, State};

/// One small change to a state.
#[derive(Clone, Debug, PartialEq)]
pub enum Mutation {
    Set {
        addr: ResourceInstance,
        deposed: Option<DeposedKey>,
        provider: ProviderConfig,
        provider_key: InstanceKey,
        object: Arc<Object>,
    },
    /// Removing a resource's last object removes the resource.
    Remove {
        addr: ResourceInstance,
        deposed: Option<DeposedKey>,
    },
    /// Sets the current object aside under `key`.
    Depose {
        addr: ResourceInstance,
        key: DeposedKey,
    },
    /// Makes a deposed object current again, unless another object is.
    Restore {
        addr: ResourceInstance,
        key: DeposedKey,
    },
    /// Adds a resource without instances, unless it is there.
    Declare {
        resource: AbsResource,
        provider: ProviderConfig,
    },
    /// Removes every resource that has no instances.
    PruneEmpty,
    SetOutput {
        name: Str,
        output: Option<OutputState>,
    },
    SetChecks(Vec<CheckResults>),
}

impl State {
    /// A mutation of an object that is not there does nothing.
    pub fn apply(&mut self, mutation: Mutation) {
        match mutation {
            Mutation::Set { addr, deposed, provider, provider_key, object } => {
                let resource =
                    self.resources.entry(addr.resource).or_insert_with(|| ResourceState::new(provider.clone()));
                resource.provider = provider;
                let instance = resource.instances.entry(addr.key).or_default();
                instance.provider_key = provider_key;
                instance.put(deposed, Some(object));
            }
            Mutation::Remove { addr, deposed } => self.edit(&addr, |instance| drop(instance.put(deposed, None))),
            Mutation::Depose { addr, key } => self.edit(&addr, |instance| {
                instance.deposed.extend(instance.current.take().map(|object| (key, object)));
            }),
            Mutation::Restore { addr, key } => self.edit(&addr, |instance| {
                if instance.current.is_none() {
                    instance.current = instance.deposed.remove(&key);
                }
            }),
            Mutation::Declare { resource, provider } => {
                self.resources.entry(resource).or_insert_with(|| ResourceState::new(provider));
            }
            Mutation::PruneEmpty => self.resources.retain(|_, resource| !resource.instances.is_empty()),
            Mutation::SetOutput { name, output: Some(output) } => {
                self.outputs.insert(name, output);
            }
            Mutation::SetOutput { name, output: None } => {
                self.outputs.remove(&name);
            }
            Mutation::SetChecks(checks) => self.checks = checks,
        }
    }

    /// The mutations that turn this state into `target`.
    pub fn changes_to(&self, target: &Self) -> Vec<Mutation> {
        let mut changes = Vec::new();
        for (addr, new) in &target.resources {
            let old = self.resources.get(addr).filter(|old| old.provider == new.provider);
            for (key, instance) in &new.instances {
                let old = old.and_then(|old| old.instances.get(key));
                let old = old.filter(|old| old.provider_key == instance.provider_key);
                for (deposed, object) in instance.objects() {
                    if old.and_then(|old| old.object(deposed)) != Some(object) {
                        changes.push(Mutation::Set {
                            addr: addr.instance(key.clone()),
                            deposed,
                            provider: new.provider.clone(),
                            provider_key: instance.provider_key.clone(),
                            object: Arc::clone(object),
                        });
                    }
                }
            }
        }
        for (addr, old) in &self.resources {
            let new = target.resources.get(addr);
            for (key, instance) in &old.instances {
                let new = new.and_then(|new| new.instances.get(key));
                for (deposed, _) in instance.objects() {
                    if new.and_then(|new| new.object(deposed)).is_none() {
                        changes.push(Mutation::Remove { addr: addr.instance(key.clone()), deposed });
                    }
                }
            }
        }
        let is_empty = |(_, resource): &(&AbsResource, &ResourceState)| resource.instances.is_empty();
        if self.resources.iter().filter(is_empty).ne(target.resources.iter().filter(is_empty)) {
            changes.push(Mutation::PruneEmpty);
            changes.extend(target.resources.iter().filter(is_empty).map(|(addr, resource)| Mutation::Declare {
                resource: addr.clone(),
                provider: resource.provider.clone(),
            }));
        }
        let dropped = self.outputs.keys().filter(|name| !target.outputs.contains_key(*name));
        for name in target.outputs.keys().chain(dropped) {
            if self.outputs.get(name) != target.outputs.get(name) {
                changes.push(Mutation::SetOutput { name: name.clone(), output: target.outputs.get(name).cloned() });
            }
        }
        if !self.has_checks(&target.checks) {
            changes.push(Mutation::SetChecks(target.checks.clone()));
        }
        changes
    }

    fn edit(&mut self, addr: &ResourceInstance, change: impl FnOnce(&mut InstanceState)) {
        let resource = self.resources.get_mut(&addr.resource);
        let Some(instance) = resource.and_then(|resource| resource.instances.get_mut(&addr.key)) else { return };
        change(instance);
        if instance.is_empty() {
            self.remove_instance(addr);
        }
    }
}
