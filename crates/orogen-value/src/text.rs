//! Unicode normalisation and quoting of strings.

use std::fmt::Write;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Str;

/// The text in Normalization Form C, which every string and key of the language is in.
pub fn normalize(text: Str) -> Str {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect::<String>().into() }
}

/// The text in double quotes with unprintable characters escaped, as Go's `%q` writes it.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    push_quoted(&mut out, text);
    out
}

pub(crate) fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            ' '..='~' => out.push(c),
            '\x07' => out.push_str("\\a"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x0b' => out.push_str("\\v"),
            _ if is_printable(c) => out.push(c),
            '\0'..='\x7f' => _ = write!(out, "\\x{:02x}", u32::from(c)),
            '\0'..='\u{ffff}' => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => _ = write!(out, "\\U{:08x}", u32::from(c)),
        }
    }
    out.push('"');
}

fn is_printable(c: char) -> bool {
    // The standard library has the tables, but escapes a combining mark unless something precedes it.
    String::from_iter(['a', c]).escape_debug().nth(1) == Some(c)
}
