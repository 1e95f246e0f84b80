//! The `import` command: adopts one object, with no plan.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashSet;
use orogen_addr::{InstanceKey, Mode, ResourceInstance};
use orogen_config::moves::Stopped;
use orogen_config::{ProviderRef, ROOT_MODULE};
use orogen_plan::Event;
use orogen_provider::ImportKey;
use orogen_state::{Mutation, Object, State};
use orogen_syntax::{Diagnostic, Span};

use crate::eval::{Evaluation, Expanded, Instance, OnFailure, id_of, mark_sensitive, output_state};
use crate::inspect::{evaluate, evaluate_all};
use crate::planning::Moved;
use crate::program::{Kind, NodeId};
use crate::walk::{Failed, Outcome, Scheduler, Walk};
use crate::{ImportRequest, calls};

/// Evaluates the configuration, reading the data sources and ephemeral resources that keys and providers may need.
struct Reader<'i, 'r> {
    eval: &'i Evaluation<'r>,
    /// As it will be after the pending moves, since that is how the configuration sees it.
    state: &'i State,
    read: RefCell<Vec<Mutation>>,
}

/// The import itself, as a walk of one step.
struct Importer<'i, 'r> {
    eval: &'i Evaluation<'r>,
    request: &'i ImportRequest,
    stored_at: &'i ResourceInstance,
    found: RefCell<Option<Mutation>>,
}

/// The state with the object, and with the data sources that were read. Pending moves are left for a plan to show.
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
    let moved = Moved::new(eval, state)?;
    let stored_at = moved.address_before(addr).map_err(|Stopped { old, new }| {
        let detail = format!(
            "{old} is yet to move to {new}. An object at {addr} would stop that, and the next plan would destroy \
             {old}. Apply the move first."
        );
        eval.run.fail(Diagnostic::error("Import is in the way of a move", detail))
    })?;
    let reader = Reader { eval, state: &moved.state, read: RefCell::default() };
    eval.run.drive(&reader, Scheduler::new(eval.program.nodes.len(), eval.program.edges()));
    if eval.run.has_errors() {
        return Err(Failed);
    }
    if is_undeclared(eval, addr) {
        let detail = format!(
            "The configuration does not declare the instance {addr}. Check its keys against count and for_each."
        );
        return Err(eval.run.fail(Diagnostic::error("Configuration for import target does not exist", detail)));
    }
    let importer = Importer { eval, request, stored_at: &stored_at, found: Default::default() };
    eval.run.drive(&importer, Scheduler::new(1, std::iter::empty()));
    let mut state = state.clone();
    // The other tools move no module to an address that holds anything, even a data source.
    let arriving = moved.origins.iter().filter(|(new, (old, _))| new.module() != old.module());
    let awaited: HashSet<_> = arriving.map(|(new, _)| new.module()).collect();
    for mutation in reader.read.take() {
        if let Mutation::Set { addr, .. } = &mutation
            && !awaited.contains(addr.module())
            && moved.origin(addr).is_none()
        {
            state.apply(mutation);
        }
    }
    state.apply(importer.found.take().ok_or(Failed)?);
    if stored_at != *addr {
        let detail = format!(
            "Other objects are yet to move there, so the state has it as {stored_at} for now. The next apply moves it \
             to {addr} with them."
        );
        eval.run.warn(Diagnostic::warning("The imported object joins a pending move", detail));
    }
    Ok(state)
}

/// Whether a key in the address is known to be missing from its block. One that cannot be told yet passes.
fn is_undeclared(eval: &Evaluation<'_>, addr: &ResourceInstance) -> bool {
    match eval.find_frame(addr.module()) {
        Ok(frame) => {
            let block = eval.program.find_resource(&addr.config()).and_then(|node| eval.program.node(node).resource());
            let expanded = block.map(|block| eval.expand(&frame, &block.repetition));
            matches!(expanded, Some(Ok(Expanded::Known(instances))) if instances.position(&addr.key).is_none())
        }
        Err(caller) => {
            let (name, _) = &addr.module().steps()[caller.addr.steps().len()];
            let call = eval.program.modules[caller.module].calls.get(name.as_str());
            call.is_some_and(|call| caller.instances(call.expand).is_some())
        }
    }
}

/// Stores the root module's outputs that `state` is enough to work out. An unknown part is stored as null.
pub fn update_outputs(eval: &Evaluation<'_>, mut state: State) -> State {
    if let Ok(moved) = Moved::new(eval, &state) {
        evaluate_all(eval, &moved.state, None);
    }
    let root = eval.root();
    for (name, &node) in &eval.program.modules[ROOT_MODULE].outputs {
        if let (Kind::Output(output), Some(value)) = (eval.program.node(node).kind, root.known_value(node))
            && value.is_known()
            && (output.sensitive || !value.deep_marks().restrict_use())
        {
            state.apply(Mutation::SetOutput {
                name: name.clone(),
                output: output_state(output, &value.unknown_as_null()),
            });
        }
    }
    state
}

impl<'r> Walk for Reader<'_, 'r> {
    type Work = Instance<'r>;

    fn start(&self, node: NodeId) -> Outcome<Vec<Instance<'r>>> {
        let eval = self.eval;
        let resource = eval.program.node(node).resource();
        let Some(block) = resource.filter(|block| block.addr.mode != Mode::Managed && block.check.is_none()) else {
            evaluate(eval, node, self.state, None);
            return Ok(Vec::new());
        };
        let mut work = Vec::new();
        for frame in eval.frames_of(eval.program.node(node).module) {
            if let Expanded::Known(instances) = eval.run.check(eval.expand(&frame, &block.repetition))? {
                frame.set_instances(node, instances);
                work.extend(eval.instances(&frame, node));
            }
        }
        Ok(work)
    }

    async fn work(&self, instance: Instance<'r>) -> Outcome {
        let eval = self.eval;
        let key = eval.instance_provider_key(&instance)?;
        let provider = eval.provider_configuration(&instance.binding.provider.addr, &key, &instance.addr)?;
        let can_ask = provider.value.is_wholly_known();
        if instance.addr.mode() == Mode::Ephemeral {
            return eval.open_ephemeral(&instance, !can_ask, OnFailure::Skip).await;
        }
        let config = eval.configure(&instance, OnFailure::Skip)?;
        if !can_ask || !config.plain.is_wholly_known() {
            eval.recall(&instance, self.state);
        } else if let Some((value, mutation)) = eval.read_data(&instance, key, &config).await? {
            self.read.borrow_mut().push(mutation);
            instance.set_value(value);
        }
        Ok(())
    }

    fn idle(&self) {
        self.eval.renew_ephemeral();
    }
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
            addr: self.stored_at.clone(),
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
