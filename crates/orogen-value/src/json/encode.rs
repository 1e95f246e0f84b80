//! Values and types to JSON, byte for byte as the peers write it.

use std::convert::Infallible;
use std::io::Write;

use crate::conformance::member_types;
use crate::{Kind, PathError, Type, Value, convert};

/// The JSON of a wholly known value, converted to the type if it does not conform.
pub fn encode(value: &Value, ty: &Type) -> Result<String, PathError> {
    let mut out = Vec::with_capacity(256);
    write(&mut out, value, ty)?;
    String::from_utf8(out).map_err(|error| PathError::new(error.to_string()))
}

/// As [`encode`], appending to a buffer.
pub fn write(out: &mut Vec<u8>, value: &Value, ty: &Type) -> Result<(), PathError> {
    match value.kind() {
        Kind::Unknown(_) => return Err(PathError::new("the value is not known yet, so it has no JSON form")),
        Kind::Number(number) if number.is_infinite() => return Err(PathError::new("JSON cannot hold an infinity")),
        _ if ty.is_dynamic() && !value.is_untyped() => {
            out.extend_from_slice(br#"{"value":"#);
            write(out, value, value.type_ref())?;
            out.extend_from_slice(br#","type":"#);
            write_type(out, value.type_ref());
            out.push(b'}');
            return Ok(());
        }
        _ => {}
    }
    let Some(type_at) = member_types(value, ty) else { return write(out, &convert(value, ty)?, ty) };
    write_with(out, value, |out, position, child| {
        write(out, child, type_at(position)).map_err(|error| error.under(value.step_to(position)))
    })
}

/// Appends the value without any types. Unknowns and infinities, which JSON lacks, become null.
pub fn write_plain(out: &mut Vec<u8>, value: &Value) {
    let Ok(()) = write_with(out, value, |out, _, child| {
        write_plain(out, child);
        Ok::<_, Infallible>(())
    });
}

fn write_with<E>(
    out: &mut Vec<u8>,
    value: &Value,
    mut write_child: impl FnMut(&mut Vec<u8>, usize, &Value) -> Result<(), E>,
) -> Result<(), E> {
    match value.kind() {
        Kind::Bool(value) => out.extend_from_slice(if *value { b"true" } else { b"false" }),
        Kind::Number(number) if !number.is_infinite() => _ = write!(out, "{number}"),
        Kind::Null(_) | Kind::Unknown(_) | Kind::Number(_) => out.extend_from_slice(b"null"),
        Kind::String(text) => write_string(out, text),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            out.push(b'[');
            for (position, item) in items.iter().enumerate() {
                separate(out, position);
                write_child(out, position, item)?;
            }
            out.push(b']');
        }
        Kind::Map(fields) | Kind::Object(fields) => {
            out.push(b'{');
            for (position, (key, child)) in fields.iter().enumerate() {
                write_key(out, position, key);
                write_child(out, position, child)?;
            }
            out.push(b'}');
        }
    }
    Ok(())
}

fn separate(out: &mut Vec<u8>, position: usize) {
    if position > 0 {
        out.push(b',');
    }
}

fn write_key(out: &mut Vec<u8>, position: usize, key: &str) {
    separate(out, position);
    write_string(out, key);
    out.push(b':');
}

/// Appends a JSON string, escaping `<`, `>`, `&` and the Unicode line separators as Go does.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let mut written = 0;
    let needs_escape = |c| matches!(c, '\0'..='\x1f' | '"' | '\\' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}');
    for (at, c) in text.char_indices().filter(|(_, c)| needs_escape(*c)) {
        out.extend_from_slice(&text.as_bytes()[written..at]);
        written = at + c.len_utf8();
        match c {
            '"' => out.extend_from_slice(b"\\\""),
            '\\' => out.extend_from_slice(b"\\\\"),
            '\n' => out.extend_from_slice(b"\\n"),
            '\r' => out.extend_from_slice(b"\\r"),
            '\t' => out.extend_from_slice(b"\\t"),
            '\x08' => out.extend_from_slice(b"\\b"),
            '\x0c' => out.extend_from_slice(b"\\f"),
            _ => _ = write!(out, "\\u{:04x}", u32::from(c)),
        }
    }
    out.extend_from_slice(&text.as_bytes()[written..]);
    out.push(b'"');
}

/// Appends a type in its JSON notation.
pub fn write_type(out: &mut Vec<u8>, ty: &Type) {
    if ty.is_primitive() || ty.is_dynamic() {
        return write_string(out, ty.keyword());
    }
    out.push(b'[');
    write_string(out, ty.keyword());
    out.push(b',');
    match ty {
        Type::Tuple(elements) => write_array(out, elements, write_type),
        Type::Object(object) => {
            out.push(b'{');
            for (position, (name, ty)) in object.iter().enumerate() {
                write_key(out, position, name);
                write_type(out, ty);
            }
            out.push(b'}');
            if !object.optional().is_empty() {
                out.push(b',');
                write_array(out, object.optional(), |out, name| write_string(out, name));
            }
        }
        _ => ty.element().into_iter().for_each(|element| write_type(out, element)),
    }
    out.push(b']');
}

fn write_array<T>(out: &mut Vec<u8>, items: &[T], write_item: impl Fn(&mut Vec<u8>, &T)) {
    out.push(b'[');
    for (position, item) in items.iter().enumerate() {
        separate(out, position);
        write_item(out, item);
    }
    out.push(b']');
}
