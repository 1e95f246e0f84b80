//! Finds which inputs each changing output of a dependency feeds, by marking it and evaluating the unit again.

use std::collections::BTreeSet;

use orogen_config::inputs::{Feed, Supplied};
use orogen_engine::PlannedOutputs;
use orogen_terragrunt::Unit;
use orogen_value::{Kind, Str, Value};

use super::PROBE;
use crate::providers::Neighbour;

/// When more outputs of one dependency change, they are followed together, which keeps the cost linear.
const MAX_FOLLOWED: usize = 16;

/// `read` are the outputs that the unit refers to. `evaluate` gives the unit with other outputs of this dependency.
pub fn add(
    inputs: &mut Supplied,
    Neighbour { stored, planned }: &Neighbour,
    read: Option<&BTreeSet<Option<Str>>>,
    evaluate: &dyn Fn(Value) -> Option<Unit>,
) {
    let (Some(planned), Some(read)) = (planned, read) else { return };
    let mut follow = |output: Option<&Str>, values| add_feed(inputs, planned, output, evaluate(values).as_ref());
    if planned.is_partial {
        return follow(None, Value::dynamic().into_marked(PROBE));
    }
    let is_read = |name: &&Str| read.contains(&None) || read.contains(&Some((*name).clone()));
    let marking = |is_chosen: &dyn Fn(&Str) -> bool| {
        let mark = |name, value: &Value| {
            if is_chosen(name) { with_changes_marked(stored.get(name), value) } else { value.clone() }
        };
        Value::object(planned.outputs.iter().map(|(name, value)| (name.clone(), mark(name, value))))
    };
    let changes = |name: &&Str| !stored.get(*name).is_some_and(|old| is_same(old, &planned.outputs[*name]));
    let changing: Vec<_> = planned.outputs.keys().filter(is_read).filter(changes).collect();
    if stored.keys().filter(is_read).any(|name| !planned.outputs.contains_key(name)) {
        // An output that goes leaves nothing to mark.
        follow(None, marking(&|_| false).into_marked(PROBE));
    } else if changing.len() > MAX_FOLLOWED {
        follow(None, marking(&|_| true));
    } else {
        changing.into_iter().for_each(|name| follow(Some(name), marking(&|other| other == name)));
    }
}

/// If the unit could not be evaluated with the mark, any input may be fed.
fn add_feed(inputs: &mut Supplied, planned: &PlannedOutputs, output: Option<&Str>, probed: Option<&Unit>) {
    let probed = probed.map(Unit::inputs);
    let named = inputs.named.iter_mut().map(|(name, input)| (Some(name), input));
    for (name, input) in named.chain(inputs.unnamed.as_mut().map(|input| (None, input))) {
        let found = probed.as_ref().and_then(|it| name.and_then(|name| it.named.get(name)).or(it.unnamed.as_ref()));
        let paths = found.map_or_else(|| vec![Vec::new()], |found| found.value.paths_marked(PROBE));
        if !paths.is_empty() {
            input.feeds.push(Feed {
                root: planned.root.clone(),
                output: output.cloned(),
                paths,
                awaits_objects: planned.awaits_objects,
                is_deferred: planned.is_partial,
            });
        }
    }
}

fn is_same(old: &Value, new: &Value) -> bool {
    old.known_equality(new) == Some(true)
}

fn with_changes_marked(old: Option<&Value>, new: &Value) -> Value {
    let Some(old) = old else { return new.marked(PROBE) };
    match (old.kind(), new.kind()) {
        _ if is_same(old, new) => new.clone(),
        (Kind::Map(olds) | Kind::Object(olds), Kind::Map(news) | Kind::Object(news))
            if olds.iter().map(|(key, _)| key).eq(news.iter().map(|(key, _)| key)) =>
        {
            new.map_children(|position, part| with_changes_marked(Some(&olds[position].1), part))
        }
        (Kind::List(olds) | Kind::Tuple(olds), Kind::List(news) | Kind::Tuple(news)) if olds.len() == news.len() => {
            new.map_children(|position, part| with_changes_marked(Some(&olds[position]), part))
        }
        _ => new.marked(PROBE),
    }
}
