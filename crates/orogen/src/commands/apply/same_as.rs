//! `orogen apply -same-as`: a new plan, applied on the strength of an older one's approval.

use std::path::Path;

use orogen_plan::{Comparison, PlanMode};
use orogen_project::{PlanOptions, Purpose, SavedRoots};
use orogen_render::Style;

use super::ApplyFlags;
use crate::context::Context;
use crate::outcome::{Fallible, Outcome, error};
use crate::run_flags::PlanningFlags;
use crate::ui::{RootsView, Ui};

impl ApplyFlags {
    /// It is one round: nobody has approved what a deferred block will do.
    pub(super) fn apply_if_same(&self, context: &Context, path: &Path) -> Outcome {
        let ui = &*context.ui;
        ui.allow_input(self.common.input.input && !self.common.json.json);
        let open_all = || self.roots.open(context, self.common.options(context));
        if let Some(approved) = SavedRoots::read(&context.env, path, open_all)? {
            return self.apply_all_if_same(context, &approved, path);
        }
        let (root, options) = (self.common.open(context)?, options(context, &self.planning)?);
        let approved = root.read_plan(path)?;
        if self.roots.is_given() {
            return Err(error(
                "Not a plan of many roots",
                format!("{} was not saved by \"plan -all\".", path.display()),
            ));
        }
        let locked = root.lock(Purpose::Apply(options.mode))?;
        let planned = locked.plan(&options, &mut ui.observer(None))?;
        ui.check(planned.diagnostics.clone())?;
        require_same(ui, &[locked.compare(&approved, &planned.plan)?], path)?;
        ui.show_plan(&planned.plan, self.summary);
        self.apply_one_round(context, locked, planned, options.mode == PlanMode::Destroy)
    }

    /// Unless the flags choose roots, it plans those of the approved plan.
    fn apply_all_if_same(&self, context: &Context, approved: &SavedRoots, path: &Path) -> Outcome {
        let (ui, roots) = (&*context.ui, self.common.open_all(context, &self.roots)?);
        if !self.roots.is_given() {
            roots.narrow(&approved.plans().roots.iter().map(|root| root.name).collect())?;
        }
        let options = self.planning.options_for_all(&roots, |flags| options(context, flags))?;
        let (locked, view) = (roots.lock(Purpose::Apply(options.common.mode))?, RootsView::new(ui));
        let planned = locked.plan(&options, &view)?;
        ui.check(planned.diagnostics.clone())?;
        require_same(ui, &locked.compare(approved, &planned)?, path)?;
        view.show_plans(&planned.plans(), self.summary);
        self.apply_one_round_of_all(ui, locked, &planned, options.common.mode == PlanMode::Destroy)
    }
}

fn options(context: &Context, flags: &PlanningFlags) -> Fallible<PlanOptions> {
    Ok(PlanOptions { with_recipes: true, ..flags.options(&context.env)? })
}

fn require_same(ui: &Ui, comparisons: &[Comparison], path: &Path) -> Fallible<()> {
    if comparisons.iter().all(|comparison| comparison.mismatches.is_empty()) {
        return Ok(());
    }
    ui.print(orogen_render::mismatch_text(comparisons, &ui.style()));
    ui.json(|stream| {
        stream.log(orogen_render::mismatch_text(comparisons, &Style { color: false, ..ui.style() }).trim())
    });
    let detail =
        format!("Its changes are not those of {}, so nothing was applied. Plan and review again.", path.display());
    Err(error("The new plan differs from the approved one", detail))
}
