//! `orogen why`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::Target;
use orogen_config::Config;
use orogen_plan::{Plan, PlanMode};
use orogen_render::Explanation;

use super::Run;
use crate::context::Context;
use crate::flags::JsonDocumentFlags;
use crate::operation::{Operation, PlanningFlags, QuietFlags, SavedPlan};
use crate::outcome::{Exit, OrError, Outcome, error};
use crate::process::keep_until_exit;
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
        let (flags, options) = (self.common.into_operation_flags(), self.planning.options()?);
        let workdir = flags.open(context)?;
        if let Some(path) = &self.plan {
            if self.planning.is_any_given() {
                return Err(error(
                    "Incompatible options",
                    "A saved plan is explained as it is, with no planning options.",
                ));
            }
            let saved = keep_until_exit(SavedPlan::read(&workdir, path)?);
            return explain(&context.ui, &self.format, &saved.plan, &saved.config()?, &target);
        }
        let operation = Operation::start(&workdir, &flags, options.mode != PlanMode::Destroy, "OperationTypePlan")?;
        let (plan, diagnostics) = operation.plan_silently(&options);
        let config = operation.config;
        operation.finish()?;
        // A failed plan may still tell why: prevent_destroy refuses a change that is fully planned.
        let explained = plan.map(|plan| explain(&context.ui, &self.format, keep_until_exit(plan), config, &target));
        match explained {
            Some(outcome) if !diagnostics.has_errors() => outcome,
            _ => Err(diagnostics),
        }
    }
}

fn explain(ui: &Ui, format: &JsonDocumentFlags, plan: &Plan, config: &Config, target: &Target) -> Outcome {
    let Some(explanation) = Explanation::new(plan, config, target) else {
        return Err(error("No such instance", format!("Neither the plan nor the state has anything at {target}.")));
    };
    format.write(ui, |out| explanation.json(out).or_error("Cannot write the explanation"))?;
    if !format.json {
        ui.data().put(explanation.text(&ui.style));
    }
    Ok(Exit::SUCCESS)
}
