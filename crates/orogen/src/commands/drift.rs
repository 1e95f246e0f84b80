//! `orogen drift`

use clap::Args;
use orogen_plan::{PlanMode, Plans, Silent};
use orogen_project::{LockOptions, PlanOptions, Purpose, RootOptions, RootsPlanOptions};
use orogen_syntax::Diagnostics;

use crate::call_flags::CallFlags;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{InputFlag, JsonDocumentFlags, StateFlag, VariableFlags};
use crate::outcome::{Exit, OrError, Outcome, error};
use crate::roots_flags::{RootsFlags, refuse_at_the_top};
use crate::ui::Ui;

/// Reports what was changed outside the configuration. It takes no lock and writes no state.
///
/// It exits with 2 if an apply would undo such a change or an object has vanished, or else with 1 on an error, and otherwise
/// with 0. Code that is not applied yet does not count.
#[derive(Args)]
pub struct Drift {
    /// Print Markdown, for an issue or a chat
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Drift {
    fn run(self, context: &Context) -> Outcome {
        if self.markdown && self.format.json {
            return Err(error("Incompatible options", "Give only one of -json and -markdown."));
        }
        let (ui, purpose) = (&context.ui, Purpose::Plan(PlanMode::Normal));
        let options = self.calls.added_to(context, self.variables.options());
        let options = RootOptions { state: self.state.paths(), lock: LockOptions::Skip, ..options };
        // Code that is not applied yet may leave a count unknown, or replace what is guarded.
        let common = PlanOptions { allow_deferral: true, ignore_prevent_destroy: true, ..PlanOptions::default() };
        ui.allow_input(self.input.input);
        if self.roots.is_given() {
            let roots = self.roots.open(context, options)?;
            let planned = roots.lock(purpose)?.plan(&RootsPlanOptions { common, ..Default::default() }, &Silent)?;
            return self.report(ui, &planned.plans(), planned.diagnostics.clone());
        }
        if self.state.state.is_none() {
            refuse_at_the_top(context, "drift")?;
        }
        let planned = context.open(options)?.lock(purpose)?.plan(&common, &mut Silent)?;
        self.report(ui, &(&planned.plan).into(), planned.diagnostics.clone())
    }
}

impl Drift {
    /// The plan's own warnings are about code that is not applied yet.
    fn report(&self, ui: &Ui, plans: &Plans, mut diagnostics: Diagnostics) -> Outcome {
        self.format.write(ui, |out| orogen_render::drift_json(out, plans).or_error("Cannot write the report"))?;
        if !self.format.json {
            let view = if self.markdown { orogen_render::drift_markdown } else { orogen_render::drift_text };
            ui.data().put(view(plans, &ui.style()));
        }
        diagnostics.retain(|diagnostic| diagnostic.is_error());
        // Drift must not go unreported because something else failed.
        if plans.all().flat_map(|plan| plan.outside_changes()).any(|outside| outside.is_alarming()) {
            ui.report(diagnostics);
            return Ok(Exit::CHANGES);
        }
        diagnostics.into_result(Exit::SUCCESS)
    }
}
