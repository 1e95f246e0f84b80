//! Which actions a plan runs: those that its changes trigger, or those that `-invoke` names.
//!
//! They are planned after the walk, because an action may refer to the very resource that triggers it.

mod invoked;
mod referents;
mod triggered;

use std::cell::RefCell;
use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_config::ActionRef;
use orogen_plan::{Basis, Invocation};
use orogen_syntax::Span;
use orogen_value::{Marks, Value};

pub use invoked::nodes_to_invoke;

use super::{Planned, Planner};
use crate::eval::{BlockScope, Frame};
use crate::objects::ActionConfig;
use crate::program::{Kind, NodeId};
use crate::walk::{Failed, Outcome, Scheduler, Walk};

struct ActionPlanner<'a, 'r> {
    planner: &'a Planner<'a, 'r>,
    found: RefCell<Vec<(Invocation, ActionConfig)>>,
}

/// The invocations of one object come together, and those of one event in the order that they run.
pub fn plan(planner: &Planner<'_, '_>, planned: &[Planned]) -> Outcome<Vec<Invocation>> {
    let actions = ActionPlanner { planner, found: RefCell::default() };
    planner.options.invoke.iter().try_for_each(|addr| actions.invoke(addr))?;
    planned.iter().try_for_each(|planned| actions.trigger(planned))?;
    referents::check(planner.eval, planned, actions.found.borrow().iter().map(|(invocation, _)| invocation))?;
    planner.eval.run.drive(&actions, Scheduler::new(1, std::iter::empty()));
    Ok(actions.found.take().into_iter().map(|(invocation, _)| invocation).collect())
}

impl<'r> ActionPlanner<'_, 'r> {
    /// The instance that an entry of a trigger names. `scope` is the resource's.
    fn resolve(&self, entry: &ActionRef, scope: &BlockScope<'_, 'r>) -> Outcome<(NodeId, InstanceKey)> {
        let eval = self.planner.eval;
        let key = match &entry.key {
            Some(expr) => InstanceKey::from_value(&eval.value(expr, scope)?),
            None => Some(InstanceKey::None),
        };
        eval.program.find_action(scope.frame.module, entry).zip(key).ok_or_else(|| self.undeclared(&entry.span))
    }

    fn undeclared(&self, span: &Span) -> Failed {
        let detail = format!("{} does not exist.", span.text());
        self.planner.eval.run.fail_at(span, "Reference to non-existent action instance", detail)
    }

    /// An invocation with no trigger yet; `None` if the action has no such instance.
    fn configure(
        &self,
        frame: &Rc<Frame>,
        node: NodeId,
        key: &InstanceKey,
        caller: Option<Value>,
    ) -> Outcome<Option<(Invocation, ActionConfig)>> {
        let program = self.planner.eval.program;
        let (Kind::Action(action), Some(binding)) = (program.node(node).kind, &program.node(node).binding) else {
            return Ok(None);
        };
        let Some(config) = self.planner.objects.action_config(frame, node, key, caller)? else { return Ok(None) };
        let invocation = Invocation {
            addr: format!("{}{key}", program.name_in(node, &frame.addr)),
            type_name: action.type_name.clone(),
            name: action.name.clone(),
            key: key.clone(),
            group: frame.group(node),
            provider: binding.provider.addr.clone(),
            config: config.marked.transform(|_, value| without_ephemeral(value)),
            trigger: None,
            basis: Basis::Block,
        };
        Ok(Some((invocation, config)))
    }
}

fn without_ephemeral(value: Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) { Value::null(value.ty()) } else { value }
}

/// Lets each provider look over its invocations.
impl Walk for ActionPlanner<'_, '_> {
    const NAME: &'static str = "plan";

    type Work = (Invocation, ActionConfig);

    fn start(&self, _: u32) -> Outcome<Vec<Self::Work>> {
        Ok(self.found.borrow().clone())
    }

    async fn work(&self, (invocation, config): Self::Work) -> Outcome {
        let Planner { eval, objects, .. } = self.planner;
        let call =
            objects.call_action(&invocation, &config, |provider, name, config, _| provider.plan_action(name, config));
        eval.run.report(objects.blame_trigger(&invocation, call.await?))
    }
}
