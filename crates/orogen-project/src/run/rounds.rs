//! Plans and applies until nothing is deferred.

use std::collections::HashSet;

use orogen_engine::PlanOptions;
use orogen_plan::{Observer, Plan, Plans};
use orogen_syntax::Diagnostics;

use super::apply::ApplyOptions;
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
        let mut rounds = Rounds::default();
        loop {
            let planned = self.plan_for_review(&options, review)?;
            let plan = &planned.plan;
            rounds.begin(&plan.into())?;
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
            rounds.end(&plan.into())?;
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

/// Stops a series of rounds that would never end.
#[derive(Default)]
pub struct Rounds(HashSet<Vec<String>>);

impl Rounds {
    /// Something that changes in every run would keep the same blocks deferred for ever.
    pub fn begin(&mut self, plans: &Plans) -> Fallible<()> {
        if plans.errored() || self.0.insert(deferred(plans)) { Ok(()) } else { Err(no_progress(plans)) }
    }

    /// For a round that left something.
    pub fn end(&self, plans: &Plans) -> Fallible<()> {
        if plans.all().any(Plan::changes_objects) { Ok(()) } else { Err(no_progress(plans)) }
    }
}

fn deferred(plans: &Plans) -> Vec<String> {
    let mut lines = Vec::new();
    for root in &plans.roots {
        lines.extend(root.plan.deferred.iter().map(|block| format!("{}: {}", root.qualify(&block.addr), block.reason)));
    }
    lines
}

fn no_progress(plans: &Plans) -> Diagnostics {
    let blocks: String = deferred(plans).iter().map(|line| format!("\n  - {line}")).collect();
    error("Deferred blocks cannot be resolved", format!("Another round would settle none of these:{blocks}"))
}
