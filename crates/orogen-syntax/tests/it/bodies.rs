use orogen_syntax::{Body, BodySchema};

use crate::{json, lines_and_summaries, native, valid};

fn schema() -> BodySchema {
    BodySchema::new().required("size").optional("name").block("rule", &[]).block("dynamic", &["type"])
}

fn outline(body: &Body) -> Vec<String> {
    let (content, diagnostics) = body.content(&schema());
    assert!(diagnostics.is_empty(), "{diagnostics}");
    let attributes = content.attributes.iter().map(|a| format!("{}={}", a.name, a.expr.span().text()));
    let blocks = content.blocks.iter().map(|b| format!("{}:{}", b.kind, b.generated_kind()));
    attributes.chain(blocks).collect()
}

#[test]
fn both_syntaxes_give_the_same_content() {
    let from_native = valid(native("size = 1\nrule {}\nrule {}\ndynamic \"rule\" {}\n"));
    let from_json = valid(json(r#"[{"//": "note", "size": 1}, {"rule": [{}, {}], "dynamic": {"rule": {}}}]"#));
    assert_eq!(outline(&from_native), ["size=1", "rule:rule", "rule:rule", "dynamic:rule"]);
    assert_eq!(outline(&from_json), outline(&from_native));
}

#[test]
fn mismatches_are_reported_with_hints() {
    let (_, diagnostics) = valid(native("\nrule \"x\" {}\nnmae = 1\nsize {}\n")).content(&schema());
    let expected = [
        (2, "Extraneous label for rule"),
        (3, "Unsupported argument"),
        (4, "Unsupported block type"),
        (1, "Missing required argument"),
    ];
    assert_eq!(lines_and_summaries(&diagnostics), expected);
    assert!(diagnostics[1].detail.ends_with("Did you mean \"name\"?"));
}

#[test]
fn partial_content_leaves_the_rest() {
    for body in [native("count = 2\nsize = 1\n"), json(r#"{"count": 2, "size": 1}"#)] {
        let (content, rest, _) = valid(body).partial_content(&BodySchema::new().optional("count"));
        assert_eq!(content.expr("count").unwrap().span().text(), "2");
        assert_eq!(outline(&rest), ["size=1"]);
    }
}

#[test]
fn an_override_replaces_attributes_and_whole_kinds_of_block() {
    let base = valid(native("size = 1\nname = 2\nrule {}\nrule {}\n"));
    let merged = base.overridden_by(valid(json(r#"{"name": 3, "dynamic": {"rule": {}}}"#)));
    assert_eq!(outline(&merged), ["size=1", "name=3", "dynamic:rule"]);
}

#[test]
fn joined_bodies_may_not_repeat_an_attribute() {
    let joined = valid(native("size = 1\n")).joined_with(valid(native("\nsize = 2\n")));
    assert_eq!(lines_and_summaries(&joined.content(&schema()).1), [(2, "Duplicate argument")]);
}
