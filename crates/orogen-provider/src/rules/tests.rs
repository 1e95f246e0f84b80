use orogen_value::{Marks, PathStep, Type, Value, format_path, json};

use super::*;
use crate::{Attribute, Block, Nesting};

fn schema() -> Block {
    let entry = || [("name", Attribute::optional(Type::String)), ("id", Attribute::optional_computed(Type::String))];
    Block::of(entry())
        .with_attribute("secret", Attribute::optional(Type::map(Type::String)).and_sensitive())
        .with_attribute("password", Attribute::optional(Type::String).and_write_only())
        .with_attribute("options", Attribute { computed: true, ..Attribute::nested(Nesting::Single, entry()) })
        .with_block("list", Nesting::List, Block::of(entry()))
        .with_block("set", Nesting::Set, Block::of(entry()))
        .with_block("map", Nesting::Map, Block::of(entry()))
}

/// An object from JSON in which "?" is unknown and whatever is left out is null.
fn object(text: &str) -> Value {
    let value = json::decode(text, schema().implied_type()).unwrap();
    open_question_marks(&value)
}

fn open_question_marks(value: &Value) -> Value {
    value.transform(|_, v| if v.as_str() == Some("?") { Value::unknown(Type::String) } else { v })
}

fn check_proposed(prior: &str, config: &str, expected: &str) {
    assert_eq!(proposed_new(&schema(), &object(prior), &object(config)), object(expected), "{prior} + {config}");
}

