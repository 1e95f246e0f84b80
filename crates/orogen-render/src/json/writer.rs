//! Writes JSON straight to a buffer. Values' numbers are exact, which a general serializer cannot keep.

use std::fmt::Display;
use std::io::{self, Write};

use orogen_addr::InstanceKey;
use orogen_value::{PathStep, Type, Value, json};

use crate::style::put;

/// How much is gathered before it is written out.
const SPILL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Json {
    bytes: Vec<u8>,
    /// The next value follows another, and so needs a comma.
    follows: bool,
    scratch: String,
}

impl Json {
    /// The buffer, ready for one value.
    fn slot(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.follows, true) {
            self.bytes.push(b',');
        }
        &mut self.bytes
    }

    fn enclose<T>(&mut self, [open, close]: [u8; 2], contents: impl FnOnce(&mut Self) -> T) -> T {
        self.slot().push(open);
        self.follows = false;
        let result = contents(self);
        self.bytes.push(close);
        self.follows = true;
        result
    }

    pub fn object<T>(&mut self, members: impl FnOnce(&mut Self) -> T) -> T {
        self.enclose(*b"{}", members)
    }

    pub fn array<T>(&mut self, elements: impl FnOnce(&mut Self) -> T) -> T {
        self.enclose(*b"[]", elements)
    }

    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut element: impl FnMut(&mut Self, T)) {
        self.array(|json| items.into_iter().for_each(|item| element(json, item)));
    }

    pub fn map<K: AsRef<str>, T>(
        &mut self,
        entries: impl IntoIterator<Item = (K, T)>,
        mut value: impl FnMut(&mut Self, T),
    ) {
        self.object(|json| entries.into_iter().for_each(|(key, item)| value(json.key(key.as_ref()), item)));
    }

    /// A member that is an array, left out when it would be empty.
    pub fn list_if_any<T>(&mut self, key: &str, items: impl IntoIterator<Item = T>, element: impl FnMut(&mut Self, T)) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.key(key).list(items, element);
        }
    }

    /// A member that is an object, left out when it would be empty.
    pub fn map_if_any<K: AsRef<str>, T>(
        &mut self,
        key: &str,
        entries: impl IntoIterator<Item = (K, T)>,
        value: impl FnMut(&mut Self, T),
    ) {
        let mut entries = entries.into_iter().peekable();
        if entries.peek().is_some() {
            self.key(key).map(entries, value);
        }
    }

    pub fn key(&mut self, key: &str) -> &mut Self {
        self.string(key);
        self.bytes.push(b':');
        self.follows = false;
        self
    }

    pub fn string(&mut self, text: &str) {
        json::write_string(self.slot(), text);
    }

    /// A string that holds a value's `Display` form.
    pub fn display(&mut self, value: impl Display) {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        put!(text, "{value}");
        self.string(&text);
        self.scratch = text;
    }

    /// Something whose `Display` form is already JSON, such as an integer.
    pub fn raw(&mut self, value: impl Display) {
        let _ = write!(self.slot(), "{value}");
    }

    pub fn bool(&mut self, flag: bool) {
        self.slot().extend_from_slice(if flag { b"true" } else { b"false" });
    }

    /// A member that is `true` or is left out.
    pub fn flag(&mut self, key: &str, flag: bool) {
        if flag {
            self.key(key).bool(true);
        }
    }

    /// A member that is a string, left out when it is absent or empty.
    pub fn text_if_any<'t>(&mut self, key: &str, text: impl Into<Option<&'t str>>) {
        if let Some(text) = text.into().filter(|text| !text.is_empty()) {
            self.key(key).string(text);
        }
    }

    /// A value without its type; what is unknown becomes null.
    pub fn value(&mut self, value: &Value) {
        json::write_plain(self.slot(), value);
    }

    pub fn ty(&mut self, ty: &Type) {
        json::write_type(self.slot(), ty);
    }

    pub fn instance_key(&mut self, key: &InstanceKey) {
        match key {
            InstanceKey::None => self.raw("null"),
            InstanceKey::Int(index) => self.raw(index),
            InstanceKey::Str(name) => self.string(name),
        }
    }

    pub fn path(&mut self, path: &[PathStep]) {
        self.list(path, |json, step| match step {
            PathStep::Attr(name) | PathStep::Key(name) => json.string(name),
            PathStep::Index(index) => json.raw(index),
        });
    }

    /// Ends a document, so that another may follow.
    pub fn end_line(&mut self) {
        self.bytes.push(b'\n');
        self.follows = false;
    }

    /// Writes the buffer out if it has grown large.
    pub fn spill(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.bytes.len() < SPILL_BYTES { Ok(()) } else { self.flush(out) }
    }

    pub fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let written = out.write_all(&self.bytes).and_then(|()| out.flush());
        self.bytes.clear();
        written
    }

    /// Writes one object on a line of its own.
    pub fn document<E: From<io::Error>>(
        out: &mut dyn Write,
        members: impl FnOnce(&mut Self, &mut dyn Write) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut json = Self::default();
        json.object(|json| members(json, out))?;
        json.end_line();
        Ok(json.flush(out)?)
    }

    pub fn into_indented(self) -> String {
        indented(&String::from_utf8_lossy(&self.bytes))
    }
}

/// Spreads compact JSON over lines, leaving its numbers as they are written.
fn indented(compact: &str) -> String {
    let mut out = String::with_capacity(compact.len() * 2);
    let (mut depth, mut in_string, mut escaped, mut previous) = (0, false, false, ' ');
    for c in compact.chars() {
        if in_string {
            (in_string, escaped) = (escaped || c != '"', !escaped && c == '\\');
        } else {
            let (opened, closes) = (matches!(previous, '{' | '['), matches!(c, '}' | ']'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if opened != closes || previous == ',' {
                out.push('\n');
                out.extend(std::iter::repeat_n("  ", depth));
            } else if previous == ':' {
                out.push(' ');
            }
            (in_string, previous) = (c == '"', c);
        }
        out.push(c);
    }
    out + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn indents_as_a_general_printer_does() {
        let value = serde_json::json!({ "a\\": ["{\",:", {}, [], [[1]]], "b": { "c": null } });
        assert_eq!(super::indented(&value.to_string()), format!("{value:#}\n"));
    }
}
