//! The configuration of an action, and calls on its provider.

use std::cell::Cell;
use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_plan::{Event, Invocation};
use orogen_provider::Provider;
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::Value;

use super::Objects;
use crate::eval::{Frame, locate, mark_sensitive};
use crate::options::OUTPUT_SUPPRESSED;
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

/// Takes the action's type, its configuration and a sink for progress messages.
type ActionCall = fn(&dyn Provider, &str, &Value, &(dyn Fn(&str) + Sync)) -> Diagnostics;

#[derive(Clone)]
pub struct ActionConfig {
    pub marked: Value,
    pub provider_key: InstanceKey,
}

impl Objects<'_, '_> {
    /// `None` if the action has no such instance.
    pub fn action_config(
        &self,
        frame: &Rc<Frame>,
        node: NodeId,
        key: &InstanceKey,
        caller: Option<Value>,
    ) -> Outcome<Option<ActionConfig>> {
        let (repeat, node) = (frame.repeat(node, key), self.eval.program.node(node));
        let (Kind::Action(action), Some(binding), Some(repeat)) = (node.kind, &node.binding, repeat) else {
            return Ok(None);
        };
        let scope = self.eval.scope(frame, repeat).with_caller(caller);
        let config = self.run.check(scope.evaluate_body(&binding.body, &binding.schema.block))?;
        let provider_key = self.eval.provider_key(&action.provider_ref, binding, &scope)?;
        Ok(Some(ActionConfig { marked: mark_sensitive(&binding.schema.block, &config, &[]), provider_key }))
    }

    /// The entry of an `action_trigger` that asks for the invocation.
    fn trigger_span(&self, invocation: &Invocation) -> Option<&Span> {
        let trigger = invocation.trigger.as_ref()?;
        let triggers = &self.eval.program.config.resource(&trigger.resource.config())?.lifecycle.action_triggers;
        Some(&triggers.get(trigger.block_index)?.actions.get(trigger.list_index)?.span)
    }

    /// Returns what the provider says, for [`Objects::blame_trigger`] and then to be reported.
    pub async fn call_action(
        &self,
        invocation: &Invocation,
        config: &ActionConfig,
        call: ActionCall,
    ) -> Outcome<Diagnostics> {
        let (Invocation { addr, group, .. }, program) = (invocation, self.eval.program);
        if self.run.engine.harness.is_some_and(|harness| harness.is_mocked(&invocation.provider)) {
            return Ok(Diagnostics::new());
        }
        let provider = self.provider(&invocation.provider, &config.provider_key, addr).await?;
        let (type_name, plain) = (invocation.type_name.clone(), config.marked.unmarked_deep());
        let conceal = self.run.engine.host.suppresses_output_of(&config.marked);
        let has_spoken = Cell::new(false);
        let show = |line: &str| {
            if !conceal {
                self.run.emit(Event::ActionProgress { invocation, message: line });
            } else if !has_spoken.replace(true) {
                self.run.emit(Event::ActionProgress { invocation, message: OUTPUT_SUPPRESSED });
            }
        };
        let job = move |progress: &(dyn Fn(&str) + Sync)| call(&*provider, &type_name, &plain, progress);
        let mut found = self.run.timed("actions", "invoke", None, self.run.workers.run_with_output(job, show)).await;
        if conceal {
            // A detail often quotes the output.
            found.iter_mut().for_each(|diagnostic| diagnostic.detail = OUTPUT_SUPPRESSED.to_owned());
        }
        let body = program.node(group.node).binding.as_ref().map(|binding| &binding.body);
        Ok(locate(found, body, program.span(group.node), addr, &[&config.marked]))
    }

    /// If a triggered action has failed, adds an error at the entry that asks for it.
    pub fn blame_trigger(&self, invocation: &Invocation, found: Diagnostics) -> Diagnostics {
        let mut all = Diagnostics::new();
        if found.has_errors()
            && let Some(span) = self.trigger_span(invocation)
        {
            let detail = format!("{} failed, for the reasons that its provider gives.", invocation.addr);
            all.push(Diagnostic::error("Action failed", detail).at(span));
        }
        all.extend(found);
        all
    }
}
