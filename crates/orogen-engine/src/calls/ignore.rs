//! `ignore_changes`: the configuration, with the ignored parts as the object already has them.

use orogen_config::IgnoreChanges;
use orogen_provider::Block;
use orogen_value::{PathStep, Type, Value, convert};

/// The parts taken from `prior` keep its marks. With no prior object nothing is ignored.
pub fn ignore_changes(ignore: &IgnoreChanges, block: &Block, prior: &Value, config: &Value) -> Value {
    let is_read_only = |path: &[PathStep]| block.attribute_at(path).is_some_and(|attribute| attribute.is_read_only());
    match ignore {
        _ if prior.is_null() => config.clone(),
        IgnoreChanges::All => {
            let is_write_only =
                |path: &[PathStep]| block.attribute_at(path).is_some_and(|attribute| attribute.write_only);
            prior.transform(|path, value| match path.last() {
                Some(PathStep::Attr(_)) if is_read_only(path) => Value::null(value.ty()),
                Some(PathStep::Attr(_)) if is_write_only(path) => config.at(path).cloned().unwrap_or(value),
                _ => value,
            })
        }
        IgnoreChanges::Paths(ignored) => ignored
            .iter()
            .filter(|ignored| !is_read_only(&ignored.path))
            .fold(config.clone(), |config, ignored| keep(&ignored.path, prior, &config).unwrap_or(config)),
    }
}

/// `None` when there is nothing to keep at `path`.
fn keep(path: &[PathStep], prior: &Value, config: &Value) -> Option<Value> {
    let (last, parent_path) = path.split_last()?;
    let (old_parent, parent) = (prior.at(parent_path)?, config.at(parent_path)?);
    if let PathStep::Key(key) = last
        && differs_only_at(key, old_parent, parent)
    {
        return put(config, parent_path, &old_parent.marked(parent.marks()));
    }
    match (last, parent.ty()) {
        (PathStep::Attr(key) | PathStep::Key(key), Type::Map(element)) if parent.is_known() => {
            let old = old_parent.get(key).map(|old| convert(old, &element)).transpose().ok()?;
            if old.is_none() && parent.get(key).is_none() {
                return None;
            }
            let others = parent.fields().unwrap_or_default().iter().filter(|(name, _)| name != key).cloned();
            let map = Value::map((*element).clone(), others.chain(old.map(|old| (key.clone(), old))));
            // Only the ignored key made the map exist.
            let map = if map.is_empty() && old_parent.is_null() { Value::null(map.ty()) } else { map };
            config.replace_at(parent_path, map.marked(parent.marks()))
        }
        // An attribute of an object of any type may come and go, like the key of a map.
        (PathStep::Key(key), Type::Object(_)) if old_parent.get(key).is_some() != parent.get(key).is_some() => {
            let others = parent.fields()?.iter().filter(|(name, _)| name != key).cloned();
            let old = old_parent.fields()?.iter().filter(|(name, _)| name == key).cloned();
            put(config, parent_path, &Value::object(others.chain(old)).marked(parent.marks()))
        }
        (PathStep::Index(_), Type::Set(_)) => None,
        (PathStep::Attr(_) | PathStep::Index(_), _) | (_, Type::Map(_) | Type::Object(_) | Type::Dynamic) => {
            put(config, path, prior.at(path)?)
        }
        // As in the peers, a last key in quotes stands for the whole of what has no such keys.
        (PathStep::Key(_), _) => put(config, parent_path, old_parent),
    }
}

/// In an argument of any type, a map may come back as an object or as null. That alone is no change.
fn differs_only_at(key: &str, old: &Value, new: &Value) -> bool {
    let others = |value: &Value| -> Vec<_> {
        let fields = value.fields().unwrap_or_default().iter().filter(|(name, _)| name != key);
        fields.map(|(name, value)| (name.clone(), value.unmarked_deep())).collect()
    };
    let is_collection = new.fields().is_some() || (new.is_null() && old.get(key).is_some());
    old.ty() != new.ty() && old.fields().is_some() && is_collection && others(old) == others(new)
}

/// `None` if there is no place for `part` at `path`, or it does not fit the collection there.
fn put(config: &Value, path: &[PathStep], part: &Value) -> Option<Value> {
    match config.at(path.split_last()?.1)?.ty() {
        Type::List(element) | Type::Map(element) => config.replace_at(path, convert(part, &element).ok()?),
        _ => config.replace_at(path, part.clone()),
    }
}
