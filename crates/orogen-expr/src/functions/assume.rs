//! The `assume` functions, which refine an unknown value and check a known one.

use orogen_value::{Unknown, Value, convert};

use super::{Args, Body, Failure, Function, Param, Shape};
use crate::eval::unknown_with_prefix;

const fn subject(name: &'static str, shape: Shape) -> Param {
    Param::new(name, shape).nullable().unknown().inner_marks()
}

const LIST: Param = subject("list", Shape::ListOfAny);
const SET: Param = subject("set", Shape::SetOfAny);
const MAP: Param = subject("map", Shape::MapOfAny);
const MIN: Param = Param::number("min_length");
const MAX: Param = Param::number("max_length");

const fn length_range(name: &'static str, params: &'static [Param]) -> Function {
    Function::new(name, params, params[0].shape, |args| length(args, args.count(1)?, Some(args.count(2)?)))
        .typed_by(|args| Ok(args[0].ty()))
        .may_return_null()
        .describe("Promises that a collection's length is within an inclusive range, and fails if it is not.")
}

const fn length_min(name: &'static str, params: &'static [Param]) -> Function {
    Function { body: Body::Values(|args| length(args, args.count(1)?, None)), ..length_range(name, params) }
        .describe("Promises that a collection has at least this many elements, and fails if it has not.")
}

const fn length_max(name: &'static str, params: &'static [Param]) -> Function {
    Function { body: Body::Values(|args| length(args, 0, Some(args.count(1)?))), ..length_range(name, params) }
        .describe("Promises that a collection has at most this many elements, and fails if it has more.")
}

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new(
        "assumeequal",
        &[Param::verbatim("actual_value"), Param::verbatim("expected_value")],
        Shape::Any,
        equal,
    )
    .may_return_null()
    .describe("Returns the second value, and fails if the first turns out to differ from it."),
    Function::new("assumenotnull", &[Param::verbatim("value")], Shape::Any, not_null)
        .describe("Promises that a value is not null, and fails if it is."),
    Function::new(
        "assumestringprefix",
        &[subject("string", Shape::String), Param::string("prefix")],
        Shape::String,
        prefix,
    )
    .may_return_null()
    .describe("Promises that a string starts with a prefix, and fails if it does not."),
    length_range("assumelistlength", &[LIST, MIN, MAX]),
    length_min("assumelistlengthmin", &[LIST, MIN]),
    length_max("assumelistlengthmax", &[LIST, MAX]),
    length_range("assumesetlength", &[SET, MIN, MAX]),
    length_min("assumesetlengthmin", &[SET, MIN]),
    length_max("assumesetlengthmax", &[SET, MAX]),
    length_range("assumemaplength", &[MAP, MIN, MAX]),
    length_min("assumemaplengthmin", &[MAP, MIN]),
    length_max("assumemaplengthmax", &[MAP, MAX]),
];

fn broken(fact: &str) -> Failure {
    Failure::argument(0, format!("the assumption does not hold, as {fact}"))
}

fn equal(args: &Args) -> Result<Value, Failure> {
    let actual = convert(&args[0], args[1].type_ref()).map_err(|error| Failure::conversion(0, &error))?;
    match actual.known_equality(&args[1]) {
        Some(false) => Err(broken("this value differs from the expected one")),
        _ => Ok(args[1].clone()),
    }
}

fn not_null(args: &Args) -> Result<Value, Failure> {
    match &args[0] {
        value if value.is_null() => Err(broken("this value is null")),
        value if value.is_untyped() => Err(Failure::argument(0, "its type is not known yet; state it with convert")),
        value => Ok(value.clone()),
    }
}

fn prefix(args: &Args) -> Result<Value, Failure> {
    let (value, prefix) = (&args[0], args.str(1));
    match (value.as_str(), value.as_unknown()) {
        (Some(text), _) if !text.starts_with(prefix) => Err(broken("the string starts differently")),
        (_, Some(unknown)) if prefix.starts_with(unknown.prefix.as_str()) => {
            let assumed = unknown_with_prefix(prefix);
            let longest = assumed.as_unknown().into_iter().chain([unknown]).max_by_key(|either| either.prefix.len());
            Ok(Value::refined(Unknown { not_null: unknown.not_null, ..longest.unwrap_or(unknown).clone() }))
        }
        (_, Some(unknown)) if !unknown.prefix.starts_with(prefix) => Err(broken("the string starts differently")),
        _ => Ok(value.clone()),
    }
}

fn length(args: &Args, min: usize, max: Option<usize>) -> Result<Value, Failure> {
    if max.is_some_and(|max| max < min) {
        return Err(Failure::argument(2, "the maximum must not be less than the minimum"));
    }
    let (least, most) = args[0].length_range();
    let (min_len, max_len) = (min.max(least), max.into_iter().chain(most).min());
    match args[0].as_unknown() {
        _ if max_len.is_some_and(|max_len| max_len < min_len) => Err(broken("the length is outside the range")),
        Some(unknown) => Ok(Value::refined(Unknown { min_len, max_len, ..unknown.clone() })),
        None => Ok(args[0].clone()),
    }
}
