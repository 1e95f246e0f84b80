//! Features that the corpus cannot record: type constraints, the console, and functions newer than its source.

use orogen_expr::{TypeConstraint, console_format, signatures, type_to_source};

use crate::fixture::{Fixture, parse};

fn console(source: &str) -> String {
    let mut fixture = Fixture::new();
    fixture.environment.console = true;
    fixture
        .evaluate(source)
        .map_or_else(|errors| format!("error: {}", errors[0].detail), |value| console_format(&value))
}

#[track_caller]
fn check_all_true(sources: &[&str]) {
    for source in sources {
        assert_eq!(console(source), "true", "{source}");
    }
}

#[test]
fn optional_attributes_take_defaults_at_every_depth() {
    check_all_true(&[
        r#"convert({}, object({ a = optional(string, 1), b = optional(number) })) == { a = "1", b = tonumber(null) }"#,
        "convert({ a = null }, object({ a = optional(number, 1) })).a == 1",
        "convert({}, object({ a = optional(object({ b = optional(number, 2) }), {}) })).a.b == 2",
        "convert({}, object({ a = optional(object({ b = optional(number, 2) })) })).a == null",
        "convert([{}, { a = 3 }], list(object({ a = optional(number, 1) })))[*].a == tolist([1, 3])",
        "convert({ k = [{}] }, map(set(object({ a = optional(bool, true) })))).k == toset([{ a = true }])",
        "convert([1, {}], tuple([string, object({ a = optional(any, []) })]))[1].a == []",
        r#"convert([{ a = 1 }, { a = "x" }], list(object({ a = any })))[0].a == "1""#,
        "convert(null, object({ a = optional(number, 1) })) == null",
        r#"convert({ a = local.unknown.string }, object({ a = optional(string, "") })).a != null"#,
        "issensitive(convert({ a = sensitive(null) }, object({ a = optional(number, 1) })).a)",
    ]);
}

#[test]
fn type_expressions() {
    let read = |source| TypeConstraint::parse(&parse(source).unwrap()).map(|constraint| type_to_source(&constraint.ty));
    let nested = "object({ a = optional(list(any)), b = tuple([bool, map(string)]) })";
    assert_eq!(read(nested).unwrap(), nested);
    assert_eq!(read("map").unwrap(), "map(any)");
    for (source, problem) in [
        ("strnig", r#"Did you mean "string"?"#),
        (r#""string""#, "without quotes"),
        ("list(set)", "as in set(string)"),
        ("optional(string)", "Only the attributes"),
        ("object({ a = string, a = bool })", "declared twice"),
        (r#"object({ a = optional(number, "x") })"#, "a number is required"),
        ("object({ a = optional(number, var.x) })", "Only a constant"),
    ] {
        let errors = read(source).unwrap_err();
        assert!(errors[0].detail.contains(problem), "{source}: {errors}");
    }
}

#[test]
fn assumptions_refine_unknowns_and_check_known_values() {
    check_all_true(&[
        "assumenotnull(local.unknown.string) != null",
        r#"assumestringprefix(local.id, "vpc-") != "subnet-1""#,
        r#"assumeequal(local.id, "a") == "a""#,
        r#"assumeequal("1", 1) == 1"#,
        "length(assumelistlengthmin(local.unknown.list, 1)) != 0",
        "length(assumemaplengthmax(local.unknown.map, 2)) < 3",
        "length(assumelistlength(assumenotnull(local.unknown.list), 2, 2)) == 2",
        "assumesetlength([1, 1], 1, 1) == toset([1])",
        "!can(assumenotnull(null))",
        "!can(assumenotnull(local.unknown.any))",
        "!can(assumeequal(1, 2))",
        r#"!can(assumestringprefix("subnet-1", "vpc-"))"#,
        r#"!can(assumestringprefix("subnet-${local.id}", "vpc-"))"#,
        "!can(assumelistlengthmax([1, 2], 1))",
    ]);
}

#[test]
fn tfvars_functions() {
    check_all_true(&[
        r#"provider::terraform::encode_tfvars({ a = [1], bc = { d = "x" } }) == "a = [1]\nbc = {\n  d = \"x\"\n}\n""#,
        r#"provider::terraform::encode_expr([{ x = 1, yy = null }, {}]) == "[{\n  x  = 1\n  yy = null\n}, {}]""#,
        r#"provider::terraform::decode_tfvars("a = [1]\nb = null") == { a = [1], b = null }"#,
        r#"!can(provider::terraform::decode_tfvars("a = b"))"#,
        r#"!can(provider::terraform::encode_tfvars({ "a b" = 1 }))"#,
    ]);
}

#[test]
fn console_shows_values() {
    let source = r#"{ a = tolist(["x\ny"]), b = var.nulls.map, c = sensitive(1), d = local.id, e = toset([]) }"#;
    let expected = r#"{
  "a" = tolist([
    <<-EOT
    x
    y
    EOT,
  ])
  "b" = tomap(null) /* of string */
  "c" = (sensitive value)
  "d" = (known after apply)
  "e" = toset([])
}"#;
    assert_eq!(console(source), expected);
}

#[test]
fn console_shows_types() {
    assert_eq!(console("type(tolist([{ a = [] }]))"), "list(\n    object({\n        a: tuple([]),\n    }),\n)");
    assert!(console("[type(1)]").contains("as the outermost call"));
}

#[test]
fn every_function_is_described() {
    let signatures = signatures();
    assert!(signatures.contains_key("core::lookup"));
    for (name, signature) in signatures {
        assert!(signature.description.ends_with('.'), "{name}");
    }
}

#[test]
fn contains_looks_for_null() {
    check_all_true(&[
        r#"contains(["a", null], null)"#,
        r#"contains(toset(["a", null]), var.nulls.string)"#,
        r#"!contains(["a", "b"], null)"#,
        r#"!contains([], null)"#,
    ]);
}

#[test]
fn an_ipv6_prefix_grows_by_more_than_32_bits() {
    check_all_true(&[
        r#"cidrsubnets("fd00::/16", 48, 48, 40) == tolist(["fd00::/64", "fd00:0:0:1::/64", "fd00:0:0:100::/56"])"#,
        r#"cidrsubnets("::/0", 128)[0] == "::/128""#,
        r#"!can(cidrsubnets("0.0.0.0/0", 33)) && !can(cidrsubnets("fd00::/16", 113))"#,
    ]);
}
