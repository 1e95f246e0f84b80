//! Builds JSON from pieces that are JSON already, and lays it out as Go's encoder does.

use serde::Serialize;

use crate::{Error, Result};

/// JSON under construction. Commas are added where they are due.
#[derive(Default)]
pub(crate) struct Json(Vec<u8>);

impl Json {
    /// Starts a member of an object. `name` needs no escaping.
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.raw("\"");
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b"\":");
        self
    }

    /// Starts a member whose name is the user's.
    pub fn escaped_key(&mut self, name: &str) -> Result<&mut Self> {
        self.value(name)?;
        self.0.push(b':');
        Ok(self)
    }

    /// Adds a value, or the bracket that opens one.
    pub fn raw(&mut self, json: impl AsRef<[u8]>) {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
        self.0.extend_from_slice(json.as_ref());
    }

    pub fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.raw("");
        serde_json::to_writer(&mut self.0, value).map_err(|error| Error::Encode(error.to_string()))
    }

    /// Adds the member only if it is true.
    pub fn flag(&mut self, name: &str, value: bool) {
        if value {
            self.key(name).raw("true");
        }
    }

    pub fn close(&mut self, bracket: u8) {
        self.0.push(bracket);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn compact(&self) -> Vec<u8> {
        lay_out(&self.0, false)
    }

    pub fn indented(&self) -> Vec<u8> {
        lay_out(&self.0, true)
    }
}

/// Whether two texts differ at most in layout.
pub(crate) fn same_json(left: &str, right: &str) -> bool {
    left == right
        || unspaced(left).eq(unspaced(right))
        || lay_out(left.as_bytes(), false) == lay_out(right.as_bytes(), false)
}

/// The bytes other than the white space between tokens.
fn unspaced(json: &str) -> impl Iterator<Item = u8> {
    let (mut quoted, mut escaped) = (false, false);
    json.bytes().filter(move |&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        quoted || !byte.is_ascii_whitespace()
    })
}

fn lay_out(mut json: &[u8], indent: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len() + 1);
    let mut depth = 0_usize;
    let mut previous = b' ';
    while let Some((&byte, rest)) = json.split_first() {
        json = rest;
        if byte.is_ascii_whitespace() {
            continue;
        }
        if indent {
            let (opened, closes) = (matches!(previous, b'{' | b'['), matches!(byte, b'}' | b']'));
            depth = (depth + usize::from(opened)).saturating_sub(usize::from(closes));
            if previous == b',' || opened != closes {
                out.push(b'\n');
                out.resize(out.len() + 2 * depth, b' ');
            } else if previous == b':' {
                out.push(b' ');
            }
        }
        out.push(byte);
        previous = byte;
        if byte == b'"' {
            json = copy_string(json, &mut out);
        }
    }
    out
}

/// Copies up to the closing quote, escaping what is unsafe in HTML, and returns what follows.
fn copy_string<'a>(mut json: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    loop {
        let plain = json.iter().position(|byte| matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&' | 0xe2));
        let (plain, rest) = json.split_at(plain.unwrap_or(json.len()));
        out.extend_from_slice(plain);
        let (replacement, length): (&[u8], usize) = match rest {
            [] => return rest,
            [b'"', rest @ ..] => {
                out.push(b'"');
                return rest;
            }
            [b'<', ..] => (br"\u003c", 1),
            [b'>', ..] => (br"\u003e", 1),
            [b'&', ..] => (br"\u0026", 1),
            [0xe2, 0x80, 0xa8, ..] => (br"\u2028", 3),
            [0xe2, 0x80, 0xa9, ..] => (br"\u2029", 3),
            [b'\\', _, ..] => (&rest[..2], 2),
            _ => (&rest[..1], 1),
        };
        out.extend_from_slice(replacement);
        json = &rest[length..];
    }
}
