//! `import` blocks.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::{InstanceKey, ProviderConfig, ResourceInstance};
use orogen_config::{IgnoreChanges, Import, ProviderRef};
use orogen_plan::{Cause, Change, Event, Importing};
use orogen_provider::{Block, ImportKey};
use orogen_syntax::{Diagnostic, Expr, Span};
use orogen_value::{Kind, Path, PathStep, Type, Value, convert, describe};

use super::refresh::{Existing, Subject};
use super::{Planned, Planner, Work};
use crate::calls::DiffRequest;
use crate::eval::{BlockScope, Frame, Repeat, Secrets, locate, mark_sensitive};
use crate::walk::Outcome;

const MISSING_TARGET: &str = "Configuration for import target does not exist";

#[derive(Clone)]
pub struct Wanted {
    /// As it is shown, which is without an id that is concealed.
    pub importing: Importing,
    /// A string, with its marks.
    id: Option<Value>,
    pub span: Option<Span>,
}

/// An import whose resource has no block yet.
pub struct Generate {
    addr: ResourceInstance,
    provider: ProviderConfig,
    wanted: Wanted,
}

/// The imports by address, and whether an instance has come for each.
#[derive(Default)]
pub struct Imports(BTreeMap<ResourceInstance, (Wanted, bool)>);

impl Imports {
    pub fn take(&mut self, addr: &ResourceInstance) -> Option<Wanted> {
        let (wanted, taken) = self.0.get_mut(addr)?;
        *taken = true;
        Some(wanted.clone())
    }
}

