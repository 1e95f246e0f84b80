//! The resource attributes that feed a plan's changes. Drift is shown only where it touches one of them.
//!
//! As in the peers, references are followed as they are written, so an address has only the keys that are literal.

use std::collections::BTreeSet;

use foldhash::HashSet;
use orogen_addr::{Dialect, InstanceKey, ModuleInstance, Reference, Subject};
use orogen_config::ModuleId;
use orogen_plan::RelevantAttribute;
use orogen_syntax::{Step, Traversal};
use orogen_value::{Path, PathStep, Str, Type};

use crate::eval::Evaluation;
use crate::program::{Context, Kind, NodeId, Program};

/// A block in a module instance, or just one argument of a resource.
type Source = (ModuleInstance, NodeId, Option<Str>);

struct Search<'s, 'r> {
    program: &'s Program<'r>,
    seen: HashSet<Source>,
    unvisited: Vec<Source>,
    found: BTreeSet<RelevantAttribute>,
}

/// Follows references back from `changed`, and from the outputs of child modules, which have no stored value.
pub fn relevant_attributes(
    eval: &Evaluation<'_>,
    changed: impl Iterator<Item = (ModuleInstance, NodeId)>,
) -> Vec<RelevantAttribute> {
    let program = eval.program;
    let mut search = Search::new(program);
    changed.for_each(|(module, node)| search.add((module, node, None)));
    for frame in eval.all_frames().iter().skip(1) {
        for &output in program.modules[frame.module].outputs.values() {
            if frame.known_value(output).is_some_and(|value| !value.is_null()) {
                search.add((frame.addr.clone(), output, None));
            }
        }
    }
    search.finish()
}

/// The same for one block alone.
pub fn attributes_feeding(program: &Program<'_>, module: ModuleInstance, node: NodeId) -> Vec<RelevantAttribute> {
    let mut search = Search::new(program);
    search.add((module, node, None));
    search.finish()
}

impl<'s, 'r> Search<'s, 'r> {
    fn new(program: &'s Program<'r>) -> Self {
        Self { program, seen: HashSet::default(), unvisited: Vec::new(), found: BTreeSet::new() }
    }

    fn finish(mut self) -> Vec<RelevantAttribute> {
        while let Some(source) = self.unvisited.pop() {
            self.visit(source);
        }
        self.found.into_iter().collect()
    }

    fn add(&mut self, source: Source) {
        if !self.program.node(source.1).reads.is_empty() && self.seen.insert(source.clone()) {
            self.unvisited.push(source);
        }
    }

    fn visit(&mut self, (addr, id, argument): Source) {
        let (program, node) = (self.program, self.program.node(id));
        let (mut module, mut addr) = (node.module, addr);
        let traversals = match (node.kind, program.resource(id)) {
            (_, Some((block, binding))) => {
                let mut traversals =
                    argument.map_or_else(|| binding.body.traversals(), |name| binding.body.argument_traversals(&name));
                let repeats = traversals.iter().any(|traversal| matches!(traversal.root.as_str(), "count" | "each"));
                if repeats && let Some(expr) = block.repetition.expr() {
                    traversals.extend(expr.traversals());
                }
                traversals
            }
            (Kind::Action(action), _) => {
                let mut traversals = node.binding.as_ref().map_or_else(Vec::new, |binding| binding.body.traversals());
                traversals.extend(action.repetition.expr().into_iter().flat_map(|expr| expr.traversals()));
                traversals
            }
            (Kind::Local(local), _) => local.expr.traversals(),
            (Kind::Output(output), _) => output.expr.traversals(),
            (Kind::Variable(variable), _) => {
                let Some(((parent, call), outer)) = program.config.call(module).zip(addr.parent()) else { return };
                (module, addr) = (parent, outer);
                let given = call.arguments.get(&variable.name).map(|argument| &argument.expr);
                given.into_iter().chain(call.repetition.expr()).flat_map(|expr| expr.traversals()).collect()
            }
            _ => return,
        };
        traversals.iter().for_each(|traversal| self.follow(module, &addr, traversal));
    }

    fn follow(&mut self, module: ModuleId, addr: &ModuleInstance, traversal: &Traversal) {
        let Ok(reference) = Reference::parse(traversal) else { return };
        let Ok(Some(node)) = self.program.resolve(module, &reference, Context::default()) else { return };
        let written = |key: Option<InstanceKey>| key.unwrap_or(InstanceKey::None);
        match (reference.subject, self.program.node(node).kind) {
            (Subject::Resource(resource, key), _) => {
                let mut path: Path = traversal.steps[reference.consumed..].iter().map_while(path_step).collect();
                if self.program.config.dialect == Dialect::Terraform
                    && let Some((_, binding)) = self.program.resource(node)
                {
                    end_at_untyped(&mut path, binding.schema.block.implied_type());
                }
                self.found.insert(RelevantAttribute { addr: resource.absolute(addr).instance(written(key)), path });
                self.add((addr.clone(), node, traversal.attr(reference.consumed).cloned()));
            }
            (Subject::Module { call, key, .. }, Kind::Export { output, .. }) => {
                self.add((addr.child(call, written(key)), output, None))
            }
            (Subject::Module { call, key, .. }, Kind::Close { child }) => {
                let inner = addr.child(call, written(key));
                self.program.modules[child]
                    .outputs
                    .values()
                    .for_each(|&output| self.add((inner.clone(), output, None)));
            }
            _ => self.add((addr.clone(), node, None)),
        }
    }
}

/// Terraform does not follow a path into a value whose type the schema leaves open.
fn end_at_untyped(path: &mut Path, mut ty: &Type) {
    for (position, step) in path.iter().enumerate() {
        if ty.is_dynamic() {
            return path.truncate(position);
        }
        let attribute = match step {
            PathStep::Attr(name) | PathStep::Key(name) => ty.attribute(name),
            PathStep::Index(_) => None,
        };
        let Some(inner) = attribute.or(ty.element()) else { return };
        ty = inner;
    }
}

pub fn path_step(step: &Step) -> Option<PathStep> {
    match step {
        Step::Attr(name, _) => Some(PathStep::Attr(name.clone())),
        Step::Index(key, _) => key_step(InstanceKey::from_value(key)?),
    }
}

pub fn key_step(key: InstanceKey) -> Option<PathStep> {
    match key {
        InstanceKey::Int(index) => Some(PathStep::Index(index)),
        InstanceKey::Str(name) => Some(PathStep::Key(name)),
        InstanceKey::None => None,
    }
}
