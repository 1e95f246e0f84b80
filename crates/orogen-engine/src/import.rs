//! The `import` command: adopts one object, with no plan.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use orogen_addr::{InstanceKey, Mode, ResourceInstance};
use orogen_config::moves::Stopped;
use orogen_config::{Repetition, Resource};
use orogen_state::{Mutation, Object, State};
use orogen_syntax::Diagnostic;
use orogen_value::Value;

use crate::eval::{Evaluation, Frame, Instance, Instances, Source, output_state};
use crate::inspect::Recorded;
use crate::objects::{ImportOrder, Objects};
use crate::order::Lateness;
use crate::planning::MovedState;
use crate::program::{Binding, NodeId};
use crate::walk::{Outcome, Scheduler, Walk};
use crate::{ImportRequest, calls};

/// Evaluates the configuration, reading the data sources and ephemeral resources that keys and providers may need.
struct Reader<'i, 'r> {
    eval: &'i Evaluation<'r>,
    objects: &'i Objects<'i, 'r>,
    /// With the state as it will be after the pending moves, since that is how the configuration sees it.
    recorded: Recorded<'i, 'r>,
    read: RefCell<Vec<Mutation>>,
}

/// The state with the object, and with the data sources that were read. Pending moves are left for a plan to show.
pub fn import<'r>(
    eval: &Evaluation<'r>,
    objects: &Objects<'_, 'r>,
    state: &State,
    request: &ImportRequest,
) -> Outcome<State> {
    let (addr, program) = (&request.addr, eval.program);
    let declared = program.find_resource(&addr.config()).and_then(|node| program.resource(node));
    let (Mode::Managed, Some((block, binding))) = (addr.mode(), declared) else {
        let detail = format!(
            "Only a managed resource that the configuration declares can be imported to. Add a resource block for {addr}."
        );
        return Err(eval.run.fail(Diagnostic::error("Resource address does not exist in the configuration", detail)));
    };
    if state.object(addr, None).is_some() {
        let detail = format!("{addr} already has an object. To import another, first remove it from the state.");
        return Err(eval.run.fail(Diagnostic::error("Resource already managed", detail)));
    }
    let moved = MovedState::new(eval, state)?;
    let stored_at = moved.address_before(addr).map_err(|Stopped { old, new }| {
        let detail = format!(
            "{old} is yet to move to {new}. An object at {addr} would stop that, and the next plan would destroy \
             {old}. Apply the move first."
        );
        eval.run.fail(Diagnostic::error("Import is in the way of a move", detail))
    })?;
    let recorded = Recorded { eval, state: &moved.state, plan: None };
    let reader = Reader { eval, objects, recorded, read: RefCell::default() };
    eval.run.drive(&reader, Scheduler::new(program.nodes.len(), program.edges()));
    eval.run.may_continue()?;
    eval.run.no_errors()?;

    let key = provider_key(eval, addr, block, binding)?;
    let mut handle = eval.run.wait_for(objects.handle(addr, &binding.provider.addr, key, Some(binding)))?;
    let order = ImportOrder { id: Some(Value::string(request.id.as_str())), identity: None, span: None };
    let found = eval.run.wait_for(objects.import(&handle, None, &order))?;
    let object = eval.run.check(calls::encode(&found.remote, &handle.schema, Object::default()))?;

    let mut state = state.clone();
    follow_configuration(eval, &moved, &mut state);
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
    handle.addr = stored_at.clone();
    state.apply(handle.mutation(Some(Arc::new(object))));
    if stored_at != *addr {
        let detail = format!(
            "Other objects are yet to move there, so the state has it as {stored_at} for now. The next apply moves it \
             to {addr} with them."
        );
        eval.run.warn(Diagnostic::warning("The imported object joins a pending move", detail));
    }
    Ok(state)
}

/// As in the peers, the other objects take their blocks' `create_before_destroy`, and data sources lose the
/// instances that are no longer declared.
fn follow_configuration(eval: &Evaluation<'_>, moved: &MovedState<'_>, state: &mut State) {
    let lateness = Lateness::of_blocks(eval.program, |_| true);
    for (addr, ..) in moved.state.instances().filter(|(addr, ..)| moved.origin(addr).is_none()) {
        match (addr.mode(), eval.find_instance(&addr)) {
            (Mode::Data, None) if eval.program.find_resource(&addr.config()).is_some() => {
                state.apply(Mutation::Remove { addr, deposed: None })
            }
            (Mode::Managed, Some(declared)) => {
                let stored = state.resources.get_mut(&addr.resource).and_then(|it| it.instances.get_mut(&addr.key));
                if let Some(object) = stored.and_then(|instance| instance.current.as_mut()) {
                    Arc::make_mut(object).create_before_destroy = lateness.creates_first(declared.node);
                }
            }
            _ => {}
        }
    }
}

