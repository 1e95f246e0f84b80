//! `apply` and `destroy` on many roots.

use orogen_plan::{Observer, Plan, PlanMode, Plans};
use orogen_project::{
    Account, Fate, LockedRoots, PlanOptions, PlannedRoots, Purpose, RootsReview, SavedRoots, Verdict, Watcher,
};
use orogen_render::Tally;
use orogen_syntax::Diagnostics;
use serde_json::json;

use super::{ApplyFlags, ask_for_approval, declined, say_complete, warn_of_deferred};
use crate::context::Context;
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::run_flags::PlanningFlags;
use crate::ui::{BOLD, RootsView, Ui};

impl ApplyFlags {
    pub(super) fn plan_and_apply_all(
        &self,
        context: &Context,
        options: impl Fn(&PlanningFlags) -> Fallible<PlanOptions>,
    ) -> Outcome {
        let (ui, roots) = (&*context.ui, self.common.open_all(context, &self.roots)?);
        let options = self.planning.options_for_all(&roots, options)?;
        self.require_a_way_to_approve()?;
        let (mut locked, is_destroy) =
            (roots.lock(Purpose::Apply(options.common.mode))?, options.common.mode == PlanMode::Destroy);
        let review = TerminalReview { ui, view: RootsView::new(ui), flags: self };
        match locked.plan_and_apply(options, &self.options(), &review)? {
            (Verdict::Applied, account) => conclude(ui, &review.view, locked, account, is_destroy),
            (Verdict::Declined, _) => declined(ui, is_destroy),
        }
    }

    pub(super) fn apply_all_saved(&self, context: &Context, saved: SavedRoots) -> Outcome {
        if self.roots.narrows() {
            let detail = "A saved plan is carried out whole: -root and -affected belong to the plan command.";
            return Err(error("Incompatible options", detail));
        }
        let (ui, roots) = (&*context.ui, self.common.open_all(context, &self.roots)?);
        saved.pending_warnings(ui.style().program).into_iter().for_each(|warning| ui.warn(warning));
        let (locked, planned) = roots.resume(saved)?;
        let plans = planned.plans();
        if self.summary {
            ui.print(orogen_render::plan_summary(&plans, &ui.style()));
        }
        for root in &plans.roots {
            ui.json_for(root.name, |stream| stream.planned_changes(root.plan));
        }
        self.apply_one_round_of_all(ui, locked, &planned, false)
    }

    pub(super) fn apply_one_round_of_all(
        &self,
        ui: &Ui,
        mut locked: LockedRoots,
        planned: &PlannedRoots,
        destroy: bool,
    ) -> Outcome {
        // While there is still time to interrupt.
        ui.report(Diagnostics::new());
        let view = RootsView::new(ui);
        let account = locked.apply(planned, &self.options(), &view)?;
        if planned.plans().has_deferred() {
            warn_of_deferred(ui);
        }
        conclude(ui, &view, locked, account, destroy)
    }
}

struct TerminalReview<'a> {
    ui: &'a Ui,
    view: RootsView<'a>,
    flags: &'a ApplyFlags,
}

impl Watcher for TerminalReview<'_> {
    fn observer<'a>(&'a self, root: &'a str, applying: Option<&'a Plan>) -> Box<dyn Observer + 'a> {
        self.view.observer(root, applying)
    }
}

impl RootsReview for TerminalReview<'_> {
    fn show(&self, plans: &Plans) {
        self.view.show_plans(plans, self.flags.summary);
        self.ui.flush();
    }

    fn needs_approval(&self) -> bool {
        !self.flags.auto_approve
    }

    fn approve(&self, plans: &Plans) -> Fallible<bool> {
        let count = plans.all().filter(|plan| plan.is_applyable()).count();
        ask_for_approval(self.ui, plans.mode(), &format!(" in {count} root{}", if count == 1 { "" } else { "s" }))
    }
}

/// Ends with what became of each root, after the errors, so that it is the last thing on the screen.
fn conclude(ui: &Ui, view: &RootsView, locked: LockedRoots, account: Account, destroy: bool) -> Outcome {
    let Account { fates, mut errors } = account;
    for (root, outputs) in locked.outputs() {
        ui.json_for(root, |stream| stream.outputs(&outputs));
    }
    errors.collect(locked.unlock());
    let has_failed = errors.has_errors();
    ui.report(errors);
    fates.iter().for_each(|(root, _)| ui.give_account(root));
    let (width, mut total) = (fates.iter().map(|(root, _)| root.chars().count()).max().unwrap_or(0), Tally::default());
    ui.line("");
    for (root, fate) in &fates {
        let tally = view.tally(root);
        total.add(&tally);
        let counts = tally.counts(destroy, ui.style().dialect);
        let (status, text) = match fate {
            Fate::Applied if tally == Tally::default() => ("applied", "applied: no object changed.".to_owned()),
            Fate::Applied => ("applied", format!("applied: {counts}")),
            Fate::Failed => ("failed", format!("failed: {counts}")),
            Fate::Skipped(failed) => ("skipped", format!("skipped, because {failed} failed.")),
            Fate::NotStarted => ("not_started", "not started.".to_owned()),
        };
        ui.line(format_args!("{}  {text}", ui.paint(BOLD, format_args!("{root:width$}"))));
        ui.json_for(root, |stream| {
            stream.message("info", "root_result", &format!("{root} {text}"), json!({"status": status}))
        });
    }
    if has_failed {
        return Ok(Exit::FAILURE);
    }
    say_complete(ui, &total, destroy);
    Ok(Exit::SUCCESS)
}
