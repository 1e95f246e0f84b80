//! The configuration of an action, and calls on its provider.

use orogen_addr::InstanceKey;
use orogen_plan::{Event, Group, Invocation};
use orogen_provider::Provider;
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::Value;

use super::{Evaluation, Secrets, locate, mark_sensitive};
use crate::program::Kind;
use crate::walk::{Failed, Outcome};

/// Takes the action's type, its configuration and a sink for progress messages.
type ActionCall = fn(&dyn Provider, &str, &Value, &(dyn Fn(&str) + Sync)) -> Diagnostics;

impl Evaluation<'_> {
    /// The marked configuration of one instance, and its provider's key; `None` if there is no such instance.
    pub fn action_config(&self, group: Group, key: &InstanceKey) -> Outcome<Option<(Value, InstanceKey)>> {
        let (frame, node) = (self.frame(group.frame), self.program.node(group.node));
        let repeat = frame.instances(group.node).and_then(|instances| Some(instances.repeat(instances.position(key)?)));
        let (Kind::Action(action), Some(binding), Some(repeat)) = (node.kind, &node.binding, repeat) else {
            return Ok(None);
        };
        let scope = self.scope(&frame, repeat);
        let config = self.run.check(binding.body.evaluate(&binding.schema.block, &scope))?;
        Ok(Some((
            mark_sensitive(&binding.schema.block, &config, &[]),
            self.provider_key(&action.provider_ref, binding, &scope)?,
        )))
    }

    /// The entry of an `action_trigger` that asks for the invocation.
    fn trigger_span(&self, invocation: &Invocation) -> Option<&Span> {
        let trigger = invocation.trigger.as_ref()?;
        let triggers = &self.program.config.resource(&trigger.resource.config())?.lifecycle.action_triggers;
        Some(&triggers.get(trigger.block_index)?.actions.get(trigger.list_index)?.span)
    }

    pub async fn call_action(&self, invocation: &Invocation, call: ActionCall) -> Outcome {
        let (config, key) = self.action_config(invocation.group, &invocation.key)?.ok_or(Failed)?;
        if self.is_mocked(&invocation.provider) {
            return Ok(());
        }
        let provider = self.provider(&invocation.provider, &key, &invocation.addr).await?;
        let (type_name, plain, secrets) =
            (invocation.type_name.clone(), config.unmarked_deep(), Secrets::of(&[&config]));
        let show =
            |line: &str| self.run.emit(Event::ActionProgress { invocation, message: &secrets.hide(line.to_owned()) });
        let found = self
            .run
            .workers
            .run_with_output(move |progress| call(&*provider, &type_name, &plain, progress), show)
            .await;
        let node = invocation.group.node;
        if let Some(span) = self.trigger_span(invocation).filter(|_| found.has_errors()) {
            let detail = format!("{} failed, for the reasons that its provider gives.", invocation.addr);
            self.run.fail(Diagnostic::error("Action failed", detail).at(span));
        }
        let body = self.program.node(node).binding.as_ref().map(|binding| &binding.body);
        self.run.report(locate(found, body, self.program.span(node), &invocation.addr, &[&config]))
    }
}
