//! The layout of `yamlencode`: block collections, double-quoted strings folded at 80 columns, and literal blocks.

use std::fmt::Write;

use orogen_value::{Kind, Str, Value};

const INDENT: usize = 2;
const FOLD_AFTER: usize = 80;
/// A longer key, in bytes, is written after `?` on a line of its own.
const MAX_SIMPLE_KEY: usize = 128;

/// The value must be wholly known.
pub(super) fn encode(value: &Value) -> String {
    let mut writer = Writer { out: String::new(), column: 0 };
    writer.node(value, 0);
    writer.start_line(0);
    if matches!(value.kind(), Kind::Null(_) | Kind::Bool(_) | Kind::Number(_)) {
        writer.out.push_str("...\n");
    }
    writer.out
}

struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn ascii(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.len();
    }

    fn character(&mut self, character: char) {
        self.out.push(character);
        self.column = if is_break(character) { 0 } else { self.column + 1 };
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.character('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes a value from the current column on; its further lines start at `indent`.
    fn node(&mut self, value: &Value, indent: usize) {
        match value.kind() {
            Kind::Null(_) | Kind::Unknown(_) => self.ascii("null"),
            Kind::Bool(flag) => self.ascii(if *flag { "true" } else { "false" }),
            Kind::Number(number) => self.ascii(&number.to_string()),
            Kind::String(text) => self.string(text, indent.max(INDENT)),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => self.sequence(items, indent),
            Kind::Map(fields) | Kind::Object(fields) => self.mapping(fields, indent),
        }
    }

    fn sequence(&mut self, items: &[Value], indent: usize) {
        if items.is_empty() {
            self.ascii("[]");
        }
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            self.ascii("- ");
            self.node(item, indent + INDENT);
        }
    }

    fn mapping(&mut self, fields: &[(Str, Value)], indent: usize) {
        if fields.is_empty() {
            self.ascii("{}");
        }
        for (index, (key, value)) in fields.iter().enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            let mut value_indent = indent + INDENT;
            if key.len() > MAX_SIMPLE_KEY || key.contains(is_break) {
                self.ascii("? ");
                self.string(key, value_indent);
                self.start_line(indent);
                self.ascii(": ");
            } else {
                self.quoted(key, None);
                self.ascii(":");
                if value.items().is_some_and(|items| !items.is_empty()) {
                    value_indent = indent;
                    self.start_line(value_indent);
                } else if value.fields().is_some_and(|fields| !fields.is_empty()) {
                    self.start_line(value_indent);
                } else {
                    self.ascii(" ");
                }
            }
            self.node(value, value_indent);
        }
    }

    fn string(&mut self, text: &str, indent: usize) {
        let fits_block = || text.chars().all(is_printable) && !text.split(is_break).any(|line| line.ends_with(' '));
        if text.contains('\n') && fits_block() {
            self.literal_block(text, indent)
        } else {
            self.quoted(text, Some(indent))
        }
    }

    fn literal_block(&mut self, text: &str, indent: usize) {
        self.ascii(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.ascii(match text.strip_suffix(is_break) {
            None => "-",
            Some(body) if body.is_empty() || body.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.character('\n');
        for character in text.chars() {
            if self.column == 0 && !is_break(character) {
                self.start_line(indent);
            }
            self.character(character);
        }
    }

    /// With `fold_indent`, the first space of a run past the margin becomes a line break.
    fn quoted(&mut self, text: &str, fold_indent: Option<usize>) {
        // The stored results of the other tools escape every character of a string that starts with a byte order mark.
        let escape_all = text.starts_with('\u{feff}');
        self.ascii("\"");
        for (at, character) in text.char_indices() {
            let folds = || at > 0 && at + 1 < text.len() && !text[..at].ends_with(' ');
            if escape_all || !is_printable(character) || is_break(character) || matches!(character, '"' | '\\') {
                self.escape(character);
            } else if let Some(indent) = fold_indent.filter(|_| character == ' ' && self.column > FOLD_AFTER && folds())
            {
                self.start_line(indent);
                self.ascii(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
            } else {
                self.character(character);
            }
        }
        self.ascii("\"");
    }

    fn escape(&mut self, character: char) {
        const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
        const LETTERS: &str = "0abtnvfre\"\\N_LP";
        let before = self.out.len();
        let _ = match (NAMED.chars().position(|named| named == character), u32::from(character)) {
            (Some(at), _) => write!(self.out, "\\{}", &LETTERS[at..=at]),
            (None, code @ ..=0xff) => write!(self.out, "\\x{code:02X}"),
            (None, code @ ..=0xffff) => write!(self.out, "\\u{code:04X}"),
            (None, code) => write!(self.out, "\\U{code:08X}"),
        };
        self.column += self.out.len() - before;
    }
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != '\u{feff}'
}
