//! Finds what a configuration reads from outside, with no plugin: other states, and files.

mod paths;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::ResourceInstance;
use orogen_config::{Config, Repetition, Resource};
use orogen_state::State;
use orogen_syntax::{Diagnostics, Span};
use orogen_value::{Str, Value, json};

use crate::engine::Inspector;
use crate::eval::{Evaluation, Frame, Instances, Phase, Source};
use crate::options::{Host, Inputs};
use crate::program::{NodeId, Program, Purpose, is_remote_state};
use crate::walk::Outcome;

/// A configuration in which whatever a plugin would compute is unknown, or as a state has it.
pub struct Survey(Inspector);

/// An instance of `terraform_remote_state`.
pub struct RemoteRead {
    /// Of the block, if its instances are unknown.
    pub addr: String,
    pub span: Span,
    /// Unmarked, and without `defaults`. `None` if it is not known which state is read.
    pub config: Option<Value>,
    /// The outputs that the configuration takes from it. `None` if it may take any.
    pub outputs: Option<BTreeSet<Str>>,
}

pub fn has_remote_states(config: &Config) -> bool {
    config.distinct_modules().flat_map(|module| module.resources.values()).any(is_remote_state)
}

impl Survey {
    /// `None` comes with errors.
    pub fn compile(config: Arc<Config>, host: Host) -> (Option<Self>, Diagnostics) {
        let (inspector, diagnostics) = Inspector::compile_for(Purpose::Survey, config, host);
        (inspector.map(Self), diagnostics)
    }

    /// Unset variables are unknown, and so is a value that fails: a plan reports that.
    pub fn remote_reads(&self, inputs: &Inputs, state: &State) -> Vec<RemoteRead> {
        let eval = &self.evaluation(inputs);
        let program = eval.program;
        let blocks: Vec<_> = program.ids().filter(|&id| program.node(id).is_remote_state()).collect();
        let needed = program.upward().reachable(blocks.iter().copied());
        eval.evaluate_in_order(|node| needed[node as usize], &Stored { eval, state });
        blocks.into_iter().flat_map(|block| reads_of(eval, block)).collect()
    }

    /// The files and directories that the configuration may read, or hand to a provider or a command, as written.
    pub fn paths(&self, inputs: &Inputs) -> BTreeSet<String> {
        let eval = &self.evaluation(inputs);
        eval.evaluate_in_order(|_| true, &Stored { eval, state: &State::default() });
        paths::named(eval)
    }

    fn evaluation<'r>(&'r self, inputs: &'r Inputs) -> Evaluation<'r> {
        let mut eval = Evaluation::new(self.0.parts(), Phase::Inspect, inputs, None);
        eval.environment.pure = true;
        eval
    }
}

fn reads_of(eval: &Evaluation<'_>, node: NodeId) -> Vec<RemoteRead> {
    let Some(span) = eval.program.span(node) else { return Vec::new() };
    let (mut reads, outputs) = (Vec::new(), outputs_taken(eval.program, node));
    if has_unknown_instances(eval, node) {
        reads.push(RemoteRead { addr: eval.program.name(node), span: span.clone(), config: None, outputs: None });
    }
    for frame in eval.frames_of(eval.program.node(node).module) {
        for instance in eval.instances(&frame, node) {
            let config = eval.arguments(&instance).ok().map(|config| without_defaults(&config));
            let config = config.filter(Value::is_wholly_known);
            reads.push(RemoteRead {
                addr: instance.addr.to_string(),
                span: span.clone(),
                config,
                outputs: outputs.clone(),
            });
        }
    }
    reads
}

fn outputs_taken(program: &Program<'_>, block: NodeId) -> Option<BTreeSet<Str>> {
    let siblings = program.modules[program.node(block).module].nodes.clone().map(|id| program.node(id));
    // The arguments of a call are read by the variables of its module.
    let children = program.modules[program.node(block).module].calls.values();
    let variables =
        children.flat_map(|call| program.modules[call.child].variables.values()).map(|&id| program.node(id));
    let reads = siblings.chain(variables).flat_map(|node| &node.reads).filter(|read| read.node == block);
    reads.map(|read| read.traversal.attr(read.reference.consumed + 1).cloned()).collect()
}

fn without_defaults(config: &Value) -> Value {
    let config = config.unmarked_deep();
    Value::object(config.fields().unwrap_or_default().iter().filter(|(name, _)| name != "defaults").cloned())
}

/// Of the block itself, or of a module call around it.
fn has_unknown_instances(eval: &Evaluation<'_>, block: NodeId) -> bool {
    let program = eval.program;
    let mut enclosing = std::iter::successors(Some(block), |&node| program.modules[program.node(node).module].expand);
    enclosing.any(|node| eval.frames_of(program.node(node).module).iter().any(|frame| frame.instances(node).is_none()))
}

/// A resource has the value that the state holds, whose types are guessed for want of a schema.
struct Stored<'s, 'r> {
    eval: &'s Evaluation<'r>,
    state: &'s State,
}

impl Source for Stored<'_, '_> {
    type Work = ();

    fn instances(&self, frame: &Rc<Frame>, _: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        Ok(self.eval.expand(frame, repetition).ok().flatten())
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, _: &mut Vec<()>) -> Outcome {
        if self.eval.program.node(node).binding.is_some() {
            self.eval.instances(frame, node).for_each(|instance| self.eval.recall(&instance, self.state));
            return Ok(());
        }
        let Some(instances) = frame.instances(node) else { return Ok(()) };
        for (position, key) in instances.keys.iter().enumerate() {
            let addr = ResourceInstance { resource: block.addr.absolute(&frame.addr), key: key.clone() };
            if let Some(Ok(value)) = self.state.object(&addr, None).map(|it| json::decode_implied(&it.attributes)) {
                instances.set_value(position, value);
            }
        }
        Ok(())
    }
}
