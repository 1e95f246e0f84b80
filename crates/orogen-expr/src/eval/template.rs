//! String templates.

use std::fmt::Write;

use orogen_syntax::{Diagnostic, Expr, ExprKind};
use orogen_value::{Kind, Marks, Type, Unknown, Value, normalize};
use unicode_segmentation::UnicodeSegmentation;

use super::Evaluator;
use crate::limits;

const MAX_PREFIX_BYTES: usize = 128;

/// An unknown string, never null, that continues this text.
pub(crate) fn unknown_with_prefix(text: &str) -> Value {
    let text = normalize(text[..text.floor_char_boundary(MAX_PREFIX_BYTES)].into());
    // What follows might combine with the last character, unless that is a delimiter.
    let certain = match text.grapheme_indices(true).next_back() {
        Some((at, last)) if last.len() > 1 || !"-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(last) => &text[..at],
        _ => &text,
    };
    Value::refined(Unknown { prefix: certain.into(), ..Unknown::not_null(Type::String) })
}

/// The state of one template whose text is at the end of the evaluator's buffer.
struct Joined {
    start: usize,
    marks: Marks,
    is_known: bool,
}

impl Evaluator<'_> {
    pub(super) fn template(&mut self, expr: &Expr, parts: &[Expr]) -> Value {
        let mut joined = Joined { start: self.text.len(), marks: Marks::NONE, is_known: true };
        for part in parts {
            if let ExprKind::Literal(value) = part.kind() {
                self.append(expr, part, value, &mut joined);
            } else {
                let value = self.eval(part);
                self.append(expr, part, &value, &mut joined);
            }
        }
        self.take_text(&joined, unknown_with_prefix)
    }

    pub(super) fn template_join(&mut self, pieces: &Expr) -> Value {
        let tuple = self.eval(pieces);
        if !tuple.is_known() {
            return Value::unknown(Type::String);
        }
        let mut joined = Joined { start: self.text.len(), marks: tuple.marks(), is_known: true };
        for piece in tuple.children() {
            self.append(pieces, pieces, piece, &mut joined);
        }
        self.take_text(&joined, |_| Value::unknown(Type::String))
    }

    fn take_text(&mut self, joined: &Joined, unknown: fn(&str) -> Value) -> Value {
        let text = &self.text[joined.start..];
        let value = if joined.is_known { Value::string(text) } else { unknown(text) };
        self.text.truncate(joined.start);
        value.into_marked(joined.marks)
    }

    fn append(&mut self, template: &Expr, part: &Expr, value: &Value, joined: &mut Joined) {
        joined.marks |= value.marks();
        match value.kind() {
            Kind::Unknown(_) => joined.is_known = false,
            Kind::String(_) | Kind::Number(_) | Kind::Bool(_) if !joined.is_known => {}
            Kind::String(text) => match limits::check_string(self.text.len() - joined.start + text.len()) {
                Ok(()) => self.text.push_str(text),
                Err(exceeded) => joined.is_known = self.abandon(exceeded, template.span()).is_known(),
            },
            Kind::Number(number) => _ = write!(self.text, "{number}"),
            Kind::Bool(value) => _ = write!(self.text, "{value}"),
            _ => _ = self.fail(part, || not_text(value)),
        }
    }
}

fn not_text(value: &Value) -> Diagnostic {
    let detail = if value.is_null() {
        "This is null, which has no text. Give it a fallback, for example with coalesce.".to_owned()
    } else {
        format!("This is {}, which has no text. Use join or jsonencode to get some.", value.type_ref().with_article())
    };
    Diagnostic::error("Invalid template interpolation value", detail)
}
