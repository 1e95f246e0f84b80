//! `orogen apply`, and the two commands that are special cases of it: `destroy` and `refresh`.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use clap::Args;
use orogen_engine::PlanOptions;
use orogen_plan::{Change, Plan, PlanMode, Reason};
use orogen_render::Tally;
use orogen_state::DEFAULT_WORKSPACE;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Run;
use crate::context::Context;
use crate::operation::{Operation, OperationFlags, PlanningFlags, SavedPlan, TargetFlags};
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::process::keep_until_exit;
use crate::ui::{SUCCESS, Ui};
use crate::workdir::Workdir;

/// Makes the real objects match the configuration.
///
/// Given a saved plan, it carries out exactly that plan and asks nothing. Otherwise it makes a plan, shows it and
/// waits for approval.
#[derive(Args)]
pub struct Apply {
    /// A file from `plan -out`
    #[arg(value_name = "PLAN")]
    saved: Option<PathBuf>,
    #[command(flatten)]
    flags: ApplyFlags,
}

/// Destroys every object in the state, after approval. The same as `apply -destroy`.
#[derive(Args)]
pub struct Destroy {
    #[command(flatten)]
    flags: ApplyFlags,
}

#[derive(Args)]
struct ApplyFlags {
    /// Do not ask for approval
    #[arg(long)]
    auto_approve: bool,
    /// Let a destroy succeed although it leaves the objects whose lifecycle says `destroy = false`
    #[arg(long)]
    suppress_forget_errors: bool,
    #[command(flatten)]
    common: OperationFlags,
    #[command(flatten)]
    planning: PlanningFlags,
}

/// Updates the state to match the real objects, without asking. `apply -refresh-only` shows the changes first.
#[derive(Args)]
pub struct Refresh {
    #[command(flatten)]
    common: OperationFlags,
    #[command(flatten)]
    targets: TargetFlags,
}

impl Run for Apply {
    fn run(self, context: &Context) -> Outcome {
        let workdir = self.flags.common.open(context)?;
        let options = self.flags.planning.options()?;
        match &self.saved {
            Some(path) => apply_saved(&workdir, &self.flags.common, &options, path),
            None => plan_and_apply(&workdir, &self.flags, options),
        }
    }
}

impl Run for Destroy {
    fn run(self, context: &Context) -> Outcome {
        plan_and_apply(&self.flags.common.open(context)?, &self.flags, self.flags.planning.destroy_options()?)
    }
}

impl Run for Refresh {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let workdir = self.common.open(context)?;
        let options = PlanOptions { mode: PlanMode::RefreshOnly, ..self.targets.options()? };
        let mut operation = Operation::start(&workdir, &self.common, false, "OperationTypeRefresh")?;
        if !operation.session.state().has_managed_objects() {
            ui.warn(Diagnostic::warning("Empty or non-existent state", "The state holds no objects to refresh."));
        }
        let Some(plan) = ui.accept(operation.plan(&options))? else { return Ok(Exit::FAILURE) };
        operation.apply(keep_until_exit(plan), &mut Tally::default())?;
        ui.report(Default::default());
        show_outputs(ui, &operation);
        operation.finish().map(|()| Exit::SUCCESS)
    }
}

fn plan_and_apply(workdir: &Workdir, flags: &ApplyFlags, mut options: PlanOptions) -> Outcome {
    let ui = &workdir.context.ui;
    if flags.common.json.json && !flags.auto_approve {
        return Err(error("Plan file or auto-approve required", "With -json, nobody can be asked for approval."));
    }
    let mut operation =
        Operation::start(workdir, &flags.common, options.mode != PlanMode::Destroy, "OperationTypeApply")?;
    let mut tally = Tally::default();
    let mut earlier_rounds = HashSet::new();
    // One round, unless -allow-deferral left something for the next.
    loop {
        let (plan, diagnostics) = operation.plan(&options);
        let will_ask = !flags.auto_approve && plan.as_ref().is_some_and(Plan::is_applyable);
        if will_ask || diagnostics.has_errors() {
            operation.warn_of_pending(plan.as_ref());
        }
        let Some(plan) = plan.map(keep_until_exit) else { return Err(diagnostics) };
        // Something that changes in every run would keep the same blocks deferred for ever.
        let deferred: BTreeSet<_> = plan.deferred.iter().map(|block| (&block.addr, &block.reason)).collect();
        if !plan.errored && !earlier_rounds.insert(deferred) {
            return Err(no_progress(plan));
        }
        operation.show(plan);
        ui.check(diagnostics)?;
        if will_ask && !ask_for_approval(workdir, plan)? {
            ui.line(if plan.mode == PlanMode::Destroy { "Destroy cancelled." } else { "Apply cancelled." });
            return Ok(Exit::FAILURE);
        }
        operation.apply(plan, &mut tally)?;
        if !flags.suppress_forget_errors {
            check_nothing_is_left(plan)?;
        }
        if plan.deferred.is_empty() {
            return conclude(ui, operation, &tally, options.mode == PlanMode::Destroy);
        }
        if !plan.changes.iter().any(|change| change.action.puts() || change.action.deletes()) {
            return Err(no_progress(plan));
        }
        options.replace.retain(|addr| plan.changes_of(addr).is_empty());
    }
}

