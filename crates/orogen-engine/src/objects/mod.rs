//! Real objects: every call on a configured provider, with its events and diagnostics.
//!
//! This runs on the walk's thread. The part of a call that blocks is in [`crate::calls`], and goes to a worker.

mod action;
mod connect;
mod data;
mod ephemeral;
mod existing;
mod import;
mod list;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use orogen_addr::{InstanceKey, Mode, ProviderConfig, ResourceInstance};
use orogen_provider::Schema;
use orogen_syntax::Diagnostics;
use orogen_value::Value;

pub use action::ActionConfig;
pub use existing::{Existing, RemoteAnswer};
pub use import::ImportOrder;

use crate::calls::{Calls, Handle};
use crate::eval::{Evaluation, Instance, locate, mark_sensitive};
use crate::program::{Binding, resource_schema};
use crate::walk::{Outcome, Run};

pub struct Objects<'e, 'r> {
    eval: &'e Evaluation<'r>,
    run: &'e Run<'r>,
    configurations: RefCell<HashMap<ProviderInstance, Outcome<Rc<connect::Configuration>>>>,
    open: RefCell<Vec<ephemeral::OpenResource>>,
}

type ProviderInstance = (ProviderConfig, InstanceKey);

impl<'e, 'r> Objects<'e, 'r> {
    pub fn new(eval: &'e Evaluation<'r>) -> Self {
        Self { eval, run: &eval.run, configurations: RefCell::default(), open: RefCell::default() }
    }

    /// The way to the current object at `addr`. One whose block is gone has no `binding`.
    pub async fn handle(
        &self,
        addr: &ResourceInstance,
        config: &ProviderConfig,
        key: InstanceKey,
        binding: Option<&Binding<'_>>,
    ) -> Outcome<Handle> {
        let (schema, provider_meta) = match binding {
            Some(binding) => (Arc::clone(&binding.schema), binding.provider_meta.clone()),
            None => (self.schema_of(addr, config)?, None),
        };
        let engine = self.run.engine;
        let real = || engine.providers.unconfigured(&config.source);
        let stand_in = engine.harness.map_or(Ok(None), |harness| harness.provider_for(addr, config, &schema, &real));
        let provider = match self.run.check(stand_in)? {
            Some(stand_in) => stand_in,
            None => self.provider(config, &key, addr).await?,
        };
        let (addr, provider_config) = (addr.clone(), config.clone());
        Ok(Handle { addr, deposed: None, provider, provider_config, provider_key: key, schema, provider_meta })
    }

    pub async fn instance_handle(&self, instance: &Instance<'r>, key: InstanceKey) -> Outcome<Handle> {
        self.handle(&instance.addr, &instance.binding.provider.addr, key, Some(instance.binding)).await
    }

    /// The schema of an object that may have no block.
    pub fn schema_of(&self, addr: &ResourceInstance, provider: &ProviderConfig) -> Outcome<Arc<Schema>> {
        let schemas = self.run.check(self.run.engine.providers.schemas(&provider.source))?;
        let schema = resource_schema(&*schemas, &provider.source, addr.mode(), addr.type_name());
        self.run.check(schema.map_err(|error| error.about(addr)))
    }

    pub async fn call<T: Send + 'static>(
        &self,
        handle: &Handle,
        activity: &'static str,
        calls: impl FnOnce(&mut Calls<'_>) -> Option<T> + Send + 'static,
    ) -> (Option<T>, Diagnostics) {
        if handle.provider.is_in_process() && handle.addr.mode() == Mode::Managed {
            return handle.run(calls);
        }
        let owned = handle.clone();
        let job = self.run.workers.run(move || owned.run(calls));
        self.run.timed(&handle.provider_config.source.name, activity, Some(&handle.addr), job).await
    }

    /// Reports the diagnostics of a call, pointing at the instance's block if it has one.
    /// The secrets in `values` are hidden.
    pub fn answer<T>(
        &self,
        (value, diagnostics): (Option<T>, Diagnostics),
        handle: &Handle,
        instance: Option<&Instance<'_>>,
        values: &[&Value],
    ) -> Outcome<T> {
        if !diagnostics.is_empty() {
            let values: Vec<_> = values.iter().map(|value| mark_sensitive(&handle.schema.block, value, &[])).collect();
            let (body, header) = instance.map(|instance| (&instance.binding.body, &instance.block.header)).unzip();
            self.run.report(locate(diagnostics, body, header, &handle.addr, &Vec::from_iter(&values)))?;
        }
        value.ok_or_else(|| self.run.already_failed(&format!("The provider gave no answer for {}", handle.addr)))
    }
}
