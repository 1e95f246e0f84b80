//! The edits that the state commands make.

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_addr::{AbsResource, ConfigResource, InstanceKey, ModuleInstance, ResourceInstance, Target};

use super::{InstanceState, Object, ResourceState, State};

/// Objects that have been taken out of a state, under their new addresses.
pub struct Moved {
    /// Each move, as its old and new address.
    pub moves: Vec<(Target, Target)>,
    resources: Vec<(AbsResource, ResourceState)>,
    from: Option<ConfigResource>,
    to: Target,
}

impl State {
    /// The instances that `target` selects, in order.
    pub fn select<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = (ResourceInstance, &'a InstanceState)> {
        let resources = match target.resource() {
            Some(addr) => self.resources.range(addr..=addr),
            None => self.resources.range(..),
        };
        resources.filter(|(addr, _)| target.resource().is_some() || target.contains_resource(addr)).flat_map(
            move |(addr, resource)| {
                let instances = match target {
                    Target::Instance(instance) => resource.instances.range(&instance.key..=&instance.key),
                    _ => resource.instances.range(..),
                };
                instances.map(|(key, instance)| (addr.instance(key.clone()), instance))
            },
        )
    }

    /// The first half of a move. An error is a clause that says why there can be none.
    pub fn take_for_move(&mut self, from: &Target, to: &Target) -> Result<Moved, String> {
        let (from_resource, to_resource) = match (from.resource(), to.resource()) {
            (None, None) => return self.take_module(from.module(), to.module()),
            (Some(from), Some(to)) => (from, to),
            _ => return Err("a module can move only to a module, and a resource only to a resource".into()),
        };
        if from_resource.resource.mode != to_resource.resource.mode {
            return Err("a resource cannot become a data source, or the reverse".into());
        }
        if from_resource.resource.type_name != to_resource.resource.type_name {
            return Err("the resource types differ".into());
        }
        let found = self.resources.get(from_resource).ok_or(NOTHING_THERE)?;
        let is_whole = matches!(from, Target::Resource(_)) && !found.instances.contains_key(&InstanceKey::None);
        let (resource, to) = if is_whole {
            if matches!(to, Target::Instance(_)) {
                return Err("the source has count or for_each, so the destination cannot be a single instance".into());
            }
            (self.resources.remove(from_resource).ok_or(NOTHING_THERE)?, to.clone())
        } else {
            let instance_at =
                |target: &Target| ResourceInstance::try_from(target.clone()).map_err(|error| error.to_string());
            let (provider, instance) = self.remove_instance(&instance_at(from)?).ok_or(NOTHING_THERE)?;
            let to = instance_at(to)?;
            (ResourceState { provider, instances: [(to.key.clone(), instance)].into() }, Target::Instance(to))
        };
        let (moves, resources) = (vec![(from.clone(), to.clone())], vec![(to_resource.clone(), resource)]);
        Ok(Moved { moves, resources, from: Some(from_resource.config()), to })
    }

    fn take_module(&mut self, from: &ModuleInstance, to: &ModuleInstance) -> Result<Moved, String> {
        let relocate =
            |module: &ModuleInstance| to.steps().iter().chain(&module.steps()[from.steps().len()..]).cloned().collect();
        let taken: Vec<_> = self.resources.extract_if(.., |addr, _| addr.module.starts_with(from)).collect();
        if taken.is_empty() {
            return Err(NOTHING_THERE.into());
        }
        let modules: BTreeSet<_> = taken.iter().map(|(addr, _)| &addr.module).collect();
        let moves = modules
            .into_iter()
            .map(|module| (Target::Module(module.clone()), Target::Module(relocate(module))))
            .collect();
        let resources = taken
            .into_iter()
            .map(|(addr, resource)| (AbsResource { module: relocate(&addr.module), ..addr }, resource));
        Ok(Moved { moves, resources: resources.collect(), from: None, to: Target::Module(to.clone()) })
    }

    /// The second half of a move, into this or another state. It never overwrites anything.
    pub fn finish_move(&mut self, moved: Moved) -> Result<(), String> {
        let is_taken = match &moved.to {
            Target::Module(_) => {
                let modules: BTreeSet<_> =
                    moved.moves.iter().map(|(_, to)| to.module()).chain([moved.to.module()]).collect();
                self.resources
                    .iter()
                    .any(|(addr, resource)| !resource.instances.is_empty() && modules.contains(&addr.module))
            }
            to => self.select(to).next().is_some(),
        };
        if is_taken {
            return Err("the destination is already in the state".into());
        }
        for (addr, mut resource) in moved.resources {
            match self.resources.get_mut(&addr).filter(|existing| !existing.instances.is_empty()) {
                Some(existing) => existing.instances.append(&mut resource.instances),
                None => drop(self.resources.insert(addr, resource)),
            }
        }
        // As in the other tools, a list that names the old address is dropped until the next apply.
        if let Some(old) = &moved.from {
            let instances = self.resources.values_mut().flat_map(|resource| resource.instances.values_mut());
            for object in instances.filter_map(|instance| instance.current.as_mut()) {
                if object.dependencies.contains(old) {
                    *object = Arc::new(Object { dependencies: Arc::default(), ..Object::clone(object) });
                }
            }
        }
        Ok(())
    }
}

const NOTHING_THERE: &str = "nothing in the state has that address";
