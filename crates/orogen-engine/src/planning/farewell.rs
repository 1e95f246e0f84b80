//! The last values of the outputs that a destroy removes.
//!
//! The peers take them from an ordinary plan, which they make first. This gets the same values with no provider call,
//! and apart from the walk, so that it cannot affect what is destroyed.

use orogen_addr::Mode;
use orogen_config::{ROOT_MODULE, Repetition};
use orogen_plan::Silent;
use orogen_provider::rules::{planned_data_read, proposed_new};
use orogen_state::State;
use orogen_value::Value;

use crate::calls::{self, ignore_changes};
use crate::eval::{Evaluation, Expanded, Instance, OnFailure, Phase, mark_as_configured};
use crate::program::{Kind, NodeId};

/// The root outputs that can be worked out. Whatever an object that would change computes is unknown.
pub fn last_outputs(walk: &Evaluation<'_>, state: &State) -> foldhash::HashMap<NodeId, Value> {
    let program = walk.program;
    let outputs = || program.modules[ROOT_MODULE].outputs.values().copied();
    if outputs().next().is_none() {
        return Default::default();
    }
    let mut silent = Silent;
    let mut eval = Evaluation::new(walk.run.engine, Phase::Plan, walk.inputs, &mut silent);
    eval.environment.plan_timestamp = walk.environment.plan_timestamp.clone();
    let needed = program.upward().reachable(outputs());
    for &node in program.order.iter().filter(|&&node| needed[node as usize]) {
        for frame in eval.frames_of(program.node(node).module) {
            let expand = |repetition: &Repetition| match eval.expand(&frame, repetition) {
                Ok(Expanded::Known(instances)) => Some(instances),
                _ => None,
            };
            match program.node(node).kind {
                Kind::Expand { call, child } => {
                    expand(&call.repetition).into_iter().for_each(|found| eval.add_frames(&frame, node, child, found))
                }
                Kind::Resource(block) if block.addr.mode != Mode::Ephemeral => {
                    expand(&block.repetition).into_iter().for_each(|found| frame.set_instances(node, found));
                    for instance in eval.instances(&frame, node) {
                        instance.set_value(foreseen(&eval, &instance, state).unwrap_or_else(Value::dynamic));
                    }
                }
                _ => _ = eval.evaluate_named(&frame, node, OnFailure::Skip),
            }
        }
    }
    outputs().filter_map(|node| Some((node, eval.root().known_value(node)?.clone()))).collect()
}

fn foreseen<'r>(eval: &Evaluation<'r>, instance: &Instance<'r>, state: &State) -> Option<Value> {
    let block = instance.schema();
    let marked = instance.binding.body.evaluate(block, &eval.instance_scope(instance)).ok()?;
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
