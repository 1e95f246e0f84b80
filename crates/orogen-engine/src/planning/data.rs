//! A data source, outside a destroy: it is read now, or during apply.

use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Cause, Change, Reason};

use super::Planner;
use super::changes::no_change;
use crate::eval::{Instance, foreseen};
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
    let (value, reason, cause) = if !is_known || waits_for.is_some() {
        prior.remove_data(addr);
        let reason = if is_known { Reason::ReadBecauseDependencyPending } else { Reason::ReadBecauseConfigUnknown };
        (foreseen(block, &config.marked), reason, waits_for.map(|addr| Cause::WaitsFor { addr }))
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
