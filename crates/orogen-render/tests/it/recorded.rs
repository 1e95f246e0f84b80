//! Diffs of every shape of schema, against what OpenTofu 1.11.5 printed for a provider that has them all.
//!
//! In `diffs.txt`, a line that starts with `===` holds a change as the plan JSON gives it, and its text follows.

use std::collections::BTreeMap;
use std::fs;

use orogen_plan::{Action, Change};
use orogen_provider::{Attribute, Block, Nesting};
use orogen_render::{Style, plan_text};
use orogen_value::{Marks, PathStep, Str, Type, Value, json};
use serde_json::Value as Json;

use crate::support;

#[test]
fn diffs_match_the_recordings() {
    let schema = block(&serde_json::from_str(&fs::read_to_string("tests/fixtures/schema.json").unwrap()).unwrap());
    let recordings = fs::read_to_string("tests/fixtures/diffs.txt").unwrap();
    let cases: Vec<_> = recordings.split("=== ").filter_map(|case| case.split_once('\n')).collect();
    assert!(!cases.is_empty());
    let mut failures = String::new();
    for (recorded, want) in cases {
        let plan = support::plan(&schema, vec![change(&serde_json::from_str(recorded).unwrap())]);
        let text = plan_text(&plan, &Style::default());
        let got = &text[text.find("  # ").unwrap()..text.rfind("\nPlan: ").unwrap()];
        if got != want {
            failures += &format!("=== {recorded}\n{}", similar::TextDiff::from_lines(want, got).unified_diff());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

fn nesting(owner: &Json) -> Nesting {
    match owner["nesting_mode"].as_str().unwrap() {
        "list" => Nesting::List,
        "set" => Nesting::Set,
        "map" => Nesting::Map,
        _ => Nesting::Single,
    }
}

fn attribute(schema: &Json) -> Attribute {
    let plain = match schema.get("nested_type") {
        Some(nested) => Attribute::nested(
            nesting(nested),
            members(&nested["attributes"]).map(|(name, a)| (name.as_str(), attribute(a))),
        ),
        None => Attribute::optional(json::decode_type(&schema["type"].to_string()).unwrap()),
    };
    let flag = |name: &str| schema[name] == true;
    Attribute { computed: flag("computed"), sensitive: flag("sensitive"), write_only: flag("write_only"), ..plain }
}

fn block(schema: &Json) -> Block {
    let flat = Block::of(members(&schema["attributes"]).map(|(name, a)| (name.as_str(), attribute(a))));
    members(&schema["block_types"])
        .fold(flat, |all, (name, nested)| all.with_block(name, nesting(nested), block(&nested["block"])))
}

fn change(recorded: &Json) -> Change {
    let action = match recorded["actions"].to_string().as_str() {
        r#"["create"]"# => Action::Create,
        r#"["update"]"# => Action::Update,
        r#"["delete"]"# => Action::Delete,
        _ => Action::DeleteThenCreate,
    };
    let before = value(&recorded["before"], &Json::Null, &recorded["before_sensitive"]);
    let after = value(&recorded["after"], &recorded["after_unknown"], &recorded["after_sensitive"]);
    let step = |step: &Json| match step.as_u64() {
        Some(index) => PathStep::Index(index as usize),
        None => PathStep::Attr(step.as_str().unwrap().into()),
    };
    let paths = recorded["replace_paths"].as_array().into_iter().flatten();
    let replace_paths = paths.map(|path| path.as_array().unwrap().iter().map(step).collect()).collect();
    Change { replace_paths, ..support::change(recorded["address"].as_str().unwrap(), action, before, after) }
}

/// Joins a value with its two masks. The types of its parts come from the schema, so tuples and objects serve.
fn value(known: &Json, unknown: &Json, sensitive: &Json) -> Value {
    let plain = match known {
        _ if *unknown == true => Value::dynamic(),
        Json::Null => Value::null(Type::Dynamic),
        Json::Array(items) => {
            Value::tuple((0..items.len()).map(|at| value(&known[at], &unknown[at], &sensitive[at])).collect())
        }
        Json::Object(_) => {
            let keys = members(known).chain(members(unknown)).chain(members(sensitive)).map(|(key, _)| key);
            let fields = keys.map(|key| (Str::from(key), value(&known[key], &unknown[key], &sensitive[key])));
            Value::object(fields.collect::<BTreeMap<_, _>>())
        }
        _ => json::decode_implied(&known.to_string()).unwrap(),
    };
    if *sensitive == true { plain.marked(Marks::SENSITIVE) } else { plain }
}
