//! Objects that are to go: no longer configured, deposed, or in a destroy.

use std::rc::Rc;

use orogen_addr::{DeposedKey, Dialect, InstanceKey, Mode, ResourceInstance};
use orogen_config::{ProvisionWhen, Resource};
use orogen_plan::{Action, Cause, Change, PlanMode, Reason};
use orogen_state::InstanceState;
use orogen_value::{Type, convert};

use super::files::note_provisioners;
use super::walk::Work;
use super::{Planned, Planner};
use crate::calls::Handle;
use crate::eval::{Evaluation, Frame, Instance};
use crate::objects::Existing;
use crate::program::{Binding, NodeId};
use crate::walk::Outcome;

/// An instance in the state, and what the configuration says of it.
pub struct StoredInstance<'s> {
    pub addr: ResourceInstance,
    pub instance: &'s InstanceState,
    /// Its block, if that still exists.
    pub node: Option<NodeId>,
    pub is_declared: bool,
    /// The instances of its block, or of a module around it, are unknown.
    pub is_undecided: bool,
}

/// A stored object that no declared instance accounts for.
pub struct Orphan {
    pub addr: ResourceInstance,
    deposed: Option<DeposedKey>,
    pub node: Option<NodeId>,
}

impl StoredInstance<'_> {
    pub fn add_orphans(&self, with_deposed: bool, work: &mut Vec<Work<'_>>) {
        for (deposed, _) in self.instance.objects() {
            let is_orphan = if deposed.is_some() { with_deposed } else { !self.is_declared };
            if is_orphan {
                work.push(Work::Orphan(Orphan { addr: self.addr.clone(), deposed, node: self.node }));
            }
        }
    }

    /// Outside a destroy: those that the selection includes. A data source that is no longer declared is dropped.
    pub fn find_orphans(&self, Planner { eval, selection, prior, .. }: &Planner<'_, '_>, work: &mut Vec<Work<'_>>) {
        let addr = &self.addr;
        let is_included = match self.node {
            // Its dependents there would stay.
            _ if selection.aims_beside(addr) && eval.find_frame(addr.module()).is_err() => false,
            Some(_) => selection.includes_instance(addr),
            None => selection.includes_departed(eval.program, addr),
        };
        if is_included && addr.mode() == Mode::Managed {
            // Nothing needs a deposed object, so a target's dependencies do not bring theirs along.
            self.add_orphans(!self.is_declared || selection.is_named(addr), work);
        } else if is_included && !self.is_declared && !self.is_undecided {
            prior.remove_data(addr);
        }
    }
}

impl Orphan {
    /// Brings the object up to date in the prior state. `None` if it is gone, or is left for a later round.
    pub async fn refresh(&self, planner: &Planner<'_, '_>) -> Outcome<Option<(Handle, Existing)>> {
        let stored = &planner.moved.state.resources[&self.addr.resource];
        let binding = self.node.and_then(|node| planner.eval.program.node(node).binding.as_deref());
        let stored_key = stored.instances[&self.addr.key].provider_key.clone();
        let provider = binding.map_or(&stored.provider, |binding| &binding.provider.addr);
        // An instance of a provider is found by the key that the object was made with, since its block can no longer say.
        let key = match (binding, planner.eval.find_instance(&self.addr)) {
            (Some(binding), _) if binding.provider.block.is_none_or(|block| block.for_each.is_none()) => {
                InstanceKey::None
            }
            (_, Some(declared)) if stored_key.is_none() => planner.eval.instance_provider_key(&declared)?,
            (Some(binding), None) if stored_key.is_none() => {
                self.key_from_module(planner.eval, binding).unwrap_or(stored_key)
            }
            _ => stored_key,
        };
        if planner.deferrals.defer_orphan(&self.addr, provider, &key)? {
            return Ok(None);
        }
        let handle =
            Handle { deposed: self.deposed, ..planner.objects.handle(&self.addr, provider, key, binding).await? };
        let refreshes = !planner.options.skip_refresh && !self.is_forgotten_unread(planner);
        let existing = planner.prior.load(&handle, None, refreshes).await?;
        planner.prior.keep(&handle, existing.as_ref(), |_| {})?;
        Ok(existing.map(|existing| (handle, existing)))
    }

    /// For an object from before its provider had instances: the key, if that does not depend on the resource's own.
    fn key_from_module(&self, eval: &Evaluation<'_>, binding: &Binding<'_>) -> Option<InstanceKey> {
        let (block, frame) = (eval.program.node(self.node?).resource()?, eval.find_frame(self.addr.module()).ok()?);
        eval.run.quietly(|| eval.provider_key(&block.provider_ref, binding, &eval.module_scope(&frame)))
    }

