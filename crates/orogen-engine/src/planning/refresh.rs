//! A refresh-only plan: the state follows what really exists, and no object changes. `-invoke` plans this way too.

use foldhash::HashSet;
use orogen_addr::{InstanceKey, Mode, ResourceInstance};
use orogen_config::Resource;
use orogen_plan::{Change, Plan};
use orogen_value::Value;

use super::changes::no_change;
use super::finish::finish;
use super::orphans::{Orphan, StoredInstance};
use super::walk::{Strategy, Work, walk};
use super::{Planner, data, outputs};
use crate::calls::Handle;
use crate::eval::{Frame, Instance, foreseen, stored_value};
use crate::objects::Existing;
use crate::program::NodeId;
use crate::walk::Outcome;

struct RefreshOnly<'p, 'r>(&'p Planner<'p, 'r>);

pub fn plan(planner: &Planner<'_, '_>) -> Plan {
    let _ = walk(planner, &RefreshOnly(planner));
    list_moves(planner);
    let outputs = outputs::changes(planner);
    let plan = if planner.options.keep_outputs {
        // Those that are known are in the prior state already.
        finish(planner, Vec::new(), &|_| false)
    } else {
        finish(planner, outputs, &|node| planner.selection.includes_node(node))
    };
    Plan { records_change: planner.prior.records_change.get(), ..plan }
}

/// Brings a declared instance up to date, and gives it the value that it has. `None` if it does not exist.
pub async fn refresh_instance<'r>(
    planner: &Planner<'_, 'r>,
    instance: &Instance<'r>,
) -> Outcome<Option<(Handle, Existing)>> {
    let Planner { eval, objects, prior, selection, .. } = planner;
    if !planner.moved.has(&instance.addr) {
        return Ok(None);
    }
    let handle = objects.instance_handle(instance, eval.instance_provider_key(instance)?).await?;
    let is_planned = selection.updates_records(instance.node, &instance.addr);
    let is_read = is_planned || selection.reached.is_destroyed(selection, &instance.addr);
    let existing = prior.load(&handle, Some(instance), is_read && !planner.options.skip_refresh).await?;
    if is_planned {
        let creates_first = planner.lateness.creates_first(instance.node);
        prior.keep_configured(&handle, instance, existing.as_ref(), creates_first, None)?;
    } else {
        prior.keep(&handle, existing.as_ref(), |_| {})?;
    }
    let Some(existing) = existing else { return Ok(None) };
    eval.preconditions(instance)?;
    eval.settle(instance, existing.shown(&handle))?;
    Ok(Some((handle, existing)))
}

/// Gives an instance that does not exist what its arguments tell of it. Reads that depend on it are put off.
pub fn foresee_missing<'r>(planner: &Planner<'_, 'r>, instance: &Instance<'r>) {
    planner.changes.borrow_mut().note_pending(instance.node, &instance.addr);
    if let Ok(config) = planner.eval.arguments(instance) {
        instance.set_value(foreseen(instance.schema(), &config));
    }
}

impl<'r> Strategy<'r> for RefreshOnly<'_, 'r> {
    fn includes(&self, addr: &ResourceInstance) -> bool {
        self.0.selection.includes_instance(addr)
    }

    fn stored(&self, stored: &StoredInstance<'_>, work: &mut Vec<Work<'r>>) {
        if stored.node.is_some() || self.0.options.invoke.is_empty() {
            stored.find_orphans(self.0, work);
        }
    }

    async fn managed(&self, instance: &Instance<'r>) -> Outcome {
        if refresh_instance(self.0, instance).await?.is_none() {
            self.0.eval.preconditions(instance)?;
            self.0.eval.settle(instance, Value::dynamic())?;
            if self.0.options.keep_outputs {
                foresee_missing(self.0, instance);
            }
        }
        Ok(())
    }

    async fn data(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome {
        data::read(self.0, instance, waits_for, drop).await
    }

    async fn orphan(&self, orphan: &Orphan) -> Outcome {
        orphan.refresh(self.0).await.map(drop)
    }

    fn end(&self, frame: &Frame, node: NodeId, block: &Resource) {
        if block.addr.mode == Mode::Managed && !self.0.options.keep_outputs {
            self.0.eval.recall_whole(frame, node, &self.0.prior.state.borrow());
        }
    }
}

/// There are no changes to carry the moves, so they are listed with the drift.
fn list_moves(Planner { objects, moved, prior, .. }: &Planner<'_, '_>) {
    let (state, mut drift) = (prior.state.borrow(), prior.drift.borrow_mut());
    let drifted: HashSet<_> = drift.iter().map(|change| change.addr.clone()).collect();
    for (addr, (old, _)) in &moved.origins {
        if addr.mode() == Mode::Managed
            && !drifted.contains(addr)
            && let (Some(object), Some(resource)) = (state.object(addr, None), state.resources.get(&addr.resource))
            && let Ok(schema) = objects.schema_of(addr, &resource.provider)
        {
            let blank = no_change(addr.clone(), &resource.provider, InstanceKey::None, stored_value(object, &schema));
            drift.push(Change { moved_from: Some(old.clone()), ..blank });
        }
    }
}
