//! Whether a later value keeps the promises of a planned one.

use orogen_value::{Kind, Marks, Path, PathStep, Type, Value};

use super::shape::covers;
use crate::{Block, NestedBlock, Nesting};

/// A place where the later value contradicts the plan. A map key that one side lacks is null there.
/// Both values are marked sensitive if either the schema or the compared values say so.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub path: Path,
    pub planned: Value,
    pub actual: Value,
}

/// The places where `actual` is anything but `planned` with some of its unknown values filled in.
pub fn check_compatible(block: &Block, planned: &Value, actual: &Value) -> Vec<Mismatch> {
    let (bare_planned, bare_actual) = (planned.unmarked_deep(), actual.unmarked_deep());
    if fulfils(Place::Object(block), &bare_planned, &bare_actual) {
        return Vec::new();
    }
    let mut found = Vec::new();
    locate(Place::Object(block), &mut Vec::new(), &bare_planned, &bare_actual, &mut found);
    let secrets: Vec<Path> = [planned, actual]
        .into_iter()
        .flat_map(|v| [block.sensitive_paths(v), v.paths_marked(Marks::HIDDEN), v.paths_marked(Marks::EPHEMERAL)])
        .flatten()
        .collect();
    for mismatch in &mut found {
        if secrets.iter().any(|secret| overlap(secret, &mismatch.path)) {
            mismatch.planned = mismatch.planned.marked(Marks::SENSITIVE);
            mismatch.actual = mismatch.actual.marked(Marks::SENSITIVE);
        }
        // The keys of a sensitive map are secret too.
        let enclosing = secrets.iter().filter(|secret| overlap(secret, &mismatch.path)).map(Vec::len).min();
        mismatch.path.truncate(enclosing.unwrap_or(usize::MAX));
    }
    found.dedup_by(|a, b| a.path == b.path);
    found
}

/// Whether one path leads into the other.
fn overlap(a: &[PathStep], b: &[PathStep]) -> bool {
    a.iter().zip(b).all(|steps| match steps {
        (PathStep::Attr(a) | PathStep::Key(a), PathStep::Attr(b) | PathStep::Key(b)) => a == b,
        (a, b) => a == b,
    })
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
enum Place<'a> {
    Object(&'a Block),
    /// A list, set or map of blocks.
    Blocks(&'a NestedBlock),
    /// An attribute, or a part of one.
    Plain,
}

impl Place<'_> {
    fn member(self, name: &str) -> Self {
        let Place::Object(block) = self else { return self.element() };
        match block.blocks.get(name) {
            Some(nested) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => Place::Object(&nested.block),
            Some(nested) => Place::Blocks(nested),
            None => Place::Plain,
        }
    }

    fn element(self) -> Self {
        match self {
            Place::Blocks(nested) => Place::Object(&nested.block),
            _ => Place::Plain,
        }
    }
}

fn fulfils(place: Place, planned: &Value, actual: &Value) -> bool {
    if planned.is_wholly_known() && planned == actual {
        return true;
    }
    let is_blocks = matches!(place, Place::Blocks(_));
    let element_fulfils = |planned: &Value, actual: &Value| fulfils(place.element(), planned, actual);
    match (planned.kind(), actual.kind()) {
        (Kind::Unknown(_), Kind::Unknown(_)) | (Kind::Null(_), Kind::Null(_)) => true,
        // The peers take no promise from a null without a type, and do not compare blocks with a null.
        (Kind::Null(Type::Dynamic), _) => true,
        (Kind::Null(_), _) | (_, Kind::Null(_)) if is_blocks => true,
        (Kind::Unknown(unknown), _) => unknown.may_be(actual),
        (Kind::List(planned), Kind::List(actual)) | (Kind::Tuple(planned), Kind::Tuple(actual)) => {
            planned.len() == actual.len() && planned.iter().zip(actual.iter()).all(|(p, a)| element_fulfils(p, a))
        }
        // Nor do they compare the labels of blocks.
        (Kind::Map(p), Kind::Map(a)) if is_blocks => {
            p.len() == a.len() && p.iter().all(|(key, p)| actual.get(key).is_none_or(|a| element_fulfils(p, a)))
        }
        (Kind::Map(planned), Kind::Map(actual)) | (Kind::Object(planned), Kind::Object(actual)) => {
            planned.len() == actual.len()
                && planned.iter().zip(actual.iter()).all(|(p, a)| p.0 == a.0 && fulfils(place.member(&p.0), &p.1, &a.1))
        }
        // Elements that were unknown may turn out to be equal, so a set can shrink but not grow.
        (Kind::Set(planned), Kind::Set(actual)) => {
            actual.len() <= planned.len()
                && covers(planned, actual, element_fulfils)
                && covers(actual, planned, |actual, planned| element_fulfils(planned, actual))
        }
        _ => false,
    }
}

/// Narrows a contradiction down to the innermost values that differ.
fn locate(place: Place, path: &mut Path, planned: &Value, actual: &Value, found: &mut Vec<Mismatch>) {
    let before = found.len();
    let mut descend = |place: Place, step: PathStep, planned: Option<&Value>, actual: Option<&Value>| {
        if !planned.zip(actual).is_some_and(|(planned, actual)| fulfils(place, planned, actual)) {
            let absent = Value::null(Type::Dynamic);
            path.push(step);
            locate(place, path, planned.unwrap_or(&absent), actual.unwrap_or(&absent), found);
            path.pop();
        }
    };
    match (planned.kind(), actual.kind()) {
        (Kind::List(p), Kind::List(a)) | (Kind::Tuple(p), Kind::Tuple(a)) if p.len() == a.len() => {
            for (index, (p, a)) in p.iter().zip(a.iter()).enumerate() {
                descend(place.element(), PathStep::Index(index), Some(p), Some(a));
            }
        }
        (Kind::Map(p), Kind::Map(a)) | (Kind::Object(p), Kind::Object(a)) => {
            let step = if matches!(planned.kind(), Kind::Map(_)) { PathStep::Key } else { PathStep::Attr };
            for (key, value) in p.iter() {
                descend(place.member(key), step(key.clone()), Some(value), actual.get(key));
            }
            for (key, value) in a.iter().filter(|(key, _)| planned.get(key).is_none()) {
                descend(place.member(key), step(key.clone()), None, Some(value));
            }
        }
        _ => {}
    }
    if found.len() == before {
        found.push(Mismatch { path: path.clone(), planned: planned.clone(), actual: actual.clone() });
    }
}
