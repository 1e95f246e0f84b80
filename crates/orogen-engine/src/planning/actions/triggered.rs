//! The actions that changes trigger.

use std::rc::Rc;

use orogen_config::{ActionEvent, ActionRef, ActionTrigger};
use orogen_plan::{Action, Basis, Change, Invocation, Trigger, TriggerEvent};
use orogen_syntax::Span;
use orogen_value::{Marks, Type, convert};

use super::ActionPlanner;
use crate::eval::{BlockScope, Frame, Repeat};
use crate::objects::ActionConfig;
use crate::planning::Planned;
use crate::program::{Kind, NodeId};
use crate::walk::{Failed, Outcome};

impl<'r> ActionPlanner<'_, 'r> {
    pub(super) fn trigger(&self, Planned { change, node, .. }: &Planned) -> Outcome {
        let Some(node) = node.map(|node| self.planner.eval.program.node(node)) else { return Ok(()) };
        let blocks = node.resource().into_iter().flat_map(|block| &block.lifecycle.action_triggers);
        for (block_index, block) in blocks.enumerate() {
            for event in block.events.iter().filter_map(|&event| fired(event, change)) {
                let scope = self.scope_of(change, node.module);
                if !self.holds(block, change, &scope)? {
                    continue;
                }
                for (list_index, entry) in block.actions.iter().enumerate() {
                    let (resource, on_failure) = (change.addr.clone(), block.on_failure);
                    self.add(change, Trigger { resource, event, block_index, list_index, on_failure }, entry, &scope)?;
                }
            }
        }
        Ok(())
    }

    /// An instance that is no longer declared has its key alone, and if its module instance is gone, no other values.
    fn scope_of(&self, change: &Change, module: usize) -> BlockScope<'_, 'r> {
        let (eval, addr) = (self.planner.eval, &change.addr);
        if let Some(instance) = eval.find_instance(addr) {
            return eval.instance_scope(&instance);
        }
        let frame = eval.find_frame(addr.module()).unwrap_or_else(|_| eval.detached_frame(module, addr.module()));
        eval.scope(&frame, Repeat::of(&addr.key, None))
    }

    fn has_lost_module(&self, change: &Change) -> bool {
        self.planner.eval.find_frame(change.addr.module()).is_err()
    }

    fn refuse_lost_module(&self, Change { addr, .. }: &Change, span: &Span) -> Failed {
        let detail = format!(
            "Destroying {addr} triggers an action that needs the values of {}, which is no longer declared. Declare \
             it again, destroy it with -target, and then remove it.",
            addr.module()
        );
        self.planner.eval.run.fail_at(span, "Cannot configure an action of a removed module", detail)
    }

    fn refuse_lost_key(&self, Change { addr, .. }: &Change, span: &Span) -> Failed {
        let detail = format!(
            "Destroying {addr} triggers {}, which does not exist. If its key has just been removed, declare it \
             again, destroy {addr} with -target, and then remove it. An action that reads caller needs no key.",
            span.text()
        );
        self.planner.eval.run.fail_at(span, "Reference to non-existent action instance", detail)
    }

    fn holds(&self, block: &ActionTrigger, change: &Change, scope: &BlockScope<'_, 'r>) -> Outcome<bool> {
        let eval = self.planner.eval;
        let Some(condition) = &block.condition else { return Ok(true) };
        match convert(&eval.value(condition, scope)?, &Type::Bool).ok().and_then(|value| value.as_bool()) {
            Some(holds) => Ok(holds),
            None if self.has_lost_module(change) => Err(self.refuse_lost_module(change, condition.span())),
            None => {
                let detail = "The condition of an action_trigger must be true or false, and known while planning.";
                Err(eval.run.fail_at(condition.span(), "Invalid action trigger condition", detail))
            }
        }
    }

    fn add(&self, change: &Change, trigger: Trigger, entry: &ActionRef, scope: &BlockScope<'_, 'r>) -> Outcome {
        let (node, key) = self.resolve(entry, scope)?;
        if self.has_lost_module(change) && !self.expand_without_module(&scope.frame, node)? {
            return Err(self.refuse_lost_module(change, &entry.span));
        }
        let is_destroy = trigger.event.is_destroy();
        let caller = if is_destroy { &change.before } else { &change.after };
        let configured = self.configure(&scope.frame, node, &key, Some(caller.clone()))?;
        let Some((mut invocation, config)) = configured else {
            return Err(if is_destroy {
                self.refuse_lost_key(change, &entry.span)
            } else {
                self.undeclared(&entry.span)
            });
        };
        if is_destroy {
            self.check_final(change, &invocation, &config, &entry.span)?;
            invocation.basis = Basis::Delete { provider_key: config.provider_key.clone(), deposed: change.deposed };
        }
        invocation.trigger = Some(trigger);
        self.found.borrow_mut().push((invocation, config));
        Ok(())
    }

    /// Gives an action its instances in a frame that has no values. False if they, or its provider's, need some.
    fn expand_without_module(&self, frame: &Rc<Frame>, id: NodeId) -> Outcome<bool> {
        let (eval, node) = (self.planner.eval, self.planner.eval.program.node(id));
        let (Kind::Action(action), Some(binding)) = (node.kind, &node.binding) else { return Ok(false) };
        let Some(instances) = eval.expand(frame, &action.repetition)? else { return Ok(false) };
        frame.set_instances(id, instances);
        Ok(binding.provider.key_from.is_none())
    }

    /// The action of a delete runs with the configuration that the plan holds.
    fn check_final(&self, change: &Change, invocation: &Invocation, config: &ActionConfig, span: &Span) -> Outcome {
        let problem = if config.marked.deep_marks().contains(Marks::EPHEMERAL) {
            "it cannot hold an ephemeral value"
        } else if config.marked.is_wholly_known() {
            return Ok(());
        } else if self.has_lost_module(change) {
            return Err(self.refuse_lost_module(change, span));
        } else {
            "all of it must be known by then. Use caller for the attributes of the old object. If it reads an object \
             that does not exist, create that first or remove the trigger"
        };
        let detail = format!(
            "{} runs when {} is destroyed. Its configuration is settled while planning, so {problem}.",
            invocation.addr, change.addr
        );
        Err(self.planner.eval.run.fail_at(span, "Invalid configuration for a destroy action", detail))
    }
}

fn fired(event: ActionEvent, change: &Change) -> Option<TriggerEvent> {
    match event {
        ActionEvent::BeforeCreate if change.action.creates() => Some(TriggerEvent::BeforeCreate),
        ActionEvent::AfterCreate if change.action.creates() => Some(TriggerEvent::AfterCreate),
        ActionEvent::BeforeUpdate if change.action == Action::Update => Some(TriggerEvent::BeforeUpdate),
        ActionEvent::AfterUpdate if change.action == Action::Update => Some(TriggerEvent::AfterUpdate),
        ActionEvent::BeforeDestroy if change.action.deletes() => Some(TriggerEvent::BeforeDestroy),
        ActionEvent::AfterDestroy if change.action.deletes() => Some(TriggerEvent::AfterDestroy),
        _ => None,
    }
}
