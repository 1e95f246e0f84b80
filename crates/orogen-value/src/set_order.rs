//! The order of a set's elements. It shows in states and in `for` expressions, so it is the peers' order exactly.

use std::cmp::Ordering;

use crate::{Kind, Notation, Value, text};

/// Sorts unmarked elements of one type and drops duplicates. Anything holding an unknown equals nothing.
pub(crate) fn arrange(mut items: Vec<Value>) -> Vec<Value> {
    if items.len() < 2 {
        return items;
    }
    if items.iter().all(|item| item.len().is_none()) {
        items.sort_by(compare_scalars);
        items.dedup_by(|a, b| a.is_known() && a == b);
        return items;
    }
    let mut keyed: Vec<_> = items.into_iter().map(|item| ((rank(&item), sort_key(&item)), item)).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    let mut arranged: Vec<Value> = Vec::with_capacity(keyed.len());
    // Keys round numbers, so elements with one key may still differ.
    for run in keyed.chunk_by(|a, b| a.0 == b.0) {
        let start = arranged.len();
        for (_, item) in run {
            if !item.is_wholly_known() || !arranged[start..].contains(item) {
                arranged.push(item.clone());
            }
        }
    }
    arranged
}

fn rank(value: &Value) -> u8 {
    match value.kind() {
        Kind::Unknown(_) => 1,
        Kind::Null(_) => 2,
        _ => 0,
    }
}

fn compare_scalars(a: &Value, b: &Value) -> Ordering {
    match (a.kind(), b.kind()) {
        (Kind::String(a), Kind::String(b)) => a.cmp(b),
        (Kind::Number(a), Kind::Number(b)) => a.compare(b),
        (Kind::Bool(a), Kind::Bool(b)) => a.cmp(b),
        _ => rank(a).cmp(&rank(b)).then_with(|| a.type_ref().keyword().cmp(b.type_ref().keyword())),
    }
}

/// Containers sort by a text form of their contents, which puts `[10]` before `[1]`.
fn sort_key(value: &Value) -> String {
    let mut key = String::new();
    push_key(&mut key, value);
    key
}

fn push_key(key: &mut String, value: &Value) {
    let mut push_children = |open, close| {
        key.push(open);
        for child in value.children() {
            push_key(key, child);
            key.push(';');
        }
        key.push(close);
    };
    match value.kind() {
        Kind::List(_) | Kind::Set(_) => push_children('[', ']'),
        Kind::Tuple(_) | Kind::Object(_) => push_children('<', '>'),
        Kind::Null(_) => key.push('~'),
        Kind::Unknown(_) => key.push('?'),
        Kind::Bool(value) => key.push(if *value { 'T' } else { 'F' }),
        Kind::Number(number) => key.push_str(&number.format(Notation::General, Some(10))),
        Kind::String(string) => text::push_quoted(key, string),
        Kind::Map(fields) => {
            key.push('{');
            for (name, child) in fields.iter() {
                text::push_quoted(key, name);
                key.push(':');
                push_key(key, child);
                key.push(';');
            }
            key.push('}');
        }
    }
}
