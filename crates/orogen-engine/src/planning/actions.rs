//! Which actions a plan runs: those that its changes trigger, or those that `-invoke` names.
//!
//! They are planned after the walk, because an action may refer to the very resource that triggers it.

use std::cell::RefCell;
use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_config::{ActionEvent, ActionFailure, ActionTrigger};
use orogen_plan::{Action, Change, Invocation, Trigger, TriggerEvent};
use orogen_syntax::{Diagnostic, Span};
use orogen_value::{Marks, Type, Value, convert};

use super::Planned;
use crate::eval::{BlockScope, Evaluation, Frame};
use crate::objects::Objects;
use crate::program::{Kind, NodeId, Program};
use crate::walk::{Failed, Outcome, Scheduler, Walk};

/// The action blocks that an argument of `-invoke` may name.
pub fn invoked_nodes<'p>(program: &'p Program<'_>, invoke: &'p [String]) -> impl Iterator<Item = NodeId> + 'p {
    let is_named = move |id: &NodeId| match program.node(*id).kind {
        Kind::Action(action) => {
            let name = format!("action.{}.{}", action.type_name, action.name);
            invoke
                .iter()
                .any(|addr| addr.split_once(&name).is_some_and(|(_, key)| key.is_empty() || key.starts_with('[')))
        }
        _ => false,
    };
    program.ids().filter(is_named)
}

struct ActionPlanner<'a, 'r> {
    eval: &'a Evaluation<'r>,
    objects: &'a Objects<'a, 'r>,
    invocations: RefCell<Vec<Invocation>>,
}

/// The invocations of one resource come together, in the order that they run.
pub fn plan<'r>(
    eval: &Evaluation<'r>,
    objects: &Objects<'_, 'r>,
    planned: &[Planned],
    invoke: &[String],
) -> Outcome<Vec<Invocation>> {
    let planner = ActionPlanner { eval, objects, invocations: RefCell::default() };
    invoke.iter().try_for_each(|addr| planner.invoke(addr))?;
    planned.iter().try_for_each(|planned| planner.trigger(planned))?;
    eval.run.drive(&planner, Scheduler::new(1, std::iter::empty()));
    Ok(planner.invocations.take())
}

