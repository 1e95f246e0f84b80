//! JSON whose integers stay exact at any size, and the one text form that masks and sorting work on.

use regex::Captures;
use serde_json::Value;

use super::pattern;

/// Starts a string that stands for a number `serde_json` would round.
const NUMBER_TAG: &str = "\u{0}number:";

pub fn parse(text: &str) -> serde_json::Result<Value> {
    if let Ok(value) = serde_json::from_str(text)
        && has_only_small_integers(&value)
    {
        return Ok(value);
    }
    serde_json::from_str::<serde::de::IgnoredAny>(text)?;
    let token = pattern!(r#""(?:[^"\\]|\\.)*"|(-?[0-9]+)([.eE][-+.eE0-9]*)?"#);
    serde_json::from_str(&token.replace_all(text, |found: &Captures| {
        let exact = match found.get(2).and_then(|_| found[0].parse::<f64>().ok()) {
            Some(float) if float.is_finite() && float.fract() == 0.0 => format!("{float:.0}"),
            Some(float) if float.is_finite() => format!("{float:?}"),
            _ => found[0].to_owned(),
        };
        let is_plain = found.get(1).is_none() || exact.parse::<i64>().is_ok();
        if is_plain { exact } else { Value::from(format!("{NUMBER_TAG}{exact}")).to_string() }
    }))
}

fn has_only_small_integers(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_i64(),
        Value::Array(items) => items.iter().all(has_only_small_integers),
        Value::Object(fields) => fields.values().all(has_only_small_integers),
        _ => true,
    }
}

/// Sorted keys, with a space after each comma and colon.
pub fn spaced(value: &Value) -> String {
    write(value, ", ", ": ")
}

/// The form of a recording's lines.
pub fn compact(value: &Value) -> String {
    write(value, ",", ":")
}

fn write(value: &Value, comma: &str, colon: &str) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| write(item, comma, colon)).collect::<Vec<_>>().join(comma))
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}{colon}{}", Value::from(key.as_str()), write(value, comma, colon))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(comma))
        }
        Value::String(text) => text.strip_prefix(NUMBER_TAG).map_or_else(|| value.to_string(), str::to_owned),
        _ => value.to_string(),
    }
}

/// A list of strings, if that is what the value is.
pub fn lines(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(Value::as_str).collect()
}
