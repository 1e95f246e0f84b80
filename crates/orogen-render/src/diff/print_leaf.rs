//! Lays out the leaves of a diff: scalars, multi-line and JSON strings, secrets, and the notes beside them.

use orogen_value::{Kind, Value};

use super::print::STEP;
use super::{Edit, Node, Position, Printer, Shape, align};
use crate::escape::inert;
use crate::style::{DIM, RED, YELLOW, put};

impl Printer<'_> {
    pub(super) fn scalar(&mut self, node: &Node, value: &Value, at: Position) {
        if is_multiline(value) {
            return self.heredoc(node, lines(value).into_iter().map(|line| (Edit::Keep, line)), at);
        }
        self.literal(value);
        self.ending(node, Position { to_null: at.to_null && !value.is_null(), ..at });
    }

    pub(super) fn edited(&mut self, node: &Node, before: &Value, after: &Value, at: Position) {
        if is_multiline(before) || is_multiline(after) {
            let (before, after) = (lines(before), lines(after));
            let lines = align::sequences(&before, &after, |_, _| false).into_iter().filter_map(|pair| match pair {
                (Some(old), Some(_)) => Some((Edit::Keep, before[old])),
                (Some(old), None) => Some((Edit::Remove, before[old])),
                (None, new) => Some((Edit::Add, after[new?])),
            });
            return self.heredoc(node, lines, at);
        }
        self.literal(before);
        self.arrow();
        self.literal(after);
        self.replacement_note(node);
    }

    fn literal(&mut self, value: &Value) {
        match value.kind() {
            Kind::String(text) => self.out.push_quoted(text),
            Kind::Number(number) => put!(self.out, "{number}"),
            Kind::Bool(flag) => put!(self.out, "{flag}"),
            _ => self.out.paint(DIM, "null"),
        }
    }

    fn heredoc<'t>(&mut self, node: &Node, lines: impl Iterator<Item = (Edit, &'t str)>, at: Position) {
        self.out.push_str("<<-EOT");
        self.replacement_note(node);
        self.out.push('\n');
        for (edit, line) in lines {
            self.start_line(edit, at.inside(false));
            put!(self.out, "{}\n", inert(line));
        }
        self.close("EOT", node, at);
    }

    pub(super) fn json(&mut self, node: &Node, inner: &Node, at: Position) {
        let respaced = node.edit == Edit::Modify && inner.edit == Edit::Keep;
        let note = match (respaced, node.forces_replacement) {
            (false, _) => "",
            (true, false) => " # whitespace changes",
            (true, true) => " # whitespace changes force replacement",
        };
        let inside = Position { in_full: at.in_full || inner.edit == Edit::Keep, ..at.inside(false) };
        let is_flat = fits_one_line(inner);
        self.out.push_str("jsonencode(");
        if !is_flat {
            put!(self.out, "{note}\n");
            self.start_line(if inner.edit == Edit::Modify { Edit::Modify } else { Edit::Keep }, inside);
        }
        self.node(inner, inside);
        if is_flat {
            put!(self.out, "){note}");
        }
        if !respaced {
            self.replacement_note(node);
        }
        if !is_flat {
            self.out.push('\n');
            self.close(")", node, at);
        }
    }

    pub(super) fn sensitive(&mut self, node: &Node, inner: &Node, at: Position) {
        if matches!(inner.shape, Shape::Body(_)) {
            self.out.push('{');
            self.replacement_note(node);
            for line in [
                "At least one attribute in this block is (or was) sensitive,",
                "so its contents will not be displayed.",
            ] {
                self.out.push('\n');
                self.out.push_spaces(at.indent + STEP - 2);
                put!(self.out, "# {line}");
            }
            self.out.push('\n');
            self.close("}", node, Position { to_null: false, ..at });
        } else if self.style.show_sensitive {
            self.node(inner, at);
        } else {
            self.out.push_str("(sensitive value)");
            self.ending(node, at);
        }
    }

    /// The lines above a value that starts or stops being sensitive.
    pub(super) fn sensitivity_warning(&mut self, node: &Node, at: Position) {
        let Shape::Sensitive { was, is, inner } = &node.shape else { return };
        if was == is || node.edit != Edit::Modify {
            return;
        }
        let (first, second) = if *is {
            ("be marked as sensitive and will not", "display in UI output after applying this change.")
        } else {
            ("no longer be marked as sensitive", "after applying this change.")
        };
        let is_block = matches!(inner.shape, Shape::Body(_));
        let noun = if is_block { "block" } else { "attribute value" };
        let unchanged = if inner.edit == Edit::Keep && !is_block { " The value is unchanged." } else { "" };
        let margin = " ".repeat(at.indent.saturating_sub(2));
        put!(self.out, "{margin}# ");
        self.out.paint(YELLOW, "Warning");
        put!(self.out, ": this {noun} will {first}\n");
        put!(self.out, "{margin}# {second}{unchanged}\n");
    }

    pub(super) fn arrow(&mut self) {
        self.out.push(' ');
        self.out.paint(YELLOW, "->");
        self.out.push(' ');
    }

    /// The notes after a value that takes one line.
    pub(super) fn ending(&mut self, node: &Node, at: Position) {
        self.null_note(node, at);
        self.replacement_note(node);
    }

    pub(super) fn null_note(&mut self, node: &Node, at: Position) {
        if at.to_null && node.edit == Edit::Remove {
            self.out.push(' ');
            self.out.paint(DIM, "-> null");
        }
    }

    pub(super) fn replacement_note(&mut self, node: &Node) {
        if node.forces_replacement {
            self.out.push(' ');
            self.out.paint(RED, "# forces replacement");
        }
    }
}

fn is_multiline(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains('\n'))
}

fn lines(value: &Value) -> Vec<&str> {
    match value.as_str() {
        Some(text) if text.contains('\n') => text.trim().split('\n').collect(),
        text => vec![text.unwrap_or("null")],
    }
}

fn fits_one_line(json: &Node) -> bool {
    match &json.shape {
        Shape::Fields(_, fields) => fields.is_empty(),
        Shape::Items(_, items) => items.is_empty(),
        Shape::Retyped(halves) => halves.iter().all(fits_one_line),
        _ => true,
    }
}
