//! The proposed new state: the configuration, with the provider's earlier choices filled in.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use orogen_value::{Kind, Value};

use super::shape::{Member, Shape, Slot, map_members, map_objects, objects, same};
use crate::{Attribute, Block, Nesting};

/// The starting point of a provider's plan. Computed attributes that `config` leaves null keep their `prior` value.
pub fn proposed_new(block: &Block, prior: &Value, config: &Value) -> Value {
    if prior.is_null() || !block.has_computed() {
        return config.clone();
    }
    merge_object(block.into(), prior, config)
}

/// What a data source that is read at apply will give: whatever the provider may set is unknown.
pub fn planned_data_read(block: &Block, config: &Value) -> Value {
    open_computed(block.into(), config)
}

fn open_computed(shape: Shape, config: &Value) -> Value {
    let inside = |nesting, shape, value: &Value| map_objects(nesting, value, |_, object| open_computed(shape, object));
    map_members(config, |name, value| match shape.member(name) {
        Some(Member::Attribute(attribute)) if attribute.computed && value.is_null() => {
            Value::unknown(attribute.ty.clone())
        }
        Some(Member::Attribute(Attribute { nested: Some(nested), .. })) => inside(nested.nesting, nested.into(), value),
        Some(Member::Block(nested)) => inside(nested.nesting, (&nested.block).into(), value),
        _ => value.clone(),
    })
}

fn merge_object(shape: Shape, prior: &Value, config: &Value) -> Value {
    if prior.fields().is_none() {
        return config.clone();
    }
    map_members(config, |name, config| {
        let Some(prior) = prior.get(name) else { return config.clone() };
        match shape.member(name) {
            Some(Member::Attribute(attribute)) => merge_attribute(attribute, prior, config),
            Some(Member::Block(nested)) if nested.block.has_computed() => {
                merge_nested(nested.nesting, (&nested.block).into(), prior, config)
            }
            _ => config.clone(),
        }
    })
}

fn merge_attribute(attribute: &Attribute, prior: &Value, config: &Value) -> Value {
    if attribute.computed && config.is_null() {
        let removed_by_user = attribute.optional && holds_configured_part(attribute, prior);
        return if removed_by_user { config } else { prior }.clone();
    }
    match &attribute.nested {
        Some(nested) => merge_nested(nested.nesting, nested.into(), prior, config),
        None => config.clone(),
    }
}

/// Whether a nested attribute holds something that only the configuration can have set.
fn holds_configured_part(attribute: &Attribute, value: &Value) -> bool {
    let Some(nested) = &attribute.nested else { return false };
    objects(nested.nesting, value).any(|object| {
        nested.attributes.iter().any(|(name, inner)| {
            object.get(name).is_some_and(|v| !v.is_null() && (!inner.computed || holds_configured_part(inner, v)))
        })
    })
}

fn merge_nested(nesting: Nesting, shape: Shape, prior: &Value, config: &Value) -> Value {
    let mut unmatched = (nesting == Nesting::Set).then(|| Unmatched::new(shape, prior));
    map_objects(nesting, config, |slot, config| {
        let prior = match (&mut unmatched, slot) {
            (Some(unmatched), _) => unmatched.take(config),
            (None, Slot::Only) => Some(prior),
            (None, Slot::Index(index)) => prior.items().and_then(|items| items.get(index)),
            (None, Slot::Key(key)) => prior.get(key),
        };
        prior.map_or_else(|| config.clone(), |prior| merge_object(shape, prior, config))
    })
}

/// The prior elements of a set, each to be paired with at most one configured element.
struct Unmatched<'a> {
    shape: Shape<'a>,
    by_fingerprint: HashMap<u64, VecDeque<&'a Value>>,
}

impl<'a> Unmatched<'a> {
    fn new(shape: Shape<'a>, set: &'a Value) -> Self {
        let mut by_fingerprint = HashMap::<_, VecDeque<_>>::new();
        for element in set.items().unwrap_or_default() {
            by_fingerprint.entry(fingerprint(shape, element)).or_default().push_back(element);
        }
        Self { shape, by_fingerprint }
    }

    fn take(&mut self, config: &Value) -> Option<&'a Value> {
        let candidates = self.by_fingerprint.get_mut(&fingerprint(self.shape, config))?;
        let index = candidates.iter().position(|prior| could_come_from(self.shape, prior, config))?;
        candidates.remove(index)
    }
}

/// A hash of the simple attributes that a provider cannot change.
fn fingerprint(shape: Shape, object: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (name, _) in shape.attributes.iter().filter(|(_, attribute)| !attribute.computed && !attribute.write_only) {
        object.get(name).map(|value| (value.as_str(), value.as_i64(), value.as_bool())).hash(&mut hasher);
    }
    hasher.finish()
}

/// Whether a provider could have made `prior` out of `config` by filling in computed attributes.
fn could_come_from(shape: Shape, prior: &Value, config: &Value) -> bool {
    let Some(fields) = config.fields().filter(|_| prior.fields().is_some()) else {
        return prior.is_null() && config.is_null();
    };
    fields.iter().all(|(name, config)| {
        let Some(prior) = prior.get(name) else { return false };
        match shape.member(name) {
            Some(Member::Attribute(a)) if a.write_only || (a.computed && config.is_null()) => true,
            Some(Member::Attribute(Attribute { nested: Some(nested), .. })) => {
                all_could_come_from(nested.nesting, nested.into(), prior, config)
            }
            Some(Member::Block(nested)) => all_could_come_from(nested.nesting, (&nested.block).into(), prior, config),
            _ => same(prior, config),
        }
    })
}

fn all_could_come_from(nesting: Nesting, shape: Shape, prior: &Value, config: &Value) -> bool {
    match (nesting, config.kind()) {
        (Nesting::Single | Nesting::Group, _) => could_come_from(shape, prior, config),
        (_, Kind::Null(_)) => prior.is_null(),
        _ if prior.len() != config.len() || !config.is_known() => false,
        (Nesting::Set, _) => {
            let mut unmatched = Unmatched::new(shape, prior);
            objects(nesting, config).all(|config| unmatched.take(config).is_some())
        }
        (_, Kind::Map(fields) | Kind::Object(fields)) => {
            fields.iter().all(|(key, config)| prior.get(key).is_some_and(|prior| could_come_from(shape, prior, config)))
        }
        _ => objects(nesting, prior).zip(objects(nesting, config)).all(|(p, c)| could_come_from(shape, p, c)),
    }
}
