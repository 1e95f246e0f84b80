//! Carries out a plan, and saves the state whatever goes wrong.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use orogen_plan::{Observer, Plan, PlanMode, Reason};

use super::locked::{Locked, Planned};
use super::{past_provisioners, pending};
use crate::error::{Fallible, error};
use crate::frontend::Notice;
use crate::stack::with_deep_stack;

/// See [`Locked::apply`].
#[derive(Clone, Debug, Default)]
pub struct ApplyOptions {
    /// A destroy succeeds although it leaves the objects whose lifecycle says `destroy = false`.
    pub suppress_forget_errors: bool,
}

impl Locked<'_> {
    /// Applies a plan and saves the state, whatever goes wrong in between.
    pub fn apply(&mut self, planned: &Planned, options: &ApplyOptions, observer: &mut dyn Observer) -> Fallible<()> {
        let (root, plan) = (self.held.root, &planned.plan);
        // A refusal saves nothing, so a saved plan does not go stale.
        self.check_can_apply(planned)?;
        let turn = self.held.settle_inputs(plan)?;
        let command =
            if ["destroy", "refresh"].contains(&&*root.options.command) { &root.options.command } else { "apply" };
        root.before(command, turn.as_ref())?;
        let mut result = Ok(());
        if turn.as_ref().is_some_and(|turn| turn.unit.has_hooks()) {
            // A hook may have built anew a file that the plan rests on.
            result = self.check_can_apply(planned);
        }
        root.after(command, turn.as_ref(), result.and_then(|()| self.carry_out(plan, options, observer)))
    }

    fn carry_out(&mut self, plan: &Plan, options: &ApplyOptions, observer: &mut dyn Observer) -> Fallible<()> {
        let root = self.held.root;
        self.begin_apply(plan)?;
        root.options.log.info(format_args!("applying a plan of {} objects", plan.changes.len()));
        past_provisioners::record(root, &self.held.config, self.held.session.state());

        plan.fingerprints.meanwhile.iter().for_each(|fingerprints| self.held.session.keep_fingerprints(fingerprints));
        let mut stopwatch = crate::durations::Stopwatch::new(observer);
        let applied = panic::catch_unwind(AssertUnwindSafe(|| {
            let (mut ledger, inputs) = self.held.ledger_and_inputs();
            with_deep_stack(|| self.engine.apply(plan, inputs, &mut ledger, &mut stopwatch))
        }));
        stopwatch.save(root.env());
        observer.end();
        // The panic hook has reported the cause.
        let mut diagnostics =
            applied.unwrap_or_else(|_| error("The apply was cut short", "What was done so far is saved."));
        if let (Some(fingerprints), false) = (&plan.fingerprints.afterwards, diagnostics.has_errors()) {
            self.held.session.keep_fingerprints(fingerprints);
        }
        diagnostics.collect(self.held.save());
        diagnostics.extend(pending::warning_for_state(&self.held.session, root.frontend.program()));
        self.note_interrupt(&mut diagnostics);
        root.frontend.check(diagnostics)?;
        if plan.mode == PlanMode::Destroy && !options.suppress_forget_errors {
            check_nothing_is_left(plan)?;
        }
        Ok(())
    }

    pub(crate) fn check_can_apply(&self, planned: &Planned) -> Fallible<()> {
        if planned.diagnostics.has_errors() {
            return Err(planned.diagnostics.clone());
        }
        require_complete(&planned.plan)?;
        if !Arc::ptr_eq(&planned.basis, &self.basis) {
            let detail = "It was made under another lock, or before the last apply. Plan again.";
            return Err(error("The plan is stale", detail));
        }
        let root = self.held.root;
        // A fresh checkout may have taken its place while the plan waited for approval.
        root.directory.check_is_in_place(root.env())?;
        root.require_same_unit_files(&planned.plan)?;
        root.frontend.check(with_deep_stack(|| self.engine.changed_files(&planned.plan)))
    }

    fn begin_apply(&mut self, plan: &Plan) -> Fallible<()> {
        self.basis = Arc::default();
        let begun = with_deep_stack(|| self.held.session.begin_apply(plan.changes_objects()));
        let warnings = self.held.session.take_warnings();
        if !warnings.is_empty() {
            self.held.root.frontend.notice(Notice::BeforeApply(warnings.into_iter().collect()));
        }
        Ok(begun?)
    }
}

pub fn require_complete<'a>(plans: impl Into<orogen_plan::Plans<'a>>) -> Fallible<()> {
    if plans.into().errored() {
        return Err(error("Cannot apply incomplete plan", "Planning failed, so this plan can only be shown."));
    }
    Ok(())
}

fn check_nothing_is_left(plan: &Plan) -> Fallible<()> {
    let mut list = String::new();
    for change in &plan.changes {
        if let Some(Reason::ForgetBecauseDestroyDisabled | Reason::ForgetBecauseDestroyDisabledInState) = change.reason
        {
            list += &format!("\n  - {}", change.addr);
        }
    }
    if list.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "These objects have left the state and still exist. The option -suppress-forget-errors accepts that.{list}"
    );
    Err(error("The destroy left forgotten objects behind", detail))
}
