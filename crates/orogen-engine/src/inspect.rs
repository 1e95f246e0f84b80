//! Evaluates a configuration against a state or a plan, changing nothing: for the console, tests and `import`.

use orogen_addr::Mode;
use orogen_plan::Plan;
use orogen_state::State;
use orogen_value::{Marks, Value};

use crate::eval::{Evaluation, Expanded, OnFailure};
use crate::program::{Kind, NodeId};

/// Gives every node its value. One that fails stays unknown, and its errors are reported.
pub fn evaluate_all(eval: &Evaluation<'_>, state: &State, plan: Option<&Plan>) {
    eval.program.order.iter().for_each(|&node| evaluate(eval, node, state, plan));
}

/// Gives one node its value in each instance of its module.
pub fn evaluate(eval: &Evaluation<'_>, node: NodeId, state: &State, plan: Option<&Plan>) {
    for frame in eval.frames_of(eval.program.node(node).module) {
        let expand = |repetition| match eval.run.check(eval.expand(&frame, repetition)) {
            Ok(Expanded::Known(instances)) => Some(instances),
            _ => None,
        };
        match eval.program.node(node).kind {
            Kind::Expand { call, child } => {
                expand(&call.repetition).into_iter().for_each(|found| eval.add_frames(&frame, node, child, found))
            }
            Kind::Resource(block) if block.addr.mode == Mode::Ephemeral => {
                frame.set_value(node, Value::dynamic().marked(Marks::EPHEMERAL))
            }
            Kind::Resource(block) => {
                let is_stored = state.resources.contains_key(&block.addr.absolute(&frame.addr));
                let instances =
                    expand(&block.repetition).filter(|found| is_stored || plan.is_some() || found.keys.is_empty());
                instances.into_iter().for_each(|found| frame.set_instances(node, found));
                for instance in eval.instances(&frame, node) {
                    let change = plan.and_then(|plan| plan.changes_of(&instance.addr).first());
                    match change.filter(|change| change.deposed.is_none() && !change.after.is_null()) {
                        Some(change) => instance.set_value(change.after.clone()),
                        None => eval.recall(&instance, state),
                    }
                }
                if is_stored && plan.is_none() {
                    eval.recall_whole(&frame, node, state);
                }
            }
            _ => _ = eval.evaluate_named(&frame, node, OnFailure::Skip),
        }
    }
}
