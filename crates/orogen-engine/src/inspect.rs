//! Evaluates a configuration against a state or a plan, changing nothing: for the console, tests and `import`.

use std::rc::Rc;

use orogen_addr::Mode;
use orogen_config::{Repetition, Resource};
use orogen_plan::Plan;
use orogen_state::State;
use orogen_value::{Marks, Value};

use crate::eval::{Evaluation, Frame, Instances, Source};
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

/// Instances have the values that the plan gives them, or else the state.
pub struct Recorded<'s, 'r> {
    pub eval: &'s Evaluation<'r>,
    pub state: &'s State,
    pub plan: Option<&'s Plan>,
}

impl Recorded<'_, '_> {
    /// Gives every node its value. One that fails stays unknown, and its errors are reported.
    pub fn evaluate_all(&self) {
        self.eval.evaluate_in_order(|_| true, self);
    }

    fn is_stored(&self, frame: &Frame, block: &Resource) -> bool {
        self.state.resources.contains_key(&block.addr.absolute(&frame.addr))
    }
}

impl Source for Recorded<'_, '_> {
    type Work = ();

    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        let expand = || self.eval.expand(frame, repetition).ok().flatten();
        Ok(match self.eval.program.node(node).kind {
            Kind::Expand { .. } => expand(),
            Kind::Resource(block) if block.addr.mode != Mode::Ephemeral => {
                expand().filter(|found| found.keys.is_empty() || self.plan.is_some() || self.is_stored(frame, block))
            }
            _ => None,
        })
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, _: &mut Vec<()>) -> Outcome {
        for instance in self.eval.instances(frame, node) {
            if matches!(block.repetition, Repetition::Single) {
                instance.set_value(Value::unknown(instance.schema().implied_type().clone()));
            }
            let change = self.plan.and_then(|plan| plan.changes_of(&instance.addr).first());
            match change.filter(|change| change.deposed.is_none() && !change.after.is_null()) {
                Some(change) => instance.set_value(change.after.clone()),
                None => self.eval.recall(&instance, self.state),
            }
        }
        if block.addr.mode == Mode::Ephemeral {
            frame.set_value(node, Value::dynamic().marked(Marks::EPHEMERAL));
        } else if self.plan.is_none() && self.is_stored(frame, block) {
            self.eval.recall_whole(frame, node, self.state);
        } else if let (Repetition::Single, Some((_, binding))) = (&block.repetition, self.eval.program.resource(node)) {
            frame.set_value(node, Value::unknown(binding.schema.block.implied_type().clone()));
        }
        Ok(())
    }
}
