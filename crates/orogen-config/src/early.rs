//! Evaluation before there is a state or a provider: of module sources, provider requirements, the backend and encryption.

use std::cell::RefCell;

use orogen_addr::{Reference, Subject};
use orogen_expr::{Environment, ExternalFunction, Scope, evaluate};
use orogen_syntax::{Diagnostic, Diagnostics, Expr, Span, Traversal, suggestion};
use orogen_value::{Str, Value};

use crate::{Condition, Module, ModuleCall, Variable};

/// How many variables and local values may wait for one another in a chain.
const MAX_CHAIN: usize = 1024;

/// The values given for the root module's variables. Only those that early evaluation needs are asked for.
pub trait RootVariables {
    /// The value as it was given, or `None` if it was not.
    fn value(&self, variable: &Variable) -> Result<Option<Value>, Diagnostics>;
}

#[derive(Clone, Copy)]
pub struct EarlyInputs<'a> {
    pub variables: &'a dyn RootVariables,
    pub workspace: &'a str,
    pub environment: &'a Environment,
}

/// A module's variables, local values, `path` and `terraform.workspace`, each evaluated when it is first needed.
pub struct EarlyScope<'a> {
    module: &'a Module,
    dir: &'a str,
    caller: Option<(&'a EarlyScope<'a>, &'a ModuleCall)>,
    inputs: EarlyInputs<'a>,
    values: RefCell<foldhash::HashMap<Subject, Result<Value, Diagnostic>>>,
    /// What is being evaluated, outermost first.
    pending: RefCell<Vec<Subject>>,
}

impl<'a> EarlyScope<'a> {
    pub fn root(module: &'a Module, dir: &'a str, inputs: EarlyInputs<'a>) -> Self {
        EarlyScope { module, dir, caller: None, inputs, values: RefCell::default(), pending: RefCell::default() }
    }

    pub(crate) fn child(&'a self, call: &'a ModuleCall, module: &'a Module, dir: &'a str) -> Self {
        EarlyScope { caller: Some((self, call)), ..EarlyScope::root(module, dir, self.inputs) }
    }

    /// Checks that each `const` variable has a value, and that it keeps those of its rules that can be judged early.
    pub(crate) fn check_constants(&self) -> Vec<Diagnostic> {
        let constants = self.module.variables.values().filter(|variable| variable.constant == Some(true));
        constants.filter_map(|variable| self.check_constant(variable).err()).collect()
    }

    fn check_constant(&self, variable: &Variable) -> Result<(), Diagnostic> {
        let argument = self.caller.and_then(|(_, call)| call.arguments.get(&variable.name));
        // A missing argument is reported with the call's other mistakes.
        if self.caller.is_some() && argument.is_none() {
            return Ok(());
        }
        self.variable(&variable.name, argument.map_or(&variable.header, |argument| &argument.span))?;
        let is_broken =
            |rule: &&Condition| evaluate(&rule.condition, self).is_ok_and(|holds| holds.as_bool() == Some(false));
        let Some(rule) = variable.validations.iter().find(is_broken) else { return Ok(()) };
        let message = evaluate(&rule.error_message, self).ok().filter(|message| message.marks().is_empty());
        let detail = message.as_ref().and_then(Value::as_str).unwrap_or("The condition does not hold.");
        let error = Diagnostic::error("Invalid value for variable", detail);
        let place = argument.map_or(&variable.header, |argument| argument.expr.span());
        Err(error.at(place).related(rule.condition.span(), "the rule that it breaks"))
    }

    fn memoized(
        &self,
        reference: &Reference,
        compute: impl FnOnce() -> Result<Value, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let subject = &reference.subject;
        if let Some(known) = self.values.borrow().get(subject) {
            return known.clone();
        }
        self.enter(reference)?;
        let result = compute();
        self.pending.borrow_mut().pop();
        self.values.borrow_mut().insert(subject.clone(), result.clone());
        result
    }

    fn enter(&self, Reference { subject, span, .. }: &Reference) -> Result<(), Diagnostic> {
        let mut pending = self.pending.borrow_mut();
        if let Some(start) = pending.iter().position(|waiting| waiting == subject) {
            let cycle: Vec<String> = pending[start..].iter().chain([subject]).map(Subject::to_string).collect();
            let detail = format!("These values need each other: {}.", cycle.join(" -> "));
            let local = if let Subject::Local(name) = subject { self.module.locals.get(name) } else { None };
            return Err(Diagnostic::error("Circular reference", detail).at(local.map_or(span, |local| &local.span)));
        }
        if pending.len() >= MAX_CHAIN {
            let detail = format!("A value that is needed early can pass through at most {MAX_CHAIN} others.");
            return Err(Diagnostic::error("Chain of references too long", detail).at(span));
        }
        pending.push(subject.clone());
        Ok(())
    }

