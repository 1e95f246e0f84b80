//! `orogen apply`, and the two commands that are special cases of it: `destroy` and `refresh`.

mod roots;
mod same_as;

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_plan::{Observer, Plan, PlanMode};
use orogen_project::{ApplyOptions, Locked, PlanOptions, Planned, Purpose, Review, Root, SavedRoots, Verdict};
use orogen_render::Tally;
use orogen_state::DEFAULT_WORKSPACE;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::roots_flags::{RootsFlags, refuse_at_the_top};
use crate::run_flags::{OperationFlags, PlanningFlags, TargetFlags};
use crate::ui::{SUCCESS, Ui};

/// Makes the real objects match the configuration.
///
/// Given a saved plan, it carries out exactly that plan and asks nothing. Otherwise it makes a plan, shows it and
/// waits for approval.
#[derive(Args)]
pub struct Apply {
    /// A file from `plan -out`
    #[arg(value_name = "PLAN")]
    saved: Option<PathBuf>,
    /// Plan afresh, and apply without asking only if the changes are those of the saved plan FILE
    #[arg(long, value_name = "FILE")]
    same_as: Option<PathBuf>,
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
    /// Show one line for each change instead of its diff
    #[arg(long)]
    summary: bool,
    /// Let a destroy succeed although it leaves the objects whose lifecycle says `destroy = false`
    #[arg(long)]
    suppress_forget_errors: bool,
    #[command(flatten)]
    common: OperationFlags,
    #[command(flatten)]
    planning: PlanningFlags,
    #[command(flatten)]
    roots: RootsFlags,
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
        let flags = &self.flags;
        match (&self.same_as, &self.saved) {
            (Some(_), Some(_)) => return Err(error("Incompatible options", "Give either a saved plan or -same-as.")),
            (Some(approved), None) => return flags.apply_if_same(context, approved),
            (None, _) => {}
        }
        let Some(path) = &self.saved else {
            return flags.plan_and_apply(context, "apply", |planning| planning.options(&context.env));
        };
        if flags.planning.shapes_the_steps() {
            let detail = "A saved plan is carried out as it is: -target, -exclude, -replace, -invoke and -by-instance belong to the \
                          plan command.";
            context.ui.warn(Diagnostic::warning("Planning options have no effect", detail));
        }
        let open_all = || RootsFlags::default().open(context, flags.common.options(context));
        context.ui.allow_input(flags.common.input.input && !flags.common.json.json);
        match SavedRoots::read(&context.env, path, open_all)? {
            Some(saved) => flags.apply_all_saved(context, saved),
            None if flags.roots.is_given() && context.env.path(path).exists() => Err(error(
                "Not a plan of many roots",
                format!("{} was not saved by \"plan -all\". Apply a single root's plan in that root.", path.display()),
            )),
            None => {
                let root = flags.common.open(context)?;
                flags.planning.options(&context.env)?;
                flags.apply_saved(context, &root, path)
            }
        }
    }
}

impl Run for Destroy {
    fn run(self, context: &Context) -> Outcome {
        self.flags.plan_and_apply(context, "destroy", |planning| planning.destroy_options(&context.env))
    }
}

impl Run for Refresh {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = self.common.open(context)?;
        let options =
            PlanOptions { mode: PlanMode::RefreshOnly, keep_outputs: true, ..self.targets.options(&context.env)? };
        let mut locked = root.lock(Purpose::Refresh)?;
        if !locked.state().has_managed_objects() {
            ui.warn(Diagnostic::warning("Empty or non-existent state", "The state holds no objects to refresh."));
        }
        let planned = locked.plan(&options, &mut ui.observer(None))?;
        ui.check(planned.diagnostics.clone())?;
        locked.apply(&planned, &ApplyOptions::default(), &mut ui.observer(Some(&planned.plan)))?;
        context.runtime.discard(planned);
        ui.report(Diagnostics::new());
        show_outputs(ui, &locked);
        ui.flush();
        locked.unlock()?;
        Ok(Exit::SUCCESS)
    }
}

impl ApplyFlags {
    fn options(&self) -> ApplyOptions {
        ApplyOptions { suppress_forget_errors: self.suppress_forget_errors }
    }

    /// `options` reads the planning flags as `command` does.
    fn plan_and_apply(
        &self,
        context: &Context,
        command: &str,
        options: impl Fn(&PlanningFlags) -> Fallible<PlanOptions>,
    ) -> Outcome {
        if self.roots.is_given() {
            return self.plan_and_apply_all(context, options);
        }
        let (ui, root, options) = (&*context.ui, self.common.open(context)?, options(&self.planning)?);
        self.require_a_way_to_approve()?;
        if self.common.state.state.is_none() {
            refuse_at_the_top(context, command)?;
        }
        let is_destroy = options.mode == PlanMode::Destroy;
        let mut locked = root.lock(Purpose::Apply(options.mode))?;
        let mut review = TerminalReview { ui, workspace: root.workspace(), flags: self, tally: Tally::default() };
        match locked.plan_and_apply(options, &self.options(), &mut review)? {
            Verdict::Applied => conclude(ui, locked, &review.tally, is_destroy),
            Verdict::Declined => declined(ui, is_destroy),
        }
    }

