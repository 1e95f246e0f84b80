//! Values and types as `console` and `output` print them.

use std::fmt::Write;

use orogen_value::{Kind, Marks, Type, Value, quote};

/// The value over as many lines as it takes, with marked parts hidden.
pub fn console_format(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, 0);
    out
}

fn new_line(out: &mut String, indent: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

/// Writes each item on a line of its own, `step` further in, between the two brackets.
fn write_lines<T>(
    out: &mut String,
    [open, close]: [&str; 2],
    items: &[T],
    (indent, step): (usize, usize),
    write_item: impl Fn(&mut String, &T, usize),
) {
    out.push_str(open);
    for item in items {
        new_line(out, indent + step);
        write_item(out, item, indent + step);
    }
    if !items.is_empty() {
        new_line(out, indent);
    }
    out.push_str(close);
}

fn write_value(out: &mut String, value: &Value, indent: usize) {
    let brackets = match value.kind() {
        Kind::List(_) => ["tolist([", "])"],
        Kind::Set(_) => ["toset([", "])"],
        Kind::Map(_) => ["tomap({", "})"],
        Kind::Tuple(_) => ["[", "]"],
        _ => ["{", "}"],
    };
    match value.kind() {
        _ if value.marks().contains(Marks::TYPE) => write_type(out, value.type_ref(), indent),
        Kind::Unknown(_) => out.push_str("(known after apply)"),
        _ if value.marks().intersects(Marks::HIDDEN) => out.push_str("(sensitive value)"),
        _ if value.marks().contains(Marks::EPHEMERAL) => out.push_str("(ephemeral value)"),
        Kind::Null(ty) => write_null(out, ty),
        Kind::Bool(value) => _ = write!(out, "{value}"),
        Kind::Number(number) => _ = write!(out, "{number}"),
        Kind::String(text) if text.contains('\n') => write_heredoc(out, text, indent),
        Kind::String(text) => out.push_str(&quote(text)),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            write_lines(out, brackets, items, (indent, 2), |out, item, indent| {
                write_value(out, item, indent);
                out.push(',');
            });
        }
        Kind::Map(fields) | Kind::Object(fields) => {
            write_lines(out, brackets, fields, (indent, 2), |out, (key, element), indent| {
                _ = write!(out, "{} = ", quote(key));
                write_value(out, element, indent);
            });
        }
    }
}

fn write_null(out: &mut String, ty: &Type) {
    _ = match ty.element() {
        Some(element) => write!(out, "to{}(null) /* of {element} */", ty.keyword()),
        None if ty.is_dynamic() => write!(out, "null"),
        None if ty.is_primitive() => write!(out, "to{ty}(null)"),
        None => write!(out, "null /* {ty} */"),
    };
}

fn write_heredoc(out: &mut String, text: &str, indent: usize) {
    let mut delimiter = String::from("EOT");
    while text.split('\n').any(|line| line.trim() == delimiter) {
        delimiter.push('_');
    }
    out.push_str(if indent > 0 { "<<-" } else { "<<" });
    out.push_str(&delimiter);
    for line in text.split('\n').chain([delimiter.as_str()]) {
        new_line(out, indent);
        out.push_str(line);
    }
}

fn write_type(out: &mut String, ty: &Type, indent: usize) {
    let write_element = |out: &mut String, element: &Type, indent| {
        write_type(out, element, indent);
        out.push(',');
    };
    match ty {
        Type::Dynamic | Type::Bool | Type::Number | Type::String => out.push_str(ty.keyword()),
        Type::Tuple(elements) => write_lines(out, ["tuple([", "])"], elements, (indent, 4), write_element),
        Type::Object(object) => write_lines(out, ["object({", "})"], object, (indent, 4), |out, (name, ty), indent| {
            _ = write!(out, "{name}: ");
            write_element(out, ty, indent);
        }),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            out.push_str(ty.keyword());
            let takes_lines = match &**element {
                Type::Object(object) => !object.is_empty(),
                Type::Tuple(elements) => !elements.is_empty(),
                _ => false,
            };
            if takes_lines {
                write_lines(out, ["(", ")"], std::slice::from_ref(&**element), (indent, 4), write_element);
            } else {
                out.push('(');
                write_type(out, element, indent);
                out.push(')');
            }
        }
    }
}
