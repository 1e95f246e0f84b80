//! Plans many roots, each with the planned outputs of those that it reads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use orogen_engine::{PlanOptions, PlannedOutputs, transfer_hints};
use orogen_plan::{Action, Plan, PlanMode, Plans, Remark, RootPlan};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Marks;

use super::each::cut_short;
use super::exchange::Offer;
use super::graph::{Edges, order};
use super::locked::{LockedRoots, Watcher};
use super::member::Member;
use super::schedule::{self, Attempt, End, locked};
use super::warnings;
use crate::error::Fallible;
use crate::fix::Proposal;
use crate::providers::values_of;
use crate::run::{Locked, Planned};

/// See [`LockedRoots::plan`].
#[derive(Clone, Default)]
pub struct RootsPlanOptions {
    pub common: PlanOptions,
    /// What these roots are planned with instead. The mode must be the same.
    pub by_root: BTreeMap<String, PlanOptions>,
}

/// The plans of many roots, which only the [`LockedRoots`] that they came from can apply, and only once.
pub struct PlannedRoots<'r> {
    pub(super) members: Vec<&'r Member>,
    /// `None` for a root that failed before it had a plan, or that was skipped.
    pub(super) planned: Vec<Option<Planned>>,
    pub(super) edges: Edges,
    pub(super) order: Vec<usize>,
    /// With errors, the plans can only be shown.
    pub diagnostics: Diagnostics,
}

impl PlannedRoots<'_> {
    pub fn plans(&self) -> Plans<'_> {
        let mut plans = Plans::default();
        for &position in &self.order {
            let entry = &self.members[position].entry;
            match &self.planned[position] {
                Some(Planned { plan, .. }) => plans.roots.push(RootPlan { name: &entry.name, path: &entry.path, plan }),
                None => plans.unplanned.push(&entry.name),
            }
        }
        plans
    }

    /// Each plan in order, with its root's position.
    pub(super) fn each(&self) -> impl Iterator<Item = (usize, &Plan)> {
        self.order.iter().filter_map(|&position| Some((position, &self.planned[position].as_ref()?.plan)))
    }
}

