//! The resource attributes that feed a plan's changes. Drift is shown only where it touches one of them.

use std::collections::BTreeSet;

use foldhash::HashSet;
use orogen_addr::{InstanceKey, Subject};
use orogen_plan::{Group, RelevantAttribute};
use orogen_syntax::Step;
use orogen_value::PathStep;

use crate::eval::Evaluation;
use crate::program::{Kind, Read};

/// Follows references back from `changed`, through named values and the arguments of other resources.
pub fn relevant_attributes(eval: &Evaluation<'_>, changed: impl Iterator<Item = Group>) -> Vec<RelevantAttribute> {
    let mut seen: HashSet<Group> = changed.collect();
    let mut unvisited: Vec<Group> = seen.iter().copied().collect();
    let mut found = BTreeSet::new();
    while let Some(group) = unvisited.pop() {
        for (source, read) in sources(eval, group) {
            if let Some(Read { reference, traversal, .. }) = read
                && let Subject::Resource(resource, key) = &reference.subject
            {
                let addr = resource
                    .absolute(&eval.frame(source.frame).addr)
                    .instance(key.clone().unwrap_or(InstanceKey::None));
                found.insert(RelevantAttribute {
                    addr,
                    path: traversal.steps[reference.consumed..].iter().map_while(path_step).collect(),
                });
            }
            if seen.insert(source) {
                unvisited.push(source);
            }
        }
    }
    found.into_iter().collect()
}

/// The groups whose values flow straight into `group`, each with the reference that names it.
pub fn sources<'r>(eval: &Evaluation<'r>, group: Group) -> Vec<(Group, Option<&'r Read>)> {
    let program = eval.program;
    let node = program.node(group.node);
    let inner = |child, nodes: Vec<u32>| {
        eval.children(group.frame, child)
            .flat_map(|frame| nodes.iter().map(move |&node| (Group { frame, node }, None)))
            .collect()
    };
    match node.kind {
        Kind::Export { child, output } => inner(child, vec![output]),
        Kind::Close { child } => inner(child, program.modules[child].outputs.values().copied().collect()),
        _ => {
            let frame = eval.frame(group.frame);
            let source = |read: &'r Read| {
                Some((eval.enclosing(&frame, program.node(read.node).module)?.group(read.node), Some(read)))
            };
            node.reads.iter().filter(|read| read.node != group.node).filter_map(source).collect()
        }
    }
}

pub fn path_step(step: &Step) -> Option<PathStep> {
    match step {
        Step::Attr(name, _) => Some(PathStep::Attr(name.clone())),
        Step::Index(key, _) => match InstanceKey::from_value(key)? {
            InstanceKey::Int(index) => Some(PathStep::Index(index)),
            InstanceKey::Str(name) => Some(PathStep::Key(name)),
            InstanceKey::None => None,
        },
    }
}
