//! The notes, the summary, the Markdown and the page, from one small plan.

use orogen_plan::{Action, Cause, Change, Hint, Link, LinkKind, Plan};
use orogen_provider::{Attribute, Block};
use orogen_render::{Style, plan_html, plan_markdown, plan_summary, plan_text};
use orogen_value::{Marks, PathStep, Type, Value};

use crate::support::{change, plan};

const HOSTILE: &str = "module.app.shapes_t.page[\"</summary><script>alert(1)</script>\"]";

fn object(text: &str) -> Value {
    let secret = Value::string("hunter2").marked(Marks::SENSITIVE);
    Value::object([("text".into(), Value::string(text)), ("token".into(), secret)])
}

fn sample() -> Plan {
    let block = Block::of(["text", "token"].map(|name| (name, Attribute::optional(Type::String))));
    let none = || Value::null(Type::Dynamic);
    let replaced = Change {
        replace_paths: vec![vec![PathStep::Attr("text".into())]],
        causes: vec![
            Cause::Argument { name: "text".into(), place: None, forces_replacement: true, from: vec![1] },
            Cause::ForcedOrder { by: "shapes_t.listener".into(), place: None },
        ],
        ..change("module.zone.shapes_t.subnet", Action::CreateThenDelete, object("a"), object("b"))
    };
    let changes = vec![
        change("shapes_t.network", Action::Update, object("a"), object("b")),
        change(HOSTILE, Action::Create, none(), object("```\n- not removed\n</pre>\x1b[31m")),
        change("module.zone.shapes_t.added", Action::Create, none(), object("c")),
        change("module.zone.shapes_t.old", Action::Delete, object("c"), none()),
        replaced,
    ];
    let link = |subject: &str, kind, from| Link {
        subject: subject.into(),
        place: None,
        kind,
        from,
        edit: None,
        name: String::new(),
        rank: 0,
    };
    let links = vec![
        link("shapes_t.network.text", LinkKind::Change(changes[0].addr.clone()), vec![]),
        link("module.zone.var.network", LinkKind::Value, vec![0]),
    ];
    let hints = vec![Hint::Rename { from: changes[3].addr.clone(), to: changes[2].addr.clone() }];
    Plan { links, hints, ..plan(&block, changes) }
}

#[test]
fn only_surprising_changes_have_notes() {
    let text = plan_text(&sample(), &Style::default());
    let notes: Vec<_> = text.lines().filter(|line| line.contains("# why:") || line.contains("# hint:")).collect();
    let hint = "  # hint: looks like a rename to module.zone.shapes_t.added; `orogen fix` writes the moved block";
    let why = "  # why: text comes from shapes_t.network, which is updated; \
               create_before_destroy is forced by shapes_t.listener, which depends on it";
    assert_eq!(notes, [hint, why]);
}

#[test]
fn the_summary_puts_destruction_first() {
    let want = format!(
        "
module.zone
  - module.zone.shapes_t.old     looks like a rename to module.zone.shapes_t.added
+/- module.zone.shapes_t.subnet  forced by text
  + module.zone.shapes_t.added

root module
  ~ shapes_t.network  text

module.app
  + {HOSTILE}

Plan: 3 to add, 1 to change, 2 to destroy.
"
    );
    assert_eq!(plan_summary(&sample(), &Style::default()), want);
}

#[test]
fn documents_hide_secrets_even_when_asked_to_show_them() {
    let style = Style { show_sensitive: true, ..Style::default() };
    assert!(plan_text(&sample(), &style).contains("hunter2"));
    for document in [plan_markdown(&sample(), &style, false), plan_html(&sample(), &style)] {
        assert!(document.contains("(sensitive value)") && !document.contains("hunter2") && !document.contains('\x1b'));
    }
}

#[test]
fn text_stays_text_in_markdown() {
    let markdown = plan_markdown(&sample(), &Style::default(), false);
    assert!(markdown.contains("page[&quot;&lt;/summary&gt;&lt;script&gt;"), "{markdown}");
    let fenced = markdown.split("````").nth(1).unwrap();
    assert!(fenced.contains("\n+       text  = <<-EOT\n            ```\n            - not removed\n"), "{fenced}");
}

#[test]
fn text_stays_text_in_the_page() {
    let page = plan_html(&sample(), &Style::default());
    assert_eq!(page.matches("<script").count(), 1);
    assert_eq!(page.matches("<pre>").count(), page.matches("</pre>").count());
    assert_eq!(page.matches("<i ").count(), page.matches("</i>").count());
    assert_eq!(page.matches("<path ").count(), 1);
}
