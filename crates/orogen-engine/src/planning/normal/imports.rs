//! `import` blocks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use orogen_addr::{InstanceKey, ProviderConfig, ResourceInstance};
use orogen_config::{IgnoreChanges, Import, ModuleId, ProviderRef};
use orogen_plan::{Action, Cause, Change, Importing};
use orogen_syntax::Expr;
use orogen_value::{Kind, Type, Value, convert};

use crate::calls::DiffRequest;
use crate::eval::{BlockScope, Evaluation, Frame, Repeat, locate, mark_sensitive};
use crate::objects::ImportOrder;
use crate::planning::walk::{Started, Work};
use crate::planning::{Planned, Planner};
use crate::walk::{Failed, Outcome};

const MISSING_TARGET: &str = "Configuration for import target does not exist";

pub struct Imports<'p, 'r> {
    eval: &'p Evaluation<'r>,
    planner: &'p Planner<'p, 'r>,
    /// The imports by address, and whether an instance has come for each.
    orders: RefCell<BTreeMap<ResourceInstance, (ImportOrder, bool)>>,
}

/// An import whose resource has no block yet.
pub struct Generate {
    addr: ResourceInstance,
    pub provider: ProviderConfig,
    order: ImportOrder,
}

impl<'p, 'r> Imports<'p, 'r> {
    pub fn new(planner: &'p Planner<'p, 'r>) -> Self {
        Self { eval: planner.eval, planner, orders: RefCell::default() }
    }

    /// The import that an instance has to make. One that is stored has made it already.
    pub fn take(&self, addr: &ResourceInstance, is_stored: bool) -> Option<ImportOrder> {
        let mut orders = self.orders.borrow_mut();
        let (order, taken) = orders.get_mut(addr)?;
        *taken = true;
        (!is_stored).then(|| order.clone())
    }

    pub fn start(&self, module: ModuleId, import: &Import) -> Started<'r> {
        let (program, mut work) = (self.eval.program, Vec::new());
        let block = import.to.config(&program.config.modules[module].path);
        let has_block = program.find_resource(&block).is_some();
        for frame in &self.eval.frames_of(module) {
            let repeats = self.repeats(frame, import)?;
            if repeats.is_empty() && !self.planner.options.generate_config && !has_block {
                let detail = format!("Nothing declares {block}. Add its resource block.");
                return Err(self.eval.run.fail_at(&import.header, MISSING_TARGET, detail));
            }
            for repeat in repeats {
                work.extend(self.add(import, &self.eval.scope(frame, repeat), has_block)?);
            }
        }
        Ok(work)
    }

    fn add(&self, import: &Import, scope: &BlockScope<'_, 'r>, has_block: bool) -> Outcome<Option<Work<'r>>> {
        let mut module = scope.frame.addr.clone();
        for (call, expr) in &import.to.module {
            module = module.child(call.clone(), self.key(expr, scope)?);
        }
        let addr = import.to.resource.absolute(&module).instance(self.key(&import.to.key, scope)?);
        let id = import.id.as_ref().map(|expr| self.id(expr, scope)).transpose()?;
        let identity = import.identity.as_ref().map(|expr| self.identity(expr, scope)).transpose()?;
        let order = ImportOrder { id, identity, span: Some(import.header.clone()) };
        let generates =
            self.planner.options.generate_config && !has_block && can_generate(&addr) && !self.planner.moved.has(&addr);
        if let Some((first, _)) = self.orders.borrow_mut().insert(addr.clone(), (order.clone(), generates)) {
            let mut error = order.error("Duplicate import", format!("{addr} can be imported only once."));
            error.related.extend(first.span.map(|span| (span, "the other import".to_owned())));
            return Err(self.eval.run.fail(error));
        }
        if !generates {
            return Ok(None);
        }
        let implied = ProviderRef::implied_by(addr.type_name(), &import.header);
        let ProviderRef { name, alias, .. } = import.provider_ref.as_ref().unwrap_or(&implied);
        let provider = self.eval.program.config.resolve_provider(scope.frame.module, name, alias.as_deref()).addr;
        Ok(Some(Work::Generate(Box::new(Generate { addr, provider, order }))))
    }

    fn repeats(&self, frame: &Rc<Frame>, import: &Import) -> Outcome<Vec<Repeat>> {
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
        let detail = format!("The for_each of an import {problem}.");
        Err(self.eval.run.fail_at(expr.span(), "Invalid for_each argument", detail))
    }

    fn identity(&self, expr: &Expr, scope: &BlockScope<'_, 'r>) -> Outcome<Value> {
        self.usable(self.eval.conceal_import_key(self.eval.value(expr, scope)?), expr, "identity")
    }

    fn usable(&self, value: Value, expr: &Expr, what: &str) -> Outcome<Value> {
        if value.is_null() {
            Err(self.invalid(expr, what, "must not be null"))
        } else if !value.is_wholly_known() {
            Err(self.invalid(expr, what, "must be known while planning"))
        } else if value.deep_marks().restrict_use() {
            Err(self.invalid(expr, what, "must not be sensitive or ephemeral"))
        } else {
            Ok(value)
        }
    }

    fn invalid(&self, expr: &Expr, what: &str, problem: &str) -> Failed {
        self.eval.run.fail_at(
            expr.span(),
            &format!("Invalid import {what}"),
            format!("The {what} of an import {problem}."),
        )
    }

    fn id(&self, expr: &Expr, scope: &BlockScope<'_, 'r>) -> Outcome<Value> {
        let text = convert(&self.eval.import_id(expr, scope)?, &Type::String).ok();
        let id = text.filter(|text| text.as_str().is_some_and(|id| !id.is_empty()));
        id.ok_or_else(|| self.invalid(expr, "id", "must be a string that is known while planning and is not empty"))
    }

    fn key(&self, expr: &Option<Expr>, scope: &BlockScope<'_, 'r>) -> Outcome<InstanceKey> {
        let Some(expr) = expr else { return Ok(InstanceKey::None) };
        let key = InstanceKey::from_value(&self.usable(self.eval.value(expr, scope)?, expr, "key")?);
        key.ok_or_else(|| self.invalid(expr, "key", "must be a string or a whole number"))
    }

    /// Refuses the imports that no instance came for.
    pub fn refuse_unused(&self) {
        let Planner { selection, deferrals, .. } = self.planner;
        for (addr, (order, taken)) in &*self.orders.borrow() {
            let advice = match self.eval.program.find_resource(&addr.config()) {
                _ if *taken || !selection.is_named(addr) => continue,
                Some(node) if !selection.includes_node(node) || deferrals.holds(node) => continue,
                Some(_) => "Check its keys against count and for_each.",
                None if can_generate(addr) => {
                    "Add a resource block, or have one written with -generate-config-out=FILE."
                }
                None => "Add its resource block; one cannot be generated in a module or for a key.",
            };
            self.eval.run.fail(order.error(MISSING_TARGET, format!("Nothing declares {addr}. {advice}")));
        }
    }
}

