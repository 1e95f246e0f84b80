//! `orogen plan`

use std::path::PathBuf;

use clap::Args;
use orogen_project::{Fallible, PlanOptions, Planned, Purpose};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::command::Run;
use crate::context::Context;
use crate::generated_file;
use crate::outcome::{Exit, Outcome};
use crate::roots_flags::{RootsFlags, not_for_many, refuse_at_the_top};
use crate::run_flags::{OperationFlags, PlanningFlags};
use crate::ui::{RootsView, Ui};

/// Compares the configuration with the real objects, and shows what an apply would change. It changes nothing.
///
/// Each change is marked: + create, - destroy, ~ update in place, -/+ destroy and then create a replacement, +/- create
/// a replacement and then destroy, <= read during apply, and a dot for an object that is forgotten but not destroyed.
#[derive(Args)]
pub struct Plan {
    /// Save the plan, for `apply FILE` to carry out exactly
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 2 if there are changes, 0 if there are none and 1 on an error
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write resource blocks to a new FILE for the import blocks that have none
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<PathBuf>,
    /// Show one line for each change instead of its diff
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    common: OperationFlags,
    #[command(flatten)]
    planning: PlanningFlags,
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Plan {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        if self.roots.is_given() {
            return self.plan_all(context);
        }
        let root = self.common.open(context)?;
        if self.common.state.state.is_none() {
            refuse_at_the_top(context, "plan")?;
        }
        let mut options = self.options(context, &self.planning)?;
        if let Some(path) = &self.generate_config_out {
            generated_file::require_absent(&context.env, path)?;
            options.generate_config = true;
        }
        let locked = root.lock(Purpose::Plan(options.mode))?;
        let planned = locked.plan(&options, &mut ui.observer(None));
        locked.warn_of_pending(planned.as_ref().ok().map(|planned| &planned.plan));
        let Planned { mut plan, mut diagnostics, .. } = planned?;

        // Configuration is generated even when the plan failed, since it is what the user must mend.
        if let Some(path) = &self.generate_config_out
            && let Some(text) = orogen_render::generate_config(
                &mut plan,
                locked.config(),
                &ui.style(),
                &path.to_string_lossy(),
                &mut diagnostics,
            )
            && diagnostics.collect(generated_file::write(&context.env, path, &text)).is_some()
        {
            let detail = format!("Review the blocks in {} before you apply them.", path.display());
            ui.warn(Diagnostic::warning("Configuration was generated", detail));
        }
        if let Some(path) = &self.out {
            diagnostics.collect(locked.save_plan(&plan, path));
        }
        ui.show_plan(&plan, self.summary);
        ui.flush();
        diagnostics.collect(locked.unlock());
        let has_changes = plan.is_applyable();
        context.runtime.discard(plan);
        self.conclude(ui, diagnostics, has_changes)
    }
}

impl Plan {
    fn options(&self, context: &Context, flags: &PlanningFlags) -> Fallible<PlanOptions> {
        Ok(PlanOptions { with_recipes: self.out.is_some(), ..flags.options(&context.env)? })
    }

    fn plan_all(&self, context: &Context) -> Outcome {
        if self.generate_config_out.is_some() {
            return Err(not_for_many("-generate-config-out is"));
        }
        let (ui, roots) = (&*context.ui, self.common.open_all(context, &self.roots)?);
        let options = self.planning.options_for_all(&roots, |flags| self.options(context, flags))?;
        let (locked, view) = (roots.lock(Purpose::Plan(options.common.mode))?, RootsView::new(ui));
        let planned = locked.plan(&options, &view)?;
        locked.warn_of_pending(&planned);
        let (plans, mut diagnostics) = (planned.plans(), planned.diagnostics.clone());
        if let Some(path) = &self.out {
            diagnostics.collect(locked.save_plan(&planned, path));
        }
        view.show_plans(&plans, self.summary);
        ui.flush();
        diagnostics.collect(locked.unlock());
        self.conclude(ui, diagnostics, plans.is_applyable())
    }

    fn conclude(&self, ui: &Ui, diagnostics: Diagnostics, has_changes: bool) -> Outcome {
        ui.check(diagnostics)?;
        ui.report(Diagnostics::new());
        if has_changes && !ui.in_automation {
            self.suggest_next_step(ui);
        }
        Ok(if self.detailed_exitcode && has_changes { Exit::CHANGES } else { Exit::SUCCESS })
    }

    fn suggest_next_step(&self, ui: &Ui) {
        // Tools that post plans to pull requests cut the text at this rule.
        ui.print(orogen_render::rule(&ui.style()));
        match &self.out {
            Some(path) => ui.line(format_args!(
                "\nSaved the plan to: {}\n\nTo carry out exactly these actions, run:\n    {} apply \"{}\"",
                path.display(),
                ui.style().program,
                path.display()
            )),
            None => ui.line("\nNote: This plan was not saved with -out, so an apply will plan afresh."),
        }
    }
}