    /// Terraform does not read what a `removed` block forgets, so it can drop an object that is out of reach.
    fn is_forgotten_unread(&self, Planner { eval, options, .. }: &Planner<'_, '_>) -> bool {
        eval.program.config.dialect == Dialect::Terraform
            && options.mode == PlanMode::Normal
            && self.node.is_none()
            && eval.program.removals.lookup(&self.addr.config()).is_some_and(|(_, removed)| !removed.destroy)
    }
}

/// Plans to delete or forget an object. The reason and the cause are for one that is not deposed.
pub async fn plan_removal<'r>(
    planner: &Planner<'_, 'r>,
    (handle, existing): &(Handle, Existing),
    node: Option<NodeId>,
    instance: Option<&Instance<'r>>,
    why: (Option<Reason>, Cause),
) -> Outcome {
    let (eval, addr, stored) = (planner.eval, &handle.addr, &existing.stored);
    let block = node.and_then(|node| eval.program.node(node).resource());
    let (reason, cause) = if handle.deposed.is_some() { (None, Cause::Deposed) } else { why };
    let (blank, after) = (planner.prior.blank_change(handle, existing.shown(handle)), handle.schema.block.null_value());
    let mut change = Change { action: Action::Delete, reason, causes: vec![cause], after, ..blank };
    let (forgets, reason) = match block {
        Some(block) => (block.lifecycle.skip_destroy, Some(Reason::ForgetBecauseDestroyDisabled)),
        None => match eval.program.removals.lookup(&addr.config()) {
            Some((_, removed)) => (!removed.destroy, reason),
            None => (stored.skip_destroy, Some(Reason::ForgetBecauseDestroyDisabledInState)),
        },
    };
    if forgets {
        (change.action, change.reason) = (Action::Forget, reason);
    } else {
        let prior = existing.remote.clone();
        let answer = planner.objects.call(handle, "plan", move |calls| calls.plan_deletion(&prior)).await;
        change.private = planner.objects.answer(answer, handle, instance, &[&change.before])?;
        if let Some(provisioners) = eval.destroy_provisioners(&change, stored, handle.deposed) {
            note_provisioners(eval, node, &provisioners, ProvisionWhen::Destroy);
        }
    }
    let group = instance.map(|instance| instance.frame.group(instance.node));
    planner.changes.borrow_mut().add(Planned { change, node, group });

    if planner.options.ignore_prevent_destroy {
        return Ok(());
    }
    let (Some(block), false, None) = (block, forgets, handle.deposed) else { return Ok(()) };
    let Some(guard) = &block.lifecycle.prevent_destroy else { return Ok(()) };
    match eval.find_frame(addr.module()) {
        Ok(frame) => check_prevent_destroy(eval, block, addr, &frame),
        Err(outer) if guard.traversals().is_empty() => check_prevent_destroy(eval, block, addr, &outer),
        Err(_) if stored.memo.prevent_destroy => {
            let detail = format!(
                "prevent_destroy was true for {addr} when it was last applied, and its module instance is gone. \
                 Apply it as false first."
            );
            Err(eval.run.fail_at(&block.header, "Instance cannot be destroyed", detail))
        }
        Err(_) => Ok(()),
    }
}

pub fn check_prevent_destroy(
    eval: &Evaluation<'_>,
    block: &Resource,
    addr: &ResourceInstance,
    frame: &Rc<Frame>,
) -> Outcome {
    let Some(expr) = &block.lifecycle.prevent_destroy else { return Ok(()) };
    let value = convert(&eval.value(expr, &eval.module_scope(frame))?, &Type::Bool).ok();
    match value.filter(|value| !value.marks().restrict_use()).and_then(|value| value.as_bool()) {
        Some(false) => Ok(()),
        Some(true) => {
            let detail = format!(
                "{addr} sets prevent_destroy, and this plan would destroy it. Remove prevent_destroy, or keep the \
                 object out of the plan with -target or -exclude."
            );
            Err(eval.run.fail_at(&block.header, "Instance cannot be destroyed", detail))
        }
        None => {
            let detail = format!(
                "To destroy {addr}, prevent_destroy must be false: known while planning, not null and not secret."
            );
            Err(eval.run.fail_at(expr.span(), "Invalid value for prevent_destroy", detail))
        }
    }
}
