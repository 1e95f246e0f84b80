use orogen_config::{TypedBody, body_traversals};
use orogen_expr::{Environment, Scope};
use orogen_provider::{Attribute, Block, Nesting};
use orogen_syntax::{Body, Diagnostic, SourceFile, Traversal, parse_file, parse_json_file};
use orogen_value::{Marks, PathStep, Type, Value, format_path};

use crate::{config, summaries, to_json};

fn schema() -> Block {
    let text = || Attribute::optional(Type::String);
    let rule = Block::of([("port", Attribute::required(Type::Number))]).with_block(
        "tag",
        Nesting::Set,
        Block::of([("name", text())]),
    );
    let route = Type::object([("to".into(), Type::String), ("via".into(), Type::String)]);
    let mut block = Block::of([
        ("id", Attribute::computed(Type::String)),
        ("route", Attribute::optional(Type::list(route))),
        ("disk", Attribute::nested(Nesting::Single, [("size", Attribute::required(Type::Number)), ("kind", text())])),
    ])
    .with_block("rule", Nesting::List, rule)
    .with_block("named", Nesting::Map, Block::of([("text", text())]));
    block.blocks.get_mut("rule").unwrap().max_items = 3;
    block
}

/// Knows the names `unknown` and `secret`.
struct TestScope(Environment);

impl Scope for TestScope {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        match traversal.root.as_str() {
            "unknown" => Ok((Value::dynamic(), 0)),
            "secret" => Ok((Value::tuple(vec![Value::int(1)]).marked(Marks::SENSITIVE), 0)),
            other => panic!("unexpected reference to {other}"),
        }
    }

    fn environment(&self) -> &Environment {
        &self.0
    }
}

fn body(text: &str) -> Body {
    let source = SourceFile::new("main.tf", text);
    let (body, diagnostics) = if text.starts_with('{') { parse_json_file(&source) } else { parse_file(&source) };
    assert!(diagnostics.is_empty(), "{diagnostics}");
    body
}

fn evaluate_with(schema: &Block, text: &str) -> Result<Value, Vec<String>> {
    let (typed, diagnostics) = TypedBody::resolve(&body(text), schema);
    let value = diagnostics
        .into_result(())
        .and_then(|()| typed.evaluate(schema, &TestScope(Environment::new(&orogen_host::Files::new(&crate::env())))));
    value.inspect(|value| assert_eq!(value.type_ref(), schema.implied_type())).map_err(|errors| summaries(&errors))
}

fn evaluate(text: &str) -> Result<Value, Vec<String>> {
    evaluate_with(&schema(), text)
}

fn field(text: &str, name: &str) -> String {
    to_json(evaluate(text).unwrap().get(name).unwrap())
}

const NESTED_DYNAMIC: &str = r#"rule { port = "1" }
dynamic "rule" {
  for_each = { a = 2 }
  content {
    port = rule.value
    dynamic "tag" {
      for_each = [rule.key]
      iterator = it
      content { name = "${rule.key}${it.key}" }
    }
  }
}"#;

#[test]
fn dynamic_blocks_nest_and_mix_with_written_ones() {
    assert_eq!(field(NESTED_DYNAMIC, "rule"), r#"[{"port":1,"tag":[]},{"port":2,"tag":[{"name":"a0"}]}]"#);
    let labelled = r#"{"named": {"b": {}}, "dynamic": {"named": {"for_each": ["a"], "labels": ["${named.value}"], "content": {}}}}"#;
    assert_eq!(field(labelled, "named"), r#"{"a":{"text":null},"b":{"text":null}}"#);
}

#[test]
fn for_each_passes_on_being_unknown_or_marked() {
    let over = |name| {
        evaluate(&format!("rule {{ port = 1 }}\ndynamic \"rule\" {{\nfor_each = {name}\ncontent {{ port = 2 }}\n}}"))
    };
    assert!(!over("unknown").unwrap().get("rule").unwrap().is_known());
    let marked = over("secret").unwrap().paths_marked(Marks::SENSITIVE);
    assert_eq!(Vec::from_iter(marked.iter().map(|path| format_path(path))), [".rule[1].port"]);
    assert_eq!(over("null").unwrap_err(), ["3 Invalid dynamic for_each value"]);
    assert_eq!(over("[1, 2, 3]").unwrap_err(), ["2 Too many rule blocks"]);
}

#[test]
fn attributes_may_be_blocks_and_nested_attributes_may_be_left_out() {
    assert_eq!(field("route { to = 1 }", "route"), r#"[{"to":"1","via":null}]"#);
    assert_eq!(field("route = []", "route"), "[]");
    assert_eq!(field("dynamic \"route\" {\nfor_each = []\ncontent {}\n}", "route"), "null");
    assert_eq!(field("disk = { size = \"8\" }", "disk"), r#"{"kind":null,"size":8}"#);
}

#[test]
fn errors_point_at_the_argument() {
    let errors = |text| evaluate(text).unwrap_err();
    assert_eq!(errors("disk = {}\nid = 1"), ["1 Incorrect attribute value type", "2 Value for a read-only attribute"]);
    assert_eq!(errors("\nrule {\n}"), ["2 Missing required argument"]);
    assert_eq!(errors("named \"a\" {}\nnamed \"a\" {}"), ["2 Duplicate named block"]);
    assert_eq!(errors("dynamic \"rules\" {}"), ["1 Unsupported block type"]);
    assert_eq!(errors("dynamic \"rule\" { for_each = [] }"), ["1 Invalid dynamic block"]);

    let mut demanding = schema();
    demanding.blocks.get_mut("rule").unwrap().min_items = 1;
    assert_eq!(evaluate_with(&demanding, "route = []").unwrap_err(), ["1 Insufficient rule blocks"]);
}

#[test]
fn references_leave_out_iterators_and_paths_find_their_line() {
    let body = body(&NESTED_DYNAMIC.replace("a = 2", "a = var.a").replace("${it.key}", "${it.key}${local.b}"));
    let body = Body::empty(body.span().clone()).overridden_by(body);
    let typed = TypedBody::resolve(&body, &schema()).0;
    for found in [typed.traversals(), typed.argument_traversals("rule"), body_traversals(&body)] {
        assert_eq!(Vec::from_iter(found.iter().map(Traversal::to_string)), ["var.a", "local.b"]);
    }
    let line = |index| {
        let path = [PathStep::Attr("rule".into()), PathStep::Index(index), PathStep::Attr("port".into())];
        typed.span_of(&path).unwrap().line()
    };
    assert_eq!([line(0), line(1), line(2)], [1, 5, 5]);
}

#[test]
fn ignore_changes_is_checked_against_the_schema() {
    let config = config(
        "resource \"a_b\" \"c\" {\nlifecycle {\nignore_changes = [rule[0].port, named[\"a\"], id,\nrule.port,\nrule[0].tag[0],\ndisk.sise]\n}\n}",
    );
    let resource = config.root().resources.values().next().unwrap();
    let ignored = &resource.lifecycle.ignore_changes;
    assert_eq!(
        summaries(&ignored.check(&schema())),
        [4, 5, 6].map(|line| format!("{line} Invalid ignore_changes entry"))
    );
    assert_eq!(summaries(&ignored.check_redundant(&schema(), &resource.header)), ["1 Redundant ignore_changes entry"]);
}
