//! Finds the stored objects that have the arguments of a new one, by fingerprint.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashMap;
use orogen_addr::{InstanceKey, ResourceInstance};
use orogen_plan::Change;
use orogen_provider::{Block, Nesting};
use orogen_value::{Kind, Str, Type, Value, json};

/// The attributes that are compared, each with the names of the blocks around it.
type Mask = BTreeSet<Vec<Str>>;

/// What an address has in common with another, when arguments alone cannot tell objects apart. Strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kinship {
    NameAndKeys,
    Name,
    Keys,
    None,
}

impl Kinship {
    const ALL: [Kinship; 4] = [Kinship::NameAndKeys, Kinship::Name, Kinship::Keys, Kinship::None];

    pub fn between(old: &ResourceInstance, new: &ResourceInstance) -> Kinship {
        let holds = |kinship: &Kinship| kinship.mark(old).is_some_and(|mark| kinship.mark(new) == Some(mark));
        Self::ALL.into_iter().find(holds).unwrap_or(Kinship::None)
    }

    /// A hash of what the addresses must share; `None` if the address has nothing of the kind.
    fn mark(self, addr: &ResourceInstance) -> Option<u64> {
        let keys = addr.module().steps().iter().map(|(_, key)| key).chain([&addr.key]);
        let keys: Vec<&InstanceKey> = keys.filter(|key| !key.is_none()).collect();
        match self {
            Kinship::NameAndKeys => Some(hash((self, addr.name(), keys))),
            Kinship::Name => Some(hash((self, addr.name()))),
            Kinship::Keys => (!keys.is_empty()).then(|| hash((self, keys))),
            Kinship::None => Some(hash(self)),
        }
    }
}

/// How far a stored object has the arguments of a new one. Strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Exact,
    /// It also has values for some that are not set, as a provider of the legacy SDK may store.
    WhereSet,
}

/// The attribute by which the service knows an object, and its value: `name`, or such as `bucket` or `function_name`.
pub fn own_name<'v>(type_name: &str, object: &'v Value) -> Option<(String, &'v str)> {
    let noun = type_name.rsplit('_').next()?;
    let names = ["name".into(), format!("{noun}_name"), "identifier".into(), format!("{noun}_identifier")];
    let names = names.into_iter().chain((noun == "bucket").then(|| noun.to_owned()));
    names
        .filter_map(|name| Some((object.get(&name)?.as_str()?, name)))
        .find(|(value, _)| !value.is_empty())
        .map(|(value, name)| (name, value))
}

/// Whether the old object was given a name, and the new one leaves that to the provider. Such an argument is computed
/// too, so it would not count otherwise. A generated name has a long run of digits or hexadecimal letters.
fn has_chosen_name(block: &Block, old: &Change, new: &Change, config: &Value) -> bool {
    let Some((attribute, name)) = own_name(old.addr.type_name(), &old.before) else { return false };
    let is_generated = name.split(|c: char| !c.is_ascii_hexdigit()).any(|run| run.len() >= 8);
    let is_left_out = config.get(&attribute).is_some_and(Value::is_null);
    let is_argument = block.attributes.get(attribute.as_str()).is_some_and(|it| it.optional);
    is_argument && is_left_out && !is_generated && old.addr.name() != new.addr.name()
}

/// The objects of one type that a plan removes.
#[derive(Default)]
pub struct Candidates<'p> {
    pub changes: Vec<&'p Change>,
    /// Those that have drifted are also known by the value that they were last applied with.
    pub drifted: Vec<(&'p Change, &'p Value)>,
    /// By fingerprint and mark of kinship: the object that has both, or `None` if several do.
    indexes: HashMap<Mask, HashMap<(u64, u64), Option<&'p Change>>>,
}

impl<'p> Candidates<'p> {
    /// The one object that `create` would be, given its configuration.
    pub fn find(&mut self, block: &Block, create: &Change, config: &Value) -> Option<(&'p Change, Fit)> {
        let wanted = intended(block, config, &create.after);
        if !wanted.is_wholly_known() {
            return None;
        }
        let mut set = Mask::new();
        attributes(block, &wanted, &mut Vec::new(), &mut |path, _, value| {
            if !value.is_null() {
                set.insert(path.to_vec());
            }
        });
        // What is left out may be filled in by the provider. At the top, the plan has shown where it should not be.
        let fixed = block.attributes.iter().filter(|(_, attribute)| !attribute.computed && !attribute.write_only);
        let all = fixed.map(|(name, _)| vec![name.clone()]).chain(set.iter().cloned()).collect();
        if let Some(found) = self.look_up(block, create, &wanted, all) {
            return (!has_chosen_name(block, found, create, config)).then_some((found, Fit::Exact));
        }
        let is_named = own_name(create.addr.type_name(), config).is_some();
        if !is_named && config.children().filter(|value| !value.is_blank()).count() < 2 {
            return None;
        }
        let found = self.look_up(block, create, &wanted, set)?;
        (!has_chosen_name(block, found, create, config)).then_some((found, Fit::WhereSet))
    }