impl<'r> Planner<'_, 'r> {
    pub(super) fn start_import(&self, frame: &Rc<Frame>, import: &Import, work: &mut Vec<Work<'r>>) -> Outcome {
        let program = self.eval.program;
        let repeats = self.import_repeats(frame, import)?;
        let block = import.to.config(&program.config.modules[frame.module].path);
        if repeats.is_empty() && !self.options.generate_config && program.find_resource(&block).is_none() {
            let error = Diagnostic::error(MISSING_TARGET, format!("Nothing declares {block}. Add its resource block."));
            return Err(self.eval.run.fail(error.at(&import.header)));
        }
        for repeat in repeats {
            let scope = self.eval.scope(frame, repeat);
            let key =
                |expr: &Option<Expr>| expr.as_ref().map_or(Ok(InstanceKey::None), |expr| self.import_key(expr, &scope));
            let mut module = frame.addr.clone();
            for (call, expr) in &import.to.module {
                module = module.child(call.clone(), key(expr)?);
            }
            let addr = import.to.resource.absolute(&module).instance(key(&import.to.key)?);
            let id = import.id.as_ref().map(|expr| self.import_id(expr, &scope)).transpose()?;
            let identity =
                import.identity.as_ref().map(|expr| self.import_value(expr, "identity", &scope)).transpose()?;
            let importing = Importing {
                id: id.as_ref().and_then(shown_id),
                concealed_id: id
                    .as_ref()
                    .filter(|id| !id.marks().is_empty())
                    .and_then(Value::as_str)
                    .map(str::to_owned),
                identity,
                generated_config: None,
                generated_text: None,
            };
            let wanted = Wanted { importing, id, span: Some(import.header.clone()) };
            let generates = self.options.generate_config
                && program.find_resource(&addr.config()).is_none()
                && addr.module().is_root()
                && addr.key.is_none()
                && self.moved.state.object(&addr, None).is_none();
            if let Some((first, _)) = self.imports.borrow_mut().0.insert(addr.clone(), (wanted.clone(), generates)) {
                let error = Diagnostic::error("Duplicate import", format!("{addr} can be imported only once."))
                    .at(&import.header);
                return Err(self
                    .eval
                    .run
                    .fail(first.span.iter().fold(error, |error, span| error.related(span, "the other import"))));
            }
            if generates {
                let implied = ProviderRef::implied_by(addr.type_name(), &import.header);
                let reference = import.provider_ref.as_ref().unwrap_or(&implied);
                let provider =
                    program.config.resolve_provider(frame.module, &reference.name, reference.alias.as_deref()).addr;
                work.push(Work::Generate(Box::new(Generate { addr, provider, wanted })));
            }
        }
        Ok(())
    }

    fn import_repeats(&self, frame: &Rc<Frame>, import: &Import) -> Outcome<Vec<Repeat>> {
        let Some(expr) = &import.for_each else { return Ok(vec![Repeat::default()]) };
        let value = self.eval.value(expr, &self.eval.module_scope(frame))?;
        let each =
            |key: Value, item: &Value| Repeat { index: None, key: Some(key), value: Some(item.marked(value.marks())) };
        let problem = match value.kind() {
            _ if value.marks().restrict_use() => "must not be sensitive or ephemeral",
            Kind::Map(fields) | Kind::Object(fields) => {
                return Ok(fields.iter().map(|(key, value)| each(Value::string(key.clone()), value)).collect());
            }
            Kind::List(items) | Kind::Tuple(items) => {
                return Ok((0..).zip(items.iter()).map(|(index, item)| each(Value::int(index), item)).collect());
            }
            Kind::Set(items) if value.is_wholly_known() => {
                return Ok(items.iter().map(|item| each(item.clone(), item)).collect());
            }
            Kind::Set(_) | Kind::Unknown(_) => "must be known while planning",
            _ => "must be a map, a set or a list",
        };
        Err(self.eval.run.fail(
            Diagnostic::error("Invalid for_each argument", format!("The for_each of an import {problem}."))
                .at(expr.span()),
        ))
    }

    fn import_value(&self, expr: &Expr, what: &str, scope: &BlockScope<'_, 'r>) -> Outcome<Value> {
        let value = self.eval.value(expr, scope)?;
        let problem = match () {
            _ if value.is_null() => "must not be null",
            _ if !value.is_wholly_known() => "must be known while planning",
            _ if value.deep_marks().restrict_use() => "must not be sensitive or ephemeral",
            _ => return Ok(value),
        };
        Err(self.invalid_import(expr, what, problem))
    }

    fn invalid_import(&self, expr: &Expr, what: &str, problem: &str) -> crate::walk::Failed {
        self.eval.run.fail(
            Diagnostic::error(format!("Invalid import {what}"), format!("The {what} of an import {problem}."))
                .at(expr.span()),
        )
    }

    fn import_id(&self, expr: &Expr, scope: &BlockScope<'_, 'r>) -> Outcome<Value> {
        let text = convert(&self.import_value(expr, "id", scope)?, &Type::String).ok();
        let id = text.filter(|text| text.as_str().is_some_and(|id| !id.is_empty()));
        id.ok_or_else(|| self.invalid_import(expr, "id", "must be a string that is not empty"))
    }

    fn import_key(&self, expr: &Expr, scope: &BlockScope<'_, 'r>) -> Outcome<InstanceKey> {
        let key = InstanceKey::from_value(&self.import_value(expr, "key", scope)?);
        key.ok_or_else(|| self.invalid_import(expr, "key", "must be a string or a whole number"))
    }

    pub(super) async fn import(&self, subject: &Subject<'_, 'r>, wanted: &Wanted) -> Outcome<Existing> {
        let (handle, run) = (&subject.handle, &self.eval.run);
        let refuse = |summary: &str, detail: String| {
            run.fail(Diagnostic { span: wanted.span.clone(), ..Diagnostic::error(summary, detail) })
        };
        let identity = match (&wanted.importing.identity, &handle.schema.identity) {
            (None, _) => None,
            (Some(given), Some(schema)) => {
                Some(identity_of(&schema.block, given).map_err(|detail| refuse("Invalid import identity", detail))?)
            }
            (Some(_), None) => {
                return Err(refuse(
                    "Invalid import identity",
                    format!("{} has no identity. Import it by id.", handle.addr.type_name()),
                ));
            }
        };
        let shown = wanted.importing.id.clone().or(identity.as_ref().map(describe)).unwrap_or_default();
        run.emit(Event::ImportStart { addr: &handle.addr, id: &shown });
        let id = wanted.id.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        let identity = identity.as_ref().map(Value::unmarked_deep);
        let keys: Vec<&Value> = wanted.id.iter().chain(&wanted.importing.identity).collect();
        let answer = self
            .eval
            .call(handle, move |calls| calls.import(identity.as_ref().map_or(ImportKey::Id(&id), ImportKey::Identity)));
        let (remote, diagnostics) = answer.await;
        let remote = self.eval.answer(
            (remote, locate(diagnostics, None, wanted.span.as_ref(), &handle.addr, &keys)),
            handle,
            None,
            &[],
        )?;
        let conceal = |found: Existing| {
            let paths = repeated_secrets(&found.remote.state, &keys);
            found.concealing(&paths)
        };
        let found = self.read_object(subject, conceal(Existing { stored: Arc::default(), remote })).await?;
        found.map(|found| conceal(found).with_marks(handle, &[])).ok_or_else(|| {
            let detail = format!(
                "The provider finds no object to import to {}. Check the id, and the provider's region or endpoint.",
                handle.addr
            );
            refuse("Cannot import non-existent remote object", detail)
        })
    }

    /// Imports, and plans with the configuration that describes what was found.
    pub(super) async fn plan_generated(&self, Generate { addr, provider, wanted }: Generate) -> Outcome {
        let handle = self.eval.handle(&addr, &provider, &InstanceKey::None, None).await?;
        let subject =
            Subject { handle, deposed: None, provider: &provider, provider_key: InstanceKey::None, instance: None };
        let (handle, block) = (&subject.handle, &subject.handle.schema.block);
        let existing = self.import(&subject, &wanted).await?;
        self.keep(&subject, Some(&existing), |_| {})?;
        let config = config_for(block, &existing.remote.state);
        let generated_config = Some(mark_sensitive(block, &config, &[]));
        let importing = Some(Box::new(Importing { generated_config, ..wanted.importing }));
        let mut change = Change { importing, ..self.blank_change(&subject, existing.shown(handle)) };
        let (prior, ignore) = (Some(existing.remote), IgnoreChanges::default());
        let request = DiffRequest { prior, effective: config.clone(), config, ignore, force_replace: false };
        let (diff, diagnostics) = self.eval.call(handle, move |calls| calls.diff(&request)).await;
        let diagnostics = locate(diagnostics, None, wanted.span.as_ref(), &addr, &[&change.before]);
        let outcome = self.eval.answer((diff, diagnostics), handle, None, &[]).map(|diff| {
            (change.action, change.replace_paths) = (diff.action, diff.replace_paths);
            change.after = mark_sensitive(block, &diff.planned.state, &[]).conceal(&change.before.concealed_paths());
            change
                .causes
                .extend((diff.action != orogen_plan::Action::NoOp).then(|| Cause::Flag("-generate-config-out".into())));
        });
        // The block is written even if the provider finds fault with it, so that the user can put it right.
        self.changes.borrow_mut().add(Planned { change, node: None, group: None, late: false });
        outcome
    }

    /// Refuses the imports that no instance came for.
    pub(super) fn check_imports_were_used(&self) {
        for (addr, (wanted, taken)) in &self.imports.borrow().0 {
            let node = self.eval.program.find_resource(&addr.config());
            if *taken
                || !self.selection.names(addr)
                || node.is_some_and(|node| !self.selection.visits(node) || self.deferrals.borrow().holds(node))
            {
                continue;
            }
            let advice = match node {
                Some(_) => "Check its keys against count and for_each.",
                None if addr.module().is_root() && addr.key.is_none() => {
                    "Add a resource block, or have one written with -generate-config-out=FILE."
                }
                None => "Add its resource block; one cannot be generated in a module or for a key.",
            };
            let error = Diagnostic::error(MISSING_TARGET, format!("Nothing declares {addr}. {advice}"));
            self.eval.run.fail(Diagnostic { span: wanted.span.clone(), ..error });
        }
    }
}

