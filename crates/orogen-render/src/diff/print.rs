//! Lays out the containers of a diff, and chooses which unchanged parts to show.

use std::borrow::Cow;

use orogen_syntax::is_identifier;
use orogen_value::Str;

use super::{Body, Edit, FieldStyle, ItemStyle, Nested, Node, Shape};
use crate::escape::quoted;
use crate::style::{DIM, GREEN, RED, Style, YELLOW};
use crate::styled::StyledText;

/// The width of one level of nesting, and of the column of symbols.
pub(super) const STEP: usize = 4;

/// Attributes that help to recognise an object, and so are shown even when unchanged.
const LANDMARKS: [&str; 3] = ["id", "name", "tags"];

/// Where a node is printed, and how.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// The column at which the node's line starts, right of its symbol.
    pub indent: usize,
    /// Unchanged contents are shown rather than counted.
    pub in_full: bool,
    /// A removal ends in `-> null`.
    pub to_null: bool,
}

impl Position {
    pub const IN_PLAN: Self = Self { indent: STEP, in_full: false, to_null: true };
    pub const IN_STATE: Self = Self { indent: 0, in_full: true, to_null: false };

    pub fn inside(self, to_null: bool) -> Self {
        Self { indent: self.indent + STEP, to_null, ..self }
    }

    fn shows(self, node: &Node) -> bool {
        self.in_full || node.edit != Edit::Keep
    }
}

pub(crate) struct Printer<'a> {
    pub out: &'a mut StyledText,
    pub style: &'a Style,
}

