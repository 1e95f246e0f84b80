//! One view of blocks and nested attributes, which obey the same rules.

use std::collections::BTreeMap;

use orogen_value::{Kind, Str, Value};

use crate::{Attribute, Block, NestedAttributes, NestedBlock, Nesting};

/// The members of an object.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub attributes: &'a BTreeMap<Str, Attribute>,
    pub blocks: &'a BTreeMap<Str, NestedBlock>,
}

impl<'a> From<&'a Block> for Shape<'a> {
    fn from(block: &'a Block) -> Self {
        Self { attributes: &block.attributes, blocks: &block.blocks }
    }
}

impl<'a> From<&'a NestedAttributes> for Shape<'a> {
    fn from(nested: &'a NestedAttributes) -> Self {
        static NO_BLOCKS: BTreeMap<Str, NestedBlock> = BTreeMap::new();
        Self { attributes: &nested.attributes, blocks: &NO_BLOCKS }
    }
}

pub(super) enum Member<'a> {
    Attribute(&'a Attribute),
    Block(&'a NestedBlock),
}

impl<'a> Shape<'a> {
    pub fn member(self, name: &str) -> Option<Member<'a>> {
        self.attributes.get(name).map(Member::Attribute).or_else(|| self.blocks.get(name).map(Member::Block))
    }
}

/// Which of a nested collection's objects is meant.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a> {
    Only,
    Index(usize),
    Key(&'a str),
}

/// Replaces each member of an object. A null or unknown object stays as it is.
pub(super) fn map_members(object: &Value, mut f: impl FnMut(&Str, &Value) -> Value) -> Value {
    match object.fields() {
        Some(fields) => object.map_children(|position, value| f(&fields[position].0, value)),
        None => object.clone(),
    }
}

/// Replaces each object of a nested block or attribute. A null or unknown collection stays as it is.
pub(super) fn map_objects(nesting: Nesting, value: &Value, mut f: impl FnMut(Slot, &Value) -> Value) -> Value {
    match (nesting, value.fields()) {
        (Nesting::Single | Nesting::Group, _) => f(Slot::Only, value),
        (_, Some(fields)) => value.map_children(|position, object| f(Slot::Key(&fields[position].0), object)),
        (_, None) => value.map_children(|index, object| f(Slot::Index(index), object)),
    }
}

/// The objects of a nested block or attribute.
pub(super) fn objects(nesting: Nesting, value: &Value) -> impl Iterator<Item = &Value> {
    let (items, fields) = match nesting {
        Nesting::Single | Nesting::Group => (std::slice::from_ref(value), &[][..]),
        _ => (value.items().unwrap_or_default(), value.fields().unwrap_or_default()),
    };
    items.iter().chain(fields.iter().map(|(_, object)| object))
}

/// Equality as it survives a trip through a provider, which may drop the types of nulls and unknowns.
pub(super) fn same(a: &Value, b: &Value) -> bool {
    if a == b {
        return true;
    }
    match (a.kind(), b.kind()) {
        (Kind::Null(_), Kind::Null(_)) | (Kind::Unknown(_), Kind::Unknown(_)) => true,
        (Kind::List(a), Kind::List(b)) | (Kind::Tuple(a), Kind::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same(a, b))
        }
        (Kind::Map(a), Kind::Map(b)) | (Kind::Object(a), Kind::Object(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && same(&a.1, &b.1))
        }
        (Kind::Set(x), Kind::Set(y)) => {
            x.len() == y.len() && !a.is_wholly_known() && covers(x, y, same) && covers(y, x, same)
        }
        _ => false,
    }
}

/// Whether each of `these` matches one of `those`. Sets that are alike are ordered alike, so each
/// search starts where the last one ended.
pub(super) fn covers(these: &[Value], those: &[Value], matches: impl Fn(&Value, &Value) -> bool) -> bool {
    let mut start = 0;
    these.iter().all(|this| {
        let found = (start..those.len()).chain(0..start).find(|&index| matches(this, &those[index]));
        found.inspect(|&index| start = index).is_some()
    })
}
