//! The text of `help symbols`.

use orogen_plan::Action;

use super::actions::{LEGEND, legend_text, push_symbol};
use crate::style::{BOLD, Style, put};
use crate::styled::StyledText;

const INSIDE_A_DIFF: &str = "
Inside a diff, + marks an attribute or element that is added, - one that is
removed, and ~ one that changes, from the left of -> to its right.

  (known after apply)     The value is chosen when the change is made.
  (sensitive value)       The value is hidden; -show-sensitive prints it.
  (write-only attribute)  The value is sent to the provider and never stored.
  # forces replacement    This attribute cannot be changed in place.
  # (2 unchanged ...)     That many parts are left out because they stay.
  # why:                  The change follows from another one, or from drift.
  # hint:                 A block in the configuration could avoid the change.

A block with no symbol is only moved to a new address, or imported.
";

pub fn symbols_help(style: &Style) -> String {
    let mut out = StyledText::new(style);
    out.push_str("Each change in a plan starts with a symbol.\n");
    let indented = Style { width: style.width.saturating_sub(4), ..*style };
    for action in LEGEND {
        let (meaning, header, line) = lesson(action);
        out.push('\n');
        push_symbol(&mut out, action);
        out.push(' ');
        out.paint(BOLD, legend_text(action));
        out.push_str("\n\n");
        for line in indented.wrapped(meaning).lines() {
            put!(out, "    {line}\n");
        }
        out.push_str("\n      ");
        push_symbol(&mut out, action);
        put!(out, " {header} {{\n            {line}\n          }}\n");
    }
    put!(out, "{INSIDE_A_DIFF}Run `{} why ADDRESS` to trace a change to its root.\n", style.program);
    out.into_terminal_text(style)
}

/// What an action means, and the header and one line of an example.
fn lesson(action: Action) -> (&'static str, &'static str, &'static str) {
    const SERVER: &str = r#"resource "aws_instance" "web""#;
    const NEW_IMAGE: &str = r#"~ ami = "ami-1" -> "ami-2" # forces replacement"#;
    match action {
        Action::Create => {
            ("The configuration declares an object that the state does not have.", SERVER, r#"+ ami = "ami-1""#)
        }
        Action::Update => ("The object is changed, and keeps its identity.", SERVER, "~ monitoring = false -> true"),
        Action::Delete => (
            "The object is deleted, because its block or its key is gone, or because the plan is to destroy.",
            SERVER,
            r#"- ami = "ami-1" -> null"#,
        ),
        Action::DeleteThenCreate => {
            ("The object is deleted, and then a new one is made. For a while there is none.", SERVER, NEW_IMAGE)
        }
        Action::CreateThenDelete => (
            "A new object is made, its dependents are updated, and then the old one is deleted. The resource, or one \
             that depends on it, sets create_before_destroy.",
            SERVER,
            NEW_IMAGE,
        ),
        Action::Read => (
            "A data source is read during apply, because its arguments are not known yet or because something that it \
             depends on is about to change.",
            r#"data "aws_subnet" "main""#,
            "+ id = (known after apply)",
        ),
        Action::ForgetThenCreate => (
            "A new object is made, and the old one leaves the state but lives on. The resource sets destroy = false.",
            SERVER,
            NEW_IMAGE,
        ),
        Action::Forget | Action::NoOp => (
            "The object leaves the state but lives on, as a removed block or destroy = false asks.",
            SERVER,
            r#"  id = "i-123""#,
        ),
    }
}
