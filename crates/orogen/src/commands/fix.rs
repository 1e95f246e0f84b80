//! `orogen fix`

use std::path::Path;

use clap::Args;
use orogen_plan::{PlanMode, Silent};
use orogen_project::{PlanOptions, Purpose, Roots, RootsPlanOptions};

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::roots_flags::RootsFlags;
use crate::run_flags::QuietFlags;
use crate::ui::Ui;

const PARTIAL: &str = "Some blocks could not be planned yet, so another fix may find more.";

/// Writes the moved and removed blocks that a plan's hints and warnings propose, and prints them for review.
///
/// They go into a new file in the root module. No other file changes, and neither does the state.
#[derive(Args)]
pub struct Fix {
    /// Print the blocks without writing them
    #[arg(long)]
    dry_run: bool,
    /// Trust the state instead of reading the real objects
    #[arg(long, default_value_t = true)]
    refresh: bool,
    #[command(flatten)]
    common: QuietFlags,
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Fix {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let flags = self.common.into_operation_flags();
        if self.roots.is_given() {
            return fix_all(ui, &flags.open_all(context, &self.roots)?, !self.refresh, self.dry_run);
        }
        let root = flags.open(context)?;
        let proposal = root.propose_fixes(!self.refresh)?;
        match proposal.text {
            None => ui.line("Nothing to fix."),
            Some(text) if self.dry_run => ui.data().put(text),
            Some(text) => {
                let path = root.write_fixes(&text)?;
                say_written(ui, &path, &text);
                if proposal.is_partial {
                    ui.line(PARTIAL);
                }
            }
        }
        Ok(Exit::SUCCESS)
    }
}

fn say_written(ui: &Ui, path: &Path, text: &str) {
    ui.print(format!("{text}\nWrote these blocks to {}. Review them, then plan again.\n", path.display()));
}

fn fix_all(ui: &Ui, roots: &Roots, skip_refresh: bool, dry_run: bool) -> Outcome {
    let locked = roots.lock(Purpose::Plan(PlanMode::Normal))?;
    let common = PlanOptions { skip_refresh, allow_deferral: true, ..PlanOptions::default() };
    let planned = locked.plan(&RootsPlanOptions { common, ..RootsPlanOptions::default() }, &Silent)?;
    planned.diagnostics.clone().into_result(())?;
    let proposals = locked.fix(&planned, !dry_run)?;
    locked.unlock()?;
    for (path, text) in &proposals {
        if dry_run {
            ui.data().put(format!("# In {}\n{text}\n", path.display()));
        } else {
            say_written(ui, path, text);
        }
    }
    // No block can move an object into another state.
    let plans = planned.plans();
    let commands: Vec<_> = plans
        .all()
        .flat_map(|plan| &plan.hints)
        .filter_map(|it| orogen_render::move_command(it, &ui.style()))
        .collect();
    if !commands.is_empty() {
        ui.line("# These objects look as if they have moved to another root. To keep them, run:");
        commands.iter().for_each(|command| ui.line(format_args!("#   {command}")));
    } else if proposals.is_empty() {
        ui.line("Nothing to fix.");
    } else if plans.has_deferred() && !dry_run {
        ui.line(PARTIAL);
    }
    Ok(Exit::SUCCESS)
}
