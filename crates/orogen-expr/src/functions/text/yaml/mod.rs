//! `yamlencode` and `yamldecode`.

mod decode;
mod encode;
mod scalar;

use orogen_value::{Type, Value};

use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("yamldecode", &[Param::string("src")], Shape::Any, |args| decode::decode(args.str(0)))
        .may_return_null()
        .describe("Reads a value from one YAML document."),
    Function::new("yamlencode", &[Param::any("value").nullable().untyped()], Shape::String, encode)
        .may_return_null()
        .describe("Writes a value as YAML in block style."),
];

/// The value of the first YAML document, which is null if there is none, or `None` if it is not valid.
pub fn decode_yaml(text: &str) -> Option<Value> {
    decode::decode_first(text).ok()
}

fn encode(args: &Args) -> Result<Value, Failure> {
    Ok(if args.are_wholly_known() { Value::string(encode::encode(&args[0])) } else { Value::unknown(Type::String) })
}
