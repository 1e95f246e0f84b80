//! Applies the plans of many roots: upstream first, or for a destroy downstream first.

use std::collections::BTreeSet;
use std::sync::Mutex;

use orogen_plan::{Action, PlanMode, Plans};
use orogen_syntax::Diagnostics;

use super::each::{cut_short, side_by_side};
use super::exchange::Offer;
use super::graph::Edges;
use super::locked::{LockedRoots, Watcher};
use super::plan::{PlannedRoots, RootsPlanOptions};
use super::schedule::{self, Attempt, End, locked};
use crate::error::{Fallible, error};
use crate::run::{ApplyOptions, Planned, Rounds, Verdict};

/// What became of a root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Applied,
    /// Its state has what was done.
    Failed,
    /// It had to wait for this root, which failed.
    Skipped(String),
    /// The run was interrupted first.
    NotStarted,
}

/// How an apply ended.
#[derive(Default)]
pub struct Account {
    /// In the order of the apply.
    pub fates: Vec<(String, Fate)>,
    pub errors: Diagnostics,
}

/// Follows the rounds of [`LockedRoots::plan_and_apply`], and decides on each.
pub trait RootsReview: Watcher {
    /// Called with the plans of each round, even if some failed.
    fn show(&self, plans: &Plans);

    /// Whether plans that change something need [`RootsReview::approve`].
    fn needs_approval(&self) -> bool;

    fn approve(&self, plans: &Plans) -> Fallible<bool>;
}

impl LockedRoots<'_> {
    /// Fails only before any root is touched. Later errors are in the account.
    pub fn apply(&mut self, all: &PlannedRoots, options: &ApplyOptions, watcher: &dyn Watcher) -> Fallible<Account> {
        let (planned, limits) = (self.check_can_apply(all)?, &self.roots.options);
        let is_destroy = all.plans().mode() == PlanMode::Destroy;
        for (position, planned) in planned.iter().enumerate() {
            let is_changing = planned.plan.outputs.iter().any(|output| output.action != Action::NoOp);
            self.exchange.offer(position, if is_changing { Offer::Unapplied } else { Offer::Stored });
        }
        let tasks = self.tasks(&if is_destroy { reversed(&all.edges) } else { all.edges.clone() });
        let errors = Mutex::new(Diagnostics::new());
        let ends = schedule::run(&tasks, limits.max_providers, &limits.root.cancel, |position| {
            let (member, planned, mut lock) =
                (self.members[position], planned[position], locked(&self.locks[position]));
            let outcome = lock.apply(planned, options, &mut *watcher.observer(member.name(), Some(&planned.plan)));
            lock.end_providers();
            if let Err(cause) = outcome {
                locked(&errors).extend(member.label(cause));
                return Attempt::Failed;
            }
            self.exchange.note_stored(position, lock.state());
            self.exchange.offer(position, Offer::Stored);
            Attempt::Done
        });
        let mut account = Account { fates: Vec::new(), errors: std::mem::take(&mut *locked(&errors)) };
        for &position in &all.order {
            let fate = match ends[position] {
                End::Done => Fate::Applied,
                End::Failed => Fate::Failed,
                End::Skipped(failed) => Fate::Skipped(self.members[failed].name().to_owned()),
                End::NotStarted => Fate::NotStarted,
            };
            account.fates.push((self.members[position].name().to_owned(), fate));
        }
        if is_destroy {
            account.fates.reverse();
        }
        if !account.errors.has_errors() && ends.iter().any(|end| *end != End::Done) {
            account.errors.extend(cut_short(limits));
        }
        Ok(account)
    }

    /// One round of plan, review and apply, and another for as long as `allow_deferral` leaves something.
    /// The account is that of the last apply.
    pub fn plan_and_apply(
        &mut self,
        mut options: RootsPlanOptions,
        apply_options: &ApplyOptions,
        review: &dyn RootsReview,
    ) -> Fallible<(Verdict, Account)> {
        let mut rounds = Rounds::default();
        loop {
            let planned = self.plan(&options, review)?;
            let plans = planned.plans();
            let will_ask = review.needs_approval() && plans.is_applyable();
            if will_ask || plans.errored() {
                self.warn_of_pending(&planned);
            }
            rounds.begin(&plans)?;
            review.show(&plans);
            self.roots.frontend.check(planned.diagnostics.clone())?;
            if will_ask && !review.approve(&plans)? {
                return Ok((Verdict::Declined, Account::default()));
            }
            let account = self.apply(&planned, apply_options, review)?;
            if account.errors.has_errors() || !plans.has_deferred() {
                return Ok((Verdict::Applied, account));
            }
            rounds.end(&plans)?;
            for root in &plans.roots {
                if let Some(options) = options.by_root.get_mut(root.name) {
                    options.replace.retain(|addr| root.plan.changes_of(addr).is_empty());
                }
            }
        }
    }

    fn check_can_apply<'p>(&self, all: &'p PlannedRoots) -> Fallible<Vec<&'p Planned>> {
        all.diagnostics.clone().into_result(())?;
        let planned: Option<Vec<_>> = all.planned.iter().map(Option::as_ref).collect();
        let planned = planned.filter(|planned| planned.len() == self.locks.len());
        let planned = planned.ok_or_else(|| error("Cannot apply incomplete plan", "Some roots have no plan."))?;
        side_by_side(&self.roots.options, (0..planned.len()).map(|position| (position, 0)), |position| {
            locked(&self.locks[position])
                .check_can_apply(planned[position])
                .map_err(|it| self.members[position].label(it))
        })?;
        Ok(planned)
    }
}

fn reversed(edges: &Edges) -> Edges {
    let mut reversed = vec![BTreeSet::new(); edges.len()];
    for (later, earlier) in edges.iter().enumerate() {
        for &earlier in earlier {
            reversed[earlier].insert(later);
        }
    }
    reversed
}
