//! The short form of a value that errors show.

use crate::{Kind, Marks, Value, text};

const CHARACTERS_SHOWN: usize = 80;

/// A phrase that can follow "is", such as `"web"`, `5` or `a list of string with 2 elements`. It hides marked values.
pub fn describe(value: &Value) -> String {
    if value.marks().intersects(Marks::HIDDEN) {
        return "a sensitive value".to_owned();
    }
    if value.marks().contains(Marks::EPHEMERAL) {
        return "an ephemeral value".to_owned();
    }
    let with_count = |name: String, noun: &str| match value.len().unwrap_or(0) {
        0 => format!("{name} with no {noun}s"),
        1 => format!("{name} with 1 {noun}"),
        count => format!("{name} with {count} {noun}s"),
    };
    match value.kind() {
        Kind::Null(_) => "null".to_owned(),
        Kind::Unknown(unknown) if unknown.ty.is_dynamic() => "known only after apply".to_owned(),
        Kind::Unknown(unknown) => format!("{}, known only after apply", unknown.ty.with_article()),
        Kind::Bool(value) => value.to_string(),
        Kind::Number(number) => abridge(&number.to_string(), str::to_owned),
        Kind::String(string) => abridge(string, text::quote),
        Kind::Tuple(_) => with_count("a tuple".to_owned(), "element"),
        Kind::Object(_) => with_count("an object".to_owned(), "attribute"),
        Kind::List(_) | Kind::Set(_) | Kind::Map(_) => with_count(value.type_ref().with_article(), "element"),
    }
}

fn abridge(text: &str, show: fn(&str) -> String) -> String {
    match text.char_indices().nth(CHARACTERS_SHOWN) {
        Some((end, _)) => show(&text[..end]) + "...",
        None => show(text),
    }
}
