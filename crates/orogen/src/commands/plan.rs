//! `orogen plan`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use orogen_plan::PlanMode;
use orogen_syntax::Diagnostic;

use super::Run;
use crate::context::Context;
use crate::operation::{Operation, OperationFlags, PlanningFlags, SavedPlan};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::process::keep_until_exit;
use crate::ui::{Ui, in_automation};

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
}

impl Run for Plan {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let workdir = self.common.open(context)?;
        let mut options = self.planning.options()?;
        if let Some(path) = &self.generate_config_out {
            if path.symlink_metadata().is_ok() {
                return Err(error(
                    "Target generated file already exists",
                    format!("Remove {}, or choose another name.", path.display()),
                ));
            }
            options.generate_config = true;
        }
        let operation =
            Operation::start(&workdir, &self.common, options.mode != PlanMode::Destroy, "OperationTypePlan")?;
        let (plan, mut diagnostics) = operation.plan(&options);
        operation.warn_of_pending(plan.as_ref());
        let Some(mut plan) = plan else { return Err(diagnostics) };

        // Configuration is generated even when the plan failed, since it is what the user must mend.
        if let Some(path) = &self.generate_config_out
            && let Some(text) = orogen_render::generate_config(&mut plan, operation.config, &ui.style)
            && diagnostics.collect(write_new(path, &text)).is_some()
        {
            let detail = format!("Review the blocks in {} before you apply them.", path.display());
            ui.warn(Diagnostic::warning("Configuration was generated", detail));
        }
        let plan = keep_until_exit(plan);
        if let Some(path) = &self.out {
            diagnostics.collect(SavedPlan::write(&operation, plan, path));
        }
        operation.show_as(plan, if self.summary { orogen_render::plan_summary } else { orogen_render::plan_text });
        diagnostics.collect(operation.finish());
        ui.check(diagnostics)?;
        ui.report(Default::default());
        if plan.is_applyable() && !in_automation() {
            self.suggest_next_step(ui);
        }
        Ok(if self.detailed_exitcode && plan.is_applyable() { Exit::CHANGES } else { Exit::SUCCESS })
    }
}

impl Plan {
    fn suggest_next_step(&self, ui: &Ui) {
        // Tools that post plans to pull requests cut the text at this rule.
        ui.print(orogen_render::rule(&ui.style));
        match &self.out {
            Some(path) => ui.line(format_args!(
                "\nSaved the plan to: {}\n\nTo carry out exactly these actions, run:\n    {} apply {path:?}",
                path.display(),
                ui.style.program
            )),
            None => ui.line("\nNote: This plan was not saved with -out, so an apply will plan afresh."),
        }
    }
}

fn write_new(path: &Path, text: &str) -> Fallible<()> {
    let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.or_error(format!("Cannot write {}", path.display()))
}
