//! `jsonencode` and `jsondecode`.

use orogen_value::{Kind, Type, Value, json};

use super::STR;
use crate::eval::unknown_with_prefix;
use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("jsondecode", &[STR], Shape::Any, decode)
        .typed_by(type_from_prefix)
        .may_return_null()
        .describe("Reads a value from JSON text."),
    Function::new("jsonencode", &[Param::any("val").nullable().unknown().untyped()], Shape::String, encode)
        .describe("Writes a value as compact JSON text."),
];

/// A wholly known value as JSON.
pub(super) fn json_text(value: &Value) -> Result<String, String> {
    json::encode(value, value.type_ref()).map_err(|error| error.message)
}

fn encode(args: &Args) -> Result<Value, Failure> {
    let value = &args[0];
    if value.is_wholly_known() {
        return json_text(value).map(Value::string).map_err(|message| Failure::argument(0, message));
    }
    Ok(unknown_with_prefix(match value.type_ref() {
        _ if value.may_be_null() => "",
        Type::String => "\"",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        Type::Map(_) | Type::Object(_) => "{",
        Type::Dynamic | Type::Bool | Type::Number => "",
    }))
}

fn decode(args: &Args) -> Result<Value, Failure> {
    json::decode_implied(args.str(0)).map_err(|error| Failure::argument(0, "this is not valid JSON").details(error))
}

/// The first character of JSON text tells the type of a primitive, even if the rest is unknown.
fn type_from_prefix(args: &Args) -> Result<Type, Failure> {
    let Kind::Unknown(unknown) = args[0].kind() else { return Ok(Type::Dynamic) };
    match unknown.prefix.trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(Failure::argument(0, "no JSON text starts with this string's first character")),
    }
}
