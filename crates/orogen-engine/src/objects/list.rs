//! Runs one instance of a `list` block.

use std::sync::Arc;

use orogen_addr::{Mode, Resource};
use orogen_plan::{Event, Found, Generated, Listing};
use orogen_provider::{Block, Listed, Schema};
use orogen_syntax::Diagnostic;
use orogen_value::Value;

use super::Objects;
use crate::calls::Handle;
use crate::eval::{Configured, Instance, Secrets, mark_sensitive};
use crate::program::{Program, resource_schema};
use crate::walk::Outcome;

impl<'r> Objects<'_, 'r> {
    /// Gives the instance its value. With `generate`, each result comes with the configuration that describes it.
    pub async fn list(&self, instance: &Instance<'r>, generate: bool) -> Outcome<Listing> {
        let (addr, block) = (&instance.addr, instance.block);
        let Configured { marked, plain } = self.eval.configure(instance)?;
        let search = self.eval.search(instance)?;
        self.require_known(instance, &plain)?;
        let schema = self.listed_schema(instance)?;
        let handle = self.instance_handle(instance, self.eval.instance_provider_key(instance)?).await?;

        self.run.may_continue()?;
        let config = mark_sensitive(instance.schema(), &marked, &[]);
        let has_config = block.list.as_ref().is_some_and(|list| list.has_config);
        self.run.emit(Event::ListStart { addr, config: has_config.then_some(&config) });
        let (include_resource, limit) = (search.include_resource || generate, search.limit);
        let answer = self.call(&handle, "list", move |calls| calls.list(&plain, include_resource, limit)).await;
        // What a provider says of being stopped adds nothing.
        self.run.may_continue()?;
        let listed = self.answer(answer, &handle, Some(instance), &[&config])?;
        if listed.len() == limit && block.list.as_ref().is_some_and(|list| list.limit.is_none()) {
            let detail = format!("{addr} stopped at the default of {limit} results. To see any more, set its limit.");
            self.run.warn(Diagnostic::warning("List may be incomplete", detail).at(&block.header));
        }

        let secrets = Secrets::of(&[&config]);
        let mut found: Vec<_> = listed.into_iter().map(|listed| with_marks(listed, &schema.block, &secrets)).collect();
        if generate {
            if found.iter().any(|result| result.state.is_null()) {
                let detail =
                    format!("The provider gave only the identity of some results of {addr}. Fill in their blocks.");
                self.run.warn(Diagnostic::warning("Generated configuration is incomplete", detail).at(&block.header));
            }
            let managed = Handle { schema: Arc::clone(&schema), ..handle.clone() };
            for (position, result) in found.iter_mut().enumerate() {
                let config = self.describe(&managed, &result.state).await?;
                result.generated =
                    Some(Generated { name: generated_name(self.eval.program, instance, position), config });
            }
        }
        let data = Value::tuple(found.iter().map(as_value).collect());
        self.eval.settle(instance, Value::object([("config".into(), config), ("data".into(), data)]))?;
        let (provider, provider_key) = (block.provider_ref.to_string(), handle.provider_key);
        let listing = Listing { addr: addr.clone(), provider, provider_key, schema, found };
        self.run.emit(Event::ListComplete(&listing));
        Ok(listing)
    }

    fn require_known(&self, instance: &Instance<'r>, config: &Value) -> Outcome {
        let unknown = config.fields().unwrap_or_default().iter().find(|(_, value)| !value.is_wholly_known());
        let Some((name, _)) = unknown else { return Ok(()) };
        let detail = format!("The value of {name} is known only after an apply, and a query applies nothing.");
        let error = orogen_provider::blame(Diagnostic::error("List configuration is not known", detail), name);
        self.run.report(instance.locate(error.into(), &[]))
    }

    /// The schema of the objects that the list finds.
    fn listed_schema(&self, instance: &Instance<'r>) -> Outcome<Arc<Schema>> {
        let (source, type_name) = (&instance.binding.provider.addr.source, instance.addr.type_name());
        let schemas = self.run.check(self.run.engine.providers.schemas(source))?;
        let schema = resource_schema(&*schemas, source, Mode::Managed, type_name);
        let schema = self.run.check(schema.map_err(|error| error.at(&instance.block.type_span)))?;
        if schema.identity.is_none() {
            let detail = format!("The provider {source} lists {type_name}, but gives that type no identity.");
            return Err(self.run.fail_at(&instance.block.type_span, "Invalid provider schema", detail));
        }
        Ok(schema)
    }

    /// The arguments of a resource block for the object. Without an object, all of them are null.
    async fn describe(&self, handle: &Handle, state: &Value) -> Outcome<Value> {
        self.run.may_continue()?;
        let block = &handle.schema.block;
        let object = if state.is_null() { block.empty_value() } else { state.unmarked_deep() };
        let config = self.call(handle, "plan", move |calls| Some(calls.config_for(&object))).await;
        Ok(mark_sensitive(block, &self.answer(config, handle, None, &[])?, &state.concealed_paths()))
    }
}

/// Marks what the schema calls sensitive, and conceals what repeats a secret of the list's configuration.
fn with_marks(listed: Listed, block: &Block, secrets: &Secrets) -> Found {
    let conceal = |value: &Value| value.conceal(&secrets.paths_in(value));
    Found {
        display_name: secrets.hide(listed.display_name),
        identity: conceal(&listed.identity),
        state: mark_sensitive(block, &conceal(&listed.state), &[]),
        generated: None,
    }
}

/// The block's name, the instance's position if it has a key, and the result's position. It is lengthened where
/// another list could make the same name, or a resource has it.
fn generated_name(program: &Program<'_>, instance: &Instance<'_>, position: usize) -> String {
    let is_declared = |mode, name: &str| {
        let resource = Resource { mode, name: name.into(), ..instance.block.addr.clone() };
        program.modules[instance.frame.module].resources.contains_key(&resource)
    };
    let mut stem = instance.addr.name().to_string();
    if !instance.addr.key.is_none() {
        stem = format!("{stem}_{}", instance.position);
        while is_declared(Mode::List, &stem) {
            stem.push('_');
        }
    }
    let mut name = format!("{stem}_{position}");
    while is_declared(Mode::Managed, &name) {
        name.push_str("_new");
    }
    name
}

fn as_value(found: &Found) -> Value {
    Value::object([
        ("display_name".into(), Value::string(found.display_name.as_str())),
        ("identity".into(), found.identity.clone()),
        ("state".into(), found.state.clone()),
    ])
}
