//! Merges a configuration into one that it includes.

use std::collections::BTreeMap;

use foldhash::HashMap;
use orogen_value::{Str, Type, Value};

use crate::config::{Config, Section, Setting};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    Shallow,
    Deep,
}

pub fn configs(mut parent: Config, child: Config, strategy: Strategy) -> Config {
    parent.top = sections(parent.top, child.top, strategy);
    let key = |section: &Section| (section.kind.clone(), section.label.clone());
    let mut positions: HashMap<_, _> = parent.sections.iter().map(key).zip(0..).collect();
    for section in child.sections {
        match positions.remove(&key(&section)) {
            Some(at) => parent.sections[at] = sections(parent.sections[at].clone(), section, strategy),
            None => parent.sections.push(section),
        }
    }
    parent.input_spans.extend(child.input_spans);
    Config { locals: child.locals, ..parent }
}

/// Two blocks of one kind and label.
pub fn sections(parent: Section, child: Section, strategy: Strategy) -> Section {
    let is_deep = strategy == Strategy::Deep;
    match child.kind.as_str() {
        "" | "terraform" | "dependencies" => {}
        "dependency" | "feature" if is_deep => {}
        _ => return child,
    }
    let mut settings = parent.settings;
    for (name, Setting { value, span }) in child.settings {
        let value = match (settings.get(&name), name.as_str()) {
            (None, _) => value,
            (Some(_), "config_path") if value.as_str() == Some("") => continue,
            (Some(_), "include_in_copy" | "exclude_from_copy") if !is_deep => continue,
            (Some(old), "inputs") if !is_deep => objects(&old.value, &value, |_, new| new.clone()),
            (Some(old), _) if is_deep || name == "paths" => deeply(&old.value, &value),
            (Some(_), _) => value,
        };
        settings.insert(name, Setting { value, span });
    }
    Section { settings, ..child }
}

/// Objects are merged, lists are joined, and anything else is replaced.
fn deeply(parent: &Value, child: &Value) -> Value {
    if let (Some(first), Some(second)) = (parent.items(), child.items())
        && parent.has_known_length()
        && child.has_known_length()
    {
        return Value::tuple([first, second].concat()).into_marked(parent.marks() | child.marks());
    }
    let may_merge = |value: &Value| !value.is_null() && !value.type_ref().is_primitive();
    let are_unlike = (parent.items().is_some() && child.fields().is_some())
        || (parent.fields().is_some() && child.items().is_some());
    if may_merge(parent) && may_merge(child) && !are_unlike { objects(parent, child, deeply) } else { child.clone() }
}

/// Unknown unless the keys of both are known.
fn objects(parent: &Value, child: &Value, both: fn(&Value, &Value) -> Value) -> Value {
    let (Some(first), Some(second)) = (parent.fields(), child.fields()) else {
        return Value::unknown(Type::Dynamic).into_marked(parent.deep_marks() | child.deep_marks());
    };
    let mut fields: BTreeMap<Str, Value> =
        first.iter().map(|(name, value)| (name.clone(), value.marked(parent.marks()))).collect();
    for (name, value) in second {
        let value = value.marked(child.marks());
        let merged = fields.get(name).map(|old| both(old, &value)).unwrap_or(value);
        fields.insert(name.clone(), merged);
    }
    Value::object(fields)
}
