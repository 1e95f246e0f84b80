//! Reading and replacing an object's members, for providers that run in this process.

use std::sync::LazyLock;

use orogen_value::{Type, Value};

/// A member of an object; null if the object is null or lacks it.
pub fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    static NULL: LazyLock<Value> = LazyLock::new(|| Value::null(Type::Dynamic));
    object.get(name).unwrap_or_else(|| &NULL)
}

/// A copy of an object with some members replaced. A null or unknown object stays as it is.
pub fn with_members(object: &Value, changes: &[(&str, Value)]) -> Value {
    let Some(fields) = object.fields() else { return object.clone() };
    if changes.is_empty() {
        return object.clone();
    }
    object.map_children(|position, old| {
        let new = changes.iter().find(|(changed, _)| *changed == fields[position].0.as_str());
        new.map_or(old, |(_, value)| value).clone()
    })
}
