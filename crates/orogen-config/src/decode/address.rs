//! Expressions that are read as addresses instead of being evaluated.

use std::collections::VecDeque;

use orogen_addr::{Mode, Resource};
use orogen_syntax::{Content, Expr, ExprKind, SourceFile, Step, Traversal, parse_traversal};
use orogen_value::Str;

use super::Decoder;
use crate::Selector;

/// An address whose keys may be computed, read from the left.
pub(super) struct Address(VecDeque<Selector>);

impl Address {
    /// `None` unless the expression is a name followed by attributes and indexes.
    pub fn of(expr: &Expr) -> Option<Address> {
        let selector = |step: &Step| match step {
            Step::Attr(name, _) => Selector::Attr(name.clone()),
            Step::Index(key, span) => Selector::Index(Expr::literal(key.clone(), span.clone())),
        };
        let (mut address, steps) = match expr.kind() {
            ExprKind::Access { source, steps } => (Address::of(source)?, steps.clone()),
            ExprKind::Index { collection, key, .. } => {
                let mut address = Address::of(collection)?;
                address.0.push_back(Selector::Index(key.clone()));
                return Some(address);
            }
            _ => (Address(VecDeque::new()), expr.as_relative_traversal()?),
        };
        address.0.extend(steps.iter().map(selector));
        Some(address)
    }

    pub fn name(&mut self) -> Option<Str> {
        let Selector::Attr(name) = self.0.front()?.clone() else { return None };
        self.0.pop_front();
        Some(name)
    }

    pub fn key(&mut self) -> Option<Expr> {
        let Selector::Index(key) = self.0.front()?.clone() else { return None };
        self.0.pop_front();
        Some(key)
    }

    /// Takes the next name if it is `word`.
    pub fn keyword(&mut self, word: &str) -> bool {
        matches!(self.0.front(), Some(Selector::Attr(name)) if name == word) && self.name().is_some()
    }

    pub fn resource(&mut self) -> Option<Resource> {
        let prefixed =
            [Mode::Data, Mode::Ephemeral, Mode::Managed].into_iter().find(|mode| self.keyword(mode.keyword()));
        Some(Resource::new(prefixed.unwrap_or(Mode::Managed), self.name()?, self.name()?))
    }

    /// `value`, if the whole address has been read.
    pub fn end<T>(self, value: T) -> Option<T> {
        self.0.is_empty().then_some(value)
    }

    pub fn rest(self) -> Vec<Selector> {
        self.0.into()
    }
}

impl Decoder {
    /// Reads a reference or keyword out of the quotes that old configurations put around it.
    pub(super) fn unquoted(&mut self, expr: &Expr) -> Expr {
        let quoted = expr.as_literal_str().filter(|_| expr.is_native_string());
        let Some(Ok(parsed)) = quoted.map(|text| parse_traversal(&SourceFile::new("", text))) else {
            return expr.clone();
        };
        let span = expr.span();
        self.warn(span, "Quotes are deprecated here", format!("Write {parsed} without the quotes."));
        let steps = parsed.steps.into_iter().map(|step| match step {
            Step::Attr(name, _) => Step::Attr(name, span.clone()),
            Step::Index(key, _) => Step::Index(key, span.clone()),
        });
        let traversal = Traversal { root: parsed.root, steps: steps.collect(), span: span.clone() };
        Expr::new(ExprKind::Traversal(traversal), span.clone())
    }

    /// An expression in native syntax, where JSON writes it as a string with or without `${ }` around it.
    pub(super) fn native(&mut self, expr: &Expr) -> Option<Expr> {
        if let ExprKind::JsonString(string) = expr.kind()
            && let Ok(ExprKind::TemplateWrap(inner)) = string.template().map(Expr::kind)
        {
            return Some(inner.clone());
        }
        self.diagnostics.collect(expr.to_native())
    }

    pub(super) fn traversal(&mut self, name: &str, expr: &Expr) -> Option<Traversal> {
        let traversal = expr.as_traversal();
        if traversal.is_none() {
            let detail = format!(
                "{name:?} needs a plain address here, such as aws_instance.web or module.network[\"a\"], with no \
                 quotes around it and nothing computed in it."
            );
            self.error(expr.span(), "Invalid address", detail);
        }
        traversal
    }

    pub(super) fn depends_on(&mut self, content: &Content) -> Vec<Traversal> {
        let entries = self.list(content, "depends_on").iter();
        entries
            .filter_map(|entry| {
                let entry = self.unquoted(entry);
                self.traversal("depends_on", &entry)
            })
            .collect()
    }
}
