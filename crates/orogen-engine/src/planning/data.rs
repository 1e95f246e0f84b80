//! A data source, outside a destroy: it is read now, or during apply.

use orogen_addr::{InstanceKey, ResourceInstance};
use orogen_plan::{Action, Cause, Change, DeferredAddr, PlanMode, Reason};
use orogen_provider::builtin::remote_state_result;

use super::Planner;
use super::changes::no_change;
use crate::eval::{Configured, Instance, conceal_alike, foreseen, mark_as_configured};
use crate::options::PlannedOutputs;
use crate::walk::Outcome;

/// If the read has to be made during apply, `put_off` is given its change.
pub async fn read<'r>(
    planner: &Planner<'_, 'r>,
    instance: &Instance<'r>,
    waits_for: Option<ResourceInstance>,
    put_off: impl FnOnce(Change),
) -> Outcome {
    let Planner { eval, objects, prior, .. } = planner;
    let (addr, block) = (&instance.addr, instance.schema());
    let config = eval.configure(instance)?;
    let provider_key = eval.instance_provider_key(instance)?;
    if planner.deferrals.defer_instance(instance, &provider_key)? {
        return Ok(());
    }
    let is_known = config.plain.is_wholly_known();
    let upstream = if is_known { planner.upstreams.planned_outputs(instance, &config)? } else { None };
    let waits_for = match waits_for {
        None if is_known => planner.upstreams.awaited_by(instance)?,
        found => found.map(|addr| Cause::WaitsFor { addr }),
    };
    if let (Some(upstream), None) = (upstream, &waits_for) {
        return read_planned(planner, instance, provider_key, &config, &upstream, put_off).await;
    }
    let (value, reason, cause) = if !is_known || waits_for.is_some() {
        prior.remove_data(addr);
        let reason = if is_known { Reason::ReadBecauseDependencyPending } else { Reason::ReadBecauseConfigUnknown };
        (foreseen(block, &config.marked), reason, waits_for)
    } else if let Some((value, mutation)) = objects.read_data(instance, provider_key.clone(), &config).await? {
        prior.keep_data(mutation);
        if instance.block.check.is_none() {
            return eval.settle(instance, value);
        }
        (value, Reason::ReadBecauseCheckNested, Some(Cause::Check))
    } else {
        // The peers store what they can of a check's data source that could not be read.
        let value = foreseen(block, &config.marked);
        let stored = value.unmarked_deep().unknown_as_null();
        prior.state.borrow_mut().apply(objects.store_data(instance, provider_key.clone(), stored, &config)?);
        (value, Reason::ReadBecauseCheckNested, Some(Cause::Check))
    };
    let blank = no_change(addr.clone(), &instance.binding.provider.addr, provider_key, block.null_value());
    put_off(Change {
        action: Action::Read,
        reason: Some(reason),
        after: value.clone(),
        moved_from: planner.moved.origin(addr).map(|(old, _)| old.clone()),
        causes: Vec::from_iter(cause),
        ..blank
    });
    eval.settle(instance, value)
}

/// A remote state whose root is planned in the same run. Where its outputs change, it has the planned ones, and apply
/// reads it again.
async fn read_planned<'r>(
    planner: &Planner<'_, 'r>,
    instance: &Instance<'r>,
    provider_key: InstanceKey,
    config: &Configured,
    upstream: &PlannedOutputs,
    put_off: impl FnOnce(Change),
) -> Outcome {
    let Planner { eval, objects, prior, deferrals, .. } = planner;
    let (addr, block) = (&instance.addr, instance.schema());
    if upstream.is_partial && deferrals.are_allowed {
        let reason = format!("some outputs of the root {} are deferred", upstream.root);
        deferrals.list(DeferredAddr::Instance(addr.clone()), reason, Some(&instance.block.header));
        deferrals.hold(instance.node);
        return Ok(());
    }
    let Some((current, mutation)) = objects.read_data(instance, provider_key.clone(), config).await? else {
        return Ok(());
    };
    let result = remote_state_result(&config.plain, upstream.outputs.clone());
    let planned = mark_as_configured(block, &result, &config.marked);
    let is_same =
        current.known_equality(&planned) == Some(true) && current.concealed_paths() == planned.concealed_paths();
    let is_awaited = upstream.awaits_objects && planner.upstreams.is_depended_on(instance.node);
    if is_same && !is_awaited && instance.block.check.is_none() {
        prior.keep_data(mutation);
        return eval.settle(instance, current);
    }
    if planner.options.mode == PlanMode::RefreshOnly {
        // Such an apply reads nothing, and stores null for what is missing.
        prior.keep_data(objects.store_data(instance, provider_key, result.unknown_as_null(), config)?);
        return eval.settle(instance, planned.unknown_as_null());
    }
    let change = Change {
        action: Action::Read,
        reason: Some(Reason::ReadBecauseDependencyPending),
        after: planned.clone(),
        moved_from: planner.moved.origin(addr).map(|(old, _)| old.clone()),
        causes: vec![Cause::Upstream { root: upstream.root.clone() }],
        ..no_change(addr.clone(), &instance.binding.provider.addr, provider_key, conceal_alike(&current, &planned))
    };
    if upstream.awaits_objects {
        planner.upstreams.note_awaited(instance.node, change.clone());
    }
    // This also notes whether the root has seen the current outputs yet.
    prior.keep_data(mutation);
    put_off(change);
    eval.settle(instance, planned)
}
