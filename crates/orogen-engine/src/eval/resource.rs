//! One instance of a resource: its configuration, its conditions, and calls on its provider.

use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::{Dialect, InstanceKey, Mode, ProviderConfig, ResourceInstance};
use orogen_config::{ProvisionWhen, Resource};
use orogen_provider::{Block, Schema};
use orogen_state::Object;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, Path, Type, Value, convert, format_path};

use super::{BlockScope, Evaluation, Frame, Instances, OnFailure, Repeat, locate, mark_sensitive};
use crate::calls::{Calls, Handle};
use crate::program::{Binding, NodeId, resource_schema};
use crate::walk::{Failed, Outcome};

/// An instance that the configuration declares.
#[derive(Clone)]
pub struct Instance<'r> {
    pub frame: Rc<Frame>,
    pub node: NodeId,
    pub position: usize,
    pub addr: ResourceInstance,
    pub block: &'r Resource,
    pub binding: &'r Binding<'r>,
}

/// An instance's configuration.
pub struct Configured {
    pub marked: Value,
    pub plain: Value,
}

impl Instance<'_> {
    pub fn set_value(&self, value: Value) {
        if let Some(instances) = self.frame.instances(self.node) {
            instances.set_value(self.position, value);
        }
    }

    pub fn schema(&self) -> &Block {
        &self.binding.schema.block
    }

    pub fn locate(&self, diagnostics: Diagnostics, values: &[&Value]) -> Diagnostics {
        if diagnostics.is_empty() {
            return diagnostics;
        }
        let values: Vec<_> = values.iter().map(|value| mark_sensitive(self.schema(), value, &[])).collect();
        locate(diagnostics, Some(&self.binding.body), Some(&self.block.header), &self.addr, &Vec::from_iter(&values))
    }
}

impl<'r> Evaluation<'r> {
    pub fn instance(&self, frame: &Rc<Frame>, node: NodeId, position: usize) -> Option<Instance<'r>> {
        let (block, binding) = self.program.resource(node)?;
        let key = frame.instances(node).map_or(InstanceKey::None, |instances| instances.keys[position].clone());
        let addr = ResourceInstance { resource: block.addr.absolute(&frame.addr), key };
        Some(Instance { frame: Rc::clone(frame), node, position, addr, block, binding })
    }

    pub fn find_instance(&self, addr: &ResourceInstance) -> Option<Instance<'r>> {
        let frame = self.find_frame(addr.module()).ok()?;
        let node = *self.program.modules[frame.module].resources.get(&addr.resource.resource)?;
        self.instance(&frame, node, frame.instances(node)?.position(&addr.key)?)
    }

    /// Every instance of a block that has been expanded in `frame`.
    pub fn instances(&self, frame: &Rc<Frame>, node: NodeId) -> impl Iterator<Item = Instance<'r>> {
        let count = frame.instances(node).map_or(0, |instances| instances.keys.len());
        (0..count).filter_map(move |position| self.instance(frame, node, position))
    }

    pub fn instance_scope(&self, instance: &Instance<'_>) -> BlockScope<'_, 'r> {
        let known = |instances: &Instances| instances.repeat(instance.position);
        let repeat =
            instance.frame.instances(instance.node).map_or_else(|| Repeat::unknown(&instance.block.repetition), known);
        self.scope(&instance.frame, repeat)
    }

    /// Checks the preconditions, then evaluates the body.
    pub fn configure(&self, instance: &Instance<'r>, on_failure: OnFailure) -> Outcome<Configured> {
        let _reading = self.files.read_for(instance.node, super::Part::Arguments);
        self.preconditions(instance, on_failure)?;
        let marked =
            self.run.check(instance.binding.body.evaluate(instance.schema(), &self.instance_scope(instance)))?;
        if instance.addr.mode() != Mode::Ephemeral {
            let mut errors = refuse_ephemeral(instance.schema(), &marked);
            errors.extend(refuse_unstorable(&marked).err());
            self.run.report(instance.locate(errors, &[]))?;
        }
        Ok(Configured { plain: marked.unmarked_deep(), marked })
    }

    pub fn preconditions(&self, instance: &Instance<'r>, on_failure: OnFailure) -> Outcome {
        let (conditions, scope) = (&instance.block.preconditions, self.instance_scope(instance));
        self.conditions(
            instance.node,
            &|| instance.addr.to_string(),
            conditions,
            &scope,
            "Resource precondition failed",
            on_failure,
        )
    }

    /// Gives the instance its value, then checks the postconditions.
    pub fn settle(&self, instance: &Instance<'r>, value: Value, on_failure: OnFailure) -> Outcome {
        self.publish(instance, value.clone());
        if instance.block.postconditions.is_empty() {
            return Ok(());
        }
        let (conditions, scope) = (&instance.block.postconditions, self.instance_scope(instance).with_self(value));
        self.conditions(
            instance.node,
            &|| instance.addr.to_string(),
            conditions,
            &scope,
            "Resource postcondition failed",
            on_failure,
        )
    }

    /// Notes in an object what its block says, for the day that the block is gone.
    pub fn describe_block(&self, instance: &Instance<'r>, object: &mut Object) {
        let lifecycle = &instance.block.lifecycle;
        object.dependencies = Arc::clone(self.program.stored_dependencies(instance.node));
        object.skip_destroy = lifecycle.skip_destroy;
        object.memo.destroy_provisioners =
            instance.block.provisioners.iter().any(|block| block.when == ProvisionWhen::Destroy);
        object.memo.prevent_destroy = lifecycle.prevent_destroy.as_ref().is_some_and(|expr| {
            let value = orogen_expr::evaluate(expr, &self.module_scope(&instance.frame));
            value.is_ok_and(|value| {
                !value.marks().restrict_use()
                    && convert(&value, &Type::Bool).is_ok_and(|value| value.as_bool() == Some(true))
            })
        });
    }

    /// The state's list of sensitive attributes. OpenTofu leaves out those that a data source's schema calls sensitive.
    pub fn stored_paths(&self, instance: &Instance<'r>, object: &Value, config: &Value) -> Vec<Path> {
        let paths = config.paths_marked(Marks::SENSITIVE);
        let marked = match (self.program.config.dialect, instance.addr.mode()) {
            (Dialect::OpenTofu, Mode::Data) => object.mark_paths(&paths, Marks::SENSITIVE),
            _ => mark_sensitive(instance.schema(), object, &paths),
        };
        marked.paths_marked(Marks::SENSITIVE)
    }

    pub fn instance_provider_key(&self, instance: &Instance<'r>) -> Outcome<InstanceKey> {
        self.provider_key(&instance.block.provider_ref, instance.binding, &self.instance_scope(instance))
    }

    pub async fn handle(
        &self,
        addr: &ResourceInstance,
        provider: &ProviderConfig,
        key: &InstanceKey,
        binding: Option<&Binding<'_>>,
    ) -> Outcome<Handle> {
        let (schema, provider_meta) = match binding {
            Some(binding) => (Arc::clone(&binding.schema), binding.provider_meta.clone()),
            None => (self.schema_of(addr, provider)?, None),
        };
        let connected = match self.stand_in(addr, provider, &schema)? {
            Some(stand_in) => stand_in,
            None => self.provider(provider, key, addr).await?,
        };
        Ok(Handle { provider: connected, source: provider.source.clone(), schema, addr: addr.clone(), provider_meta })
    }

    pub async fn instance_handle(&self, instance: &Instance<'r>, key: &InstanceKey) -> Outcome<Handle> {
        self.handle(&instance.addr, &instance.binding.provider.addr, key, Some(instance.binding)).await
    }

    /// The schema of an object that may have no block.
    pub fn schema_of(&self, addr: &ResourceInstance, provider: &ProviderConfig) -> Outcome<Arc<Schema>> {
        let schemas = self.run.check(self.run.engine.providers.schemas(&provider.source))?;
        self.run.check(
            resource_schema(&*schemas, &provider.source, addr.mode(), addr.type_name())
                .map_err(|error| error.about(addr)),
        )
    }

    /// Makes provider calls: on a worker, unless they are instant.
    pub async fn call<T: Send + 'static>(
        &self,
        handle: &Handle,
        calls: impl FnOnce(&mut Calls<'_>) -> Option<T> + Send + 'static,
    ) -> (Option<T>, Diagnostics) {
        if handle.provider.is_in_process() && handle.addr.mode() == Mode::Managed {
            return handle.run(calls);
        }
        let handle = handle.clone();
        self.run.workers.run(move || handle.run(calls)).await
    }

    /// Reports the diagnostics of a call, pointing at the instance's block if it has one.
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
        value.ok_or(Failed)
    }
}

