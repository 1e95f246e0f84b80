//! Evaluates a unit for a plan or an apply, with the outputs that its dependencies have by then.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_config::inputs::{Supplied, SuppliedValue};
use orogen_host::Env;
use orogen_plan::PlanMode;
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{Input, Outputs, Unit};
use orogen_value::{Str, Value};

use super::open::Ready;
use super::{Units, feeds, local_state};
use crate::error::{Fallible, error};
use crate::providers::{Neighbour, Neighbours};
use crate::root::{Step, Turn, Wrapper};
use crate::stack::with_deep_stack;

pub struct Turns {
    pub units: Arc<Units>,
    pub ready: Arc<Ready>,
}

impl Wrapper for Turns {
    fn turn(&self, step: Step, neighbours: Option<&dyn Neighbours>) -> Fallible<Turn> {
        with_deep_stack(|| Sight { turns: self, step, neighbours, seen: RefCell::default() }.turn())
    }

    fn hand_back_state(&self) -> Fallible<()> {
        local_state::hand_back(&self.ready.staged)
    }
}

/// The dependencies of a unit, as one step sees them.
struct Sight<'a> {
    turns: &'a Turns,
    step: Step,
    neighbours: Option<&'a dyn Neighbours>,
    /// Those whose outputs have been asked for.
    seen: RefCell<BTreeMap<PathBuf, Neighbour>>,
}

impl Sight<'_> {
    fn turn(&self) -> Fallible<Turn> {
        let ready = &self.turns.ready;
        let unit = match ready.unit.outputs_read.is_empty() {
            true => Arc::clone(&ready.unit),
            false => Arc::new(self.evaluate(&|dir| self.outputs(dir))?),
        };
        let mut turn = turn_of(Arc::clone(&unit), &ready.work_env);
        match self.step {
            Step::Apply { .. } => {}
            Step::Plan(PlanMode::Destroy) => unit.require_destroyable()?,
            Step::Plan(_) => {
                self.require_same_setup(&unit)?;
                for (dir, neighbour) in self.seen.borrow().clone() {
                    let probe = |values: Value| {
                        let outputs = |asked: &Path| match asked == dir {
                            true => Ok(Outputs { values: values.clone(), is_incomplete: false }),
                            false => self.outputs(asked),
                        };
                        self.evaluate(&outputs).ok()
                    };
                    feeds::add(&mut turn.inputs, &neighbour, unit.outputs_read.get(&dir), &probe);
                }
                turn.awaited_root = self.awaited_root(&unit)?;
            }
        }
        Ok(turn)
    }

    fn evaluate(&self, outputs: &dyn Fn(&Path) -> Result<Outputs, Diagnostic>) -> Result<Unit, Diagnostic> {
        let Turns { units, ready } = self.turns;
        units.tree.evaluate(&ready.env, &units.world_as(ready.signed_in.as_ref(), outputs))
    }

    fn outputs(&self, dir: &Path) -> Result<Outputs, Diagnostic> {
        if !self.turns.ready.outline.after.contains(dir) {
            return Ok(Outputs::unknown());
        }
        let neighbour = match self.in_run(dir)? {
            Some(neighbour) => neighbour,
            None => Neighbour { stored: self.turns.units.stored_outputs(dir)?, planned: None },
        };
        let values = match &neighbour.planned {
            Some(planned) if planned.is_partial => Value::dynamic(),
            Some(planned) => Value::object(planned.outputs.clone()),
            None => Value::object((*neighbour.stored).clone()),
        };
        self.seen.borrow_mut().insert(dir.to_owned(), neighbour);
        // What a unit was made from may be gone before it is destroyed.
        let is_incomplete = matches!(self.step, Step::Plan(PlanMode::Destroy) | Step::Apply { is_partial: true });
        Ok(Outputs { values, is_incomplete })
    }

    fn in_run(&self, dir: &Path) -> Result<Option<Neighbour>, Diagnostic> {
        self.neighbours.map_or(Ok(None), |neighbours| neighbours.named(&self.turns.units.name_of(dir)))
    }

    /// A unit that is named only for the order is there because of something that no output shows.
    fn awaited_root(&self, unit: &Unit) -> Fallible<Option<Str>> {
        for dir in unit.dependencies.iter().filter(|dir| !unit.outputs_read.contains_key(*dir)) {
            if let Some(planned) = self.in_run(dir)?.and_then(|neighbour| neighbour.planned)
                && planned.awaits_objects
            {
                return Ok(Some(planned.root.clone()));
            }
        }
        Ok(None)
    }

    fn require_same_setup(&self, unit: &Unit) -> Fallible<()> {
        let Turns { units, ready } = self.turns;
        if !ready.rests_on_outputs || unit.setup(&units.world(&|dir| self.outputs(dir)))? == *ready.setup {
            return Ok(());
        }
        let detail = "The unit's source, generated files, backend or extra arguments rest on an output that this plan \
                      changes, and only inputs can wait for an apply. Apply that dependency first, with -root, or \
                      hand the value to the module through inputs.";
        Err(error("Value is not known early enough", detail))
    }
}

/// `env` has the variables that win over inputs.
pub fn turn_of(unit: Arc<Unit>, env: &Env) -> Turn {
    let mut inputs = unit.inputs();
    // The case of a variable's name counts, on Windows too.
    for name in env.vars().filter_map(|(name, _)| name.to_str()?.strip_prefix("TF_VAR_")) {
        inputs.named.remove(name);
    }
    let supplied = |input: &Input| SuppliedValue {
        as_text: input.as_text(),
        as_expression: input.as_expression(),
        span: input.span.clone(),
        feeds: Vec::new(),
    };
    let named = inputs.named.iter().map(|(name, input)| (name.clone(), supplied(input))).collect();
    Turn {
        inputs: Supplied { named, unnamed: inputs.unnamed.as_ref().map(supplied) },
        env: env.clone().with_vars(inputs.variables()),
        awaited_root: None,
        unit,
    }
}
