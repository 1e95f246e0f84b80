//! Which of the objects that a journal's run created are missing from a state.
//!
//! Only an object that is equal in every attribute counts as tracked, at whatever address. One that merely shares
//! an `id` may be the same object after an update, or another: many types have a constant ID, or one made of content.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use orogen_addr::{DeposedKey, InstanceKey, Mode, ProviderConfig, ResourceInstance};
use orogen_value::Str;

use crate::{Object, State};

/// An object, and where a state has it.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub provider: ProviderConfig,
    pub provider_key: InstanceKey,
    pub object: Arc<Object>,
}

#[derive(Clone, Debug)]
pub(super) struct Lacking {
    pub placed: Placed,
    /// The state has an object that could be this one, changed since.
    pub may_be_tracked: bool,
}

/// A resource type, and an `id` if it has one. Only objects that agree on this are compared.
type Kin = (Str, Option<String>);

impl Placed {
    fn kin(&self) -> Kin {
        (self.addr.type_name().clone(), self.object.id())
    }

    /// Equal for equal objects of one provider configuration, whichever registry the provider came from.
    fn content(&self) -> String {
        let attributes = match serde_json::from_str::<serde_json::Value>(&self.object.attributes) {
            Ok(mut value) => {
                value.sort_all_objects();
                value.to_string()
            }
            Err(_) => self.object.attributes.to_string(),
        };
        let ProviderConfig { module, alias, .. } = &self.provider;
        let (type_name, key, flat) = (self.addr.type_name(), &self.provider_key, &self.object.flat_attributes);
        format!("{type_name} {module:?} {alias:?} {key} {flat:?} {attributes}")
    }
}

fn objects_of(state: &State) -> impl Iterator<Item = Placed> {
    let managed = state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed);
    managed.flat_map(|(addr, resource, instance)| {
        instance.objects().map(move |(deposed, object)| Placed {
            addr: addr.clone(),
            deposed,
            provider: resource.provider.clone(),
            provider_key: instance.provider_key.clone(),
            object: Arc::clone(object),
        })
    })
}

/// The objects that a state had before a run created any, until a new object turns out to share their `id`.
#[derive(Default)]
pub(super) struct Twins {
    by_type: Option<BTreeMap<Str, Vec<Placed>>>,
    by_kin: BTreeMap<Kin, Vec<Placed>>,
}

impl Twins {
    /// The checksums of the older objects that could be taken for `new`. Each is given once.
    pub fn take(&mut self, type_name: &Str, new: &Object, state: &State) -> Vec<u32> {
        let by_type = self.by_type.get_or_insert_with(|| {
            let mut by_type = BTreeMap::<Str, Vec<Placed>>::new();
            objects_of(state)
                .for_each(|placed| by_type.entry(placed.addr.type_name().clone()).or_default().push(placed));
            by_type
        });
        for placed in by_type.remove(type_name).unwrap_or_default() {
            self.by_kin.entry(placed.kin()).or_default().push(placed);
        }
        if self.by_kin.is_empty() {
            return Vec::new();
        }
        let twins = self.by_kin.remove(&(type_name.clone(), new.id())).unwrap_or_default();
        twins.iter().map(|placed| crc32fast::hash(placed.content().as_bytes())).collect()
    }
}

/// The objects of `created` that `state` does not certainly have. Each object of the state accounts for one at most.
pub(super) fn lacking(created: &State, twins: &BTreeSet<u32>, state: &State) -> Vec<Lacking> {
    let created: Vec<Placed> = objects_of(created).collect();
    if created.is_empty() {
        return Vec::new();
    }
    let kins: BTreeSet<Kin> = created.iter().map(Placed::kin).collect();
    // The objects of the state that account for nothing yet, by content and then by address.
    let mut unclaimed = BTreeMap::<String, BTreeMap<(ResourceInstance, Option<DeposedKey>), Kin>>::new();
    for placed in objects_of(state) {
        let kin = placed.kin();
        if kins.contains(&kin) {
            unclaimed.entry(placed.content()).or_default().insert((placed.addr, placed.deposed), kin);
        }
    }
    let mut missing: Vec<(String, Placed)> = created.into_iter().map(|placed| (placed.content(), placed)).collect();
    missing.retain(|(content, placed)| {
        let place = (placed.addr.clone(), placed.deposed);
        unclaimed.get_mut(content).and_then(|equal| equal.remove(&place)).is_none()
    });
    missing.retain(|(content, _)| unclaimed.get_mut(content).and_then(BTreeMap::pop_first).is_none());

    unclaimed.retain(|content, _| !twins.contains(&crc32fast::hash(content.as_bytes())));
    let doubtful: BTreeSet<&Kin> = unclaimed.values().flat_map(BTreeMap::values).collect();
    let judge = |(_, placed): (String, Placed)| Lacking { may_be_tracked: doubtful.contains(&placed.kin()), placed };
    missing.into_iter().map(judge).collect()
}
