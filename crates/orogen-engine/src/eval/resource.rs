//! One instance of a resource: its configuration and its conditions.

use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::{Dialect, InstanceKey, Mode, ResourceInstance};
use orogen_config::{ProvisionWhen, Resource};
use orogen_provider::Block;
use orogen_state::Object;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, Path, Type, Value, convert, format_path};

use super::{BlockScope, Evaluation, Frame, Instances, Repeat, locate, mark_sensitive};
use crate::program::{Binding, NodeId};
use crate::walk::Outcome;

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
    pub fn value(&self) -> Value {
        self.frame.instances(self.node).map_or_else(Value::dynamic, |instances| instances.value(self.position))
    }

    pub fn set_value(&self, value: Value) {
        if let Some(instances) = self.frame.instances(self.node) {
            instances.set_value(self.position, value);
        }
    }

    pub fn schema(&self) -> &Block {
        &self.binding.schema.block
    }

    /// Points diagnostics at the instance's block.
    pub fn locate(&self, diagnostics: Diagnostics, values: &[&Value]) -> Diagnostics {
        locate(diagnostics, Some(&self.binding.body), Some(&self.block.header), &self.addr, values)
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
        let mut repeat =
            instance.frame.instances(instance.node).map_or_else(|| Repeat::unknown(&instance.block.repetition), known);
        // Under `-by-instance`, a block's `for_each` is evaluated before the objects in it are applied.
        if self.phase == super::Phase::Apply
            && let Some(source) =
                self.program.source_of_each(instance.node).and_then(|node| instance.frame.instances(node))
            && let Some(value) = source.position(&instance.addr.key).map(|at| source.value(at)).filter(Value::is_known)
        {
            repeat.value = Some(value);
        }
        self.scope(&instance.frame, repeat)
    }

    /// The instance's arguments, with their marks.
    pub fn arguments(&self, instance: &Instance<'_>) -> Result<Value, Diagnostics> {
        self.instance_scope(instance).evaluate_body(&instance.binding.body, instance.schema())
    }

    /// Checks the preconditions, then evaluates the body.
    pub fn configure(&self, instance: &Instance<'r>) -> Outcome<Configured> {
        let _reading = self.files.read_for(instance.node, super::Part::Arguments);
        self.preconditions(instance)?;
        let marked = self.run.check(self.arguments(instance))?;
        if matches!(instance.addr.mode(), Mode::Managed | Mode::Data) {
            let mut errors = refuse_ephemeral(instance.schema(), &marked);
            errors.extend(refuse_unstorable(&marked).err());
            self.run.report(instance.locate(errors, &[]))?;
        }
        Ok(Configured { plain: marked.unmarked_deep(), marked })
    }

    pub fn preconditions(&self, instance: &Instance<'r>) -> Outcome {
        let (object, scope) = (|| instance.addr.to_string(), self.instance_scope(instance));
        self.conditions(instance.node, &object, &instance.block.preconditions, &scope, "Resource precondition failed")
    }

    /// Gives the instance its value, then checks the postconditions.
    pub fn settle(&self, instance: &Instance<'r>, value: Value) -> Outcome {
        self.publish(instance, value.clone());
        if instance.block.postconditions.is_empty() {
            return Ok(());
        }
        let (object, scope) = (|| instance.addr.to_string(), self.instance_scope(instance).with_self(value));
        self.conditions(instance.node, &object, &instance.block.postconditions, &scope, "Resource postcondition failed")
    }

    /// Notes in an object what its block says, for the day that the block is gone.
    pub fn describe_block(&self, instance: &Instance<'r>, object: &mut Object) {
        let lifecycle = &instance.block.lifecycle;
        object.dependencies = match self.wider_dependencies.borrow().get(&instance.node) {
            Some(wider) => Arc::clone(wider),
            None => Arc::clone(self.program.stored_dependencies(instance.node)),
        };
        object.skip_destroy = lifecycle.skip_destroy;
        object.memo.destroy_provisioners =
            instance.block.provisioners.iter().any(|block| block.when == ProvisionWhen::Destroy);
        object.memo.prevent_destroy = lifecycle.prevent_destroy.as_ref().is_some_and(|expr| {
            let value = self.module_scope(&instance.frame).evaluate(expr);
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
}

/// The attribute that names an object in progress lines, unless it is sensitive.
pub fn id_of(object: &Value) -> Option<(&'static str, &str)> {
    if !object.marks().is_empty() {
        return None;
    }
    ["id", "name"].into_iter().find_map(|name| {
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
