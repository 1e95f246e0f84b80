//! Whether a later value keeps the promises of a planned one.

use orogen_value::{Kind, Marks, Path, PathStep, Type, Value};

use super::shape::covers;
use crate::Block;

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
    if fulfils(&bare_planned, &bare_actual) {
        return Vec::new();
    }
    let mut found = Vec::new();
    locate(&mut Vec::new(), &bare_planned, &bare_actual, &mut found);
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

fn fulfils(planned: &Value, actual: &Value) -> bool {
    if planned.is_wholly_known() && planned == actual {
        return true;
    }
    match (planned.kind(), actual.kind()) {
        (Kind::Unknown(_), Kind::Unknown(_)) | (Kind::Null(_), Kind::Null(_)) => true,
        (Kind::Unknown(unknown), _) => unknown.may_be(actual),
        (Kind::List(planned), Kind::List(actual)) | (Kind::Tuple(planned), Kind::Tuple(actual)) => {
            planned.len() == actual.len() && planned.iter().zip(actual.iter()).all(|(p, a)| fulfils(p, a))
        }
        (Kind::Map(planned), Kind::Map(actual)) | (Kind::Object(planned), Kind::Object(actual)) => {
            planned.len() == actual.len()
                && planned.iter().zip(actual.iter()).all(|(p, a)| p.0 == a.0 && fulfils(&p.1, &a.1))
        }
        // Elements that were unknown may turn out to be equal, so a set can shrink but not grow.
        (Kind::Set(planned), Kind::Set(actual)) => {
            actual.len() <= planned.len()
                && covers(planned, actual, fulfils)
                && covers(actual, planned, |actual, planned| fulfils(planned, actual))
        }
        _ => false,
    }
}

/// Narrows a contradiction down to the innermost values that differ.
fn locate(path: &mut Path, planned: &Value, actual: &Value, found: &mut Vec<Mismatch>) {
    let before = found.len();
    let mut descend = |step: PathStep, planned: &Value, actual: &Value| {
        if !fulfils(planned, actual) {
            path.push(step);
            locate(path, planned, actual, found);
            path.pop();
        }
    };
    match (planned.kind(), actual.kind()) {
        (Kind::List(p), Kind::List(a)) | (Kind::Tuple(p), Kind::Tuple(a)) if p.len() == a.len() => {
            p.iter().zip(a.iter()).enumerate().for_each(|(index, (p, a))| descend(PathStep::Index(index), p, a));
        }
        (Kind::Map(p), Kind::Map(a)) | (Kind::Object(p), Kind::Object(a)) => {
            let step = if matches!(planned.kind(), Kind::Map(_)) { PathStep::Key } else { PathStep::Attr };
            let absent = Value::null(Type::Dynamic);
            for (key, value) in p.iter() {
                descend(step(key.clone()), value, actual.get(key).unwrap_or(&absent));
            }
            for (key, value) in a.iter().filter(|(key, _)| planned.get(key).is_none()) {
                descend(step(key.clone()), &absent, value);
            }
        }
        _ => {}
    }
    if found.len() == before {
        found.push(Mismatch { path: path.clone(), planned: planned.clone(), actual: actual.clone() });
    }
}
