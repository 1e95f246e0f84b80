//! Keeps stored dependencies true when the objects that they name get other addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{AbsResource, ConfigResource, ModuleInstance, ResourceInstance};

use super::{Object, ResourceState, State};

/// Where the objects of each block end up, for the blocks that lose some to another.
///
/// A dependency means the block's objects in the module instance that both ends share. So the answer is kept for
/// each module instance around them, and a move of one instance of a call does not touch what the others depend on.
pub struct Renames {
    moves: BTreeMap<ResourceInstance, ResourceInstance>,
    blocks: HashMap<ConfigResource, HashMap<ModuleInstance, BTreeSet<ConfigResource>>>,
}

impl Renames {
    /// `moves` gives new addresses by old ones, and `state` still has the old.
    pub fn new(state: &State, moves: BTreeMap<ResourceInstance, ResourceInstance>) -> Self {
        let renamed = moves.iter().filter(|(old, new)| !old.resource.is_instance_of(&new.config()));
        let mut blocks: HashMap<_, HashMap<_, BTreeSet<_>>> =
            renamed.map(|(old, _)| (old.config(), HashMap::default())).collect();
        if blocks.is_empty() {
            return Self { moves, blocks };
        }
        for (addr, ..) in state.instances() {
            let Some(scopes) = blocks.get_mut(&addr.config()) else { continue };
            let destination = moves.get(&addr).unwrap_or(&addr).config();
            for scope in addr.module().prefixes() {
                scopes.entry(scope).or_default().insert(destination.clone());
            }
        }
        Self { moves, blocks }
    }

    /// Rewrites the dependencies of every object, deposed ones too. The objects must not have moved yet.
    pub fn apply(&self, state: &mut State) {
        self.apply_where(&mut state.resources, |_, _| true);
    }

    /// The same, where `holds(old, new)`.
    pub(super) fn apply_where(
        &self,
        resources: &mut BTreeMap<AbsResource, ResourceState>,
        holds: impl Fn(&ConfigResource, &ConfigResource) -> bool,
    ) {
        if self.blocks.is_empty() {
            return;
        }
        let mut lists: HashSet<Arc<[ConfigResource]>> = HashSet::default();
        for (resource, stored) in resources {
            for (key, instance) in &mut stored.instances {
                for object in instance.current.iter_mut().chain(instance.deposed.values_mut()) {
                    if !object.dependencies.iter().any(|old| self.blocks.contains_key(old)) {
                        continue;
                    }
                    let list = self.rewritten(&resource.instance(key.clone()), object, &holds);
                    let shared = lists.get(&list).cloned().unwrap_or(list);
                    lists.insert(Arc::clone(&shared));
                    Arc::make_mut(object).dependencies = shared;
                }
            }
        }
    }

    fn rewritten(
        &self,
        addr: &ResourceInstance,
        object: &Object,
        holds: impl Fn(&ConfigResource, &ConfigResource) -> bool,
    ) -> Arc<[ConfigResource]> {
        let mut list = Vec::new();
        for old in object.dependencies.iter() {
            match self.destinations(&addr.resource, old) {
                Some(blocks) => list.extend(blocks.iter().map(|new| if holds(old, new) { new } else { old })),
                None => list.push(old),
            }
        }
        // Two blocks may become one, which cannot depend on itself.
        let own = self.moves.get(addr).unwrap_or(addr).config();
        list.retain(|&block| *block != own);
        list.sort_by_cached_key(ToString::to_string);
        list.dedup();
        list.into_iter().cloned().collect()
    }

    fn destinations(&self, dependent: &AbsResource, old: &ConfigResource) -> Option<&BTreeSet<ConfigResource>> {
        self.blocks.get(old)?.get(&dependent.module.shared_with(&old.module))
    }
}