impl Generate {
    /// Imports, and plans with the configuration that describes what was found.
    pub async fn plan(self, Planner { objects, prior, changes, .. }: &Planner<'_, '_>) -> Outcome {
        let Self { addr, provider, order } = self;
        let handle = &objects.handle(&addr, &provider, InstanceKey::None, None).await?;
        let (block, span) = (&handle.schema.block, order.span.clone());
        let existing = objects.import(handle, None, &order).await?;
        prior.keep(handle, Some(&existing), |_| {})?;
        let object = existing.remote.state.clone();
        let config = objects.call(handle, "plan", move |calls| Some(calls.config_for(&object))).await;
        let config = objects.answer(config, handle, None, &[])?;
        let generated_config = Some(mark_sensitive(block, &config, &existing.stored.memo.concealed_paths));
        let importing = Some(Box::new(Importing { generated_config, ..importing(order) }));
        let mut change = Change { importing, ..prior.blank_change(handle, existing.shown(handle)) };
        let (prior, ignore) = (Some(existing.remote), IgnoreChanges::default());
        let request = DiffRequest { prior, effective: config.clone(), config, ignore, force_replace: false };
        let (diff, diagnostics) = objects.call(handle, "plan", move |calls| calls.diff(&request)).await;
        let diagnostics = locate(diagnostics, None, span.as_ref(), &addr, &[&change.before]);
        let outcome = objects.answer((diff, diagnostics), handle, None, &[]).map(|diff| {
            (change.action, change.replace_paths) = (diff.action, diff.replace_paths);
            change.planned_identity = diff.planned.identity;
            change.after = mark_sensitive(block, &diff.planned.state, &[]).conceal(&change.before.concealed_paths());
        });
        if change.action != Action::NoOp {
            change.causes.push(Cause::Flag("-generate-config-out".into()));
        }
        // The block is written even if the provider finds fault with it, so that the user can put it right.
        changes.borrow_mut().add(Planned { change, node: None, group: None });
        outcome
    }
}

/// An import as the plan records it.
pub fn importing(order: ImportOrder) -> Importing {
    let concealed_id = order.id.as_ref().filter(|id| !id.marks().is_empty()).and_then(Value::as_str).map(str::to_owned);
    Importing {
        id: order.shown_id(),
        concealed_id,
        identity: order.identity,
        generated_config: None,
        generated_text: None,
    }
}

fn can_generate(addr: &ResourceInstance) -> bool {
    addr.module().is_root() && addr.key.is_none()
}
