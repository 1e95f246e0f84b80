//! The variables of a Terragrunt unit, which a plan may leave unknown and an apply then fills in.

use std::borrow::Cow;

use orogen_config::Module;
use orogen_config::inputs::InputValue;
use orogen_engine::Inputs;
use orogen_plan::{Plan, PlanMode};
use orogen_syntax::Diagnostic;
use orogen_terragrunt::UNIT_FILE;
use orogen_value::Value;

use super::held::Held;
use crate::error::{Fallible, error};
use crate::root::{Root, Step, Turn};

impl Root {
    /// For work on one root that is no plan. `given` is what the root was given when it was opened.
    pub(super) fn stored_inputs(&self, module: &Module, given: Inputs) -> Fallible<(Inputs, Option<Turn>)> {
        match self.turn(Step::Plan(PlanMode::Normal), None)? {
            Some(turn) => Ok((self.variables.with_supplied(module, &turn.inputs)?, Some(turn))),
            None => Ok((given, None)),
        }
    }

    /// The apply works unknown variables out from the unit's files, so those are part of what was approved.
    pub(super) fn add_unit_recipe(&self, plan: &mut Plan) {
        if let (Some(wrapping), true) = (&self.wrapping, has_unknown_variables(plan)) {
            plan.recipes.insert(UNIT_FILE.to_owned(), wrapping.digest);
        }
    }

    pub(super) fn require_same_unit_files(&self, plan: &Plan) -> Fallible<()> {
        if !has_unknown_variables(plan) {
            return Ok(());
        }
        let then = plan.recipes.get(UNIT_FILE);
        if self.wrapping.as_ref().is_some_and(|wrapping| then == Some(&wrapping.outline.unit.digest())) {
            return Ok(());
        }
        let detail = format!(
            "Some inputs were not known when the plan was made, and something that they may rest on has changed since: \
             {UNIT_FILE}, a file that it reads, or a result of get_env, run_cmd or a get_aws_ function. Plan again."
        );
        Err(error("The unit has changed since the plan", detail))
    }
}

impl Held<'_> {
    pub fn inputs_to_plan(&self, mode: PlanMode) -> Fallible<(Cow<'_, Inputs>, Option<Turn>)> {
        let Some(turn) = self.root.turn(Step::Plan(mode), self.neighbours.as_deref())? else {
            return Ok((Cow::Borrowed(&self.inputs), None));
        };
        Ok((Cow::Owned(self.root.variables.with_supplied(self.config.root(), &turn.inputs)?), Some(turn)))
    }

    /// Takes the values that the dependencies have by now for what the plan did not know.
    pub fn settle_inputs(&mut self, plan: &Plan) -> Fallible<Option<Turn>> {
        let step = Step::Apply { is_partial: plan.mode != PlanMode::Normal || !plan.deferred.is_empty() };
        let Some(turn) = self.root.turn(step, self.neighbours.as_deref())? else { return Ok(None) };
        let module = self.config.root();
        let mut inputs = self.root.variables.with_supplied(module, &turn.inputs)?;
        for (name, planned) in plan.variables.iter().filter(|(_, planned)| !planned.is_wholly_known()) {
            let Some(variable) = module.variables.get(name) else { continue };
            let Some(found) = inputs.get(name).map(|input| &input.value).or(variable.default.as_ref()) else {
                let detail =
                    format!("The input {name:?} has turned out null or absent, and the variable has no default.");
                return Err(Diagnostic::error("No value for required variable", detail).at(&variable.header).into());
            };
            inputs.insert(name.clone(), InputValue::from_caller(filled(planned, found)));
        }
        self.inputs = inputs;
        Ok(Some(turn))
    }
}

fn has_unknown_variables(plan: &Plan) -> bool {
    !plan.variables.values().all(Value::is_wholly_known)
}

/// What the plan knew stays, even if it came from a function such as `timestamp`.
fn filled(planned: &Value, found: &Value) -> Value {
    if planned.is_wholly_known() {
        return planned.clone();
    }
    match (planned.fields(), planned.items(), found.items()) {
        (Some(fields), ..) if found.fields().is_some() => planned.map_children(|position, part| {
            found.get(&fields[position].0).map_or_else(|| part.clone(), |it| filled(part, &it.marked(found.marks())))
        }),
        (_, Some(items), Some(others)) if items.len() == others.len() => {
            planned.map_children(|position, part| filled(part, &others[position].marked(found.marks())))
        }
        _ => found.clone(),
    }
}
