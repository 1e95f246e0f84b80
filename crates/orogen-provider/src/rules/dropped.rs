//! Attributes that a state still has, and that the provider removed without raising its schema's version.

use std::collections::BTreeMap;

use orogen_value::Type;
use serde_json::value::{RawValue, to_raw_value};

/// A stored object without the attributes that `ty` lacks, at any depth, or `None` if it has none.
/// Everything else keeps its text, and what does not fit `ty` is left for the provider to judge.
pub fn without_dropped_attributes(json: &str, ty: &Type) -> Option<String> {
    prune(json, ty).map(|pruned| pruned.get().to_owned())
}

fn prune(json: &str, ty: &Type) -> Option<Box<RawValue>> {
    match ty {
        Type::Object(_) => prune_members(json, |name| ty.attribute(name)),
        Type::Map(element) if !element.is_primitive() => prune_members(json, |_| Some(element)),
        Type::List(element) | Type::Set(element) if !element.is_primitive() => prune_items(json, |_| Some(element)),
        Type::Tuple(elements) => prune_items(json, |index| elements.get(index)),
        _ => None,
    }
}

fn prune_members<'t>(json: &str, type_of: impl Fn(&str) -> Option<&'t Type>) -> Option<Box<RawValue>> {
    let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(json).ok()?;
    let count = members.len();
    members.retain(|name, _| type_of(name).is_some());
    let mut changed = members.len() < count;
    for (name, member) in &mut members {
        changed |= prune_in_place(member, type_of(name));
    }
    if changed { to_raw_value(&members).ok() } else { None }
}

fn prune_items<'t>(json: &str, type_of: impl Fn(usize) -> Option<&'t Type>) -> Option<Box<RawValue>> {
    let mut items: Vec<Box<RawValue>> = serde_json::from_str(json).ok()?;
    let mut changed = false;
    for (index, item) in items.iter_mut().enumerate() {
        changed |= prune_in_place(item, type_of(index));
    }
    if changed { to_raw_value(&items).ok() } else { None }
}

/// Says whether anything went.
fn prune_in_place(json: &mut Box<RawValue>, ty: Option<&Type>) -> bool {
    let Some(pruned) = ty.and_then(|ty| prune(json.get(), ty)) else { return false };
    *json = pruned;
    true
}
