//! What was changed outside the configuration, and which of it the plan would undo.

use std::collections::BTreeSet;

use orogen_value::{Kind, Path, PathStep, Str, Value};

use crate::{Action, Change, Plan};

/// One object that is not as the last apply left it. No path leads into a secret.
pub struct OutsideChange<'p> {
    /// From the stored object to the real one.
    pub drift: &'p Change,
    /// The parts that the plan would overwrite.
    pub undone: Vec<Path>,
    pub kept: Vec<Path>,
}

impl OutsideChange<'_> {
    pub fn has_vanished(&self) -> bool {
        self.drift.action == Action::Delete
    }

    /// Whether someone should look at it before the next apply.
    pub fn is_alarming(&self) -> bool {
        self.has_vanished() || !self.undone.is_empty()
    }
}

impl Plan {
    /// In the order of their addresses. A null that turns empty, or the reverse, is no change.
    pub fn outside_changes(&self) -> impl Iterator<Item = OutsideChange<'_>> {
        self.drift.iter().filter_map(|drift| self.judge(drift))
    }

    /// The same for the object of one change.
    pub fn outside_change_of(&self, change: &Change) -> Option<OutsideChange<'_>> {
        if change.deposed.is_some() {
            return None;
        }
        self.judge(&self.drift[self.drift.binary_search_by(|drift| drift.addr.cmp(&change.addr)).ok()?])
    }

    fn judge<'p>(&'p self, drift: &'p Change) -> Option<OutsideChange<'p>> {
        let mut found = OutsideChange { drift, undone: Vec::new(), kept: Vec::new() };
        if found.has_vanished() {
            return Some(found);
        }
        let change = self.changes_of(&drift.addr).first().filter(|change| change.action.puts());
        for (name, real) in drift.after.fields()? {
            // An unknown that no argument sets is the provider's own doing, such as the time of the last update.
            let is_set = change.is_some_and(|change| {
                change.causes.iter().any(|cause| cause.argument().is_some_and(|(argument, _)| argument == name))
            });
            let planned = change.and_then(|change| change.after.get(name));
            // A replacement resets even what `ignore_changes` leaves alone, but that is not for the drift's sake.
            let is_update = change.is_some_and(|change| change.action == Action::Update);
            let planned = planned.filter(|planned| is_set || (is_update && planned.is_wholly_known())).unwrap_or(real);
            let versions = Versions { stored: drift.before.get(name), real: Some(real), planned: Some(planned) };
            versions.sort_into(&mut vec![PathStep::Attr(name.clone())], &mut found);
        }
        (!found.undone.is_empty() || !found.kept.is_empty()).then_some(found)
    }
}

/// One part of an object at three times. `None` is a key that its map lacks.
#[derive(Clone, Copy)]
struct Versions<'v> {
    stored: Option<&'v Value>,
    real: Option<&'v Value>,
    planned: Option<&'v Value>,
}

impl<'v> Versions<'v> {
    fn sort_into(self, path: &mut Path, found: &mut OutsideChange<'_>) {
        if is_alike(self.stored, self.real) {
            return;
        }
        let steps = self.steps();
        if steps.is_empty() {
            let list = if self.is_undone() { &mut found.undone } else { &mut found.kept };
            return list.push(path.clone());
        }
        for step in steps {
            let at = |value: Option<&'v Value>| match (value?, &step) {
                (unknown, _) if !unknown.is_known() => Some(unknown),
                (value, PathStep::Index(index)) => value.items()?.get(*index),
                (value, PathStep::Attr(name) | PathStep::Key(name)) => value.get(name),
            };
            let inner = Self { stored: at(self.stored), real: at(self.real), planned: at(self.planned) };
            path.push(step);
            inner.sort_into(path, found);
            path.pop();
        }
    }

    /// The ways into a value whose parts can be paired.
    fn steps(self) -> Vec<PathStep> {
        let Some((stored, real)) = self.stored.zip(self.real) else { return Vec::new() };
        let keys = || {
            let both = [stored, real].into_iter().flat_map(|value| value.fields().unwrap_or_default());
            both.map(|(key, _)| key.clone()).collect::<BTreeSet<Str>>().into_iter()
        };
        match (stored.kind(), real.kind()) {
            _ if !(stored.marks() | real.marks()).is_empty() => Vec::new(),
            (Kind::Object(_), Kind::Object(_)) => keys().map(PathStep::Attr).collect(),
            (Kind::Map(_) | Kind::Null(_), Kind::Map(_) | Kind::Null(_)) => keys().map(PathStep::Key).collect(),
            (Kind::List(old), Kind::List(new)) if old.len() == new.len() => {
                (0..new.len()).map(PathStep::Index).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Code may add to a collection and leave what was done outside as it is.
    fn is_undone(self) -> bool {
        let elements = |value: Option<&Value>| match value.map(Value::kind) {
            Some(Kind::Set(items)) => Some(items.iter().map(plain).collect::<foldhash::HashSet<_>>()),
            Some(Kind::Null(_)) => Some(Default::default()),
            _ => None,
        };
        match (elements(self.stored), elements(self.real), elements(self.planned)) {
            (Some(stored), Some(real), Some(planned)) => {
                real.difference(&stored).any(|added| !planned.contains(added))
                    || stored.difference(&real).any(|removed| planned.contains(removed))
            }
            _ => !is_alike(self.real, self.planned),
        }
    }
}

fn is_alike(old: Option<&Value>, new: Option<&Value>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => old.known_equality(new) == Some(true) || plain(old) == plain(new),
        (old, new) => old.or(new).is_none_or(Value::is_null),
    }
}

/// A value for comparing: without marks, and with one null for all that is empty, false or zero.
fn plain(value: &Value) -> Value {
    let null = || Value::null(orogen_value::Type::Dynamic);
    match value.kind() {
        _ if value.is_blank() => null(),
        Kind::Map(fields) | Kind::Object(fields) => {
            Value::object(fields.iter().map(|(key, field)| (key.clone(), plain(field))))
        }
        Kind::List(items) | Kind::Tuple(items) => Value::tuple(items.iter().map(plain).collect()),
        Kind::Set(items) => {
            let mut items: Vec<_> = items.iter().map(plain).collect();
            items.sort_by_cached_key(orogen_syntax::to_source);
            Value::tuple(items)
        }
        _ => value.unmarked_deep(),
    }
}
