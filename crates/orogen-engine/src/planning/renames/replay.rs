//! Evaluates the configuration again as if every object were kept, so that references to renamed ones are known.

use std::cell::RefCell;
use std::rc::Rc;

use orogen_addr::Mode;
use orogen_config::{Repetition, Resource};
use orogen_state::State;
use orogen_value::Value;

use crate::eval::{Evaluation, Frame, Instance, Instances, Source};
use crate::program::NodeId;
use crate::walk::Outcome;

/// Is given a way to evaluate an instance's configuration, and returns the object that it stands for, if any.
type OldValue<'v> = dyn FnMut(&Instance<'_>, &dyn Fn() -> Option<Value>) -> Option<Value> + 'v;

struct Replay<'p, 'r> {
    eval: &'p Evaluation<'r>,
    planned: &'p Evaluation<'r>,
    stored: &'p State,
    old_value: RefCell<&'p mut OldValue<'p>>,
}

/// Visits each instance of a managed resource after those that it depends on. No resource's provider is called.
pub fn replay(planned: &Evaluation<'_>, stored: &State, old_value: &mut OldValue<'_>) {
    let eval = &planned.scratch();
    planned.all_frames().iter().skip(1).for_each(|frame| eval.add_frame(frame.module, frame.parent, frame.key.clone()));
    let replay = Replay { eval, planned, stored, old_value: RefCell::new(old_value) };
    for &node in &planned.program.order {
        for original in planned.frames_of(planned.program.node(node).module) {
            let frame = eval.frame(original.id);
            match original.known_value(node) {
                Some(value) if value.is_wholly_known() => frame.set_value(node, value.clone()),
                None if original.instances(node).is_none() => {}
                _ => _ = eval.evaluate(node, &[frame], &replay),
            }
        }
    }
}

impl Source for Replay<'_, '_> {
    type Work = ();

    /// Those that the block has in the plan, with better known values for `each` where there are any.
    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        let original = self.planned.frame(frame.id);
        let Some(planned) = original.instances(node) else { return Ok(None) };
        let again = self.eval.expand(frame, repetition).ok().flatten().filter(|again| again.keys == planned.keys);
        let each = (0..planned.keys.len()).filter_map(|position| planned.repeat(position).value);
        Ok(again.or_else(|| Some(Instances::new(planned.shape, planned.keys.clone(), each.collect()))))
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, _: &mut Vec<()>) -> Outcome {
        let original = self.planned.frame(frame.id);
        let Some(planned) = original.instances(node) else { return Ok(()) };
        for instance in self.eval.instances(frame, node) {
            instance.set_value(planned.value(instance.position));
            if block.addr.mode == Mode::Data && !instance.value().is_wholly_known() {
                self.eval.recall(&instance, self.stored);
            } else if block.addr.mode == Mode::Managed
                && let Some(old) = self.old_value.borrow_mut()(&instance, &|| self.eval.arguments(&instance).ok())
            {
                instance.set_value(old);
            }
        }
        Ok(())
    }
}
