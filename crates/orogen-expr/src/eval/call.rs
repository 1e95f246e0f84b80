//! Function calls: finding the function, gathering its arguments, and putting its failures into words.

use std::borrow::Cow;

use orogen_syntax::{Call, Diagnostic, Expr, Span};
use orogen_value::{Marks, Type, Value};

use super::Evaluator;
use crate::functions::{self, Body, Failure, Function, Outcome};
use crate::{CallError, ExternalFunction, FileAspect, FileQuery, Scope};

/// What errors about a call need to know of the function.
struct Callee<'f> {
    fixed: usize,
    is_variadic: bool,
    parameter_name: &'f dyn Fn(usize) -> Option<&'f str>,
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, expr: &Expr, call: &Call) -> Value {
        let Some(scope) = self.scope else {
            return self.fail(expr, || {
                Diagnostic::error("Function calls not allowed", "Only a constant value can be used here.")
            });
        };
        if let Some((provider, alias, name)) = call.provider_function() {
            let provider = alias.map_or_else(|| provider.to_owned(), |alias| format!("{provider}.{alias}"));
            match scope.provider_function(&provider, name, &call.name_span) {
                Ok(Some(function)) => return self.call_external(expr, call, &*function),
                Ok(None) => {}
                Err(diagnostic) => return self.fail_fatally(diagnostic.or_at(&call.name_span)),
            }
        }
        if scope.has_function(&call.name) {
            return self.call_in_scope(expr, call, scope);
        }
        match functions::find(&call.name) {
            Some(function) => self.call_builtin(expr, call, function, scope),
            None => self.fail(expr, || functions::unknown_function(call).at(&call.name_span)),
        }
    }

    fn call_builtin(&mut self, expr: &Expr, call: &Call, function: &Function, scope: &dyn Scope) -> Value {
        let callee = Callee {
            fixed: function.params.len(),
            is_variadic: function.variadic.is_some(),
            parameter_name: &|index| function.param(index).map(|param| param.name),
        };
        if let Body::Syntax(body) = function.body {
            let Some(args) = self.written_arguments(call) else { return Value::dynamic() };
            let has_arity = self.check_arity(expr, call, &callee, args.len());
            return if has_arity { body(self, expr, &args) } else { Value::dynamic() };
        }
        let Some((args, marks)) = self.arguments(expr, call, &callee) else { return Value::dynamic() };
        if let Some(aspect) = function.reads {
            self.note_file(aspect, &args, scope);
        }
        match function.invoke(args, scope.environment()) {
            Ok(Outcome::Value(value)) => self.within_limits(value, expr),
            Ok(Outcome::Render(template, marks)) => {
                self.render(expr, &template, scope.environment()).into_marked(marks)
            }
            Err(failure) => self.fail_call(expr, call, &callee, failure, marks),
        }
    }

    fn note_file(&self, aspect: FileAspect, args: &[Value], scope: &dyn Scope) {
        let Some(query) = FileQuery::of_call(aspect, args) else { return };
        // What is taken out of a marked collection has no marks until the loop ends.
        let around = if self.concealing { Marks::SENSITIVE | Marks::EPHEMERAL } else { Marks::NONE };
        scope.note_file(query, aspect.naming(args).iter().fold(around, |marks, arg| marks | arg.marks()));
    }

    fn call_external(&mut self, expr: &Expr, call: &Call, function: &dyn ExternalFunction) -> Value {
        let callee = Callee {
            fixed: function.params().len(),
            is_variadic: function.variadic().is_some(),
            parameter_name: &|index| function.params().get(index).or(function.variadic()).map(|param| &*param.name),
        };
        let Some((args, marks)) = self.arguments(expr, call, &callee) else { return Value::dynamic() };
        match functions::invoke_external(function, args) {
            Ok(value) => self.within_limits(value.into_marked(marks), expr),
            Err(failure) => self.fail_call(expr, call, &callee, failure, marks),
        }
    }

    fn call_in_scope(&mut self, expr: &Expr, call: &Call, scope: &dyn Scope) -> Value {
        let callee = Callee { fixed: 0, is_variadic: true, parameter_name: &|_| None };
        let Some((args, marks)) = self.arguments(expr, call, &callee) else { return Value::dynamic() };
        match scope.call_function(call, &args, self.concealing || marks.intersects(Marks::HIDDEN)) {
            Ok(value) => self.within_limits(value.into_marked(marks), expr),
            Err(CallError::Failed(error)) => self.fail_with(error.or_at(expr.span()).into()),
            Err(CallError::Fatal(error)) => self.fail_fatally(error.or_at(expr.span())),
        }
    }

    /// The arguments and all their marks, or `None` after a failure or if their number is not known yet.
    fn arguments(&mut self, expr: &Expr, call: &Call, callee: &Callee) -> Option<(Vec<Value>, Marks)> {
        let failures = self.failures;
        let mut args: Vec<Value> = call.args.iter().map(|arg| self.eval(arg)).collect();
        if let Some(last) = call.args.last().filter(|_| call.expand_final) {
            let sequence = args.pop()?;
            args.extend(self.expand(last, &sequence)?.iter().map(|item| item.marked(sequence.marks())));
        }
        let marks = args.iter().fold(Marks::NONE, |marks, arg| marks | arg.deep_marks());
        self.work += args.iter().map(Value::weight).sum::<usize>();
        (self.check_arity(expr, call, callee, args.len()) && self.failures == failures).then_some((args, marks))
    }

    /// The arguments unevaluated, except for the elements that `...` expands to.
    fn written_arguments<'c>(&mut self, call: &'c Call) -> Option<Cow<'c, [Expr]>> {
        let Some((last, others)) = call.args.split_last().filter(|_| call.expand_final) else {
            return Some(Cow::Borrowed(&call.args));
        };
        let sequence = self.eval_ok(last)?;
        let literal = |item: &Value| Expr::literal(item.marked(sequence.marks()), last.span().clone());
        Some(others.iter().cloned().chain(self.expand(last, &sequence)?.iter().map(literal)).collect())
    }

    fn expand<'v>(&mut self, expr: &Expr, sequence: &'v Value) -> Option<&'v [Value]> {
        let may_expand = |ty: &Type| matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_) | Type::Dynamic);
        if sequence.items().is_none() && (sequence.is_null() || !may_expand(sequence.type_ref())) {
            self.fail(expr, || {
                let what = if sequence.is_null() { "null".to_owned() } else { sequence.type_ref().with_article() };
                let detail = format!("The argument before \"...\" must be a list, set or tuple, but it is {what}.");
                Diagnostic::error("Invalid expanding argument value", detail)
            });
        }
        sequence.items()
    }

    fn check_arity(&mut self, expr: &Expr, call: &Call, callee: &Callee, given: usize) -> bool {
        if given == callee.fixed || given > callee.fixed && callee.is_variadic {
            return true;
        }
        self.fail(expr, || {
            let at_least = if callee.is_variadic { "at least " } else { "" };
            let plural = if callee.fixed == 1 { "" } else { "s" };
            let takes = format!("The function {:?} takes {at_least}{} argument{plural}", call.name, callee.fixed);
            match (callee.parameter_name)(given).filter(|_| given < callee.fixed) {
                Some(name) => {
                    Diagnostic::error("Not enough function arguments", format!("{takes}, and {name:?} is missing."))
                        .at(&closing_parenthesis(expr))
                }
                None => Diagnostic::error("Too many function arguments", format!("{takes}, but gets {given}."))
                    .at(call.args.get(callee.fixed).unwrap_or(expr).span()),
            }
        });
        false
    }

    fn fail_call(&mut self, expr: &Expr, call: &Call, callee: &Callee, failure: Failure, marks: Marks) -> Value {
        if let Some(exceeded) = failure.exceeded {
            return self.abandon(exceeded, expr.span());
        }
        let is_secret = self.concealing || !marks.is_empty();
        let argument = failure
            .argument
            .and_then(|index| Some((call.args.get(index).or(call.args.last())?, (callee.parameter_name)(index)?)));
        match argument {
            Some((arg, name)) => self.fail(arg, || {
                let detail =
                    format!("Invalid value for {name:?} in the call to {}: {}", call.name, failure.text(is_secret));
                Diagnostic::error("Invalid function argument", detail)
            }),
            None => self.fail(expr, || {
                let detail = format!("The call to {} failed: {}", call.name, failure.text(is_secret));
                Diagnostic::error("Error in function call", detail)
            }),
        }
    }
}

fn closing_parenthesis(call: &Expr) -> Span {
    let span = call.span();
    Span::new(&span.file, span.end.saturating_sub(1), span.end)
}
