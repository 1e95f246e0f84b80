//! Evaluates a configuration against a state or a plan, changing nothing: for the console, tests and `import`.

use std::sync::Arc;

use orogen_addr::{InstanceKey, Mode};
use orogen_config::ProviderRef;
use orogen_plan::{Event, Plan};
use orogen_provider::ImportKey;
use orogen_state::{Mutation, Object, State};
use orogen_syntax::{Diagnostic, Span};
use orogen_value::{Marks, Value};

use crate::ImportRequest;
use crate::calls;
use crate::eval::{Evaluation, Expanded, OnFailure, id_of, mark_sensitive};
use crate::program::Kind;
use crate::walk::{Failed, Outcome, Scheduler, Walk};

/// Gives every node its value. One that fails stays unknown, and its errors are reported.
pub fn evaluate_all(eval: &Evaluation<'_>, state: &State, plan: Option<&Plan>) {
    for &node in &eval.program.order {
        for frame in eval.frames_of(eval.program.node(node).module) {
            let expand = |repetition| match eval.run.check(eval.expand(&frame, repetition)) {
                Ok(Expanded::Known(instances)) => Some(instances),
                _ => None,
            };
            match eval.program.node(node).kind {
                Kind::Expand { call, child } => {
                    expand(&call.repetition).into_iter().for_each(|found| eval.add_frames(&frame, node, child, found))
                }
                Kind::Resource(block) if block.addr.mode == Mode::Ephemeral => {
                    frame.set_value(node, Value::dynamic().marked(Marks::EPHEMERAL))
                }
                Kind::Resource(block) => {
                    let is_stored = state.resources.contains_key(&block.addr.absolute(&frame.addr));
                    let instances =
                        expand(&block.repetition).filter(|found| is_stored || plan.is_some() || found.keys.is_empty());
                    instances.into_iter().for_each(|found| frame.set_instances(node, found));
                    for instance in eval.instances(&frame, node) {
                        let change = plan.and_then(|plan| plan.changes_of(&instance.addr).first());
                        match change.filter(|change| change.deposed.is_none() && !change.after.is_null()) {
                            Some(change) => instance.set_value(change.after.clone()),
                            None => eval.recall(&instance, state),
                        }
                    }
                    if is_stored && plan.is_none() {
                        eval.recall_whole(&frame, node, state);
                    }
                }
                _ => _ = eval.evaluate_named(&frame, node, OnFailure::Skip),
            }
        }
    }
}

/// The `import` command, as a walk of one step.
struct Importer<'i, 'r> {
    eval: &'i Evaluation<'r>,
    request: &'i ImportRequest,
    found: std::cell::RefCell<Option<Mutation>>,
}

pub fn import(eval: &Evaluation<'_>, state: &State, request: &ImportRequest) -> Outcome<State> {
    let addr = &request.addr;
    if addr.mode() != Mode::Managed || eval.program.find_resource(&addr.config()).is_none() {
        let detail = format!(
            "Only a managed resource that the configuration declares can be imported to. Add a resource block for {addr}."
        );
        return Err(eval.run.fail(Diagnostic::error("Resource address does not exist in the configuration", detail)));
    }
    if state.object(addr, None).is_some() {
        let detail = format!("{addr} already has an object. To import another, first remove it from the state.");
        return Err(eval.run.fail(Diagnostic::error("Resource already managed", detail)));
    }
    evaluate_all(eval, state, None);
    if eval.run.has_errors() {
        return Err(Failed);
    }
    let importer = Importer { eval, request, found: Default::default() };
    eval.run.drive(&importer, Scheduler::new(1, std::iter::empty()));
    let mut state = state.clone();
    state.apply(importer.found.take().ok_or(Failed)?);
    Ok(state)
}

impl Walk for Importer<'_, '_> {
    type Work = ();

    fn start(&self, _: u32) -> Outcome<Vec<()>> {
        Ok(vec![()])
    }

    async fn work(&self, (): ()) -> Outcome {
        let (eval, ImportRequest { addr, id }) = (self.eval, self.request);
        let (block, binding) =
            eval.program.find_resource(&addr.config()).and_then(|node| eval.program.resource(node)).ok_or(Failed)?;
        let (provider, provider_key) = (&binding.provider.addr, self.provider_key(&block.provider_ref, &block.header)?);
        let handle = eval.handle(addr, provider, &provider_key, Some(binding)).await?;
        eval.run.emit(Event::ImportStart { addr, id });
        let id = id.clone();
        let imported =
            eval.answer(eval.call(&handle, move |calls| calls.import(ImportKey::Id(&id))).await, &handle, None, &[])?;
        let shown = mark_sensitive(&handle.schema.block, &imported.state, &[]);
        eval.run.emit(Event::RefreshStart { addr, deposed: None, id: id_of(&shown) });
        let remote =
            eval.answer(eval.call(&handle, move |calls| calls.refresh(&imported)).await, &handle, None, &[&shown])?;
        if remote.state.is_null() {
            let detail = format!(
                "The provider finds no object to import to {addr}. Check the id, and the provider's region or endpoint."
            );
            return Err(eval.run.fail(Diagnostic::error("Cannot import non-existent remote object", detail)));
        }
        let object = Arc::new(eval.run.check(calls::encode(&remote, &handle.schema, Object::default()))?);
        self.found.replace(Some(Mutation::Set {
            addr: addr.clone(),
            deposed: None,
            provider: provider.clone(),
            provider_key,
            object,
        }));
        Ok(())
    }
}

impl Importer<'_, '_> {
    fn provider_key(&self, reference: &ProviderRef, header: &Span) -> Outcome<InstanceKey> {
        let (eval, addr) = (self.eval, &self.request.addr);
        let undeclared = || {
            let detail = format!(
                "The configuration does not declare the instance {addr}. Check its keys against count and for_each."
            );
            eval.run.fail(Diagnostic::error("Configuration for import target does not exist", detail).at(header))
        };
        let node = eval.program.find_resource(&addr.config()).ok_or(Failed)?;
        let (block, binding) = eval.program.resource(node).ok_or(Failed)?;
        if reference.key.is_none() && binding.provider.key_from.is_none() {
            return Ok(InstanceKey::None);
        }
        let frame = eval.find_frame(addr.module()).map_err(|_| undeclared())?;
        let instances = eval.expand_known(&frame, &block.repetition)?;
        let repeat = instances.repeat(instances.position(&addr.key).ok_or_else(undeclared)?);
        eval.provider_key(reference, binding, &eval.scope(&frame, repeat))
    }
}
