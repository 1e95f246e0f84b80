//! Plans and applies until nothing is deferred.

use std::collections::{BTreeSet, HashSet};

use orogen_engine::PlanOptions;
use orogen_plan::{Observer, Plan};
use orogen_syntax::Diagnostics;

use super::apply::{ApplyOptions, changes_objects};
use super::locked::{Locked, Planned};
use crate::error::{Fallible, error};

/// Follows the rounds of [`Locked::plan_and_apply`], and decides on each plan.
pub trait Review {
    /// Where the events go while a plan is made, or else while `applying` is applied.
    fn observer<'a>(&'a mut self, applying: Option<&'a Plan>) -> Box<dyn Observer + 'a>;

    /// Called with each plan, even one that failed.
    fn show(&mut self, plan: &Plan);

    /// Whether a plan that changes something needs [`Review::approve`].
    fn needs_approval(&self) -> bool;

    fn approve(&mut self, plan: &Plan) -> Fallible<bool>;
}

/// How [`Locked::plan_and_apply`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Applied,
    /// A plan was not approved. Those of earlier rounds were applied.
    Declined,
}

impl Locked<'_> {
    /// One round of plan, review and apply, and another for as long as `allow_deferral` leaves something.
    pub fn plan_and_apply(
        &mut self,
        mut options: PlanOptions,
        apply_options: &ApplyOptions,
        review: &mut dyn Review,
    ) -> Fallible<Verdict> {
        let root = self.held.root;
        let mut earlier_rounds = HashSet::new();
        loop {
            let planned = self.plan_for_review(&options, review)?;
            let plan = &planned.plan;
            // Something that changes in every run would keep the same blocks deferred for ever.
            let deferred: BTreeSet<_> = plan.deferred.iter().map(|it| (it.addr.clone(), it.reason.clone())).collect();
            if !plan.errored && !earlier_rounds.insert(deferred) {
                return Err(no_progress(plan));
            }
            review.show(plan);
            root.frontend.check(planned.diagnostics.clone())?;
            if will_ask(review, plan) && !review.approve(plan)? {
                return Ok(Verdict::Declined);
            }
            self.apply(&planned, apply_options, &mut *review.observer(Some(plan)))?;
            if plan.deferred.is_empty() {
                root.runtime.discard(planned);
                return Ok(Verdict::Applied);
            }
            if !changes_objects(plan) {
                return Err(no_progress(plan));
            }
            options.replace.retain(|addr| plan.changes_of(addr).is_empty());
        }
    }

    fn plan_for_review(&self, options: &PlanOptions, review: &mut dyn Review) -> Fallible<Planned> {
        let result = self.plan(options, &mut *review.observer(None));
        match &result {
            Err(_) => self.warn_of_pending(None),
            Ok(Planned { plan, diagnostics, .. }) if diagnostics.has_errors() || will_ask(review, plan) => {
                self.warn_of_pending(Some(plan));
            }
            Ok(_) => {}
        }
        result
    }
}

fn will_ask(review: &dyn Review, plan: &Plan) -> bool {
    review.needs_approval() && plan.is_applyable()
}

fn no_progress(plan: &Plan) -> Diagnostics {
    let blocks: String = plan.deferred.iter().map(|block| format!("\n  - {}: {}", block.addr, block.reason)).collect();
    error("Deferred blocks cannot be resolved", format!("Another round would settle none of these:{blocks}"))
}
