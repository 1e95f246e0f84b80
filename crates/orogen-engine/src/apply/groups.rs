//! The `Evaluate` step: a group's value, now that what it depends on has been applied.

use std::rc::Rc;

use orogen_addr::{Dialect, Mode};
use orogen_config::{Repetition, Resource};
use orogen_plan::{Action, Group, PlanMode};
use orogen_state::Mutation;

use super::{Applier, Work};
use crate::eval::{Frame, Instances, Source, output_state};
use crate::program::{Kind, NodeId};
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
