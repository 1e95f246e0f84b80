//! The configuration of an action, and calls on its provider.

use orogen_addr::InstanceKey;
use orogen_plan::{Event, Group, Invocation};
use orogen_provider::Provider;
use orogen_syntax::{Diagnostics, Span};
use orogen_value::Value;

use super::Objects;
use crate::eval::{Secrets, locate, mark_sensitive};
use crate::program::Kind;
use crate::walk::Outcome;

/// Takes the action's type, its configuration and a sink for progress messages.
type ActionCall = fn(&dyn Provider, &str, &Value, &(dyn Fn(&str) + Sync)) -> Diagnostics;

impl Objects<'_, '_> {
    /// The marked configuration of one instance, and its provider's key; `None` if there is no such instance.
    pub fn action_config(&self, group: Group, key: &InstanceKey) -> Outcome<Option<(Value, InstanceKey)>> {
        let (frame, node) = (self.eval.frame(group.frame), self.eval.program.node(group.node));
        let repeat = frame.repeat(group.node, key);
        let (Kind::Action(action), Some(binding), Some(repeat)) = (node.kind, &node.binding, repeat) else {
            return Ok(None);
        };
        let scope = self.eval.scope(&frame, repeat);
        let config = self.run.check(scope.evaluate_body(&binding.body, &binding.schema.block))?;
        let provider_key = self.eval.provider_key(&action.provider_ref, binding, &scope)?;
        Ok(Some((mark_sensitive(&binding.schema.block, &config, &[]), provider_key)))
    }

    /// The entry of an `action_trigger` that asks for the invocation.
    fn trigger_span(&self, invocation: &Invocation) -> Option<&Span> {
        let trigger = invocation.trigger.as_ref()?;
        let triggers = &self.eval.program.config.resource(&trigger.resource.config())?.lifecycle.action_triggers;
        Some(&triggers.get(trigger.block_index)?.actions.get(trigger.list_index)?.span)
    }

    pub async fn call_action(&self, invocation: &Invocation, call: ActionCall) -> Outcome {
        let (Invocation { addr, group, .. }, program) = (invocation, self.eval.program);
        let found = self.action_config(*group, &invocation.key)?;
        let (config, key) = found.ok_or_else(|| self.run.already_failed(&format!("{addr} has no configuration")))?;
        if self.run.engine.harness.is_some_and(|harness| harness.is_mocked(&invocation.provider)) {
            return Ok(());
        }
        let provider = self.provider(&invocation.provider, &key, addr).await?;
        let (type_name, plain) = (invocation.type_name.clone(), config.unmarked_deep());
        let secrets = Secrets::of(&[&config]);
        let show =
            |line: &str| self.run.emit(Event::ActionProgress { invocation, message: &secrets.hide(line.to_owned()) });
        let job = move |progress: &(dyn Fn(&str) + Sync)| call(&*provider, &type_name, &plain, progress);
        let found = self.run.workers.run_with_output(job, show).await;
        if found.has_errors()
            && let Some(span) = self.trigger_span(invocation)
        {
            self.run.fail_at(span, "Action failed", format!("{addr} failed, for the reasons that its provider gives."));
        }
        let body = program.node(group.node).binding.as_ref().map(|binding| &binding.body);
        self.run.report(locate(found, body, program.span(group.node), addr, &[&config]))
    }
}
