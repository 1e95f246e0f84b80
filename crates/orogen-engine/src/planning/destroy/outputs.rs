//! The last values of the outputs that a destroy removes.
//!
//! The peers take them from an ordinary plan, which they make first. This gets the same values with no provider call,
//! and apart from the walk, so that it cannot affect what is destroyed.

use std::rc::Rc;

use orogen_addr::Mode;
use orogen_config::{Repetition, Resource};
use orogen_provider::rules::{planned_data_read, proposed_new};
use orogen_state::State;
use orogen_value::Value;

use crate::calls::{self, ignore_changes};
use crate::eval::{Evaluation, Frame, Instance, Instances, Source, mark_as_configured};
use crate::planning::Planner;
use crate::planning::outputs::store_if_known;
use crate::program::NodeId;
use crate::walk::Outcome;

/// An instance keeps its stored value if its arguments agree with it. Otherwise whatever it computes is unknown.
struct Forecast<'f, 'r> {
    eval: &'f Evaluation<'r>,
    state: &'f State,
}

/// A partial destroy removes no output, and stores those that its walk has worked out.
pub fn store_last_values(planner: &Planner<'_, '_>) {
    let (program, mut root) = (planner.eval.program, planner.eval.root());
    if planner.selection.includes_every_node() {
        let eval = &planner.eval.scratch();
        let needed = program.upward().reachable(program.root_outputs().map(|(node, _)| node));
        eval.evaluate_in_order(|node| needed[node as usize], &Forecast { eval, state: &planner.prior.state.borrow() });
        root = eval.root();
    }
    program.root_outputs().for_each(|(node, output)| store_if_known(planner, output, &root.value(node)));
}

impl Source for Forecast<'_, '_> {
    type Work = ();

    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        if self.eval.program.node(node).is_resource(Mode::Ephemeral) {
            return Ok(None);
        }
        Ok(self.eval.expand(frame, repetition).ok().flatten())
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, _: &Resource, _: &mut Vec<()>) -> Outcome {
        for instance in self.eval.instances(frame, node) {
            instance.set_value(forecast(self.eval, &instance, self.state).unwrap_or_else(Value::dynamic));
        }
        Ok(())
    }
}

fn forecast<'r>(eval: &Evaluation<'r>, instance: &Instance<'r>, state: &State) -> Option<Value> {
    let (block, marked) = (instance.schema(), eval.arguments(instance).ok()?);
    let conceal = |object: &Value| mark_as_configured(block, object, &marked).only_concealed();
    let mut config = marked.unmarked_deep();
    if let Some(object) = state.object(&instance.addr, None).filter(|object| !object.tainted) {
        let decoded = calls::decode(object, &instance.binding.schema);
        let stored = decoded.unmarked_deep();
        stored.fields()?;
        config = ignore_changes(&instance.block.lifecycle.ignore_changes, block, &stored, &config);
        if proposed_new(block, &stored, &config).known_equality(&stored) == Some(true) {
            return Some(conceal(&decoded));
        }
    }
    Some(conceal(&planned_data_read(block, &config)))
}