/// The key of the instance's provider. It fails if the instance is known not to be declared, or if that cannot be
/// told yet and the provider depends on it.
fn provider_key(
    eval: &Evaluation<'_>,
    addr: &ResourceInstance,
    block: &Resource,
    binding: &Binding<'_>,
) -> Outcome<InstanceKey> {
    let needs_scope = block.provider_ref.key.is_some() || binding.provider.key_from.is_some();
    let undeclared = || {
        let detail = format!(
            "The configuration does not declare the instance {addr}. Check its keys against count and for_each."
        );
        eval.run.fail(Diagnostic::error("Configuration for import target does not exist", detail))
    };
    let Ok(frame) = eval.find_frame(addr.module()) else {
        let lacks_key =
            eval.call_lacking(addr.module()).is_some_and(|(caller, call, _)| caller.instances(call).is_some());
        return if lacks_key || needs_scope { Err(undeclared()) } else { Ok(InstanceKey::None) };
    };
    match eval.expand(&frame, &block.repetition)? {
        Some(instances) => {
            let repeat = instances.repeat(instances.position(&addr.key).ok_or_else(undeclared)?);
            eval.provider_key(&block.provider_ref, binding, &eval.scope(&frame, repeat))
        }
        None if needs_scope => Err(eval.refuse_unknown(&block.repetition)),
        None => Ok(InstanceKey::None),
    }
}

/// Stores the root module's outputs that `state` is enough to work out. An unknown part is stored as null.
pub fn update_outputs(eval: &Evaluation<'_>, mut state: State) -> State {
    if let Ok(moved) = MovedState::new(eval, &state) {
        Recorded { eval, state: &moved.state, plan: None }.evaluate_all();
    }
    state.outputs.retain(|name, _| eval.program.config.root().outputs.contains_key(name));
    for (node, output) in eval.program.root_outputs() {
        let value = eval.root().value(node);
        if value.is_known() && (output.sensitive || !value.deep_marks().restrict_use()) {
            let stored = output_state(output, &value.unknown_as_null());
            state.apply(Mutation::SetOutput { name: output.name.clone(), output: stored });
        }
    }
    state
}

fn is_read(block: &Resource) -> bool {
    block.addr.mode != Mode::Managed && block.check.is_none()
}

impl<'r> Source for Reader<'_, 'r> {
    type Work = Instance<'r>;

    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        if self.eval.program.node(node).resource().is_some_and(is_read) {
            return self.eval.expand(frame, repetition);
        }
        self.recorded.instances(frame, node, repetition)
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, work: &mut Vec<Instance<'r>>) -> Outcome {
        if is_read(block) {
            work.extend(self.eval.instances(frame, node));
        } else if frame.instances(node).is_none() {
            return self.recorded.values(frame, node, block, &mut Vec::new());
        } else {
            // An instance that is yet to be imported is unknown, and not absent.
            self.eval.instances(frame, node).for_each(|instance| self.eval.recall(&instance, self.recorded.state));
        }
        Ok(())
    }
}

impl<'r> Walk for Reader<'_, 'r> {
    const NAME: &'static str = "import";

    type Work = Instance<'r>;

    fn start(&self, node: NodeId) -> Outcome<Vec<Instance<'r>>> {
        self.eval.evaluate(node, &self.eval.frames_of(self.eval.program.node(node).module), self)
    }

    async fn work(&self, instance: Instance<'r>) -> Outcome {
        let key = self.eval.instance_provider_key(&instance)?;
        let provider = self.objects.configuration(&instance.binding.provider.addr, &key, &instance.addr)?;
        let can_ask = provider.value.is_wholly_known();
        if instance.addr.mode() == Mode::Ephemeral {
            return self.objects.open_ephemeral(&instance, !can_ask).await;
        }
        let config = self.eval.configure(&instance)?;
        if !can_ask || !config.plain.is_wholly_known() {
            self.eval.recall(&instance, self.recorded.state);
        } else if let Some((value, mutation)) = self.objects.read_data(&instance, key, &config).await? {
            self.read.borrow_mut().push(mutation);
            instance.set_value(value);
        }
        Ok(())
    }

    fn idle(&self) {
        self.objects.renew_ephemeral();
    }
}