/// An `identity` argument as the provider takes it, with null for the attributes that it leaves out.
fn identity_of(schema: &Block, given: &Value) -> Result<Value, String> {
    let fields = given.fields().ok_or("The identity must be an object.")?;
    if let Some((name, _)) = fields.iter().find(|(name, _)| !schema.attributes.contains_key(name)) {
        return Err(format!("The identity has no attribute {name:?}."));
    }
    let attribute = |(name, attribute): (&orogen_value::Str, &orogen_provider::Attribute)| match given.get(name) {
        Some(value) => convert(value, &attribute.ty)
            .map(|value| (name.clone(), value))
            .map_err(|error| format!("In {name:?}: {error}.")),
        None if attribute.required => Err(format!("The identity needs the attribute {name:?}.")),
        None => Ok((name.clone(), Value::null(attribute.ty.clone()))),
    };
    schema.attributes.iter().map(attribute).collect::<Result<Vec<_>, _>>().map(Value::object)
}

/// An object without the attributes that a configuration cannot or should not set.
fn config_for(block: &Block, object: &Value) -> Value {
    object.transform(|path, value| {
        let Some(attribute) = block.attribute_at(path).filter(|_| matches!(path.last(), Some(PathStep::Attr(_))))
        else {
            return value;
        };
        // The old SDK declares `id` as optional, and stores an unset string as an empty one.
        let is_legacy_id = matches!(path, [PathStep::Attr(name)] if name == "id") && attribute.computed;
        let is_unset = attribute.optional && value.as_str() == Some("");
        if attribute.is_read_only() || attribute.deprecated || is_legacy_id || is_unset {
            Value::null(value.ty())
        } else {
            value
        }
    })
}

fn shown_id(id: &Value) -> Option<String> {
    Some(if id.marks().is_empty() { id.as_str()? } else { "(sensitive value)" }.to_owned())
}

/// The attributes of an imported object that repeat a concealed part of its id or identity.
fn repeated_secrets(object: &Value, keys: &[&Value]) -> Vec<Path> {
    let secrets = Secrets::of(keys);
    let fields = object.fields().unwrap_or_default().iter();
    let repeating = fields.filter(|(_, field)| field.as_str().is_some_and(|text| secrets.occur_in(text)));
    repeating.map(|(name, _)| vec![PathStep::Attr(name.clone())]).collect()
}
