//! Plans one instance of a data source: it is read now, or during apply.

use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Cause, Change, PlanMode, Reason};
use orogen_provider::rules::planned_data_read;
use orogen_state::Mutation;

use super::Planner;
use super::changes::no_change;
use crate::eval::{Instance, mark_as_configured};
use crate::walk::Outcome;

impl<'r> Planner<'_, 'r> {
    pub(super) async fn plan_data(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome {
        let (mode, addr, block) = (self.options.mode, &instance.addr, instance.schema());
        let is_in_check = instance.block.check.is_some();
        let config = self.eval.configure(instance, self.on_failure())?;
        let provider_key = self.eval.instance_provider_key(instance)?;
        if self.defer_for_provider(instance, &provider_key)? {
            return Ok(());
        }
        // In a destroy nothing will come to exist, and a pending deletion does not spoil a read.
        let waits_for =
            waits_for.filter(|other| mode != PlanMode::Destroy || self.state.borrow().object(other, None).is_none());
        let mut reason = match &waits_for {
            _ if !config.plain.is_wholly_known() => Some(Reason::ReadBecauseConfigUnknown),
            Some(_) => Some(Reason::ReadBecauseDependencyPending),
            None => None,
        };
        let mut read = None;
        if reason.is_none() && (mode != PlanMode::Destroy || (self.destroys_after_refresh() && !is_in_check)) {
            read = self.eval.read_data(instance, provider_key.clone(), &config).await?;
            reason = is_in_check.then_some(Reason::ReadBecauseCheckNested);
        }
        let value = match read {
            Some((value, mutation)) => {
                if let (Mutation::Set { object, .. }, Some(old)) = (&mutation, self.moved.state.object(addr, None))
                    && old.attributes != object.attributes
                {
                    self.changes.borrow_mut().reread.push(addr.clone());
                }
                self.state.borrow_mut().apply(mutation);
                value
            }
            None if mode == PlanMode::Destroy && self.moved.state.object(addr, None).is_some() => {
                self.eval.recall(instance, &self.moved.state);
                return Ok(());
            }
            None => {
                let planned = planned_data_read(block, &config.plain);
                // The peers store what they can of a check's data source that could not be read.
                let mutation = match reason {
                    Some(Reason::ReadBecauseCheckNested) => {
                        self.eval.store_data(instance, provider_key.clone(), planned.unknown_as_null(), &config)?
                    }
                    _ => Mutation::Remove { addr: addr.clone(), deposed: None },
                };
                self.state.borrow_mut().apply(mutation);
                mark_as_configured(block, &planned, &config.marked)
            }
        };
        let is_new = self.moved.state.object(addr, None).is_none() && self.state.borrow().object(addr, None).is_some();
        if mode == PlanMode::Destroy && is_new && self.selection.destroys(addr) && self.selection.names(addr) {
            self.changes.borrow_mut().discarded.push(addr.clone());
        }
        if reason.is_some() && mode == PlanMode::Normal {
            let causes = match (reason, waits_for) {
                (Some(Reason::ReadBecauseCheckNested), _) => vec![Cause::Check],
                (_, waits_for) => waits_for.map(|addr| Cause::WaitsFor { addr }).into_iter().collect(),
            };
            let blank = no_change(addr.clone(), &instance.binding.provider.addr, provider_key, block.null_value());
            let change = Change { action: Action::Read, reason, after: value.clone(), causes, ..blank };
            self.changes.borrow_mut().add_configured(instance, change, false);
        }
        self.eval.settle(instance, value, self.on_failure())
    }
}