    fn require_a_way_to_approve(&self) -> Fallible<()> {
        if self.common.json.json && !self.auto_approve {
            return Err(error("Plan file or auto-approve required", "With -json, nobody can be asked for approval."));
        }
        Ok(())
    }

    fn apply_saved(&self, context: &Context, root: &Root, path: &Path) -> Outcome {
        let ui = &context.ui;
        let (locked, planned) = root.resume(root.read_plan(path)?)?;
        let (plan, style) = (&planned.plan, ui.style());
        ui.print(if self.summary {
            orogen_render::plan_summary(plan, &style)
        } else {
            orogen_render::pending_list(plan, &style)
        });
        ui.json(|stream| stream.planned_changes(plan));
        self.apply_one_round(context, locked, planned, false)
    }

    fn apply_one_round(&self, context: &Context, mut locked: Locked, planned: Planned, destroy: bool) -> Outcome {
        let (ui, plan, mut tally) = (&context.ui, &planned.plan, Tally::default());
        // While there is still time to interrupt.
        ui.report(Diagnostics::new());
        locked.apply(&planned, &self.options(), &mut ui.observer(Some(plan)).counting(&mut tally))?;
        if !plan.deferred.is_empty() {
            warn_of_deferred(ui);
        }
        context.runtime.discard(planned);
        conclude(ui, locked, &tally, destroy)
    }
}

struct TerminalReview<'a> {
    ui: &'a Ui,
    workspace: &'a str,
    flags: &'a ApplyFlags,
    /// Of all the rounds.
    tally: Tally,
}

impl Review for TerminalReview<'_> {
    fn observer<'a>(&'a mut self, applying: Option<&'a Plan>) -> Box<dyn Observer + 'a> {
        match applying {
            Some(_) => Box::new(self.ui.observer(applying).counting(&mut self.tally)),
            None => Box::new(self.ui.observer(None)),
        }
    }

    fn show(&mut self, plan: &Plan) {
        self.ui.show_plan(plan, self.flags.summary);
    }

    fn needs_approval(&self) -> bool {
        !self.flags.auto_approve
    }

    fn approve(&mut self, plan: &Plan) -> Fallible<bool> {
        let workspace = self.workspace;
        let place = if workspace == DEFAULT_WORKSPACE { String::new() } else { format!(" in workspace {workspace:?}") };
        ask_for_approval(self.ui, plan.mode, &place)
    }
}

/// Wrappers wait for these questions and for the line about 'yes'. `place` ends the question.
fn ask_for_approval(ui: &Ui, mode: PlanMode, place: &str) -> Fallible<bool> {
    let (question, effect) = match mode {
        PlanMode::Normal => ("Do you want to perform these actions", "will carry out the plan above"),
        PlanMode::Destroy => {
            ("Do you really want to destroy all resources", "will destroy the objects above, for good")
        }
        PlanMode::RefreshOnly => {
            ("Would you like to update the state", "will record the changes above, and touch no object")
        }
    };
    ui.report(Diagnostics::new());
    let description = format!("{} {effect}.\nOnly 'yes' will be accepted to approve.", ui.style().product);
    ui.confirm(&format!("\n{question}{place}?"), &description, "Use -auto-approve, or apply a saved plan.")
}

fn declined(ui: &Ui, destroy: bool) -> Outcome {
    ui.line(if destroy { "Destroy cancelled." } else { "Apply cancelled." });
    Ok(Exit::FAILURE)
}

fn warn_of_deferred(ui: &Ui) {
    ui.warn(Diagnostic::warning("Some blocks were deferred", "Plan and apply again to finish."));
}

fn say_complete(ui: &Ui, tally: &Tally, destroy: bool) {
    ui.line(format_args!("\n{}", ui.paint(SUCCESS, tally.applied_line(destroy, ui.style().dialect))));
    ui.json(|stream| stream.applied(tally, destroy));
}

fn conclude(ui: &Ui, locked: Locked, tally: &Tally, destroy: bool) -> Outcome {
    ui.report(Diagnostics::new());
    say_complete(ui, tally, destroy);
    if !destroy || !locked.state().outputs.is_empty() {
        show_outputs(ui, &locked);
    }
    ui.flush();
    locked.unlock()?;
    Ok(Exit::SUCCESS)
}

fn show_outputs(ui: &Ui, locked: &Locked) {
    let outputs = &locked.state().outputs;
    if ui.shows_text() && !outputs.is_empty() {
        ui.print(format!(
            "\n{}\n\n{}",
            ui.paint(SUCCESS, "Outputs:"),
            orogen_render::outputs_text(outputs, &ui.style())
        ));
    }
    ui.json(|stream| stream.outputs(outputs));
}