impl<'r> LockedRoots<'r> {
    /// Fails only for a cycle that the plans bring to light. Other errors are in [`PlannedRoots::diagnostics`].
    pub fn plan(&self, options: &RootsPlanOptions, watcher: &dyn Watcher) -> Fallible<PlannedRoots<'r>> {
        let (count, limits) = (self.members.len(), &self.roots.options);
        // A destroy leaves each state as it is until those that read it are gone.
        let is_destroy = options.common.mode == PlanMode::Destroy;
        (0..count)
            .for_each(|root| self.exchange.offer(root, if is_destroy { Offer::Stored } else { Offer::Unplanned }));
        let tasks = self.tasks(&if is_destroy { vec![Default::default(); count] } else { self.exchange.edges() });
        let results = Mutex::new(BTreeMap::new());
        let ends = schedule::run(&tasks, limits.max_providers, &limits.root.cancel, |position| {
            let known = self.exchange.edges_of(position);
            let result = self.plan_one(position, options, watcher);
            let has_failed = !result.as_ref().is_ok_and(|planned| !planned.diagnostics.has_errors());
            let found: Vec<_> = self.exchange.edges_of(position).difference(&known).copied().collect();
            if has_failed && !found.is_empty() && !is_destroy {
                return Attempt::After(found);
            }
            if let (Ok(planned), false, false) = (&result, has_failed, is_destroy) {
                self.exchange.offer(position, Offer::Planned(Arc::new(self.planned_outputs(position, &planned.plan))));
            }
            locked(&results).insert(position, result);
            if has_failed { Attempt::Failed } else { Attempt::Done }
        });
        let edges = self.exchange.edges();
        let order = order(&self.members, &edges)?;
        let (mut results, mut planned, mut diagnostics) = (locked(&results), Vec::new(), Diagnostics::new());
        for (position, (member, end)) in self.members.iter().zip(ends).enumerate() {
            let result = match (results.remove(&position), end) {
                (Some(result), _) => result.map_err(|errors| member.label(errors)),
                (None, End::Skipped(_)) => Err(Diagnostics::new()),
                (None, _) => Err(cut_short(limits)),
            };
            let mut one = diagnostics.collect(result);
            if let Some(one) = &mut one {
                diagnostics.extend(member.label(one.diagnostics.clone()));
                one.plan.name_files_from_top(&member.entry.path);
            }
            planned.push(one);
        }
        let mut all = PlannedRoots { members: self.members.clone(), planned, edges, order, diagnostics };
        add_transfer_hints(&mut all);
        let across = warnings::across_roots(self, &all);
        if across.iter().any(Diagnostic::is_error) {
            all.planned.iter_mut().flatten().for_each(|planned| planned.plan.errored = true);
        }
        if let Some(first) = all.planned.iter_mut().flatten().next() {
            first.plan.remarks.extend(across.iter().map(|it| Remark { spans_roots: true, ..it.into() }));
        }
        all.diagnostics.extend(across);
        Ok(all)
    }

    /// Warns whoever decides on the plans of the operations that began and never ended.
    pub fn warn_of_pending(&self, planned: &PlannedRoots) {
        for (lock, planned) in self.locks.iter().zip(&planned.planned) {
            locked(lock).warn_of_pending(planned.as_ref().map(|planned| &planned.plan));
        }
    }

    /// What [`Root::propose_fixes`](crate::Root::propose_fixes) gives for each root, with directories from the top.
    pub fn propose_fixes(&self, planned: &PlannedRoots) -> Proposal {
        let mut proposal = Proposal::default();
        for (position, plan) in planned.each() {
            let (member, lock) = (self.members[position], locked(&self.locks[position]));
            proposal.merge(lock.fixes(plan), member.name(), |dir| member.dir_from_top(dir));
            lock.end_providers();
        }
        proposal
    }

    fn plan_one(&self, position: usize, options: &RootsPlanOptions, watcher: &dyn Watcher) -> Fallible<Planned> {
        let (name, lock) = (self.members[position].name(), locked(&self.locks[position]));
        let result =
            lock.plan(options.by_root.get(name).unwrap_or(&options.common), &mut *watcher.observer(name, None));
        lock.end_providers();
        result
    }

    fn planned_outputs(&self, position: usize, plan: &Plan) -> PlannedOutputs {
        let lock: &Locked = &locked(&self.locks[position]);
        // A partial plan says nothing of the outputs that it leaves alone.
        let mut outputs = values_of(&lock.state().outputs);
        for change in &plan.outputs {
            // A refresh leaves an output unknown for want of an object, and nothing will make it known.
            let is_missing = plan.mode == PlanMode::RefreshOnly && !change.after.is_known();
            if is_missing && plan.targeted {
                continue;
            }
            if change.action == Action::Delete || change.after.is_null() || is_missing {
                outputs.remove(&change.name);
            } else {
                let marks = if change.after_sensitive { Marks::CONCEALED } else { Marks::NONE };
                outputs.insert(change.name.clone(), change.after.marked(marks));
            }
        }
        let is_planned = |name| plan.outputs.binary_search_by(|change| change.name.cmp(name)).is_ok();
        let changes_any = plan.changes.iter().any(|change| change.action.puts() && change.action != Action::Read);
        PlannedOutputs {
            root: self.members[position].name().into(),
            outputs,
            awaits_objects: changes_any || self.exchange.upstream_awaits_objects(position),
            is_partial: !plan.deferred.is_empty() && !lock.config().root().outputs.keys().all(is_planned),
        }
    }
}

fn add_transfer_hints(all: &mut PlannedRoots) {
    let positions: Vec<_> = all.each().map(|(position, _)| position).collect();
    for (nth, hint) in transfer_hints(&all.plans()) {
        if let Some(planned) = &mut all.planned[positions[nth]] {
            planned.plan.hints.push(hint);
        }
    }
}
