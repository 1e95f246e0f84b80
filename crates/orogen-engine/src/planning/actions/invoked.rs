//! The actions that `-invoke` names.

use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_plan::{Basis, Invocation};
use orogen_syntax::Diagnostic;
use orogen_value::Value;

use super::ActionPlanner;
use crate::PlanOptions;
use crate::eval::Frame;
use crate::planning::Planner;
use crate::program::{Kind, NodeId, Program};
use crate::walk::Outcome;

/// What a plan with `-invoke` visits for its own sake: the actions, and the resources that may be their callers.
pub fn nodes_to_invoke(program: &Program<'_>, options: &PlanOptions) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    for action in options.invoke.iter().flat_map(|addr| named_by(program, addr)) {
        nodes.push(action);
        if needs_caller(program, action, options) {
            nodes.extend(triggering(program, action));
        }
    }
    nodes
}

/// The action blocks that an argument of `-invoke` may name.
fn named_by(program: &Program<'_>, addr: &str) -> Vec<NodeId> {
    let is_named = |id: &NodeId| match program.node(*id).kind {
        Kind::Action(action) => {
            let name = format!("action.{}.{}", action.type_name, action.name);
            addr.split_once(&name).is_some_and(|(_, key)| key.is_empty() || key.starts_with('['))
        }
        _ => false,
    };
    program.ids().filter(is_named).collect()
}

fn needs_caller(program: &Program<'_>, node: NodeId, options: &PlanOptions) -> bool {
    !options.targets.is_empty() || matches!(program.node(node).kind, Kind::Action(action) if action.reads_caller())
}

/// The resources with a trigger that names an action.
fn triggering(program: &Program<'_>, action: NodeId) -> Vec<NodeId> {
    let module = program.node(action).module;
    let names_it = |id: &NodeId| program.triggered_actions(*id, |_| true).contains(&action);
    program.modules[module].nodes.clone().filter(names_it).collect()
}

impl ActionPlanner<'_, '_> {
    pub(super) fn invoke(&self, wanted: &str) -> Outcome {
        let Planner { eval, options, .. } = self.planner;
        let (program, before) = (eval.program, self.found.borrow().len());
        for node in named_by(program, wanted) {
            for frame in eval.frames_of(program.node(node).module) {
                let Some(wanted_key) = wanted.strip_prefix(&program.name_in(node, &frame.addr)) else { continue };
                let keys = frame.instances(node).into_iter().flat_map(|instances| &instances.keys);
                for key in keys.filter(|key| wanted_key.is_empty() || key.to_string() == wanted_key) {
                    let mut caller = None;
                    if needs_caller(program, node, options) {
                        caller = Some(self.caller(&frame, node, key)?);
                    }
                    let Some((invocation, config)) = self.configure(&frame, node, key, caller.clone())? else {
                        continue;
                    };
                    let basis = caller.map_or(Basis::Block, Basis::Caller);
                    self.found.borrow_mut().push((Invocation { basis, ..invocation }, config));
                }
            }
        }
        if self.found.borrow().len() == before {
            let detail = format!("The configuration declares no {wanted}.");
            return Err(eval.run.fail(Diagnostic::error("Invalid action target", detail)));
        }
        Ok(())
    }

    /// The one existing object that triggers an instance of an action, among those that `-target` names.
    fn caller(&self, frame: &Rc<Frame>, action: NodeId, key: &InstanceKey) -> Outcome<Value> {
        let Planner { eval, options, prior, .. } = self.planner;
        let (program, mut callers) = (eval.program, Vec::new());
        for instance in triggering(program, action).into_iter().flat_map(|node| eval.instances(frame, node)) {
            let is_named = options.targets.is_empty() || options.targets.iter().any(|it| it.matches(&instance.addr));
            if !is_named || prior.state.borrow().object(&instance.addr, None).is_none() {
                continue;
            }
            let scope = eval.instance_scope(&instance);
            let mut entries = instance.block.lifecycle.action_triggers.iter().flat_map(|trigger| &trigger.actions);
            if entries.any(|entry| eval.run.quietly(|| self.resolve(entry, &scope)) == Some((action, key.clone()))) {
                callers.push(instance);
            }
        }
        let addr = format!("{}{key}", program.name_in(action, &frame.addr));
        let detail = match &callers[..] {
            [only] => return Ok(only.value()),
            [] if options.targets.is_empty() => format!("{addr} reads caller, and no existing object triggers it."),
            [] => format!("-target names no existing object that triggers {addr}."),
            [first, second, ..] => {
                format!("Both {} and {} trigger {addr}. Choose its caller with -target.", first.addr, second.addr)
            }
        };
        let span = program.span(action).cloned();
        Err(eval.run.fail(Diagnostic { span, ..Diagnostic::error("Cannot choose the action's caller", detail) }))
    }
}
