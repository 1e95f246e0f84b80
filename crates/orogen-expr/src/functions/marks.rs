//! Functions on sensitive and ephemeral values.

use orogen_value::{Marks, Type, Value};

use super::{Args, Failure, Function, Param, Shape};

const VALUE: &[Param] = &[Param::verbatim("value")];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("ephemeralasnull", VALUE, Shape::Any, |args| Ok(ephemeral_as_null(&args[0])))
        .may_return_null()
        .describe("Replaces each ephemeral part of a value with null."),
    Function::new("issensitive", VALUE, Shape::Bool, is_sensitive).describe("Says whether a value is sensitive."),
    Function::new("nonsensitive", VALUE, Shape::Any, nonsensitive)
        .may_return_null()
        .describe("Returns a sensitive value as one that may be shown."),
    Function::new("sensitive", VALUE, Shape::Any, |args| Ok(args[0].marked(Marks::SENSITIVE)))
        .may_return_null()
        .describe("Returns a value as sensitive, so that it is not shown."),
];

fn ephemeral_as_null(value: &Value) -> Value {
    // An unknown may turn out to be ephemeral, and so null, whatever was certain about it.
    if value.marks().contains(Marks::EPHEMERAL) || !value.is_known() {
        let blank = if value.is_known() { Value::null(value.ty()) } else { Value::unknown(value.ty()) };
        blank.into_marked(value.marks().without(Marks::EPHEMERAL))
    } else if value.deep_marks().contains(Marks::EPHEMERAL) || !value.is_wholly_known() {
        value.map_children(|_, child| ephemeral_as_null(child))
    } else {
        value.clone()
    }
}

fn is_sensitive(args: &Args) -> Result<Value, Failure> {
    let is_marked = args[0].marks().contains(Marks::SENSITIVE);
    Ok(if args[0].is_known() { Value::bool(is_marked) } else { Value::unknown(Type::Bool) })
}

fn nonsensitive(args: &Args) -> Result<Value, Failure> {
    Ok(args[0].unmarked().into_marked(args[0].marks().without(Marks::HIDDEN)))
}
