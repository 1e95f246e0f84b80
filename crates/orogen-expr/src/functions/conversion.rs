//! Explicit type conversion.

use orogen_syntax::{Diagnostic, Expr};
use orogen_value::{Value, convert};

use super::{Args, Body, Failure, Function, Param, Shape};
use crate::eval::Evaluator;
use crate::type_constraint;

const VALUE: &[Param] = &[Param::verbatim("v")];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::with_body("convert", &[Param::verbatim("value"), Param::any("type")], Shape::Any, Body::Syntax(to_type))
        .describe("Converts a value to a type constraint, filling in the defaults of optional attributes."),
    Function::new("tobool", VALUE, Shape::Bool, |args| to(args, Shape::Bool))
        .may_return_null()
        .describe("Converts a value to a bool."),
    Function::new("tolist", VALUE, Shape::ListOfAny, |args| to(args, Shape::ListOfAny))
        .may_return_null()
        .describe("Converts a value to a list."),
    Function::new("tomap", VALUE, Shape::MapOfAny, |args| to(args, Shape::MapOfAny))
        .may_return_null()
        .describe("Converts a value to a map."),
    Function::new("tonumber", VALUE, Shape::Number, |args| to(args, Shape::Number))
        .may_return_null()
        .describe("Converts a value to a number."),
    Function::new("toset", VALUE, Shape::SetOfAny, |args| to(args, Shape::SetOfAny))
        .may_return_null()
        .describe("Converts a value to a set, dropping duplicates and order."),
    Function::new("tostring", VALUE, Shape::String, |args| to(args, Shape::String))
        .may_return_null()
        .describe("Converts a value to a string."),
];

fn to(args: &Args, shape: Shape) -> Result<Value, Failure> {
    let converted = convert(&args[0], shape.ty()).map_err(|error| Failure::conversion(0, &error))?;
    // As in the peers, nothing that was certain about an unknown survives, not even its element type.
    Ok(if args[0].is_known() { converted } else { Value::unknown(shape.ty().clone()).into_marked(args[0].marks()) })
}

fn to_type(evaluator: &mut Evaluator, _: &Expr, args: &[Expr]) -> Value {
    let constraint = match type_constraint::parse(&args[1]) {
        Ok(constraint) => constraint,
        Err(diagnostics) => return evaluator.fail_with(diagnostics),
    };
    let Some(value) = evaluator.eval_ok(&args[0]) else { return Value::dynamic() };
    constraint.convert(&value).unwrap_or_else(|error| {
        let reason = Failure::conversion(0, &error).text(evaluator.is_concealing());
        let detail = format!("This value does not convert to the type given: {reason}");
        evaluator.fail(&args[0], || Diagnostic::error("Invalid function argument", detail))
    })
}