/// The attribute that names an object in progress lines, unless it is sensitive.
pub fn id_of(object: &Value) -> Option<(&'static str, &str)> {
    ["id", "name"].into_iter().filter(|_| object.marks().is_empty()).find_map(|name| {
        let value = object.get(name).filter(|value| value.marks().is_empty())?;
        Some((name, value.as_str()?))
    })
}

fn refuse_ephemeral(block: &Block, config: &Value) -> Diagnostics {
    let is_write_only =
        |path: &Path| (1..=path.len()).any(|length| block.attribute_at(&path[..length]).is_some_and(|a| a.write_only));
    let refuse = |path: Path| {
        let detail = format!(
            "{} is stored in the state, so it cannot hold an ephemeral value. Only write-only arguments can.",
            format_path(&path).trim_start_matches('.')
        );
        Diagnostic { path: Some(path), ..Diagnostic::error("Invalid use of ephemeral value", detail) }
    };
    config.paths_marked(Marks::EPHEMERAL).into_iter().filter(|path| !is_write_only(path)).map(refuse).collect()
}

/// JSON has no infinity, so a state cannot hold one. Nor is a state read past the limit on nesting.
pub fn refuse_unstorable(value: &Value) -> Result<(), Diagnostic> {
    fn holds_infinity(value: &Value) -> bool {
        value.as_number().is_some_and(|number| number.is_infinite()) || value.children().any(holds_infinity)
    }
    // A reference to a whole resource or module adds a level that no expression checks. One is the resource's own.
    if value.nesting() > orogen_value::MAX_NESTING + 1 {
        let detail = format!("The limit for one value is {} levels of nesting.", orogen_value::MAX_NESTING);
        return Err(Diagnostic::error("Value cannot be stored", detail));
    }
    if !holds_infinity(value) {
        return Ok(());
    }
    let name = value.fields().unwrap_or_default().iter().find(|(_, field)| holds_infinity(field));
    let detail = "It holds an infinite number, such as a division by zero gives, and a state cannot.";
    let path = name.map(|(name, _)| vec![orogen_value::PathStep::Attr(name.clone())]);
    Err(Diagnostic { path, ..Diagnostic::error("Value cannot be stored", detail) })
}
