//! `try` and `can`, which catch the failures of their arguments.

use orogen_syntax::{Diagnostic, Expr};
use orogen_value::{Type, Value};

use super::{Body, Function, Param, Shape};
use crate::eval::Evaluator;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::with_body("can", &[Param::any("expression")], Shape::Bool, Body::Syntax(can))
        .describe("Says whether an expression evaluates without an error."),
    Function::with_body("try", &[], Shape::Any, Body::Syntax(first_success))
        .variadic(Param::any("expressions"))
        .describe("Returns the first of the expressions that evaluates without an error."),
];

// An expression with unknown parts might still fail once they are known, so neither function can answer for it.

fn can(evaluator: &mut Evaluator, _: &Expr, args: &[Expr]) -> Value {
    match evaluator.eval_quietly(&args[0]) {
        (value, false) if !value.is_wholly_known() => Value::unknown(Type::Bool),
        (_, failed) => Value::bool(!failed),
    }
}

fn first_success(evaluator: &mut Evaluator, call: &Expr, args: &[Expr]) -> Value {
    if let Some((value, _)) = args.iter().map(|arg| evaluator.eval_quietly(arg)).find(|(_, failed)| !failed) {
        return if value.is_wholly_known() { value } else { Value::dynamic() };
    }
    let errors: Vec<Diagnostic> = args.iter().flat_map(|arg| evaluator.errors_of(arg)).collect();
    evaluator.fail(call, || {
        let lead =
            if args.is_empty() { "try needs at least one expression." } else { "Every expression of try failed:" };
        let detail = errors.iter().fold(lead.to_owned(), |detail, error| format!("{detail}\n- {error}"));
        Diagnostic::error("Error in function call", detail)
    })
}
