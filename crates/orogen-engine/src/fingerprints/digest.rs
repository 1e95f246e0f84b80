//! Digests of expressions and values that are the same in every release, and on every machine.
//!
//! Layout, comments and line endings do not count.

use std::fmt::Display;
use std::io::Write;

use orogen_config::{BlockGroup, TypedBody};
use orogen_syntax::{Body, Expr, ExprKind, Step};
use orogen_value::{Kind, Value};
use sha2::{Digest as _, Sha256};

#[derive(Default)]
pub struct Digest(Vec<u8>);

impl Digest {
    pub fn finish(&self) -> u64 {
        Sha256::digest(&self.0).iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// No UTF-8 text has the byte that ends a word.
    pub fn word(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(0xff);
        self
    }

    pub fn shown(&mut self, item: impl Display) -> &mut Self {
        // Writing to memory cannot fail.
        let _ = write!(self.0, "{item}");
        self.word("")
    }

    pub fn value(&mut self, value: &Value) {
        match value.kind() {
            Kind::Null(_) => self.word("null"),
            Kind::Unknown(_) => self.word("unknown"),
            Kind::Bool(flag) => self.shown(flag),
            Kind::Number(number) => self.shown(number),
            Kind::String(text) => self.word("\"").word(text),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                self.word("[");
                items.iter().for_each(|item| self.value(item));
                self.word("]")
            }
            Kind::Map(fields) | Kind::Object(fields) => {
                self.word("{");
                fields.iter().for_each(|(key, field)| self.word(key).value(field));
                self.word("}")
            }
        };
    }

    pub fn expr(&mut self, expr: &Expr) {
        match expr.kind() {
            ExprKind::Literal(value) => return self.value(value),
            ExprKind::Traversal(name) | ExprKind::BareKey(name) => return self.word(&name.root).steps(&name.steps),
            ExprKind::Parenthesized(inner) | ExprKind::TemplateWrap(inner) => return self.expr(inner),
            ExprKind::JsonString(string) if string.template().is_err() => _ = self.word(&string.text),
            ExprKind::JsonString(_) => {}
            ExprKind::Access { steps, .. } => self.word(".").steps(steps),
            ExprKind::Index { .. } => _ = self.word("index"),
            ExprKind::Splat { .. } | ExprKind::SplatItem => _ = self.word("*"),
            ExprKind::Call(call) => _ = self.word(&call.name).shown(call.expand_final),
            ExprKind::Unary { op, .. } => _ = self.shown(format_args!("{op:?}")),
            ExprKind::Binary { op, .. } => _ = self.shown(format_args!("{op:?}")),
            ExprKind::Conditional { .. } => _ = self.word("?"),
            ExprKind::Tuple(_) => _ = self.word("["),
            ExprKind::Object(_) | ExprKind::JsonObject(_) => _ = self.word("{"),
            ExprKind::Template(_) | ExprKind::TemplateJoin(_) => _ = self.word("$"),
            ExprKind::For(clause) => {
                self.word("for").word(clause.key_name.as_deref().unwrap_or_default()).word(&clause.value_name);
                self.shown(clause.key.is_some()).shown(clause.group);
            }
        }
        expr.kind().for_each_child(&mut |child| self.expr(child));
        self.word(")");
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Attr(name, _) => _ = self.word(name),
                Step::Index(key, _) => self.value(key),
            }
        }
        self.word(")");
    }

    /// One argument of a body, or all its nested blocks of that name.
    pub fn setting(&mut self, body: &TypedBody, name: &str) {
        body.argument(name).into_iter().for_each(|argument| self.expr(&argument.expr));
        body.block_group(name).into_iter().for_each(|group| self.blocks(group));
    }

    fn blocks(&mut self, group: &BlockGroup) {
        for item in &group.items {
            self.word(item.label.as_deref().unwrap_or_default());
            if let Some(dynamic) = &item.dynamic {
                self.word(&dynamic.iterator).expr(&dynamic.for_each);
                dynamic.labels.iter().for_each(|label| self.expr(label));
            }
            item.body.arguments().iter().for_each(|argument| self.word(&argument.name).expr(&argument.expr));
            item.body.blocks().iter().for_each(|inner| self.word(&inner.name).blocks(inner));
            self.word("}");
        }
    }

    /// A body that has not been matched to a schema.
    pub fn body(&mut self, body: &Body) {
        if let Some((attributes, blocks)) = body.as_native() {
            attributes.iter().for_each(|attribute| self.word(&attribute.name).expr(&attribute.expr));
            for block in blocks {
                block.labels.iter().for_each(|(label, _)| _ = self.word(label));
                self.word(&block.kind).body(&block.body);
            }
        } else if let Some((first, second)) = body.as_merged() {
            self.body(first);
            self.body(second);
        } else {
            body.just_attributes().0.iter().for_each(|attribute| self.word(&attribute.name).expr(&attribute.expr));
        }
        self.word("}");
    }
}
