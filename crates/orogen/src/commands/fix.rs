//! `orogen fix`

use clap::Args;
use orogen_plan::{PlanMode, Silent};
use orogen_project::{PlanOptions, Proposal, Purpose, Roots, RootsPlanOptions};

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, Fallible, Outcome};
use crate::roots_flags::RootsFlags;
use crate::run_flags::QuietFlags;

const PARTIAL: &str = "Some blocks could not be planned yet, so another fix may find more.";

/// Writes the moved and removed blocks that a plan's hints and warnings propose, and prints them for review.
///
/// They go into a new file in the root module, or in the local module that a rename lies in. No other file changes, and
/// neither does the state. It ends with the objects that the plan would still destroy.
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
        let (ui, flags) = (&context.ui, self.common.into_operation_flags());
        let (proposal, commands) = match self.roots.is_given() {
            true => propose_for_all(context, &flags.open_all(context, &self.roots)?, !self.refresh)?,
            false => (flags.open(context)?.propose_fixes(!self.refresh)?, Vec::new()),
        };
        let texts: Vec<_> = proposal.texts().collect();
        for (dir, text) in &texts {
            if !self.dry_run {
                let path = Proposal::write(&context.env, dir, text)?;
                ui.print(format!("{text}\nWrote these blocks to {}. Review them, then plan again.\n", path.display()));
            } else if *dir == "." && texts.len() == 1 {
                ui.data().put(text);
            } else {
                ui.data().put(format!("# In {dir}\n{text}\n"));
            }
        }
        if texts.is_empty() && commands.is_empty() {
            ui.line("Nothing to fix.");
        }
        // As comments, so that the output of -dry-run stays a valid file.
        for (title, lines) in [
            ("These objects look as if they have moved to another root. To keep them, run:", &commands),
            ("The plan still destroys:", &proposal.destroyed),
        ] {
            if !lines.is_empty() {
                ui.line(format_args!("\n# {title}"));
                lines.iter().for_each(|line| ui.line(format_args!("#   {line}")));
            }
        }
        if proposal.is_partial && !texts.is_empty() {
            ui.line(format_args!("\n# {PARTIAL}"));
        }
        Ok(Exit::SUCCESS)
    }
}

/// With the commands that move objects between roots, which no block can.
fn propose_for_all(context: &Context, roots: &Roots, skip_refresh: bool) -> Fallible<(Proposal, Vec<String>)> {
    let locked = roots.lock(Purpose::Plan(PlanMode::Normal))?;
    let common = PlanOptions { skip_refresh, allow_deferral: true, ..PlanOptions::default() };
    let planned = locked.plan(&RootsPlanOptions { common, ..RootsPlanOptions::default() }, &Silent)?;
    planned.diagnostics.clone().into_result(())?;
    let proposal = locked.propose_fixes(&planned);
    locked.unlock()?;
    let (plans, style) = (planned.plans(), context.ui.style());
    let hints = plans.all().flat_map(|plan| &plan.hints);
    Ok((proposal, hints.filter_map(|hint| orogen_render::move_command(hint, &style)).collect()))
}
