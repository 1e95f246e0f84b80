//! Checks one assertion, and explains its failure.

use std::collections::BTreeSet;

use orogen_config::Condition;
use orogen_expr::{Scope, evaluate};
use orogen_syntax::{BinaryOp, Diagnostic, Diagnostics, Expr, ExprKind};
use orogen_value::{Path, PathStep, Type, Value, convert, describe, format_path};

use crate::Status;

/// How many differences between two values are listed.
const MAX_DIFFERENCES: usize = 10;

/// `summary` heads the error for a condition that is false.
pub fn check(rule: &Condition, summary: &str, scope: &dyn Scope) -> (Status, Diagnostics) {
    let mut diagnostics = Diagnostics::new();
    let holds = diagnostics.collect(typed(&rule.condition, &Type::Bool, "Invalid condition result", scope));
    let message = diagnostics.collect(typed(&rule.error_message, &Type::String, "Invalid error message", scope));
    let (Some(holds), Some(message)) = (holds, message) else { return (Status::Error, diagnostics) };
    let (status, error) = match holds.as_bool() {
        Some(true) => return (Status::Pass, diagnostics),
        Some(false) => (Status::Fail, Diagnostic::error(summary, shown_message(&message))),
        None if holds.is_null() => {
            (Status::Error, Diagnostic::error("Invalid condition result", "A bool is required, and this is null."))
        }
        None => {
            let detail = "The condition depends on a value that is not known. If it comes from the apply, use \
                          command = apply; if it comes from a mock, set override_during = plan there.";
            (Status::Error, Diagnostic::error("Unknown condition value", detail))
        }
    };
    let mut error = error.at(rule.condition.span());
    error.values = referenced_values(&rule.condition, scope);
    explain_comparisons(&rule.condition, scope, &mut error.values);
    (status, error.into())
}

fn typed(expr: &Expr, ty: &Type, summary: &str, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    let value = evaluate(expr, scope)?;
    convert(&value, ty).map_err(|_| {
        let detail = format!("This must be {}, and it is {}.", ty.with_article(), value.ty().with_article());
        Diagnostic::error(summary, detail).at(expr.span()).into()
    })
}

fn shown_message(message: &Value) -> &str {
    match message.as_str() {
        _ if !message.marks().is_empty() => {
            "The condition does not hold. Its message is hidden, as it uses a secret value."
        }
        Some(text) => text.trim(),
        None => "The condition does not hold. Its message is null, or is not known yet.",
    }
}

fn referenced_values(condition: &Expr, scope: &dyn Scope) -> Vec<(String, String)> {
    let mut seen = BTreeSet::new();
    let distinct = condition.traversals().into_iter().filter(|traversal| seen.insert(traversal.to_string()));
    distinct
        .filter_map(|traversal| {
            let (name, span) = (traversal.to_string(), traversal.span.clone());
            let value = evaluate(&Expr::new(ExprKind::Traversal(traversal), span), scope).ok()?;
            Some((name, format!("is {}", describe(&value))))
        })
        .collect()
}

/// Says how the sides differ, for each `==` that must hold for the condition to.
fn explain_comparisons(condition: &Expr, scope: &dyn Scope, notes: &mut Vec<(String, String)>) {
    let is_plain = |side: &Expr| matches!(side.kind(), ExprKind::Literal(_) | ExprKind::Traversal(_));
    match condition.kind() {
        ExprKind::Parenthesized(inner) => explain_comparisons(inner, scope, notes),
        ExprKind::Binary { op: BinaryOp::And, left, right } => {
            explain_comparisons(left, scope, notes);
            explain_comparisons(right, scope, notes);
        }
        ExprKind::Binary { op: BinaryOp::Equal, left, right } => {
            let (Ok(ours), Ok(theirs)) = (evaluate(left, scope), evaluate(right, scope)) else { return };
            let is_shown_already = is_plain(left) && is_plain(right) && ours.len().is_none();
            if !is_shown_already && ours.equals(&theirs).as_bool() == Some(false) {
                let mut differences = Vec::new();
                compare(Some(&ours), Some(&theirs), &mut Path::new(), &mut differences);
                notes.extend(differences);
            }
        }
        _ => {}
    }
}

/// Never looks inside a secret, whose keys and length are secret too.
fn compare(left: Option<&Value>, right: Option<&Value>, path: &mut Path, notes: &mut Vec<(String, String)>) {
    let before = notes.len();
    if left == right || before >= MAX_DIFFERENCES {
        return;
    }
    let open = left.zip(right).filter(|(left, right)| left.marks().is_empty() && right.marks().is_empty());
    if let Some((left, right)) = open {
        let mut descend = |step, left, right| {
            path.push(step);
            compare(left, right, path, notes);
            path.pop();
        };
        if let Some((left, right)) = left.items().zip(right.items()) {
            (0..left.len().max(right.len())).for_each(|at| descend(PathStep::Index(at), left.get(at), right.get(at)));
        } else if let Some((ours, theirs)) = left.fields().zip(right.fields()) {
            let keys: BTreeSet<_> = ours.iter().chain(theirs).map(|(key, _)| key).collect();
            keys.into_iter().for_each(|key| descend(PathStep::Key(key.clone()), left.get(key), right.get(key)));
        }
    }
    if notes.len() == before {
        let shown = |value: Option<&Value>| value.map_or_else(|| "absent".to_owned(), describe);
        let note = format!("is {}, and the right is {}", shown(left), shown(right));
        notes.push((format!("the left side{}", format_path(path)), note));
    }
}