fn no_progress(plan: &Plan) -> Diagnostics {
    let blocks: String = plan.deferred.iter().map(|block| format!("\n  - {}: {}", block.addr, block.reason)).collect();
    error("Deferred blocks cannot be resolved", format!("Another round would settle none of these:{blocks}"))
}

fn apply_saved(workdir: &Workdir, flags: &OperationFlags, options: &PlanOptions, path: &Path) -> Outcome {
    let ui = &workdir.context.ui;
    if !(options.targets.is_empty()
        && options.excludes.is_empty()
        && options.replace.is_empty()
        && options.invoke.is_empty())
    {
        let detail =
            "A saved plan is carried out as it is: -target, -exclude, -replace and -invoke belong to the plan command.";
        ui.warn(Diagnostic::warning("Planning options have no effect", detail));
    }
    let saved = keep_until_exit(SavedPlan::read(workdir, path)?);
    let mut operation = saved.resume(workdir, flags)?;
    let mut tally = Tally::default();
    ui.print(orogen_render::pending_list(&saved.plan, &ui.style));
    // While there is still time to interrupt.
    ui.report(Default::default());
    ui.json(|stream| stream.planned_changes(&saved.plan));
    operation.apply(&saved.plan, &mut tally)?;
    if !saved.plan.deferred.is_empty() {
        ui.warn(Diagnostic::warning("Some blocks were deferred", "Plan and apply again to finish."));
    }
    conclude(ui, operation, &tally, false)
}

fn check_nothing_is_left(plan: &Plan) -> Fallible<()> {
    let is_kept = |change: &&Change| {
        matches!(
            change.reason,
            Some(Reason::ForgetBecauseDestroyDisabled | Reason::ForgetBecauseDestroyDisabledInState)
        )
    };
    let list: String = plan.changes.iter().filter(is_kept).map(|change| format!("\n  - {}", change.addr)).collect();
    if list.is_empty() || plan.mode != PlanMode::Destroy {
        return Ok(());
    }
    let detail = format!(
        "These objects have left the state and still exist. The option -suppress-forget-errors accepts that.{list}"
    );
    Err(error("The destroy left forgotten objects behind", detail))
}

/// Wrappers wait for these questions and for the line about 'yes'.
fn ask_for_approval(workdir: &Workdir, plan: &Plan) -> Fallible<bool> {
    let ui = &workdir.context.ui;
    let place = if workdir.workspace == DEFAULT_WORKSPACE {
        String::new()
    } else {
        format!(" in workspace {:?}", workdir.workspace)
    };
    let (question, effect) = match plan.mode {
        PlanMode::Normal => ("Do you want to perform these actions", "will carry out the plan above"),
        PlanMode::Destroy => {
            ("Do you really want to destroy all resources", "will destroy the objects above, for good")
        }
        PlanMode::RefreshOnly => {
            ("Would you like to update the state", "will record the changes above, and touch no object")
        }
    };
    ui.report(Default::default());
    let description = format!("{} {effect}.\nOnly 'yes' will be accepted to approve.", ui.style.product);
    ui.confirm(&format!("\n{question}{place}?"), &description, "Use -auto-approve, or apply a saved plan.")
}

fn conclude(ui: &Ui, operation: Operation, tally: &Tally, destroy: bool) -> Outcome {
    ui.report(Default::default());
    ui.line(format_args!("\n{}", ui.paint(SUCCESS, tally.applied_line(destroy))));
    ui.json(|stream| stream.applied(tally, destroy));
    if !destroy || !operation.session.state().outputs.is_empty() {
        show_outputs(ui, &operation);
    }
    operation.finish().map(|()| Exit::SUCCESS)
}

fn show_outputs(ui: &Ui, operation: &Operation) {
    let outputs = &operation.session.state().outputs;
    if ui.shows_text() && !outputs.is_empty() {
        ui.print(format!("\n{}\n\n{}", ui.paint(SUCCESS, "Outputs:"), orogen_render::outputs_text(outputs, &ui.style)));
    }
    ui.json(|stream| stream.outputs(outputs));
}