impl<'r> ActionPlanner<'_, 'r> {
    fn invoke(&self, wanted: &String) -> Outcome {
        let (program, before) = (self.eval.program, self.invocations.borrow().len());
        for node in invoked_nodes(program, std::slice::from_ref(wanted)) {
            for frame in self.eval.frames_of(program.node(node).module) {
                let Some(key) = wanted.strip_prefix(&program.name_in(node, &frame.addr)) else { continue };
                let keys = frame.instances(node).into_iter().flat_map(|instances| &instances.keys);
                keys.filter(|other| key.is_empty() || other.to_string() == key)
                    .try_for_each(|key| self.add(&frame, node, key, None, None))?;
            }
        }
        if self.invocations.borrow().len() == before {
            let detail = format!("The configuration declares no {wanted}.");
            return Err(self.eval.run.fail(Diagnostic::error("Invalid action target", detail)));
        }
        Ok(())
    }

    fn trigger(&self, Planned { change, node, group, .. }: &Planned) -> Outcome {
        let Some(block) = node.and_then(|node| self.eval.program.node(node).resource()) else { return Ok(()) };
        for (block_index, trigger) in block.lifecycle.action_triggers.iter().enumerate() {
            self.refuse_unsupported(trigger)?;
            let Some(instance) = group.and_then(|_| self.eval.find_instance(&change.addr)) else { continue };
            let scope = self.eval.instance_scope(&instance);
            for event in trigger.events.iter().filter_map(|&event| fired(event, change)) {
                if !self.holds(trigger, &scope)? {
                    continue;
                }
                for (list_index, action) in trigger.actions.iter().enumerate() {
                    let actions = &self.eval.program.modules[instance.frame.module].actions;
                    let node = *actions
                        .get(&(action.type_name.as_str(), action.name.as_str()))
                        .ok_or_else(|| self.undeclared(&action.span))?;
                    let key = match &action.key {
                        Some(expr) => InstanceKey::from_value(&self.eval.value(expr, &scope)?)
                            .ok_or_else(|| self.undeclared(&action.span))?,
                        None => InstanceKey::None,
                    };
                    let trigger = Trigger { resource: change.addr.clone(), event, block_index, list_index };
                    self.add(&instance.frame, node, &key, Some(trigger), Some(&action.span))?;
                }
            }
        }
        Ok(())
    }

    fn refuse_unsupported(&self, trigger: &ActionTrigger) -> Outcome {
        let on_destroy =
            trigger.events.iter().any(|event| matches!(event, ActionEvent::BeforeDestroy | ActionEvent::AfterDestroy));
        let feature = match trigger.on_failure {
            _ if on_destroy => "the events before_destroy and after_destroy",
            ActionFailure::Halt => return Ok(()),
            _ => "an on_failure other than halt",
        };
        let detail = format!("Orogen does not support {feature}.");
        Err(self.eval.run.fail_at(&trigger.header, "Unsupported action trigger", detail))
    }

    fn holds(&self, trigger: &ActionTrigger, scope: &BlockScope<'_, 'r>) -> Outcome<bool> {
        let Some(condition) = &trigger.condition else { return Ok(true) };
        let holds = convert(&self.eval.value(condition, scope)?, &Type::Bool).ok().and_then(|value| value.as_bool());
        let detail = "The condition of an action_trigger must be true or false, and known while planning.";
        holds.ok_or_else(|| self.eval.run.fail_at(condition.span(), "Invalid action trigger condition", detail))
    }

    fn undeclared(&self, span: &Span) -> Failed {
        let detail = format!("{} does not exist.", span.text());
        self.eval.run.fail_at(span, "Reference to non-existent action instance", detail)
    }

    fn add(
        &self,
        frame: &Rc<Frame>,
        node: NodeId,
        key: &InstanceKey,
        trigger: Option<Trigger>,
        span: Option<&Span>,
    ) -> Outcome {
        let program = self.eval.program;
        let (Kind::Action(action), Some(binding)) = (program.node(node).kind, &program.node(node).binding) else {
            return Ok(());
        };
        let missing = || self.undeclared(span.unwrap_or(&action.header));
        let config = self.objects.action_config(frame.group(node), key)?.ok_or_else(missing)?.0;
        self.invocations.borrow_mut().push(Invocation {
            addr: format!("{}{key}", program.name_in(node, &frame.addr)),
            type_name: action.type_name.clone(),
            name: action.name.clone(),
            key: key.clone(),
            group: frame.group(node),
            provider: binding.provider.addr.clone(),
            config: config.transform(|_, value| without_ephemeral(value)),
            trigger,
        });
        Ok(())
    }
}

fn without_ephemeral(value: Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) { Value::null(value.ty()) } else { value }
}

fn fired(event: ActionEvent, change: &Change) -> Option<TriggerEvent> {
    match event {
        ActionEvent::BeforeCreate if change.action.creates() => Some(TriggerEvent::BeforeCreate),
        ActionEvent::AfterCreate if change.action.creates() => Some(TriggerEvent::AfterCreate),
        ActionEvent::BeforeUpdate if change.action == Action::Update => Some(TriggerEvent::BeforeUpdate),
        ActionEvent::AfterUpdate if change.action == Action::Update => Some(TriggerEvent::AfterUpdate),
        _ => None,
    }
}

/// Lets each provider look over its invocations.
impl Walk for ActionPlanner<'_, '_> {
    type Work = Invocation;

    fn start(&self, _: u32) -> Outcome<Vec<Invocation>> {
        Ok(self.invocations.borrow().clone())
    }

    async fn work(&self, invocation: Invocation) -> Outcome {
        self.objects.call_action(&invocation, |provider, name, config, _| provider.plan_action(name, config)).await
    }
}
