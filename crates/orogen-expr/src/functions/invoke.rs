//! What every call has in common: conversion of arguments, and the handling of nulls, unknowns and marks.

use orogen_value::{Marks, Type, Value, convert};

use super::definition::Lift;
use super::{Args, Body, Failure, Function, Template};
use crate::{Environment, ExternalFunction};

pub(crate) enum Outcome {
    Value(Value),
    /// A template to render, and the marks that its result takes.
    Render(Template, Marks),
}

/// Converts an argument in place.
fn admit(index: usize, arg: &mut Value, ty: &Type, allow_null: bool) -> Result<(), Failure> {
    if arg.is_null() && !allow_null {
        return Err(Failure::argument(index, "the argument must not be null"));
    }
    let is_ready = ty.is_dynamic() || ty.is_primitive() && arg.len().is_none() && arg.type_ref() == ty;
    if !is_ready {
        *arg = convert(arg, ty).map_err(|error| Failure::conversion(index, &error))?;
    }
    Ok(())
}

/// Takes marks off an argument and returns them.
fn lift(arg: &mut Value, lift: Lift) -> Marks {
    let marks = match lift {
        Lift::All => arg.deep_marks(),
        Lift::Outer => arg.marks(),
        Lift::None => Marks::NONE,
    };
    if !marks.is_empty() {
        *arg = if lift == Lift::All { arg.unmarked_deep() } else { arg.unmarked() };
    }
    marks
}

impl Function {
    /// Calls a function with the right number of evaluated arguments.
    pub(crate) fn invoke(&self, mut values: Vec<Value>, environment: &Environment) -> Result<Outcome, Failure> {
        let params = || self.params.iter().chain(self.variadic.iter().cycle());
        let (mut is_unknown, mut is_untyped) = (false, false);
        // As in the peers, a result that is unknown without the body running takes only the marks of `Lift::All`.
        // That reveals nothing, and the others return when the call is evaluated with known arguments.
        let (mut marks, mut body_marks) = (Marks::NONE, Marks::NONE);
        for (index, (arg, param)) in values.iter_mut().zip(params()).enumerate() {
            admit(index, arg, param.shape.ty(), param.allow_null)?;
            match param.lift {
                Lift::All => marks |= lift(arg, Lift::All),
                // A null has no elements to contribute.
                Lift::Outer if arg.is_null() => {}
                other => body_marks |= lift(arg, other),
            }
            is_unknown |= !arg.is_known() && !param.allow_unknown;
            is_untyped |= !arg.is_known() && arg.is_untyped() && !param.allow_untyped;
        }
        if is_untyped {
            return Ok(Outcome::Value(Value::dynamic().into_marked(marks)));
        }
        for (index, (arg, param)) in values.iter().zip(params()).enumerate() {
            if let Some(kinds) = param.kinds.filter(|_| !arg.is_untyped()) {
                kinds.require(index, arg)?;
            }
        }
        let args = Args { values: &values, environment };
        let result = match self.body {
            Body::Values(body) if !is_unknown => body(&args)?.into_marked(body_marks),
            Body::Template(load) if !is_unknown => {
                let template = load(&args)?;
                let marks = marks | template.marks;
                return Ok(Outcome::Render(template, marks));
            }
            _ => Value::unknown(self.type_rule.map_or_else(|| Ok(self.returns.ty().clone()), |rule| rule(&args))?),
        };
        Ok(Outcome::Value(if self.may_return_null { result } else { result.refined_not_null() }.into_marked(marks)))
    }
}

/// Calls a provider's function. The caller puts the arguments' marks on the result.
pub(crate) fn invoke_external(function: &dyn ExternalFunction, mut values: Vec<Value>) -> Result<Value, Failure> {
    let params = function.params().iter().chain(function.variadic().into_iter().cycle());
    let mut is_unknown = false;
    for (index, (arg, param)) in values.iter_mut().zip(params).enumerate() {
        admit(index, arg, &param.ty, param.allow_null)?;
        lift(arg, Lift::All);
        is_unknown |= !arg.is_wholly_known() && !param.allow_unknown;
    }
    if is_unknown {
        return Ok(Value::unknown(function.return_type().clone()));
    }
    function.call(&values).map_err(|error| {
        let mut failure = Failure::new("the provider reports an error").details(error.message);
        failure.argument = error.argument;
        failure
    })
}
