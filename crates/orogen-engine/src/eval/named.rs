//! Variables, locals and outputs.

use std::rc::Rc;

use orogen_addr::{Dialect, Subject};
use orogen_config::{Condition, Config, Local, Output, Variable};
use orogen_state::{CheckStatus, OutputState};
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::{Marks, Value};

use super::{Evaluation, Frame, Phase, refuse_unstorable};
use crate::Inputs;
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

/// A value with so many elements is converted once, for all the module instances that are given it.
const LARGE_VALUE: usize = 16;

impl Evaluation<'_> {
    /// Evaluates a node that calls no provider and has no instances.
    pub(super) fn evaluate_named(&self, frame: &Rc<Frame>, node: NodeId) -> Outcome {
        if let Some(outputs) = self.overridden_outputs(frame) {
            self.evaluate_overridden(frame, node, &outputs);
            return Ok(());
        }
        match self.program.node(node).kind {
            Kind::Variable(variable) => self.variable(frame, node, variable),
            Kind::Local(local) => self.local(frame, node, local),
            Kind::Output(output) => self.output(frame, node, output),
            Kind::Check(check) => self.module_conditions(frame, node, &check.asserts, "Check block assertion failed"),
            _ => Ok(()),
        }
    }

    fn variable(&self, frame: &Rc<Frame>, node: NodeId, variable: &Variable) -> Outcome {
        let (given, place) = self.argument(frame, variable)?;
        let value = match given {
            None if frame.parent.is_none() && self.phase == Phase::Validate => Value::unknown(variable.ty()),
            None if self.phase == Phase::Inspect && variable.is_required() => Value::unknown(variable.ty()),
            Some(given)
                if let Some((_, converted)) =
                    self.conversions.borrow().get(&node).filter(|(last, _)| last.is_identical(&given)) =>
            {
                converted.clone()
            }
            given => {
                // OpenTofu blames the declaration for an argument of the wrong type, and Terraform the argument.
                let blames_declaration = frame.parent.is_some()
                    && self.program.config.dialect == Dialect::OpenTofu
                    && given.as_ref().is_some_and(|given| !given.is_null());
                if let (Some(given), Phase::Validate | Phase::Plan) = (&given, self.phase) {
                    let call = self.program.config.call(frame.module);
                    let written = call.and_then(|(_, call)| call.arguments.get(&variable.name)).map(|it| &it.expr);
                    variable.misspellings(given, written, place.as_ref()).into_iter().for_each(|it| self.run.warn(it));
                }
                let prepared =
                    variable.prepare_at(given.as_ref(), if blames_declaration { None } else { place.as_ref() });
                let prepared = self.run.check(prepared.map_err(|error| match &place {
                    Some(place) if blames_declaration && !variable.is_secret() => error.related(place, "given here"),
                    _ => error,
                }))?;
                if let Some(given) = given.filter(|given| given.weight() >= LARGE_VALUE) {
                    self.conversions.borrow_mut().insert(node, (given, prepared.clone()));
                }
                prepared
            }
        };
        if !variable.ephemeral && value.deep_marks().contains(Marks::EPHEMERAL) {
            let detail =
                format!("The value for var.{} is ephemeral, so the variable must set ephemeral = true.", variable.name);
            let error = Diagnostic::error("Ephemeral value not allowed", detail);
            return Err(self.run.fail(error.at(place.as_ref().unwrap_or(&variable.header))));
        }
        // A module is validated for every value that it could be given, so only the variable's own rules see this one.
        let seen = if self.phase == Phase::Validate { &Value::unknown(variable.ty()) } else { &value };
        frame.set_value(node, seen.marked(variable.marks()));
        let mut scope = self.module_scope(frame);
        scope.tested = Some((node, value.marked(variable.marks())));
        self.validate_variable(&scope, node, variable, place.as_ref())
    }

    /// What the caller gave for a variable, and where.
    fn argument(&self, frame: &Frame, variable: &Variable) -> Outcome<(Option<Value>, Option<Span>)> {
        let (Some((_, call)), Some(scope)) = (self.program.config.call(frame.module), self.call_scope(frame)) else {
            let input = self.inputs.get(&variable.name);
            return Ok((input.map(|input| input.value.clone()), input.and_then(|input| input.span.clone())));
        };
        match call.arguments.get(&variable.name) {
            Some(argument) => Ok((Some(self.value(&argument.expr, &scope)?), Some(argument.expr.span().clone()))),
            None => Ok((None, None)),
        }
    }

    fn local(&self, frame: &Rc<Frame>, node: NodeId, local: &Local) -> Outcome {
        if let Some(constant) = self.constants.borrow().get(&node) {
            frame.set_value(node, constant.clone());
            return Ok(());
        }
        let value = self.value(&local.expr, &self.module_scope(frame))?;
        let mut constants = self.constants.borrow_mut();
        let is_constant = |read: &crate::program::Read| {
            matches!(read.reference.subject, Subject::Local(_)) && constants.contains_key(&read.node)
        };
        // During validation every impure function is unknown, so a known result is the same in each evaluation.
        if self.phase == Phase::Validate
            && value.is_wholly_known()
            && self.program.node(node).reads.iter().all(is_constant)
        {
            constants.insert(node, value.clone());
        }
        frame.set_value(node, value);
        Ok(())
    }

    fn output(&self, frame: &Rc<Frame>, node: NodeId, output: &Output) -> Outcome {
        self.module_conditions(frame, node, &output.preconditions, "Module output value precondition failed")?;
        let mut value = self.value(&output.expr, &self.module_scope(frame))?;
        let refuse = |summary, detail: String, span| Err(self.run.fail_at(span, summary, detail));
        if let Some(constraint) = &output.constraint {
            match constraint.convert(&value) {
                Ok(converted) => value = converted,
                Err(error) => {
                    let detail =
                        format!("The value of output {:?} does not fit its type: {}.", output.name, error.message);
                    return refuse("Invalid output value", detail, output.expr.span());
                }
            }
        }
        let marks = value.deep_marks();
        if marks.contains(Marks::EPHEMERAL) && !output.ephemeral {
            let detail =
                "An ephemeral value can leave only a child module, through an output that sets ephemeral = true.";
            return refuse("Output does not allow ephemeral value", detail.into(), output.expr.span());
        }
        if frame.parent.is_none() {
            if marks.contains(Marks::SENSITIVE) && !output.sensitive && self.phase != Phase::Inspect {
                let detail =
                    "Its value holds something sensitive. To store and export it, set sensitive = true on the output.";
                return refuse("Output refers to sensitive values", detail.into(), &output.header);
            }
            self.run.check(refuse_unstorable(&value).map_err(|error| error.at(output.expr.span())))?;
        }
        let sensitive = if output.sensitive { Marks::SENSITIVE } else { Marks::NONE };
        frame.set_value(node, value.marked(if output.ephemeral { sensitive | Marks::EPHEMERAL } else { sensitive }));
        Ok(())
    }

    /// The `check` block that holds a data source.
    pub fn check_of(&self, data: NodeId) -> Option<NodeId> {
        let data = self.program.node(data);
        let name = data.resource()?.check.as_ref()?;
        let mut nodes = self.program.modules[data.module].nodes.clone();
        nodes.rfind(|&id| matches!(self.program.node(id).kind, Kind::Check(check) if check.name == *name))
    }

    /// Fails the `check` block whose data source could not be read.
    pub fn fail_check(&self, frame: &Frame, data: NodeId, message: String) {
        if let Some(node) = self.check_of(data) {
            let object = self.program.name_in(node, &frame.addr);
            self.checks.borrow_mut().record(node, object, CheckStatus::Fail, Some(message));
        }
    }

    fn module_conditions(&self, frame: &Rc<Frame>, node: NodeId, conditions: &[Condition], summary: &str) -> Outcome {
        let object = || self.program.name_in(node, &frame.addr);
        self.conditions(node, &object, conditions, &self.module_scope(frame), summary)
    }
}

/// An error for each root variable that needs a value and has none.
pub fn missing_variables(config: &Config, inputs: &Inputs) -> Diagnostics {
    let variables = config.root().variables.values();
    let missing = variables.filter(|variable| variable.is_required() && !inputs.contains_key(&variable.name));
    let error = |Variable { name, header, .. }: &Variable| {
        let detail = format!("The variable {name:?} has no default. Set it with -var, -var-file or TF_VAR_{name}.");
        Diagnostic::error("No value for required variable", detail).at(header)
    };
    missing.map(error).collect()
}

/// A root module output's value as plans and states hold it. One that is sensitive has nothing more to conceal.
pub fn exported(output: &Output, value: &Value) -> Value {
    if output.sensitive { value.unmarked_deep() } else { value.only_concealed() }
}

/// How the state stores a root module output; `None` for a null one, which it leaves out. What is still
/// unknown, because it was never created, is stored as null.
pub fn output_state(output: &Output, value: &Value) -> Option<OutputState> {
    (!value.is_null()).then(|| OutputState {
        value: exported(output, value).unknown_as_null(),
        sensitive: output.sensitive,
        deprecated: output.deprecated.as_deref().map(str::to_owned),
    })
}
