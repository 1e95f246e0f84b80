//! A plan that destroys. It evaluates the configuration only for what that takes, and checks no condition.

mod outputs;
mod pairing;
mod reach;

use orogen_addr::{Mode, ResourceInstance};
use orogen_config::ROOT_MODULE;
use orogen_plan::{Cause, Plan, Reason};

pub use reach::Reached;

use super::Planner;
use super::finish::finish;
use super::orphans::{Orphan, StoredInstance, plan_removal};
use super::outputs::deletions;
use super::refresh::{foresee_missing, refresh_instance};
use super::walk::{Started, Strategy, Work, walk};
use crate::eval::{Checks, Instance, foreseen};
use crate::program::{Kind, NodeId, Program};
use crate::walk::Outcome;

struct Destroy<'p, 'r> {
    planner: &'p Planner<'p, 'r>,
    /// Whether it starts with a refresh. Only then does it read data sources.
    refreshes: bool,
    /// By node: whether it is needed even without a refresh.
    essential: Vec<bool>,
}

pub fn plan(planner: &Planner<'_, '_>) -> Plan {
    let program = planner.eval.program;
    let refreshes = !planner.options.skip_refresh && !planner.moved.state.is_empty();
    let _ = walk(planner, &Destroy { planner, refreshes, essential: essential_nodes(program) });
    // A destroy reports no drift.
    planner.prior.drift.take();
    if refreshes {
        outputs::store_last_values(planner);
    }
    let mut plan = finish(planner, deletions(planner, |_| true), &|_| false);
    if refreshes {
        // The peers count a move as part of the refresh.
        plan.changes.iter_mut().for_each(|change| change.moved_from = None);
    }
    // Of all the objects with conditions, the peers list only the root outputs.
    let mut checks = Checks::new(program);
    for (node, _) in program.root_outputs().filter(|(node, _)| planner.selection.includes_node(*node)) {
        checks.declare(node, [program.name(node)]);
    }
    Plan { checks: checks.results(), ..plan }
}

fn by_flag() -> (Option<Reason>, Cause) {
    (None, Cause::Flag("-destroy".into()))
}

/// The root variables, and what configures providers.
fn essential_nodes(program: &Program<'_>) -> Vec<bool> {
    let is_needed = |&id: &NodeId| match program.node(id).kind {
        Kind::Provider(_) => true,
        Kind::Variable(_) => program.node(id).module == ROOT_MODULE,
        _ => false,
    };
    program.upward().reachable(program.ids().filter(is_needed))
}

impl<'r> Destroy<'_, 'r> {
    async fn read(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome {
        let (Planner { eval, objects, moved, prior, changes, selection, .. }, addr) = (self.planner, &instance.addr);
        let config = eval.configure(instance)?;
        let provider_key = eval.instance_provider_key(instance)?;
        // Nothing will come to exist, and a pending deletion does not spoil a read.
        let lacks_input = waits_for.is_some_and(|other| prior.state.borrow().object(&other, None).is_none());
        let is_wanted = self.essential[instance.node as usize] || selection.updates_records(instance.node, addr);
        let can_read = instance.block.check.is_none() && !lacks_input && config.plain.is_wholly_known();
        let is_read = self.refreshes && is_wanted && can_read;
        if is_read && let Some((value, mutation)) = objects.read_data(instance, provider_key, &config).await? {
            prior.keep_data(mutation);
            if !moved.has(addr) && self.is_discarded(addr) {
                changes.borrow_mut().discarded.push(addr.clone());
            }
            eval.settle(instance, value)
        } else if moved.has(addr) {
            eval.recall(instance, &moved.state);
            Ok(())
        } else {
            prior.remove_data(addr);
            eval.settle(instance, foreseen(instance.schema(), &config.marked))
        }
    }

    fn is_destroyed(&self, addr: &ResourceInstance) -> bool {
        self.planner.selection.reached.is_destroyed(&self.planner.selection, addr)
    }

    /// A data source goes only if the flags name it.
    fn is_discarded(&self, addr: &ResourceInstance) -> bool {
        self.is_destroyed(addr) && self.planner.selection.is_named(addr)
    }
}

impl<'r> Strategy<'r> for Destroy<'_, 'r> {
    /// Without a refresh, a mistake in a value that is not essential is no reason to fail.
    fn start(&self, node: NodeId, evaluate: impl Fn() -> Started<'r>) -> Started<'r> {
        let eval = self.planner.eval;
        if self.refreshes || self.essential[node as usize] || !eval.program.node(node).is_named_value() {
            return evaluate();
        }
        Ok(eval.run.quietly(evaluate).unwrap_or_default())
    }

    fn includes(&self, _: &ResourceInstance) -> bool {
        true
    }

    fn refreshes(&self, _: &super::Selection, addr: &ResourceInstance) -> bool {
        self.is_destroyed(addr)
    }

    fn stored(&self, stored: &StoredInstance<'_>, work: &mut Vec<Work<'r>>) {
        let addr = &stored.addr;
        match addr.mode() {
            Mode::Managed if self.is_destroyed(addr) => stored.add_orphans(true, work),
            Mode::Managed => {}
            // The refresh has nothing to read it with.
            _ if self.refreshes && !stored.is_declared && !stored.is_undecided => {
                let is_read = |node| self.planner.selection.updates_records(node, addr);
                if self.is_discarded(addr) || stored.node.is_some_and(is_read) {
                    self.planner.prior.remove_data(addr);
                }
            }
            _ if self.is_discarded(addr) => self.planner.changes.borrow_mut().discarded.push(addr.clone()),
            _ => {}
        }
    }

    async fn managed(&self, instance: &Instance<'r>) -> Outcome {
        let planner = self.planner;
        let Some(found) = refresh_instance(planner, instance).await? else {
            // A provider may be configured from its arguments, though nothing else about it will ever be known.
            foresee_missing(planner, instance);
            return Ok(());
        };
        if !self.is_destroyed(&instance.addr) {
            return Ok(());
        }
        plan_removal(planner, &found, Some(instance.node), Some(instance), by_flag()).await
    }

    async fn data(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome {
        let Planner { eval, moved, .. } = self.planner;
        if self.essential[instance.node as usize] {
            return self.read(instance, waits_for).await;
        }
        let excuse = "No provider needs this data source, so the destroy goes on without reading it.";
        if eval.run.excusing(excuse, self.read(instance, waits_for)).await.is_none() {
            eval.recall(instance, &moved.state);
        }
        Ok(())
    }

    async fn orphan(&self, orphan: &Orphan) -> Outcome {
        let Some(found) = orphan.refresh(self.planner).await? else { return Ok(()) };
        plan_removal(self.planner, &found, orphan.node, None, by_flag()).await
    }
}
