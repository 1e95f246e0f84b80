//! The `Delete` step.

use std::time::Instant;

use orogen_addr::DeposedKey;
use orogen_config::{Connection, ProvisionWhen, Provisioner};
use orogen_plan::{Action, Change, ChangeId, Event, Operation};
use orogen_state::{IntentId, Mutation, Object};
use orogen_value::Value;

use super::Applier;
use super::put::{intent, remote_object, set};
use crate::calls::{self, Final, Handle};
use crate::eval::{Repeat, id_of, locate};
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
        // The peers run no provisioner for an object that is tainted or deposed.
        let (provisioners, connection) =
            if stored.tainted || deposed.is_some() { (&[][..], None) } else { self.destroy_provisioners(change) };
        let provisions = provisioners.iter().any(|provisioner| provisioner.when == ProvisionWhen::Destroy);

        self.eval.run.may_continue()?;
        let operation = Operation::Delete;
        let intent = match provisions || !handle.provider.is_in_process() {
            true => Some(self.journal.begin(intent(change, deposed, operation, &change.before)).await?),
            false => None,
        };
        self.eval.run.emit(Event::ApplyStart { addr: &change.addr, deposed, operation, id: id_of(&change.before) });
        let began = Instant::now();
        let mut outcome = Ok(());
        if provisions {
            outcome = Box::pin(self.provision_destroyed(change, provisioners, connection))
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

    /// Those of the object's block, or of the `removed` block that took its place. Nothing stored is ever run.
    fn destroy_provisioners(&self, change: &Change) -> (&'r [Provisioner], Option<&'r Connection>) {
        let addr = change.addr.config();
        match (self.eval.program.config.resource(&addr), self.removals.lookup(&addr)) {
            (Some(block), _) => (&block.provisioners, block.connection.as_ref()),
            (None, Some((_, removed))) => (&removed.provisioners, removed.connection.as_ref()),
            (None, None) => (&[], None),
        }
    }

    async fn provision_destroyed(
        &self,
        change: &Change,
        provisioners: &[Provisioner],
        connection: Option<&Connection>,
    ) -> Outcome {
        let (config, addr) = (self.eval.program.config, change.addr.config());
        let holder = config
            .resource(&addr)
            .and(config.find(&addr.module))
            .or(self.removals.lookup(&addr).map(|(module, _)| module));
        let frame = self.eval.detached_frame(holder.unwrap_or_default(), change.addr.module());
        let scope = self.eval.scope(&frame, Repeat::of(&change.addr.key, None)).with_self(change.before.clone());
        self.provision(&change.addr, provisioners, connection, ProvisionWhen::Destroy, &scope).await
    }
}
