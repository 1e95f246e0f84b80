//! The `Delete` step.

use std::time::Instant;

use orogen_addr::DeposedKey;
use orogen_config::ProvisionWhen;
use orogen_plan::{Action, Change, ChangeId, Event, Operation};
use orogen_state::{IntentId, Mutation, Object};
use orogen_value::Value;

use super::Applier;
use super::put::{intent, remote_object, set};
use crate::calls::{self, Final, Handle};
use crate::eval::{Provisioners, id_of, locate};
use crate::walk::Outcome;

impl<'r> Applier<'_, 'r> {
    pub(super) async fn delete(&self, id: ChangeId) -> Outcome {
        let change = &self.plan.changes[id as usize];
        let deposed = change.deposed.or_else(|| self.deposed.borrow().get(&id).copied());
        let Some(stored) = self.journal.state().object(&change.addr, deposed).cloned() else { return Ok(()) };
        let program = self.eval.program;
        let resource = program.find_resource(&change.addr.config()).and_then(|node| program.resource(node));
        let handle = self
            .eval
            .handle(&change.addr, &change.provider, &change.provider_key, resource.map(|(_, binding)| binding))
            .await?;
        let provisioners = self.eval.destroy_provisioners(&self.removals, change, &stored, deposed);

        self.eval.run.may_continue()?;
        let operation = Operation::Delete;
        let intent = match provisioners.is_some() || !handle.provider.is_in_process() {
            true => Some(self.journal.begin(intent(change, deposed, operation, &change.before)).await?),
            false => None,
        };
        self.eval.run.emit(Event::ApplyStart { addr: &change.addr, deposed, operation, id: id_of(&change.before) });
        let began = Instant::now();
        let mut outcome = Ok(());
        if let Some(Provisioners { blocks, connection, scope }) = &provisioners {
            outcome = Box::pin(self.provision(&change.addr, blocks, *connection, ProvisionWhen::Destroy, scope))
                .await
                .and(self.eval.run.may_continue());
        }
        let outcome = match outcome {
            Ok(()) => {
                self.destroy(&handle, change, deposed, &stored, intent, resource.map(|(block, _)| &block.header)).await
            }
            Err(failed) => self.journal.record(intent, Vec::new()).and(Err(failed)),
        };
        self.conclude(change, deposed, operation, &Value::dynamic(), began, outcome).await
    }

    async fn destroy(
        &self,
        handle: &Handle,
        change: &Change,
        deposed: Option<DeposedKey>,
        stored: &Object,
        intent: Option<IntentId>,
        header: Option<&orogen_syntax::Span>,
    ) -> Outcome {
        let mut prior = remote_object(stored, &change.before, &handle.schema);
        if change.action == Action::Delete && !change.private.is_empty() {
            prior.private = change.private.clone();
        }
        let (result, diagnostics) = self.eval.call(handle, move |calls| Some(calls.delete(&prior))).await;
        let outcome = self.eval.run.report(locate(diagnostics, None, header, &change.addr, &[&change.before]));
        let mutation = match result {
            Some(Final::Unknown) => return outcome,
            Some(Final::Gone) => Some(Mutation::Remove { addr: change.addr.clone(), deposed }),
            Some(Final::Exists(remote)) => {
                calls::encode(&remote, &handle.schema, Object { create_before_destroy: false, ..stored.clone() })
                    .ok()
                    .map(|object| set(change, deposed, object))
            }
            _ => None,
        };
        self.journal.record(intent, mutation.into_iter().collect()).and(outcome)
    }
}
