//! Writing names, strings and values in the native syntax.

use std::fmt::Write;

use orogen_value::{Kind, Value};

use crate::lexer::identifier_length;

/// Whether `name` can be written without quotes, as the name of an attribute or a variable.
pub fn is_identifier(name: &str) -> bool {
    !name.is_empty() && identifier_length(name) == name.len()
}

/// A quoted string that reads back as exactly `text`, with template sequences escaped.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    write_quoted(&mut out, text);
    out
}

/// A value as an expression on one line. Marks are ignored, so the caller decides whether it may be shown.
/// The syntax has no way to write an unknown value, which becomes `null`.
pub fn to_source(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value);
    out
}

fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    for (at, character) in text.char_indices() {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '"' | '\\' => out.extend(['\\', character]),
            '$' | '%' if text[at + 1..].starts_with('{') => out.extend([character, character]),
            ' ' => out.push(' '),
            _ if character.is_control() || character.is_whitespace() => {
                let _ = write!(out, "\\u{:04x}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out.push('"');
}

fn write_value(out: &mut String, value: &Value) {
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(_) => out.push_str("null"),
        Kind::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Kind::Number(number) => out.push_str(&number.to_string()),
        Kind::String(text) => write_quoted(out, text),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                write_value(out, item);
            }
            out.push(']');
        }
        Kind::Map(fields) | Kind::Object(fields) => {
            out.push('{');
            for (index, (key, item)) in fields.iter().enumerate() {
                out.push_str(if index == 0 { " " } else { ", " });
                if is_identifier(key) && key != "for" {
                    out.push_str(key);
                } else {
                    write_quoted(out, key);
                }
                out.push_str(" = ");
                write_value(out, item);
            }
            out.push_str(if fields.is_empty() { "}" } else { " }" });
        }
    }
}