    fn variable(&self, name: &Str, span: &Span) -> Result<Value, Diagnostic> {
        let variables = &self.module.variables;
        let variable = variables.get(name).ok_or_else(|| undeclared("variable", name, variables.keys(), span))?;
        if variable.constant == Some(false) {
            let detail =
                format!("var.{name} is declared with const = false, but this value is needed before planning.");
            return Err(Diagnostic::error("Variable is not constant", detail).at(span));
        }
        let (given, given_at) = match self.caller {
            None => (self.inputs.variables.value(variable).map_err(first_error)?, None),
            Some((caller, call)) => match call.arguments.get(name) {
                Some(argument) => (Some(caller.needed(&argument.expr, span)?), Some(argument.expr.span())),
                None => (None, Some(&call.header)),
            },
        };
        let value = variable.prepare_at(given.as_ref(), given_at).map_err(|error| error.related(span, NEEDED_HERE))?;
        Ok(value.marked(variable.marks()))
    }

    fn local(&self, name: &Str, span: &Span) -> Result<Value, Diagnostic> {
        let locals = &self.module.locals;
        let local = locals.get(name).ok_or_else(|| undeclared("local value", name, locals.keys(), span))?;
        self.needed(&local.expr, span)
    }

    /// Evaluates an expression on behalf of the reference at `by`.
    fn needed(&self, expr: &Expr, by: &Span) -> Result<Value, Diagnostic> {
        evaluate(expr, self).map_err(|diagnostics| first_error(diagnostics).related(by, NEEDED_HERE))
    }

    fn root_dir(&self) -> &str {
        self.caller.map_or(self.dir, |(caller, _)| caller.root_dir())
    }
}

const NEEDED_HERE: &str = "needed here, before planning";

impl Scope for EarlyScope<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let reference = Reference::parse(traversal)?;
        let span = &reference.span;
        let value = match &reference.subject {
            Subject::Variable(name) => self.memoized(&reference, || self.variable(name, span))?,
            Subject::Local(name) => self.memoized(&reference, || self.local(name, span))?,
            Subject::Path(name) if name == "module" => Value::string(self.dir),
            Subject::Path(name) if name == "root" => Value::string(self.root_dir()),
            Subject::Path(name) if name == "cwd" => {
                // Unlike in a plan, the peers give the directory after `-chdir` here.
                let cwd = self.inputs.environment.files.env().dir();
                Value::string(orogen_host::with_slashes(cwd))
            }
            Subject::Terraform(name) if name == "workspace" => Value::string(self.inputs.workspace),
            other => return Err(too_late(&other.to_string(), span)),
        };
        Ok((value, reference.consumed))
    }

    fn environment(&self) -> &Environment {
        self.inputs.environment
    }

    fn provider_function(
        &self,
        provider: &str,
        name: &str,
        span: &Span,
    ) -> Result<Option<std::sync::Arc<dyn ExternalFunction>>, Diagnostic> {
        match self.module.provider_source(provider).is_builtin() {
            true => Ok(None),
            false => Err(too_late(&format!("provider::{provider}::{name}"), span)),
        }
    }
}

fn too_late(what: &str, span: &Span) -> Diagnostic {
    let detail = format!(
        "{what} is not available here. Module sources, provider requirements, the backend and encryption are \
         settled before planning, so they can depend only on variables, local values, path and terraform.workspace."
    );
    Diagnostic::error("Value is not known early enough", detail).at(span)
}

fn undeclared<'a>(kind: &str, name: &str, declared: impl Iterator<Item = &'a Str>, span: &Span) -> Diagnostic {
    let detail = format!("This module has no {kind} named {name:?}.{}", suggestion(name, declared));
    Diagnostic::error(format!("Reference to undeclared {kind}"), detail).at(span)
}

fn first_error(diagnostics: Diagnostics) -> Diagnostic {
    let first = diagnostics.into_iter().find(Diagnostic::is_error);
    first.unwrap_or_else(|| Diagnostic::error("Evaluation failed", "The value could not be computed."))
}
