//! Reads a data source, while planning or during apply.

use std::sync::Arc;
use std::time::Instant;

use orogen_addr::InstanceKey;
use orogen_plan::{Event, Operation};
use orogen_provider::RemoteObject;
use orogen_state::{Mutation, Object};
use orogen_syntax::Severity;
use orogen_value::Value;

use super::Objects;
use crate::calls;
use crate::eval::{Configured, Instance, id_of, mark_as_configured, mark_sensitive};
use crate::walk::Outcome;

impl<'r> Objects<'_, 'r> {
    /// The result, and the mutation that stores it. The failure of a read inside a `check` block is a warning: it
    /// fails the check and gives `None`.
    pub async fn read_data(
        &self,
        instance: &Instance<'r>,
        provider_key: InstanceKey,
        config: &Configured,
    ) -> Outcome<Option<(Value, Mutation)>> {
        let handle = self.instance_handle(instance, provider_key).await?;
        let (addr, operation, began) = (&instance.addr, Operation::Read, Instant::now());
        self.run.may_continue()?;
        self.run.emit(Event::ApplyStart { addr, deposed: None, operation, id: None });
        let plain = config.plain.clone();
        let (value, mut diagnostics) = self.call(&handle, "read", move |calls| calls.read_data(&plain)).await;
        if value.is_none() {
            self.run.emit(Event::ApplyErrored { addr, deposed: None, operation, elapsed: began.elapsed() });
            if instance.block.check.is_some() {
                diagnostics = instance.locate(diagnostics, &[&mark_sensitive(instance.schema(), &config.marked, &[])]);
                let errors = diagnostics.iter().filter(|found| found.is_error());
                let messages = errors.map(|error| format!("{}: {}", error.summary, error.detail));
                self.eval.fail_check(&instance.frame, instance.node, messages.collect::<Vec<_>>().join("\n"));
                diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
                return self.run.report(diagnostics).map(|()| None);
            }
        }
        let value = self.answer((value, diagnostics), &handle, Some(instance), &[&config.marked])?;
        let shown = mark_as_configured(instance.schema(), &value, &config.marked);
        let mutation = self.store_data(instance, handle.provider_key, value, config)?;
        let (id, elapsed) = (id_of(&shown), began.elapsed());
        self.run.emit(Event::ApplyComplete { addr, deposed: None, operation, id, elapsed });
        Ok(Some((shown, mutation)))
    }

    pub fn store_data(
        &self,
        instance: &Instance<'r>,
        provider_key: InstanceKey,
        value: Value,
        config: &Configured,
    ) -> Outcome<Mutation> {
        let mut template =
            Object { sensitive_paths: self.eval.stored_paths(instance, &value, &config.marked), ..Object::default() };
        template.memo.concealed_paths = mark_as_configured(instance.schema(), &value, &config.marked).concealed_paths();
        let object = calls::encode(&RemoteObject::new(value), &instance.binding.schema, template);
        let object = Arc::new(self.run.check(object.map_err(|error| error.at(&instance.block.header)))?);
        let (addr, provider) = (instance.addr.clone(), instance.binding.provider.addr.clone());
        Ok(Mutation::Set { addr, deposed: None, provider, provider_key, object })
    }
}
