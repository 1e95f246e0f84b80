//! The dependencies of a state's objects. In a chain each object lists all those before it, so a list is stored as its
//! difference from that of one of its members.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use orogen_addr::{AbsResource, ConfigResource};
use orogen_state::{Object, ResourceState};
use serde::{Deserialize, Serialize};

use crate::file::PlanFileError;
use crate::file::convert::{Restored, parsed};

type Resources = BTreeMap<AbsResource, ResourceState>;

#[derive(Default, Serialize, Deserialize)]
pub struct Dependencies {
    names: Vec<String>,
    /// Each after its base.
    lists: Vec<List>,
    /// For each object in order, its list, unless that is empty.
    objects: Vec<Option<u32>>,
}

#[derive(Serialize, Deserialize)]
struct List {
    base: Option<u32>,
    /// Indexes into the names, sorted.
    added: Vec<u32>,
    removed: Vec<u32>,
}

fn objects(resources: &mut Resources) -> impl Iterator<Item = &mut Arc<Object>> {
    let instances = resources.values_mut().flat_map(|resource| resource.instances.values_mut());
    instances.flat_map(|instance| instance.current.iter_mut().chain(instance.deposed.values_mut()))
}

impl Dependencies {
    /// Those of `resources`, and the resources without them.
    pub fn split(resources: &Resources) -> (Self, Resources) {
        let mut distinct = HashMap::<*const ConfigResource, (&[ConfigResource], ConfigResource)>::default();
        let mut order = Vec::new();
        for (addr, resource) in resources {
            for (_, object) in resource.instances.values().flat_map(|instance| instance.objects()) {
                let list = &*object.dependencies;
                if !list.is_empty() && !distinct.contains_key(&list.as_ptr()) {
                    distinct.insert(list.as_ptr(), (list, addr.config()));
                    order.push(list);
                }
            }
        }
        order.sort_by_key(|list| list.len());
        let (mut stored, mut ids) = (Self::default(), HashMap::<&ConfigResource, u32>::default());
        // The longest list so far of each name's own objects, and the members of every list.
        let (mut own_list, mut members) = (HashMap::<u32, u32>::default(), Vec::<Vec<u32>>::new());
        let mut positions = HashMap::default();
        for list in order {
            let mut id_of = |name| {
                *ids.entry(name).or_insert_with(|| {
                    stored.names.push(name.to_string());
                    stored.names.len() as u32 - 1
                })
            };
            let mut all: Vec<u32> = list.iter().map(&mut id_of).collect();
            all.sort_unstable();
            let base = all.iter().filter_map(|name| own_list.get(name).copied()).max();
            own_list.insert(id_of(&distinct[&list.as_ptr()].1), members.len() as u32);
            let known = base.map_or(&[][..], |base| &members[base as usize]);
            stored.lists.push(List { base, added: without(&all, known), removed: without(known, &all) });
            positions.insert(list.as_ptr(), members.len() as u32);
            members.push(all);
        }
        let (mut bare, none) = (resources.clone(), Arc::<[ConfigResource]>::from([]));
        for object in objects(&mut bare) {
            let list =
                positions.get(&object.dependencies.as_ptr()).copied().filter(|_| !object.dependencies.is_empty());
            if list.is_some() {
                Arc::make_mut(object).dependencies = Arc::clone(&none);
            }
            stored.objects.push(list);
        }
        (stored, bare)
    }

    /// Gives the objects their lists back. Before format 3 they had them already, and there are none here.
    pub fn restore(self, resources: &mut Resources) -> Restored<()> {
        let names = self.names.iter().map(|name| Ok(parsed::<AbsResource>(name)?.config()));
        let names = names.collect::<Restored<Vec<_>>>()?;
        let mut sorted = Vec::from_iter(0..names.len());
        sorted.sort_by_key(|&id| &names[id]);
        let mut ranks = vec![0; names.len()];
        sorted.into_iter().enumerate().for_each(|(rank, id)| ranks[id] = rank);
        let (mut members, mut lists) = (Vec::<Vec<u32>>::new(), Vec::<Arc<[ConfigResource]>>::new());
        for List { base, added, removed } in self.lists {
            let known = base.map_or(Some(&[][..]), |base| members.get(base as usize).map(Vec::as_slice));
            if added.iter().any(|&id| id as usize >= names.len()) {
                return Err(PlanFileError::Damaged);
            }
            let mut all = [without(known.ok_or(PlanFileError::Damaged)?, &removed), added].concat();
            all.sort_by_key(|&id| ranks[id as usize]);
            lists.push(all.iter().map(|&id| names[id as usize].clone()).collect());
            members.push(all);
        }
        for (object, list) in objects(resources).zip(self.objects) {
            if let Some(list) = list {
                Arc::make_mut(object).dependencies =
                    Arc::clone(lists.get(list as usize).ok_or(PlanFileError::Damaged)?);
            }
        }
        Ok(())
    }
}

/// `others` is sorted.
fn without(ids: &[u32], others: &[u32]) -> Vec<u32> {
    ids.iter().copied().filter(|id| others.binary_search(id).is_err()).collect()
}
