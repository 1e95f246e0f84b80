//! The edits that the state commands make.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{AbsResource, ConfigResource, InstanceKey, ModuleInstance, ResourceInstance, Target};

use super::{InstanceState, Renames, ResourceState, State};

/// Objects that have been taken out of a state, under their new addresses.
pub struct Moved {
    /// Each move, as its old and new address.
    pub moves: Vec<(Target, Target)>,
    resources: Vec<(AbsResource, ResourceState)>,
    renames: Renames,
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
        let (resource, to, renames) = if is_whole {
            if matches!(to, Target::Instance(_)) {
                return Err("the source has count or for_each, so the destination cannot be a single instance".into());
            }
            let keys = found.instances.keys();
            let moves = keys.map(|key| (from_resource.instance(key.clone()), to_resource.instance(key.clone())));
            let renames = Renames::new(self, moves.collect());
            (self.resources.remove(from_resource).ok_or(NOTHING_THERE)?, to.clone(), renames)
        } else {
            let instance_at =
                |target: &Target| ResourceInstance::try_from(target.clone()).map_err(|error| error.to_string());
            let (from, to) = (instance_at(from)?, instance_at(to)?);
            let renames = Renames::new(self, [(from.clone(), to.clone())].into());
            let (provider, instance) = self.remove_instance(&from).ok_or(NOTHING_THERE)?;
            (ResourceState { provider, instances: [(to.key.clone(), instance)].into() }, Target::Instance(to), renames)
        };
        let (moves, resources) = (vec![(from.clone(), to.clone())], vec![(to_resource.clone(), resource)]);
        Ok(Moved { moves, resources, renames, to })
    }

    fn take_module(&mut self, from: &ModuleInstance, to: &ModuleInstance) -> Result<Moved, String> {
        let relocate = |module: &ModuleInstance| module.after_move(from, to);
        let leaving = self.instances().map(|(addr, ..)| addr).filter(|addr| addr.module().starts_with(from));
        let arriving =
            |old: &ResourceInstance| old.resource.resource.absolute(&relocate(old.module())).instance(old.key.clone());
        let renames = Renames::new(self, leaving.map(|old| (old.clone(), arriving(&old))).collect());
        let mut taken: BTreeMap<_, _> =
            self.resources.extract_if(.., |addr, _| addr.module.starts_with(from)).collect();
        if taken.is_empty() {
            return Err(NOTHING_THERE.into());
        }
        renames.apply_where(&mut taken, |_, _| true);
        let modules: BTreeSet<_> = taken.keys().map(|addr| &addr.module).collect();
        let moves = modules
            .into_iter()
            .map(|module| (Target::Module(module.clone()), Target::Module(relocate(module))))
            .collect();
        let resources = taken
            .into_iter()
            .map(|(addr, resource)| (AbsResource { module: relocate(&addr.module), ..addr }, resource));
        Ok(Moved { moves, resources: resources.collect(), renames, to: Target::Module(to.clone()) })
    }

    /// The second half of a move within this state. What depended on the objects still does.
    pub fn finish_move(&mut self, moved: Moved) -> Result<(), String> {
        moved.renames.apply(self);
        self.receive(moved)
    }

    /// The second half of a move to another state. Dependents may have gone ahead or follow later, so those in both
    /// states learn the new address, except where a name means a block of that state's own.
    pub fn finish_move_to(&mut self, other: &mut State, moved: Moved) -> Result<(), String> {
        let (ours, theirs) = (self.blocks(), other.blocks());
        moved.renames.apply_where(&mut self.resources, |_, new| !ours.contains(new));
        moved.renames.apply_where(&mut other.resources, |old, _| !theirs.contains(old));
        other.receive(moved)
    }

    fn blocks(&self) -> BTreeSet<ConfigResource> {
        self.resources.keys().map(AbsResource::config).collect()
    }

    /// It never overwrites anything.
    fn receive(&mut self, moved: Moved) -> Result<(), String> {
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
                None => {
                    self.resources.insert(addr, resource);
                }
            }
        }
        Ok(())
    }
}

const NOTHING_THERE: &str = "nothing in the state has that address";
