//! Before the first change: may this plan be applied, and does each step stand for the block that it names?

use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, Basis, Change, Group, Plan, Step};
use orogen_syntax::Diagnostic;

use crate::eval::Evaluation;
use crate::program::{Kind, misfit};

pub fn refuse_incomplete(plan: &Plan) -> Result<(), Diagnostic> {
    let is_generated = |change: &&Change| {
        change.action != Action::NoOp
            && change.importing.as_ref().is_some_and(|importing| importing.generated_config.is_some())
    };
    let detail = if plan.errored {
        "Planning failed, so the plan is incomplete.".to_owned()
    } else if let Some(change) = plan.changes.iter().find(is_generated) {
        format!(
            "The configuration of {} was only just generated, and the object must change to fit it. Review it and plan again.",
            change.addr
        )
    } else {
        return Ok(());
    };
    Err(Diagnostic::error("Cannot apply this plan", detail))
}

/// Makes the module instances that the plan lists.
pub fn restore_frames(eval: &Evaluation<'_>, plan: &Plan) -> Result<(), Diagnostic> {
    let frames = &plan.steps.frames;
    for (index, frame) in frames.iter().enumerate().skip(1) {
        let module = eval.program.config.modules.get(frame.module as usize);
        let caller = module.and_then(|module| module.parent.as_ref()).map(|(caller, _)| *caller);
        let parent = frame.parent.and_then(|parent| frames[..index].get(parent as usize));
        if caller.is_none() || caller != parent.map(|parent| parent.module as usize) {
            return Err(misfit("The plan lists a module under one that does not call it."));
        }
        eval.add_frame(frame.module as usize, frame.parent, frame.key.clone());
    }
    if frames.first().is_some_and(|root| root.module as usize != ROOT_MODULE) {
        return Err(misfit("The plan does not start from the root module."));
    }
    Ok(())
}

pub fn check_steps(eval: &Evaluation<'_>, plan: &Plan) -> Result<(), Diagnostic> {
    let steps = &plan.steps;
    if steps.edges.iter().any(|&(first, second)| first.max(second) as usize >= steps.steps.len()) {
        return Err(misfit("The plan orders a step that it does not have."));
    }
    let absent = || misfit("A step names something that the plan does not have.");
    let change = |id: u32| plan.changes.get(id as usize).ok_or_else(absent);
    let block = |group: Group| {
        let (frame, node) = (steps.frames.get(group.frame as usize), eval.program.nodes.get(group.node as usize));
        match frame.zip(node) {
            Some((frame, node)) if frame.module as usize == node.module => Ok(node.kind),
            _ => Err(misfit("A step names a block in a module that does not declare it.")),
        }
    };
    let paired = |what: &dyn std::fmt::Display, group: Group| {
        let block = eval.program.name_in(group.node, &eval.frame(group.frame).addr);
        misfit(&format!("The step for {what} names the block {block}."))
    };
    for step in &steps.steps {
        match *step {
            Step::Evaluate(group) => _ = block(group)?,
            Step::Put(id, group) | Step::Check(id, group) => {
                let addr = &change(id)?.addr;
                let is_its_block =
                    matches!(block(group)?, Kind::Resource(block) if block.addr == addr.resource.resource);
                if !is_its_block || eval.frame(group.frame).addr != *addr.module() {
                    return Err(paired(addr, group));
                }
            }
            Step::Delete(id) | Step::Forget(id) => _ = change(id)?,
            Step::Discard(index) => _ = plan.discarded.get(index as usize).ok_or_else(absent)?,
            Step::Invoke(index) => {
                let invocation = plan.invocations.get(index as usize).ok_or_else(absent)?;
                let name = (&invocation.type_name, &invocation.name);
                // The action of a delete may be of a module instance that is gone.
                let kind = match invocation.basis {
                    Basis::Delete { .. } => {
                        eval.program.nodes.get(invocation.group.node as usize).ok_or_else(absent)?.kind
                    }
                    _ => block(invocation.group)?,
                };
                if !matches!(kind, Kind::Action(action) if (&action.type_name, &action.name) == name) {
                    return Err(misfit(&format!("The step for {} names another block.", invocation.addr)));
                }
            }
            Step::Join => {}
        }
    }
    Ok(())
}
