//! Parts of values: which ones differ between two values, and whether a given one does.

use foldhash::HashSet;
use orogen_addr::InstanceKey;
use orogen_value::{Kind, PathStep, Str, Value, format_path};

use crate::planning::relevant::key_step;

/// An argument that differs in more places counts as differing as a whole.
const MAX_DIFFERENCES: usize = 16;

/// One step into a value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Pick {
    One(PathStep),
    /// Every element.
    Each,
    /// Only which elements there are. It ends a part.
    Keys,
}

/// Empty for the whole value.
pub type Part = Vec<Pick>;

impl Pick {
    pub fn of_key(key: &InstanceKey) -> Option<Pick> {
        key_step(key.clone()).map(Pick::One)
    }

    pub fn name(&self) -> Option<&Str> {
        match self {
            Pick::One(PathStep::Attr(name) | PathStep::Key(name)) => Some(name),
            _ => None,
        }
    }

    pub fn index(&self) -> Option<usize> {
        match self {
            Pick::One(PathStep::Index(index)) => Some(*index),
            _ => None,
        }
    }

    pub fn then(&self, rest: &[Pick]) -> Part {
        [std::slice::from_ref(self), rest].concat()
    }
}

/// A part as it is written after a name, such as `[*].id`.
pub fn written(part: &[Pick]) -> String {
    let text = |pick: &Pick| match pick {
        Pick::One(step) => format_path(std::slice::from_ref(step)),
        Pick::Each => "[*]".to_owned(),
        Pick::Keys => String::new(),
    };
    part.iter().map(text).collect()
}

/// As much of a part as names one place.
pub fn leading_path(part: &[Pick]) -> orogen_value::Path {
    part.iter().map_while(|pick| if let Pick::One(step) = pick { Some(step.clone()) } else { None }).collect()
}

/// Whether one may lie within the other. Positions are not compared, since a conversion to a set changes them.
pub fn overlaps(path: &[PathStep], part: &[Pick]) -> bool {
    path.iter().zip(part).all(|(step, pick)| match (step, pick.name()) {
        (PathStep::Attr(name) | PathStep::Key(name), Some(picked)) => name == picked,
        _ => true,
    })
}

pub fn same(old: &Value, new: &Value) -> bool {
    old.known_equality(new) == Some(true)
}

/// Whether a part differs between two values, or may once it is known.
pub fn differs(old: &Value, new: &Value, part: &[Pick]) -> bool {
    let Some((pick, rest)) = part.split_first() else { return !same(old, new) };
    let pair = match (pick, old.kind(), new.kind()) {
        (Pick::One(PathStep::Index(index)), Kind::List(old) | Kind::Tuple(old), Kind::List(new) | Kind::Tuple(new)) => {
            (old.get(*index), new.get(*index))
        }
        (Pick::One(PathStep::Attr(name) | PathStep::Key(name)), ..) if old.fields().and(new.fields()).is_some() => {
            (old.get(name), new.get(name))
        }
        (Pick::Each | Pick::Keys, ..) if have_same_keys(old, new) => {
            return *pick == Pick::Each && old.children().zip(new.children()).any(|(old, new)| differs(old, new, rest));
        }
        _ => return !same(old, new),
    };
    match pair {
        (Some(old), Some(new)) => differs(old, new, rest),
        (old, new) => old.or(new).is_some_and(|only| !only.is_null()),
    }
}

fn have_same_keys(old: &Value, new: &Value) -> bool {
    match (old.kind(), new.kind()) {
        (Kind::List(old) | Kind::Tuple(old), Kind::List(new) | Kind::Tuple(new)) => old.len() == new.len(),
        (Kind::Map(old) | Kind::Object(old), Kind::Map(new) | Kind::Object(new)) => {
            old.iter().map(|(key, _)| key).eq(new.iter().map(|(key, _)| key))
        }
        _ => false,
    }
}

pub struct Difference {
    pub part: Part,
    pub is_unknown: bool,
}

/// The smallest parts in which an argument differs, each starting with its name. None leads into a secret, whose
/// keys are secret too.
pub fn differences(name: &Str, old: &Value, new: &Value) -> Vec<Difference> {
    let (mut found, mut part) = (Vec::new(), vec![Pick::One(PathStep::Attr(name.clone()))]);
    compare(Some(old), Some(new), &mut part, &mut found);
    if found.is_empty() || found.len() > MAX_DIFFERENCES {
        return vec![Difference { part, is_unknown: false }];
    }
    found
}

fn compare(old: Option<&Value>, new: Option<&Value>, part: &mut Part, found: &mut Vec<Difference>) {
    if found.len() > MAX_DIFFERENCES || old.zip(new).is_some_and(|(old, new)| same(old, new)) {
        return;
    }
    let before = found.len();
    if let Some((old, new)) = old.zip(new).filter(|(old, new)| (old.marks() | new.marks()).is_empty()) {
        compare_inside(old, new, part, found);
    }
    if found.len() == before {
        found.push(Difference { part: part.clone(), is_unknown: new.is_some_and(|new| !new.is_known()) });
    }
}

fn compare_inside(old: &Value, new: &Value, part: &mut Part, found: &mut Vec<Difference>) {
    let mut descend = |step, old, new| {
        part.push(Pick::One(step));
        compare(old, new, part, found);
        part.pop();
    };
    match (old.kind(), new.kind()) {
        (Kind::Map(olds) | Kind::Object(olds), Kind::Map(news) | Kind::Object(news)) => {
            let step = if matches!(new.kind(), Kind::Map(_)) { PathStep::Key } else { PathStep::Attr };
            let dropped = olds.iter().filter(|(key, _)| new.get(key).is_none());
            news.iter().chain(dropped).for_each(|(key, _)| descend(step(key.clone()), old.get(key), new.get(key)));
        }
        (Kind::List(olds) | Kind::Tuple(olds), Kind::List(news) | Kind::Tuple(news)) if olds.len() == news.len() => {
            (0..news.len()).for_each(|index| descend(PathStep::Index(index), olds.get(index), news.get(index)));
        }
        (Kind::Set(olds), Kind::Set(news)) if olds.len() == news.len() => {
            // Elements of sets cannot be paired, but an attribute that takes a new value in one of them can be named.
            for (name, _) in news.first().and_then(Value::fields).unwrap_or_default() {
                let known: HashSet<_> = olds.iter().filter_map(|item| item.get(name)).collect();
                let fresh: Vec<_> =
                    news.iter().filter_map(|item| item.get(name)).filter(|v| !known.contains(v)).collect();
                if !fresh.is_empty() {
                    let part = [part, &[Pick::Each, Pick::One(PathStep::Attr(name.clone()))][..]].concat();
                    found.push(Difference { part, is_unknown: fresh.iter().all(|value| !value.is_known()) });
                }
            }
        }
        _ => {}
    }
}