    /// The same from the plan alone, by the attributes that it knows. With none, the names must be the same.
    pub fn find_as_planned(&mut self, block: &Block, create: &Change) -> Option<&'p Change> {
        let (mut mask, mut unknown, mut sets_any) = (Mask::new(), Mask::new(), false);
        attributes(block, &create.after, &mut Vec::new(), &mut |path, _, value| {
            sets_any |= value.is_wholly_known() && loose_fingerprint(value).is_some();
            if value.is_wholly_known() {
                mask.insert(path.to_vec());
            } else {
                unknown.insert(path.to_vec());
            }
        });
        let found = self.look_up(block, create, &create.after, &mask - &unknown)?;
        let is_sure =
            sets_any && unknown.iter().all(|path| block.attributes.get(&path[0]).is_some_and(|it| it.computed));
        (is_sure || found.addr.name() == create.addr.name()).then_some(found)
    }

    fn look_up(&mut self, block: &Block, create: &Change, wanted: &Value, mask: Mask) -> Option<&'p Change> {
        let print = fingerprint(block, wanted, &mask);
        let index = self.indexes.entry(mask).or_insert_with_key(|mask| {
            let mut index = HashMap::default();
            let current = self.changes.iter().map(|&change| (change, &change.before));
            for (change, object) in current.chain(self.drifted.iter().copied()) {
                let print = fingerprint(block, object, mask);
                for mark in Kinship::ALL.iter().filter_map(|kinship| kinship.mark(&change.addr)) {
                    index.entry((print, mark)).or_insert(Some(change)).take_if(|only| !std::ptr::eq(*only, change));
                }
            }
            index
        });
        *Kinship::ALL.iter().find_map(|kinship| index.get(&(print, kinship.mark(&create.addr)?)))?
    }
}

/// The configuration, with the provider's defaults and spelling where the plan shows them.
fn intended(block: &Block, config: &Value, planned: &Value) -> Value {
    let field = |(name, written): &(Str, Value)| {
        let attribute = block.attributes.get(name).filter(|attribute| !attribute.computed || !written.is_null());
        let planned = attribute.and(planned.get(name)).filter(|planned| planned.is_wholly_known());
        (name.clone(), planned.unwrap_or(written).clone())
    };
    Value::object(config.fields().unwrap_or_default().iter().map(field))
}

fn attributes(block: &Block, object: &Value, path: &mut Vec<Str>, visit: &mut dyn FnMut(&[Str], &Type, &Value)) {
    for (name, value) in object.fields().unwrap_or_default() {
        path.push(name.clone());
        match (block.attributes.get(name), block.blocks.get(name)) {
            (Some(attribute), _) if !attribute.write_only => visit(path, &attribute.ty, value),
            (_, Some(nested)) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => {
                attributes(&nested.block, value, path, visit);
            }
            (_, Some(nested)) => value.children().for_each(|item| attributes(&nested.block, item, path, visit)),
            _ => {}
        }
        path.pop();
    }
}

fn fingerprint(block: &Block, object: &Value, mask: &Mask) -> u64 {
    let mut sum = 0_u64;
    attributes(block, object, &mut Vec::new(), &mut |path, ty, value| {
        if mask.contains(path) && !value.is_null() {
            let print = if *ty == Type::Dynamic { Some(hash(value)) } else { loose_fingerprint(value) };
            sum = sum.wrapping_add(print.map_or(0, |print| hash((path, print))));
        }
    });
    sum
}

/// `None` for null and for the empty values that the legacy SDK stores in its place.
fn loose_fingerprint(value: &Value) -> Option<u64> {
    let sum = |prints: &mut dyn Iterator<Item = u64>| prints.reduce(u64::wrapping_add);
    match value.kind() {
        Kind::Set(items) => sum(&mut items.iter().filter_map(loose_fingerprint).map(hash)),
        Kind::List(items) | Kind::Tuple(items) => {
            sum(&mut items.iter().enumerate().map(|(index, item)| hash((index, loose_fingerprint(item)))))
        }
        Kind::Map(fields) => sum(&mut fields.iter().map(|(key, item)| hash((key, loose_fingerprint(item))))),
        Kind::Object(fields) => {
            sum(&mut fields.iter().filter_map(|(name, field)| Some(hash((name, loose_fingerprint(field)?)))))
        }
        Kind::Null(_) | Kind::Bool(false) => None,
        Kind::String(text)
            if text.trim_start().starts_with('{')
                && let Ok(document) = json::decode_implied(text) =>
        {
            Some(document_fingerprint(&document))
        }
        _ => (value.as_str() != Some("") && value.as_i64() != Some(0)).then(|| hash(value)),
    }
}

/// Services give a JSON document back in another layout and order, and with a lone element in place of its list.
fn document_fingerprint(document: &Value) -> u64 {
    match (document.items(), document.fields()) {
        (Some([only]), _) => document_fingerprint(only),
        (Some(items), _) => items.iter().map(|item| hash(document_fingerprint(item))).fold(1, u64::wrapping_add),
        (_, Some(fields)) => {
            let set = fields.iter().filter(|(_, field)| field.as_str() != Some(""));
            set.map(|(key, field)| hash((key, document_fingerprint(field)))).fold(2, u64::wrapping_add)
        }
        _ => hash(document),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
