//! The usual plan: it makes the objects agree with the configuration.

mod imports;
mod managed;
mod triggers;

use std::cell::Cell;

use foldhash::HashMap;
use orogen_addr::{InstanceKey, Mode, ResourceInstance};
use orogen_config::{ModuleId, ROOT_MODULE, Repetition, Resource};
use orogen_plan::{Cause, DeferredAddr, Place, Plan, Reason};

pub use imports::Generate;

use self::imports::Imports;
use super::finish::finish;
use super::orphans::{Orphan, StoredInstance, plan_removal};
use super::walk::{Started, Strategy, Work, walk};
use super::{Planner, data, outputs};
use crate::eval::{Frame, Instance, repetition_argument};
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

pub struct Normal<'p, 'r> {
    planner: &'p Planner<'p, 'r>,
    imports: Imports<'p, 'r>,
    /// How many objects `-minimal-refresh` did not read.
    unrefreshed: Cell<usize>,
}

pub fn plan(planner: &Planner<'_, '_>) -> Plan {
    let Planner { selection, deferrals, .. } = planner;
    planner.changes.borrow_mut().leaving = leaving_modules(planner);
    deferrals.defer_variables();
    let normal = Normal::new(planner);
    if walk(planner, &normal).is_ok() {
        normal.imports.refuse_unused();
    }
    let is_applied = |node| selection.includes_node(node) && (deferrals.is_empty() || !deferrals.holds(node));
    Plan { unrefreshed: normal.unrefreshed.get(), ..finish(planner, outputs::changes(planner), &is_applied) }
}

impl<'r> Strategy<'r> for Normal<'_, 'r> {
    fn start(&self, id: NodeId, evaluate: impl Fn() -> Started<'r>) -> Started<'r> {
        let (node, deferrals) = (self.planner.eval.program.node(id), &self.planner.deferrals);
        match node.kind {
            _ if deferrals.inherit(id) && !node.is_named_value() => Ok(Vec::new()),
            Kind::Import(_) if deferrals.defer_import(id) => Ok(Vec::new()),
            Kind::Import(import) => self.imports.start(node.module, import),
            _ => evaluate(),
        }
    }

    /// An error, unless the plan has no need of them or may defer them.
    fn unknown_instances(&self, frame: &Frame, node: NodeId, repetition: &Repetition) -> Outcome {
        let Planner { eval, selection, deferrals, .. } = self.planner;
        match repetition_argument(repetition) {
            _ if selection.leaves_out_module(&frame.addr) => {}
            Some((argument, expr)) if deferrals.are_allowed => {
                let addr = DeferredAddr::Block(frame.addr.clone(), eval.program.block_name(node));
                deferrals.list(addr, format!("its {argument} is not known yet"), Some(expr.span()));
            }
            _ => return Err(eval.refuse_unknown(repetition)),
        }
        Ok(())
    }

    fn includes(&self, addr: &ResourceInstance) -> bool {
        self.planner.selection.includes_instance(addr)
    }

    fn stored(&self, stored: &StoredInstance<'_>, work: &mut Vec<Work<'r>>) {
        if !stored.is_undecided {
            stored.find_orphans(self.planner, work);
        }
    }

    async fn managed(&self, instance: &Instance<'r>) -> Outcome {
        self.plan_managed(instance).await
    }

    async fn data(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome {
        let put_off = |change| self.planner.changes.borrow_mut().add_configured(instance, change);
        data::read(self.planner, instance, waits_for, put_off).await
    }

    async fn orphan(&self, orphan: &Orphan) -> Outcome {
        let Some(found) = orphan.refresh(self.planner).await? else { return Ok(()) };
        plan_removal(self.planner, &found, orphan.node, None, self.why_removed(orphan)).await
    }

    fn end(&self, frame: &Frame, node: NodeId, block: &Resource) {
        let Planner { eval, selection, moved, .. } = self.planner;
        if selection.is_partial() && block.addr.mode != Mode::Ephemeral {
            eval.recall_unplanned(frame, node, &moved.state, |addr| selection.includes_instance(addr));
        }
    }
}

impl<'p, 'r> Normal<'p, 'r> {
    pub fn new(planner: &'p Planner<'p, 'r>) -> Self {
        Self { planner, imports: Imports::new(planner), unrefreshed: Cell::new(0) }
    }

    fn why_removed(&self, Orphan { addr, node, .. }: &Orphan) -> (Option<Reason>, Cause) {
        let Planner { eval, moved, .. } = self.planner;
        let repetition = node.and_then(|node| eval.program.node(node).repetition());
        let reason = match (repetition, &addr.key) {
            (None, _) if moved.origin(addr).is_some() => Reason::DeleteBecauseNoMoveTarget,
            (None, _) => Reason::DeleteBecauseNoResourceConfig,
            _ if eval.find_frame(addr.module()).is_err() => Reason::DeleteBecauseNoModule,
            (Some(Repetition::Count(_)), InstanceKey::Int(_)) => Reason::DeleteBecauseCountIndex,
            (Some(Repetition::ForEach(_)), InstanceKey::Str(_)) => Reason::DeleteBecauseEachKey,
            (Some(Repetition::Enabled(_)), InstanceKey::None) => Reason::DeleteBecauseEnabledFalse,
            _ => Reason::DeleteBecauseWrongRepetition,
        };
        let span = match repetition {
            Some(repetition) => repetition.expr().map(|expr| expr.span()),
            None => eval.program.removals.lookup(&addr.config()).map(|(_, removed)| &removed.header),
        };
        (Some(reason), Cause::NotConfigured { place: span.map(Place::from), from: Vec::new() })
    }
}

/// For each configured module, the first object in or below it that the plan removes for lack of a block.
fn leaving_modules(
    Planner { eval, moved, prior, selection, .. }: &Planner<'_, '_>,
) -> HashMap<ModuleId, ResourceInstance> {
    let mut leaving = HashMap::default();
    for &resource in prior.unconfigured.iter().filter(|resource| resource.resource.mode == Mode::Managed) {
        let mut instances = moved.state.resources[resource].instances.keys().map(|key| resource.instance(key.clone()));
        let Some(addr) = instances.find(|addr| selection.includes_departed(eval.program, addr)) else { continue };
        let mut module = ROOT_MODULE;
        for (name, _) in resource.module.steps() {
            let Some(call) = eval.program.modules[module].calls.get(name.as_str()) else { break };
            module = call.child;
            leaving.entry(module).or_insert_with(|| addr.clone());
        }
    }
    leaving
}