#[test]
fn computed_values_are_kept_unless_configured() {
    check_proposed("null", r#"{"name":"a"}"#, r#"{"name":"a"}"#);
    check_proposed(r#"{"name":"a","id":"1"}"#, "{}", r#"{"id":"1"}"#);
    check_proposed(r#"{"id":"1"}"#, r#"{"id":"?"}"#, r#"{"id":"?"}"#);
}

#[test]
fn nested_objects_pair_by_index_key_or_content() {
    check_proposed(
        r#"{"list":[{"name":"a","id":"1"}],"map":{"k":{"id":"2"},"gone":{"id":"3"}}}"#,
        r#"{"list":[{"name":"b"},{"name":"a"}],"map":{"k":{},"new":{}}}"#,
        r#"{"list":[{"name":"b","id":"1"},{"name":"a"}],"map":{"k":{"id":"2"},"new":{}}}"#,
    );
    check_proposed(
        r#"{"set":[{"name":"a","id":"1"},{"name":"b","id":"2"},{"name":"c","id":"3"}]}"#,
        r#"{"set":[{"name":"b"},{"name":"c","id":"4"},{"name":"d"}]}"#,
        r#"{"set":[{"name":"b","id":"2"},{"name":"c","id":"4"},{"name":"d"}]}"#,
    );
}

#[test]
fn a_nested_attribute_that_the_user_had_set_is_removed() {
    check_proposed(r#"{"options":{"name":"a","id":"1"}}"#, "{}", "{}");
    check_proposed(r#"{"options":{"id":"1"}}"#, "{}", r#"{"options":{"id":"1"}}"#);
}

#[test]
fn a_deferred_read_leaves_computed_attributes_unknown() {
    let planned = planned_data_read(&schema(), &object(r#"{"name":"a","options":{},"list":[{"id":"1"},{}]}"#));
    assert_eq!(planned, object(r#"{"name":"a","id":"?","options":{"id":"?"},"list":[{"id":"1"},{"id":"?"}]}"#));
}

fn plan_errors(prior: &str, config: &str, planned: &str) -> Vec<String> {
    let errors = check_plan(&schema(), &object(prior), &object(config), &object(planned));
    errors.iter().map(|error| format_path(&error.path)).collect()
}

#[test]
fn a_plan_may_keep_the_prior_value_or_fill_computed_ones() {
    assert!(plan_errors(r#"{"name":"A"}"#, r#"{"name":"a","password":"p"}"#, r#"{"name":"A","id":"?"}"#).is_empty());
    assert!(plan_errors("null", r#"{"set":[{"name":"a"}]}"#, r#"{"set":[{"name":"a","id":"?"}]}"#).is_empty());
}

#[test]
fn a_plan_may_not_override_the_configuration() {
    assert_eq!(plan_errors("null", r#"{"name":"a","id":"1"}"#, r#"{"name":"b","id":"?"}"#), [".id", ".name"]);
    assert_eq!(plan_errors(r#"{"name":"a"}"#, "{}", r#"{"name":"a"}"#), [".name"]);
    assert_eq!(plan_errors("null", r#"{"password":"p"}"#, r#"{"password":"p"}"#), [".password"]);
    assert_eq!(plan_errors("null", r#"{"list":[{}]}"#, r#"{"list":[{"name":"a"}]}"#), [".list[0].name"]);
    assert_eq!(plan_errors("null", r#"{"list":[{}],"set":[]}"#, r#"{"list":[],"set":[{}]}"#), [".list"]);
    assert_eq!(plan_errors("null", r#"{"map":{"a":{}}}"#, r#"{"map":{"b":{}}}"#), [r#".map["a"]"#]);
    assert_eq!(plan_errors("null", "{}", "null"), [""]);
}

#[test]
fn a_plan_may_have_any_number_of_blocks_in_a_set() {
    assert!(plan_errors("null", r#"{"set":[]}"#, r#"{"set":[{"id":"1"}]}"#).is_empty());
    assert!(plan_errors("null", r#"{"set":[{"id":"1"}]}"#, r#"{"set":[]}"#).is_empty());
    assert_eq!(plan_errors("null", r#"{"set":[]}"#, "{}"), [".set"]);
}

#[test]
fn nested_attributes_may_be_planned_as_the_peers_allow() {
    use Nesting::*;
    for (nesting, config, planned, is_valid) in [
        (Set, r#"[{"p":"1"}]"#, r#"[{"p":"1"},{"p":"2"}]"#, false),
        (Set, r#"[{"p":"1"}]"#, r#"[{"p":"1"},{"p":"?"}]"#, true),
        (Set, r#"[{"p":"1"}]"#, r#"[{"p":"*"}]"#, true),
        (Set, r#"[{"p":"1"}]"#, "[]", false),
        (Set, r#"[{"p":"**"}]"#, r#"[{"p":"1"}]"#, true),
        (List, r#"[{"p":"**"}]"#, r#"[{"p":"?"}]"#, false),
        (List, "[{}]", r#"[{"p":"*"}]"#, true),
        (List, r#"[{"p":"*"}]"#, r#"[{"p":"?"}]"#, true),
        (Map, r#"{"a":{}}"#, r#"{"a":{"p":"*"}}"#, true),
        (Single, r#"{"p":"*"}"#, r#"{"p":"?"}"#, true),
        (Single, r#"{"p":"*"}"#, r#"{"p":"1"}"#, false),
        (Single, "{}", r#"{"p":"*"}"#, false),
    ] {
        let block = Block::of([("r", Attribute::nested(nesting, [("p", Attribute::optional_computed(Type::String))]))]);
        // "*" makes its object unknown, and "**" the whole attribute.
        let value = |text: &str| {
            let value = json::decode(&format!(r#"{{"r":{text}}}"#), block.implied_type()).unwrap();
            open_question_marks(&value).transform(|path, value| {
                let is_open = value.get("p").and_then(Value::as_str) == Some("*");
                if is_open || (path.len() == 1 && text.contains("**")) { Value::unknown(value.ty()) } else { value }
            })
        };
        let errors = check_plan(&block, &block.null_value(), &value(config), &value(planned));
        assert_eq!(errors.is_empty(), is_valid, "{nesting:?} {config} {planned}");
    }
}

#[test]
fn unknown_blocks_must_stay_unknown() {
    let (schema, known) = (schema(), object(r#"{"list":[]}"#));
    let unknown = Value::unknown(schema.blocks["list"].implied_type());
    let open = known.replace_at(&[PathStep::Attr("list".into())], unknown).unwrap();
    let prior = schema.null_value();
    assert!(check_plan(&schema, &prior, &open, &open).is_empty());
    assert_eq!(check_plan(&schema, &prior, &open, &known).len(), 1);
    assert!(check_compatible(&schema, &open, &object(r#"{"list":[{},{}]}"#)).is_empty());
}

fn mismatches(planned: &str, actual: &str) -> Vec<String> {
    check_compatible(&schema(), &object(planned), &object(actual)).iter().map(|m| format_path(&m.path)).collect()
}

#[test]
fn only_unknown_values_may_change_after_the_plan() {
    assert!(mismatches(r#"{"id":"?","name":"?"}"#, r#"{"id":"1"}"#).is_empty());
    assert_eq!(mismatches(r#"{"id":"1"}"#, r#"{"id":"?","name":"a"}"#), [".id", ".name"]);
    assert_eq!(mismatches(r#"{"list":[{"id":"1"}]}"#, r#"{"list":[{"id":"2"}]}"#), [".list[0].id"]);
    assert_eq!(mismatches(r#"{"map":{"a":{}}}"#, r#"{"map":{"a":{},"b":{}}}"#), [r#".map["b"]"#]);
}

#[test]
fn blocks_are_not_compared_with_a_null_or_by_their_labels() {
    let blocks = r#"{"list":[{}],"set":[{}],"map":{"a":{"id":"1"}}}"#;
    assert!(mismatches(blocks, "{}").is_empty() && mismatches("{}", blocks).is_empty());
    assert!(mismatches(r#"{"map":{"a":{}}}"#, r#"{"map":{"b":{}}}"#).is_empty());
    assert_eq!(mismatches(r#"{"map":{"a":{}}}"#, r#"{"map":{"a":{"id":"1"}}}"#), [r#".map["a"].id"#]);
    assert_eq!(mismatches(r#"{"options":{}}"#, "{}"), [".options"]);
}

#[test]
fn only_a_null_without_a_type_may_be_filled() {
    let block = Block::of([("any", Attribute::computed(Type::Dynamic))]);
    let with = |value| Value::object([("any".into(), value)]);
    let filled = with(Value::string("x"));
    assert!(check_compatible(&block, &with(Value::null(Type::Dynamic)), &filled).is_empty());
    assert_eq!(check_compatible(&block, &with(Value::null(Type::String)), &filled).len(), 1);
}

#[test]
fn dropped_attributes_go_at_any_depth_and_the_rest_keeps_its_text() {
    let block = schema().with_attribute("any", Attribute::optional(Type::Dynamic));
    let pruned = |json| without_dropped_attributes(json, block.implied_type());
    assert_eq!(pruned(r#"{"any":{"old":1},"secret":{"old":"1"},"list":7,"options":null}"#), None);
    assert_eq!(
        pruned(r#"{"old":1,"id":1.00000000000000000001,"map":{"k":{"old":1}},"set":[{"id":"1","old":1},null]}"#)
            .unwrap(),
        r#"{"id":1.00000000000000000001,"map":{"k":{}},"set":[{"id":"1"},null]}"#
    );
}

#[test]
fn a_set_may_shrink_but_not_grow() {
    let two = r#"{"set":[{"name":"a","id":"?"},{"name":"?","id":"1"}]}"#;
    assert!(mismatches(two, r#"{"set":[{"name":"a","id":"1"}]}"#).is_empty());
    assert_eq!(mismatches(two, r#"{"set":[{"name":"b","id":"1"}]}"#), [".set"]);
    assert_eq!(mismatches(r#"{"set":[{"id":"?"}]}"#, r#"{"set":[{"id":"1"},{"id":"2"}]}"#), [".set"]);
}

#[test]
fn a_mismatch_in_a_sensitive_attribute_hides_its_keys_and_values() {
    let found = check_compatible(&schema(), &object(r#"{"secret":{"a":"1"}}"#), &object(r#"{"secret":{"b":"2"}}"#));
    let [mismatch] = &found[..] else { panic!("{found:?}") };
    assert_eq!(format_path(&mismatch.path), ".secret");
    assert!(mismatch.planned.marks().contains(Marks::SENSITIVE) && mismatch.actual.marks().contains(Marks::SENSITIVE));
}

#[test]
fn repairs_touch_only_their_own_members() {
    let value = object(r#"{"name":"a","password":"p"}"#);
    assert_eq!(null_write_only(&schema(), &value), object(r#"{"name":"a"}"#));
    let normalized = object(r#"{"name":"a","password":"p","list":[],"set":[],"map":{}}"#);
    assert_eq!(normalize_legacy(&schema(), &value), normalized);
}

/// A configuration in which each `id` is either set or left to the provider.
fn random_config(rng: &mut fastrand::Rng) -> Value {
    let entry =
        |rng: &mut fastrand::Rng| format!(r#""name":"{}","id":{}"#, rng.u8(..3), ["null", r#""x""#][rng.usize(..2)]);
    let entries =
        |rng: &mut fastrand::Rng| (0..rng.u8(..5)).map(|_| format!("{{{}}}", entry(rng))).collect::<Vec<_>>().join(",");
    let (top, keyed, list, set) = (entry(rng), entry(rng), entries(rng), entries(rng));
    object(&format!(r#"{{{top},"map":{{"{}":{{{keyed}}}}},"list":[{list}],"set":[{set}]}}"#, rng.u8(..2)))
}

#[test]
fn a_proposal_is_a_valid_plan_and_an_unchanged_configuration_proposes_no_change() {
    let (schema, mut rng) = (schema(), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let (first, second) = (random_config(&mut rng), random_config(&mut rng));
        let created = first.transform(|path, value| match path.last() {
            Some(PathStep::Attr(name)) if name == "id" && value.is_null() => Value::string(["a", "z"][rng.usize(..2)]),
            _ => value,
        });
        assert_eq!(proposed_new(&schema, &created, &first), created);
        let proposed = proposed_new(&schema, &created, &second);
        assert!(check_plan(&schema, &created, &second, &proposed).is_empty(), "{created:?} {second:?}");
    }
}
