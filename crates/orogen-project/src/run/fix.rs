//! Plans until no more renames are found, and proposes blocks for them all.

use orogen_engine::PlanOptions;
use orogen_plan::{Plan, PlanMode, Silent};
use orogen_state::State;

use super::locked::{Locked, Purpose};
use super::past_provisioners;
use crate::error::Fallible;
use crate::fix::{self, Proposal};
use crate::root::Root;
use crate::stack::with_deep_stack;

impl Locked<'_> {
    /// The frontend gets the warnings.
    pub(crate) fn fixes(&self, first: &Plan) -> Proposal {
        let (root, config) = (self.held.root, self.config());
        let (mut renames, mut later) = (Vec::new(), None);
        // Once an object has moved, a data source that names it can be read, and what that feeds can be compared.
        loop {
            let last = later.as_ref().unwrap_or(first);
            renames.extend(last.renames().map(|(from, to)| (from.clone(), to.clone())));
            let Some(next) = with_renames(last).and_then(|state| self.plan_from(&state)) else { break };
            later = Some(next);
        }
        let plans = fix::Rounds { first, last: later.as_ref().unwrap_or(first), renames };
        let (proposal, warnings) =
            with_deep_stack(|| fix::propose(&plans, config, |wanted| past_provisioners::recover(root, config, wanted)));
        root.frontend.warn_of_all(warnings);
        proposal
    }

    /// From a state that has been refreshed already. A plan with errors may still have hints.
    fn plan_from(&self, state: &State) -> Option<Plan> {
        let options = PlanOptions { skip_refresh: true, allow_deferral: true, ..PlanOptions::default() };
        let (inputs, _) = self.held.inputs_to_plan(PlanMode::Normal).ok()?;
        with_deep_stack(|| self.engine.plan(state, &inputs, &options, &mut Silent)).0
    }
}

/// The plan's prior state as if its renames were declared. `None` if it has none.
fn with_renames(plan: &Plan) -> Option<State> {
    plan.renames().next()?;
    let mut state = plan.prior_state.clone();
    for (from, to) in plan.renames() {
        let (provider, instance) = state.remove_instance(from)?;
        state.insert_instance(to.clone(), provider, instance);
    }
    Some(state)
}

impl Root {
    /// Plans, and turns the plan's hints and warnings into blocks. Nothing is written.
    pub fn propose_fixes(&self, skip_refresh: bool) -> Fallible<Proposal> {
        let locked = self.lock(Purpose::Plan(PlanMode::Normal))?;
        // A rename may be the very reason that a count is unknown.
        let options = PlanOptions { skip_refresh, allow_deferral: true, ..PlanOptions::default() };
        let planned = locked.plan(&options, &mut Silent)?;
        if planned.diagnostics.has_errors() {
            return Err(planned.diagnostics);
        }
        let proposal = locked.fixes(&planned.plan);
        locked.unlock()?;
        self.runtime.discard(planned);
        Ok(proposal)
    }
}
