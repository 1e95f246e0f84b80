//! The `tags` of a `cloud` block, which OpenTofu holds as a set, and Terraform as they were written.
//!
//! Each function takes a backend's arguments, and leaves those without tags as they are.

use orogen_addr::Dialect;
use orogen_value::{Type, Value, convert, json};

pub fn as_held(peer: Dialect, config: &Value) -> Value {
    replace(config, |tags| match peer {
        Dialect::OpenTofu => as_set(tags),
        Dialect::Terraform => None,
    })
}

/// A value of any type is recorded together with that type.
pub fn as_recorded(peer: Dialect, config: &Value) -> Value {
    replace(config, |tags| match (peer, as_set(tags)) {
        (Dialect::OpenTofu, Some(set)) => Some(set),
        _ => json::decode_implied(&json::encode(tags, &Type::Dynamic).ok()?).ok(),
    })
}

pub fn from_the_record(config: &Value) -> Value {
    replace(config, |tags| tags.get("type").and(tags.get("value")).cloned())
}

fn as_set(tags: &Value) -> Option<Value> {
    convert(tags, &Type::set(Type::String)).ok()
}

fn replace(config: &Value, change: impl Fn(&Value) -> Option<Value>) -> Value {
    let Some(workspaces) = config.get("workspaces") else { return config.clone() };
    match workspaces.get("tags").filter(|tags| !tags.is_null()).and_then(change) {
        Some(tags) => with_field(config, "workspaces", &with_field(workspaces, "tags", &tags)),
        None => config.clone(),
    }
}

fn with_field(object: &Value, name: &str, new: &Value) -> Value {
    let fields = object.fields().unwrap_or_default().iter();
    Value::object(fields.map(|(key, old)| (key.clone(), if key == name { new.clone() } else { old.clone() })))
}
