//! Orders the instances of one resource whose provisioners name other instances of it.

use std::collections::BTreeMap;

use foldhash::HashSet;
use orogen_addr::{InstanceKey, ResourceInstance};
use orogen_plan::{Action, Change, Group, StepId};
use orogen_syntax::{Diagnostic, Severity, Span};

use super::draft::Draft;
use crate::eval::Evaluation;
use crate::graph::Adjacency;
use crate::program::NodeId;

/// The puts of the resources that name their own instances, each group's sorted by key.
#[derive(Default)]
pub struct Siblings<'p>(BTreeMap<(NodeId, u32), Vec<(&'p Change, StepId)>>);

impl<'p> Siblings<'p> {
    pub fn add(&mut self, eval: &Evaluation<'_>, group: Group, change: &'p Change, step: StepId) {
        if !eval.program.node(group.node).siblings.is_empty() {
            self.0.entry((group.node, group.frame)).or_default().push((change, step));
        }
    }

    /// Makes each creation wait for the instances that its provisioners name, or fails the plan.
    pub fn connect(self, eval: &Evaluation<'_>, draft: &mut Draft) {
        let mut failed = HashSet::default();
        for ((node, frame), puts) in self.0 {
            match waits(eval, Group { frame, node }, &puts) {
                Ok(waits) => {
                    waits.into_iter().for_each(|(put, on)| draft.edge(puts[on as usize].1, puts[put as usize].1))
                }
                Err(error) if failed.insert(node) => _ = eval.run.fail(error),
                Err(_) => {}
            }
        }
    }
}

/// `(a, b)`: the put at `a` waits for that at `b`.
fn waits(eval: &Evaluation<'_>, group: Group, puts: &[(&Change, StepId)]) -> Result<Vec<(u32, u32)>, Diagnostic> {
    let frame = eval.frame(group.frame);
    let addr = |put: u32| &puts[put as usize].0.addr;
    let all = 0..puts.len() as u32;
    let provisioned: Vec<_> = all.clone().filter(|&put| puts[put as usize].0.action != Action::Update).collect();
    let (Some(instances), Some(&first)) = (frame.instances(group.node), provisioned.first()) else {
        return Ok(Vec::new());
    };
    let position_of_put = |key: &InstanceKey| puts.binary_search_by(|(change, _)| change.addr.key.cmp(key)).ok();
    let siblings = &eval.program.node(group.node).siblings;
    let mut waits = Vec::new();
    for (key, span) in siblings {
        let named = match key {
            Some(key) => std::slice::from_ref(key),
            None => &instances.keys,
        };
        // Two that wait for all the others are a cycle already.
        let waiting = if key.is_some() { &provisioned[..] } else { &provisioned[..provisioned.len().min(2)] };
        // A computed key may well name only instances that exist. If not, the provisioner refuses the unknown value.
        let is_needed = key.is_some();
        for key in named {
            if let Some(on) = position_of_put(key) {
                waits.extend(waiting.iter().map(|&put| (put, on as u32)).filter(|(put, on)| put != on));
            } else if is_needed && instances.position(key).is_some_and(|position| !instances.value(position).is_known())
            {
                // A creation only ends tainted, as in the peers. A replacement would cost the old object.
                match provisioned.iter().find(|&&put| puts[put as usize].0.action.deletes()) {
                    Some(&replaced) => return Err(left_out(addr(replaced), key, span)),
                    None => {
                        eval.run.warn(Diagnostic { severity: Severity::Warning, ..left_out(addr(first), key, span) })
                    }
                }
            }
        }
    }
    let graph = Adjacency::new(puts.len(), waits.iter().copied());
    let Some(cycle) = graph.cycles(&graph.components()).pop() else { return Ok(waits) };
    let names: Vec<_> = cycle.iter().map(|&put| addr(put).to_string()).collect();
    let detail = "The provisioners of these instances wait for each other. A provisioner waits for the instance of \
                  its own resource that it names by a constant key, and for all of them if it has no such key. Use \
                  self for its own instance, or move the provisioner to a terraform_data resource.";
    let span = siblings.iter().min_by_key(|(key, _)| key.is_some()).map(|(_, span)| span.clone());
    Err(Diagnostic { span, ..Diagnostic::error(format!("Cycle: {}", names.join(", ")), detail) })
}

fn left_out(addr: &ResourceInstance, key: &InstanceKey, span: &Span) -> Diagnostic {
    let sibling = addr.resource.instance(key.clone());
    let detail = format!("A provisioner of {addr} needs {sibling}, which this plan does not create. Plan it too.");
    Diagnostic::error("Provisioner needs an instance that is left out", detail).at(span)
}
