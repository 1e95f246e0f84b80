//! The `Invoke` step, and what `on_failure` makes of its failure.

use orogen_config::ActionFailure;
use orogen_plan::{Basis, Event, Invocation, Trigger, TriggerEvent};
use orogen_state::{Mutation, Object};
use orogen_syntax::{Diagnostic, Diagnostics, Severity};
use orogen_value::Value;

use super::Applier;
use crate::objects::ActionConfig;
use crate::walk::Outcome;

impl Applier<'_, '_> {
    pub(super) async fn invoke(&self, invocation: &Invocation) -> Outcome {
        let run = &self.eval.run;
        self.journal.make_durable().await?;
        run.emit(Event::ActionStart { invocation });
        let answer = self.call(invocation).await;
        let error = answer.as_ref().map_or_else(|_| Some("The action could not be started.".to_owned()), error_text);
        run.emit(Event::ActionEnd { invocation, error: error.as_deref() });

        let on_failure = invocation.trigger.as_ref().map(|trigger| trigger.on_failure);
        let outcome = answer.and_then(|found| {
            let mut found = self.objects.blame_trigger(invocation, found);
            if on_failure == Some(ActionFailure::Continue) && run.may_continue().is_ok() {
                found.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
            }
            run.report(found)
        });
        if let (Err(_), Some(ActionFailure::Taint), Some(trigger)) = (outcome, on_failure, &invocation.trigger) {
            self.taint(trigger).await?;
        }
        outcome
    }

    async fn call(&self, invocation: &Invocation) -> Outcome<Diagnostics> {
        let config = self.action_config(invocation)?;
        let call = self.objects.call_action(invocation, &config, |provider, name, config, sink| {
            provider.invoke_action(name, config, sink)
        });
        call.await
    }

    fn action_config(
        &self,
        Invocation { addr, group, key, config, trigger, basis, .. }: &Invocation,
    ) -> Outcome<ActionConfig> {
        let (eval, run) = (self.eval, &self.eval.run);
        let caller = match basis {
            Basis::Delete { provider_key, .. } => {
                return Ok(ActionConfig { marked: config.clone(), provider_key: provider_key.clone() });
            }
            Basis::Caller(object) => Some(object.clone()),
            Basis::Block => trigger.as_ref().and_then(|trigger| self.caller(trigger)),
        };
        let found = self.objects.action_config(&eval.frame(group.frame), group.node, key, caller)?;
        let config = found.ok_or_else(|| run.already_failed(&format!("{addr} has no configuration")))?;
        if config.marked.is_wholly_known() {
            return Ok(config);
        }
        let detail = format!(
            "{addr} was not run, because it needs a value that is not known yet: one that its caller has only after \
             the change, or one from something that this plan does not create."
        );
        let span = eval.program.span(group.node).cloned();
        Err(run.fail(Diagnostic { span, ..Diagnostic::error("Configuration is still unknown", detail) }))
    }

    fn caller(&self, Trigger { resource, event, .. }: &Trigger) -> Option<Value> {
        // In a replacement this action may run before the resource's block is evaluated.
        if *event == TriggerEvent::BeforeCreate {
            return self.plan.changes_of(resource).first().map(|change| change.after.clone());
        }
        self.eval.find_instance(resource).map(|instance| instance.value())
    }

    async fn taint(&self, Trigger { resource: addr, event, .. }: &Trigger) -> Outcome {
        // For the other events there is no object, or only one that is to go.
        if !matches!(event, TriggerEvent::AfterCreate | TriggerEvent::BeforeUpdate | TriggerEvent::AfterUpdate) {
            return Ok(());
        }
        let stored = self.journal.state().object(addr, None).cloned();
        let change = self.plan.changes_of(addr).first();
        let Some((stored, change)) = stored.zip(change) else { return Ok(()) };
        let mutation = Mutation::Set {
            addr: addr.clone(),
            deposed: None,
            provider: change.provider.clone(),
            provider_key: change.provider_key.clone(),
            object: Object { tainted: true, ..Object::clone(&stored) }.into(),
        };
        self.journal.record(None, vec![mutation])?;
        self.journal.make_written().await
    }
}

/// The errors as one text; `None` if there are none.
fn error_text(found: &Diagnostics) -> Option<String> {
    let describe = |error: &Diagnostic| match error.detail.as_str() {
        "" => error.summary.clone(),
        detail => format!("{}: {detail}", error.summary),
    };
    let errors: Vec<_> = found.iter().filter(|found| found.is_error()).map(describe).collect();
    (!errors.is_empty()).then(|| errors.join("\n"))
}
