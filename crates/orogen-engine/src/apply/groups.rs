//! The `Evaluate` step: a group's value, now that what it depends on has been applied.

use std::rc::Rc;

use foldhash::HashSet;
use orogen_addr::{Dialect, Mode};
use orogen_config::{ROOT_MODULE, Repetition, Resource};
use orogen_plan::{Action, Group, PlanMode};
use orogen_state::Mutation;
use orogen_value::Value;

use super::{Applier, Work};
use crate::eval::{Frame, Instances, Source, output_state};
use crate::program::{Kind, Node, NodeId, Program};
use crate::walk::Outcome;

impl<'r> Applier<'_, 'r> {
    pub(super) fn evaluate(&self, group: Group) -> Outcome<Vec<Work<'r>>> {
        let (frame, node) = (self.eval.frame(group.frame), group.node);
        let work = self.eval.evaluate(node, std::slice::from_ref(&frame), self)?;
        if let (Kind::Output(output), None) = (self.eval.program.node(node).kind, frame.parent) {
            let value = frame.value(node);
            // What a partial plan left out is unknown, and must not wipe the output.
            if value.is_known() || !self.plan.targeted || !self.plan.prior_state.outputs.contains_key(&output.name) {
                let (name, output) = (output.name.clone(), output_state(output, &value));
                self.journal.record(None, vec![Mutation::SetOutput { name, output }])?;
            }
        }
        Ok(work)
    }

    /// An output stores null for an attribute of a missing object. In OpenTofu that null has the attribute's type,
    /// unless the state knows nothing of the resource and no value but a root output reads it.
    fn give_type_if_missing(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource) {
        let has_entry = self.plan.prior_state.resources.contains_key(&block.addr.absolute(&frame.addr));
        if matches!(block.repetition, Repetition::Single)
            && (has_entry || self.read_by_values.get_or_init(|| read_by_values(self.eval.program)).contains(&node))
            && let Some(instance) = self.eval.instances(frame, node).find(|instance| !instance.value().is_known())
        {
            instance.set_value(Value::unknown(instance.schema().implied_type().clone()));
        }
    }
}

/// The nodes that a variable, a local value or a child module's output reads.
fn read_by_values(program: &Program<'_>) -> HashSet<NodeId> {
    let is_root_output = |node: &Node<'_>| matches!(node.kind, Kind::Output(_)) && node.module == ROOT_MODULE;
    let values = program.nodes.iter().filter(|node| node.is_named_value() && !is_root_output(node));
    values.flat_map(|node| &node.dependencies).map(|dependency| dependency.node).collect()
}

impl<'r> Source for Applier<'_, 'r> {
    type Work = Work<'r>;

    /// Evaluates `for_each` again for its values. The keys are the plan's.
    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        let Some(&Some(planned)) = self.expansions.get(&frame.group(node)) else { return Ok(None) };
        match self.eval.expand(frame, repetition)? {
            Some(instances) if instances.keys == planned => Ok(Some(instances)),
            None if self.plan.mode != PlanMode::Normal => Ok(None),
            _ => Err(self.mismatch(&self.eval.program.name_in(node, &frame.addr))),
        }
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, work: &mut Vec<Work<'r>>) -> Outcome {
        let instances = self.eval.instances(frame, node);
        if block.addr.mode == Mode::Ephemeral {
            work.extend(instances.map(Work::Open));
            return Ok(());
        }
        let mut outcome = Ok(());
        for instance in instances {
            match self.plan.changes_of(&instance.addr).first().filter(|change| change.deposed.is_none()) {
                Some(change) if change.action.puts() || change.action == Action::NoOp => {
                    instance.set_value(change.after.clone())
                }
                _ => {
                    self.eval.recall(&instance, &self.plan.prior_state);
                    if block.addr.mode == Mode::Data
                        && self.eval.checks.borrow().was_left_open(node, || instance.addr.to_string())
                    {
                        outcome = outcome.and(self.check(&instance));
                    }
                }
            }
        }
        match (self.plan.mode, self.eval.program.node(node).binding.as_deref()) {
            (PlanMode::RefreshOnly, _) if block.addr.mode == Mode::Managed => {
                self.give_type_if_missing(frame, node, block);
                self.eval.recall_whole(frame, node, &self.plan.prior_state)
            }
            (PlanMode::Normal, Some(binding)) => {
                if self.plan.targeted {
                    let is_planned = |addr: &_| !self.plan.changes_of(addr).is_empty();
                    self.eval.recall_unplanned(frame, node, &self.plan.prior_state, is_planned);
                }
                // OpenTofu gives no entry to a block without instances that only root outputs read.
                if self.leads_to_work[node as usize] || self.eval.program.config.dialect == Dialect::Terraform {
                    self.journal.declare(block.addr.absolute(&frame.addr), &binding.provider.addr)?
                }
            }
            _ => {}
        }
        outcome
    }
}
