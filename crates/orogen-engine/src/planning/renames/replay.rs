//! Evaluates the configuration again as if every object were kept, so that references to renamed ones are known.

use std::rc::Rc;

use orogen_addr::Mode;
use orogen_config::Repetition;
use orogen_plan::Silent;
use orogen_state::State;
use orogen_value::Value;

use crate::eval::{Evaluation, Expanded, Frame, Instance, Instances, OnFailure, Phase};
use crate::program::{Kind, NodeId};

/// Visits each instance of a managed resource after those that it depends on. `old_value` is given a way to evaluate
/// its configuration, and returns the object that it stands for, if there is one. No resource's provider is called.
pub fn replay(
    planned: &Evaluation<'_>,
    stored: &State,
    mut old_value: impl FnMut(&Instance<'_>, &dyn Fn() -> Option<Value>) -> Option<Value>,
) {
    let (program, mut silent) = (planned.program, Silent);
    let eval = Evaluation::new(planned.run.engine, Phase::Plan, planned.inputs, &mut silent);
    planned.all_frames().iter().skip(1).for_each(|frame| eval.add_frame(frame.module, frame.parent, frame.key.clone()));
    for &node in &program.order {
        for original in planned.frames_of(program.node(node).module) {
            let frame = eval.frame(original.id);
            match program.node(node).kind {
                Kind::Variable(_) | Kind::Local(_) | Kind::Output(_) => match original.known_value(node) {
                    Some(value) if value.is_wholly_known() => frame.set_value(node, value.clone()),
                    Some(_) => _ = eval.evaluate_named(&frame, node, OnFailure::Skip),
                    None => {}
                },
                Kind::Expand { call, .. } => expand_alike(&eval, &frame, &original, node, &call.repetition),
                Kind::Resource(block) => {
                    let Some(instances) = original.instances(node) else { continue };
                    expand_alike(&eval, &frame, &original, node, &block.repetition);
                    for instance in eval.instances(&frame, node) {
                        let config =
                            || instance.binding.body.evaluate(instance.schema(), &eval.instance_scope(&instance)).ok();
                        let old = (block.addr.mode == Mode::Managed).then(|| old_value(&instance, &config)).flatten();
                        let value = old.unwrap_or_else(|| instances.value(instance.position));
                        let is_put_off = block.addr.mode == Mode::Data && !value.is_wholly_known();
                        instance.set_value(value);
                        if is_put_off {
                            eval.recall(&instance, stored);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

/// Gives a block the instances that it has in the plan, with better known values for `each` where there are any.
fn expand_alike(eval: &Evaluation<'_>, frame: &Rc<Frame>, original: &Frame, node: NodeId, repetition: &Repetition) {
    let Some(planned) = original.instances(node) else { return };
    let instances = match eval.expand(frame, repetition) {
        Ok(Expanded::Known(instances)) if instances.keys == planned.keys => instances,
        _ => {
            let each = (0..planned.keys.len()).filter_map(|position| planned.repeat(position).value);
            Instances::new(planned.shape, planned.keys.clone(), each.collect())
        }
    };
    frame.set_instances(node, instances);
}
