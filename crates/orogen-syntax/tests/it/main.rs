#![allow(clippy::unwrap_used)]

mod bodies;
mod errors;
mod expressions;
mod format;
mod limits;
mod properties;

use orogen_syntax::{Body, Diagnostics, Expr, ExprKind, SourceFile, parse_file, parse_json_file, to_source};

fn native(source: &str) -> (Body, Diagnostics) {
    parse_file(&SourceFile::new("main.tf", source))
}

fn json(source: &str) -> (Body, Diagnostics) {
    parse_json_file(&SourceFile::new("main.tf.json", source))
}

fn valid((body, diagnostics): (Body, Diagnostics)) -> Body {
    assert!(diagnostics.is_empty(), "{diagnostics}");
    body
}

/// The expression of `x = SOURCE`.
fn expr(source: &str) -> Expr {
    valid(native(&format!("x = {source}\n"))).just_attributes().0.remove(0).expr
}

fn lines_and_summaries(diagnostics: &Diagnostics) -> Vec<(usize, &str)> {
    diagnostics.iter().map(|d| (d.span.as_ref().unwrap().line(), d.summary.as_str())).collect()
}

/// An expression's structure in prefix notation, free of spans.
fn shape(expr: &Expr) -> String {
    let head = match expr.kind() {
        ExprKind::Literal(value) => return to_source(value),
        ExprKind::Traversal(traversal) => return traversal.to_string(),
        ExprKind::BareKey(traversal) => return format!(":{traversal}"),
        ExprKind::SplatItem => return "_".into(),
        ExprKind::Access { steps, .. } => steps.iter().map(ToString::to_string).collect(),
        ExprKind::Call(call) => format!("{}{}", call.name, if call.expand_final { "..." } else { "" }),
        ExprKind::Unary { op, .. } => format!("{op:?}"),
        ExprKind::Binary { op, .. } => format!("{op:?}"),
        ExprKind::For(clause) => {
            let key = clause.key_name.as_ref().map(|key| format!("{key},")).unwrap_or_default();
            format!("For:{key}{}{}", clause.value_name, if clause.group { "..." } else { "" })
        }
        other => format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    let mut text = format!("({head}");
    expr.kind().for_each_child(&mut |child| text += &format!(" {}", shape(child)));
    text + ")"
}
