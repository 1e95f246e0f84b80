//! `orogen why`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::Target;
use orogen_config::Config;
use orogen_plan::{Plan, Silent};
use orogen_project::{Planned, Purpose};
use orogen_render::Explanation;

use crate::command::Run;
use crate::context::Context;
use crate::flags::JsonDocumentFlags;
use crate::outcome::{Exit, OrError, Outcome, error};
use crate::run_flags::{PlanningFlags, QuietFlags};
use crate::ui::Ui;

/// Prints the chain of causes behind a planned change, each with its file and line. It changes nothing.
///
/// The chain leads through locals, variables, modules and other changes to its root: an edited argument, a variable,
/// drift or a flag. It shows no values.
#[derive(Args)]
pub struct Why {
    /// A resource instance, or a resource or module for all of its changes
    #[arg(value_name = "ADDRESS")]
    address: String,
    /// Explain a saved plan instead of making one
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    common: QuietFlags,
    #[command(flatten)]
    planning: PlanningFlags,
}

impl Run for Why {
    fn run(self, context: &Context) -> Outcome {
        let target: Target = self.address.parse().or_error(format!("Invalid address {:?}", self.address))?;
        let (flags, options) = (self.common.into_operation_flags(), self.planning.options(&context.env)?);
        let root = flags.open(context)?;
        if let Some(path) = &self.plan {
            if self.planning.is_any_given() {
                return Err(error(
                    "Incompatible options",
                    "A saved plan is explained as it is, with no planning options.",
                ));
            }
            let saved = root.read_plan(path)?;
            let config = saved.config()?;
            let outcome = explain(&context.ui, &self.format, &saved.plan, &config, &target);
            context.runtime.discard((saved, config));
            return outcome;
        }
        let locked = root.lock(Purpose::Plan(options.mode))?;
        let Planned { plan, diagnostics, .. } = locked.plan(&options, &mut Silent)?;
        let config = locked.config().clone();
        locked.unlock()?;
        // A failed plan may still tell why: prevent_destroy refuses a change that is fully planned.
        let outcome = explain(&context.ui, &self.format, &plan, &config, &target);
        context.runtime.discard(plan);
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        outcome
    }
}

fn explain(ui: &Ui, format: &JsonDocumentFlags, plan: &Plan, config: &Config, target: &Target) -> Outcome {
    let Some(explanation) = Explanation::new(plan, config, target) else {
        return Err(error("No such instance", format!("Neither the plan nor the state has anything at {target}.")));
    };
    format.write(ui, |out| explanation.json(out).or_error("Cannot write the explanation"))?;
    if !format.json {
        ui.data().put(explanation.text(&ui.style()));
    }
    Ok(Exit::SUCCESS)
}