impl Printer<'_> {
    /// Prints a node from the current column, without a final newline.
    pub fn node(&mut self, node: &Node, at: Position) {
        match &node.shape {
            Shape::Scalar(value) => self.scalar(node, value, at),
            Shape::Edited(before, after) => self.edited(node, before, after, at),
            Shape::Json(inner) => self.json(node, inner, at),
            Shape::Fields(style, fields) => self.fields(node, *style, fields, at),
            Shape::Items(style, items) => self.items(node, *style, items, at),
            Shape::Body(body) => self.body(node, body, at),
            Shape::Unknown(before) => {
                if let Some(before) = before {
                    self.node(before, Position { to_null: false, ..at });
                    self.arrow();
                }
                self.out.push_str("(known after apply)");
                self.replacement_note(node);
            }
            Shape::Retyped(halves) => {
                self.node(&halves[0], Position { to_null: false, ..at });
                self.arrow();
                self.node(&halves[1], at);
            }
            Shape::Sensitive { inner, .. } => self.sensitive(node, inner, at),
            Shape::WriteOnly => {
                self.out.push_str("(write-only attribute)");
                self.ending(node, at);
            }
        }
    }

    /// Prints `name = value` on a line of its own, with the name padded to a width.
    pub fn assignment(&mut self, name: &str, width: usize, node: &Node, at: Position) {
        self.sensitivity_warning(node, at);
        self.start_line(node.edit, at);
        self.out.push_str(name);
        self.out.push_spaces(width.saturating_sub(name.chars().count()));
        self.out.push_str(" = ");
        self.node(node, at);
    }

    fn fields(&mut self, node: &Node, style: FieldStyle, fields: &[(Str, Node)], at: Position) {
        if fields.is_empty() {
            self.out.push_str("{}");
            return self.ending(node, at);
        }
        self.open('{', node);
        match style {
            FieldStyle::Object => self.attributes(fields, at.inside(false)),
            FieldStyle::Record => self.attributes(fields, at.inside(true)),
            FieldStyle::Map => self.entries(fields, true, at.inside(node.edit != Edit::Remove)),
            FieldStyle::RecordMap => self.entries(fields, false, at.inside(false)),
        }
        self.close("}", node, at);
    }

    fn attributes(&mut self, attributes: &[(Str, Node)], at: Position) {
        let width = attributes.iter().map(|(name, _)| attribute_name(name).len()).max().unwrap_or(0);
        let mut hidden = 0;
        for (name, node) in attributes {
            let at = Position { in_full: at.in_full || LANDMARKS.contains(&name.as_str()), ..at };
            if at.shows(node) {
                self.assignment(&attribute_name(name), width, node, at);
                self.out.push('\n');
            } else {
                hidden += 1;
            }
        }
        self.hidden(hidden, "attribute", at);
    }

    fn entries(&mut self, entries: &[(Str, Node)], aligned: bool, at: Position) {
        let keys: Vec<String> = entries.iter().map(|(key, _)| quoted(key)).collect();
        let width = if aligned { keys.iter().map(String::len).max().unwrap_or(0) } else { 0 };
        for (key, (_, node)) in keys.iter().zip(entries).filter(|(_, (_, node))| at.shows(node)) {
            self.assignment(key, width, node, at);
            let is_object = matches!(node.shape, Shape::Fields(FieldStyle::Object | FieldStyle::Record, _));
            self.out.push_str(if is_object { ",\n" } else { "\n" });
        }
        self.hidden(entries.iter().filter(|(_, node)| !at.shows(node)).count(), "element", at);
    }

    fn items(&mut self, node: &Node, style: ItemStyle, items: &[Node], at: Position) {
        if items.is_empty() {
            self.out.push_str("[]");
            return self.ending(node, at);
        }
        self.open('[', node);
        let inside = at.inside(false);
        let in_context = style == ItemStyle::InContext;
        let changes = |index: usize| items.get(index).is_some_and(|item| item.edit != Edit::Keep);
        let mut hidden = 0;
        for (index, item) in items.iter().enumerate() {
            let is_context = in_context && (changes(index.wrapping_sub(1)) || changes(index + 1));
            if !at.shows(item) && !is_context {
                hidden += 1;
                continue;
            }
            if in_context {
                self.hidden(std::mem::take(&mut hidden), "element", inside);
            }
            self.sensitivity_warning(item, inside);
            self.start_line(item.edit, inside);
            self.node(item, Position { in_full: at.in_full || item.edit == Edit::Keep, ..inside });
            self.out.push_str(",\n");
        }
        self.hidden(hidden, "element", inside);
        self.close("]", node, at);
    }

    fn body(&mut self, node: &Node, body: &Body, at: Position) {
        if body.attributes.is_empty() && !body.spacious {
            self.out.push_str("{}");
            return self.replacement_note(node);
        }
        self.open('{', node);
        let inside = at.inside(true);
        self.attributes(&body.attributes, inside);
        let mut previous = None;
        for block in body.blocks.iter().filter(|block| at.shows(&block.node)) {
            if previous.map_or(!body.attributes.is_empty(), |name| name != &block.name) {
                self.out.push('\n');
            }
            previous = Some(&block.name);
            self.nested_block(block, inside);
        }
        let hidden = body.blocks.iter().filter(|block| !at.shows(&block.node)).count();
        if hidden > 0 {
            self.out.push('\n');
            self.hidden(hidden, "block", inside);
        }
        self.close("}", node, Position { to_null: false, ..at });
    }

    fn nested_block(&mut self, Nested { name, label, node }: &Nested, at: Position) {
        self.sensitivity_warning(node, at);
        self.start_line(node.edit, at);
        self.out.push_str(name);
        self.out.push(' ');
        if let Some(label) = label {
            self.out.push_quoted(label);
            self.out.push(' ');
        }
        self.node(node, at);
        self.out.push('\n');
    }

    fn open(&mut self, bracket: char, node: &Node) {
        self.out.push(bracket);
        self.replacement_note(node);
        self.out.push('\n');
    }

    pub(super) fn close(&mut self, bracket: &str, node: &Node, at: Position) {
        self.out.push_spaces(at.indent);
        self.out.push_str(bracket);
        self.null_note(node, at);
    }

    fn hidden(&mut self, count: usize, noun: &str, at: Position) {
        if count > 0 {
            self.out.push_spaces(at.indent);
            let plural = if count == 1 { "" } else { "s" };
            self.out.paint(DIM, format_args!("# ({count} unchanged {noun}{plural} hidden)"));
            self.out.push('\n');
        }
    }

    pub(super) fn start_line(&mut self, edit: Edit, at: Position) {
        let (symbol, ink) = match edit {
            Edit::Keep => return self.out.push_spaces(at.indent),
            Edit::Add => ('+', GREEN),
            Edit::Remove => ('-', RED),
            Edit::Modify => ('~', YELLOW),
        };
        self.out.push_spaces(at.indent.saturating_sub(2));
        self.out.paint(ink, symbol);
        self.out.push(' ');
    }
}

fn attribute_name(name: &str) -> Cow<'_, str> {
    if is_identifier(name) { name.into() } else { quoted(name).into() }
}
