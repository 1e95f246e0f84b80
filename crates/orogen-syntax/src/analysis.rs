//! What can be learned from an expression without evaluating it.

use orogen_value::{Kind, Str};

use crate::{Call, Expr, ExprKind, ObjectItem, Step, Traversal};

impl Expr {
    /// The variables that the expression refers to, leaving out those that its own `for` clauses bind.
    pub fn traversals(&self) -> Vec<Traversal> {
        let mut found = Vec::new();
        self.visit_traversals(&mut |traversal| found.push(traversal.clone()));
        found
    }

    /// [`Expr::traversals`] without the copies.
    pub fn visit_traversals<'a>(&'a self, visit: &mut dyn FnMut(&'a Traversal)) {
        self.visit_free(&mut Vec::new(), visit);
    }

    fn visit_free<'a>(&'a self, bound: &mut Vec<&'a Str>, visit: &mut dyn FnMut(&'a Traversal)) {
        match self.kind() {
            ExprKind::BareKey(traversal) if traversal.steps.is_empty() => {}
            ExprKind::Traversal(traversal) | ExprKind::BareKey(traversal) => {
                if !bound.contains(&&traversal.root) {
                    visit(traversal);
                }
            }
            // The second argument is a type, whose keywords are no references.
            ExprKind::Call(call) if matches!(call.name.as_str(), "convert" | "core::convert") => {
                call.args.iter().take(1).for_each(|value| value.visit_free(bound, visit));
            }
            ExprKind::For(clause) => {
                clause.collection.visit_free(bound, visit);
                let outer = bound.len();
                bound.extend(clause.key_name.iter().chain([&clause.value_name]));
                for scoped in clause.key.iter().chain([&clause.value]).chain(&clause.condition) {
                    scoped.visit_free(bound, visit);
                }
                bound.truncate(outer);
            }
            kind => kind.for_each_child(&mut |child| child.visit_free(bound, visit)),
        }
    }

    /// Every function call in the expression, outermost first.
    pub fn function_calls(&self) -> Vec<&Call> {
        let mut calls = Vec::new();
        self.walk(&mut |expr| {
            if let ExprKind::Call(call) = expr.kind() {
                calls.push(call);
            }
        });
        calls
    }

    /// Visits this expression and everything in it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.kind().for_each_child(&mut |child| child.walk(visit));
    }

    /// The expression as a reference: `a.b[0]` natively, `"a.b[0]"` in JSON.
    pub fn as_traversal(&self) -> Option<Traversal> {
        match self.kind() {
            ExprKind::Traversal(traversal) | ExprKind::BareKey(traversal) => Some(traversal.clone()),
            ExprKind::Literal(value) => {
                let keyword = match value.kind() {
                    Kind::Null(_) => "null",
                    Kind::Bool(true) => "true",
                    Kind::Bool(false) => "false",
                    _ => return None,
                };
                Some(Traversal { root: keyword.into(), steps: Vec::new(), span: self.span().clone() })
            }
            ExprKind::JsonString(string) => crate::parser::embedded_traversal(&string.text, self.span()).ok(),
            _ => None,
        }
    }

    /// The expression as a path into some object, with its first name as an attribute step.
    pub fn as_relative_traversal(&self) -> Option<Vec<Step>> {
        let traversal = self.as_traversal()?;
        let first = Step::Attr(traversal.root.clone(), traversal.prefix_span(0));
        Some(std::iter::once(first).chain(traversal.steps).collect())
    }

    /// The expression as one bare name.
    pub fn as_keyword(&self) -> Option<Str> {
        self.as_traversal().filter(|traversal| traversal.steps.is_empty()).map(|traversal| traversal.root)
    }

    /// The elements of `[a, b]`.
    pub fn as_list(&self) -> Option<&[Expr]> {
        match self.kind() {
            ExprKind::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The items of `{ a = b }`.
    pub fn as_map(&self) -> Option<&[ObjectItem]> {
        match self.kind() {
            ExprKind::Object(items) | ExprKind::JsonObject(items) => Some(items),
            _ => None,
        }
    }

    /// The expression as a call: `list(string)` natively, `"list(string)"` in JSON.
    pub fn as_call(&self) -> Option<Call> {
        match self.kind() {
            ExprKind::Call(call) => Some(call.clone()),
            ExprKind::JsonString(string) => string.expression().ok()?.as_call(),
            _ => None,
        }
    }

    /// The text of a native string with no template sequences, or of any JSON string.
    pub fn as_literal_str(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::Literal(value) => value.as_str(),
            ExprKind::JsonString(string) => Some(&string.text),
            _ => None,
        }
    }

    /// Whether this is a string in the native syntax, with or without template sequences.
    pub fn is_native_string(&self) -> bool {
        match self.kind() {
            ExprKind::Literal(value) => value.as_str().is_some(),
            kind => matches!(kind, ExprKind::Template(_) | ExprKind::TemplateWrap(_)),
        }
    }

    /// A JSON string parsed as a native expression; any other expression as it is.
    pub fn to_native(&self) -> Result<Expr, crate::Diagnostics> {
        match self.kind() {
            ExprKind::JsonString(string) => string.expression(),
            _ => Ok(self.clone()),
        }
    }
}

impl ExprKind {
    /// Visits the expressions directly inside this one, in source order.
    pub fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            ExprKind::Literal(_) | ExprKind::Traversal(_) | ExprKind::BareKey(_) | ExprKind::SplatItem => {}
            ExprKind::Access { source: only, .. }
            | ExprKind::Unary { operand: only, .. }
            | ExprKind::Parenthesized(only)
            | ExprKind::TemplateWrap(only)
            | ExprKind::TemplateJoin(only) => visit(only),
            ExprKind::Index { collection: left, key: right, .. }
            | ExprKind::Splat { source: left, each: right }
            | ExprKind::Binary { left, right, .. } => [left, right].into_iter().for_each(visit),
            ExprKind::Conditional { condition, if_true, if_false } => {
                [condition, if_true, if_false].into_iter().for_each(visit);
            }
            ExprKind::Call(Call { args: items, .. }) | ExprKind::Tuple(items) | ExprKind::Template(items) => {
                items.iter().for_each(visit);
            }
            ExprKind::Object(items) | ExprKind::JsonObject(items) => {
                items.iter().flat_map(|item| [&item.key, &item.value]).for_each(visit);
            }
            ExprKind::For(clause) => {
                let parts = [Some(&clause.collection), clause.key.as_ref(), Some(&clause.value)];
                parts.into_iter().flatten().chain(&clause.condition).for_each(visit);
            }
            ExprKind::JsonString(string) => string.template().into_iter().for_each(visit),
        }
    }
}
