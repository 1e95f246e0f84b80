//! The `Delete` step.

use orogen_config::ProvisionWhen;
use orogen_plan::{Action, Change, ChangeId, Operation};
use orogen_state::{IntentId, Object};
use orogen_value::Value;

use super::Applier;
use super::put::remote_object;
use crate::calls::{self, Final, Handle};
use crate::eval::{Provisioners, locate};
use crate::walk::Outcome;

impl<'r> Applier<'_, 'r> {
    pub(super) async fn delete(&self, id: ChangeId) -> Outcome {
        let change = &self.plan.changes[id as usize];
        let deposed = change.deposed.or_else(|| self.deposed.borrow().get(&id).copied());
        let Some(stored) = self.journal.state().object(&change.addr, deposed).cloned() else { return Ok(()) };
        let program = self.eval.program;
        let binding =
            program.find_resource(&change.addr.config()).and_then(|node| program.node(node).binding.as_deref());
        let handle = self.objects.handle(&change.addr, &change.provider, change.provider_key.clone(), binding).await?;
        let handle = Handle { deposed, ..handle };
        let provisioners = self.eval.destroy_provisioners(change, &stored, deposed);

        let is_outside = provisioners.is_some() || !handle.provider.is_in_process();
        let (intent, began) =
            self.announce(&handle, Operation::Delete, is_outside, &change.before, &change.before).await?;
        let outcome = self.destroy(&handle, change, &stored, provisioners, intent).await;
        self.conclude(&handle, Operation::Delete, &Value::dynamic(), began, outcome).await
    }

    async fn destroy(
        &self,
        handle: &Handle,
        change: &Change,
        stored: &Object,
        provisioners: Option<Provisioners<'_, 'r>>,
        intent: Option<IntentId>,
    ) -> Outcome {
        if let Some(provisioners) = &provisioners {
            let provisioned = Box::pin(self.provision(&change.addr, provisioners, ProvisionWhen::Destroy)).await;
            if let Err(failed) = provisioned.and(self.eval.run.may_continue()) {
                self.journal.record(intent, Vec::new())?;
                return Err(failed);
            }
        }
        let mut prior = remote_object(stored, &change.before, &handle.schema);
        if change.action == Action::Delete && !change.private.is_empty() {
            prior.private = change.private.clone();
        }
        let (result, mut diagnostics) =
            self.objects.call(handle, "destroy", move |calls| Some(calls.delete(&prior))).await;
        if !diagnostics.is_empty() {
            let header = self.eval.program.config.resource(&change.addr.config()).map(|block| &block.header);
            diagnostics = locate(diagnostics, None, header, &change.addr, &[&change.before]);
        }
        let outcome = self.eval.run.report(diagnostics);
        let mutation = match result {
            Some(Final::Unknown) => return outcome,
            Some(Final::Gone) => Some(handle.mutation(None)),
            Some(Final::Exists(remote)) => {
                let template = Object { create_before_destroy: false, ..stored.clone() };
                calls::encode(&remote, &handle.schema, template).ok().map(|object| handle.mutation(Some(object.into())))
            }
            _ => None,
        };
        self.journal.record(intent, mutation.into_iter().collect())?;
        outcome
    }
}
