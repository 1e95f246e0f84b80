//! Repairs to an object before it is compared or stored.

use orogen_value::Value;

use super::shape::{Member, Shape, map_members, map_objects};
use crate::{Attribute, Block};

/// Turns null collections of nested blocks, which the old SDK gives when there are none, into empty ones.
pub fn normalize_legacy(block: &Block, value: &Value) -> Value {
    if block.blocks.is_empty() {
        return value.clone();
    }
    map_members(value, |name, value| match block.blocks.get(name) {
        Some(nested) if value.is_null() => nested.empty_value().marked(value.marks()),
        Some(nested) if !nested.block.blocks.is_empty() => {
            map_objects(nested.nesting, value, |_, object| normalize_legacy(&nested.block, object))
        }
        _ => value.clone(),
    })
}

/// Removes the values of write-only attributes, with their marks.
pub fn null_write_only(block: &Block, value: &Value) -> Value {
    if block.has_write_only() { erase(block.into(), value) } else { value.clone() }
}

fn erase(shape: Shape, object: &Value) -> Value {
    map_members(object, |name, value| match shape.member(name) {
        Some(Member::Attribute(attribute)) if attribute.write_only => Value::null(attribute.ty.clone()),
        Some(Member::Attribute(attribute @ Attribute { nested: Some(nested), .. }))
            if attribute.any(|a| a.write_only) =>
        {
            map_objects(nested.nesting, value, |_, object| erase(nested.into(), object))
        }
        Some(Member::Block(nested)) if nested.block.has_write_only() => {
            map_objects(nested.nesting, value, |_, object| erase((&nested.block).into(), object))
        }
        _ => value.clone(),
    })
}
