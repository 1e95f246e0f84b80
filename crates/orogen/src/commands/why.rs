//! `orogen why`

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_addr::Target;
use orogen_config::Config;
use orogen_plan::{Plans, Silent};
use orogen_project::{PlanOptions, Planned, Purpose, Root, Roots, RootsPlanOptions, SavedRoots};
use orogen_render::Explanation;

use crate::command::Run;
use crate::context::Context;
use crate::flags::JsonDocumentFlags;
use crate::outcome::{Exit, OrError, Outcome, error};
use crate::roots_flags::{RootsFlags, split_root};
use crate::run_flags::{OperationFlags, PlanningFlags, QuietFlags};
use crate::ui::Ui;

/// Prints the chain of causes behind a planned change, each with its file and line. It changes nothing.
///
/// The chain leads through locals, variables, modules and other changes to its root: an edited argument, a variable,
/// drift or a flag. It shows no values.
#[derive(Args)]
pub struct Why {
    /// A resource instance, or a resource or module for all of its changes; ROOT:ADDRESS among many roots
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
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Why {
    fn run(self, context: &Context) -> Outcome {
        let Why { address, plan, format, common, planning, roots } = self;
        let (root_name, address) = split_root(&address).map_or((None, address.as_str()), |(root, it)| (Some(root), it));
        let target = address.parse().or_error(format!("Invalid address {address:?}"))?;
        let question = Question { ui: &context.ui, format, root: root_name, target };
        let flags = common.into_operation_flags();
        match &plan {
            Some(_) if planning.is_any_given() || roots.narrows() => {
                Err(error("Incompatible options", "A saved plan is explained as it is, with no planning options."))
            }
            Some(path) => question.of_saved(context, &flags, path),
            None if root_name.is_some() || roots.is_given() => {
                let roots = flags.open_all(context, &roots)?;
                root_name.map_or(Ok(()), |name| roots.require(name))?;
                question.of_all(&roots, &planning.options_for_all(&roots, |flags| flags.options(&context.env))?)
            }
            None => {
                let options = planning.options(&context.env)?;
                question.of_one(context, &flags.open(context)?, &options)
            }
        }
    }
}

struct Question<'a> {
    ui: &'a Ui,
    format: JsonDocumentFlags,
    root: Option<&'a str>,
    target: Target,
}

impl Question<'_> {
    fn of_saved(&self, context: &Context, flags: &OperationFlags, path: &Path) -> Outcome {
        if let Some(saved) = SavedRoots::read(&context.env, path, || flags.open_all(context, &RootsFlags::default()))? {
            return self.answer(&saved.plans(), &Vec::from_iter(&saved.configs()?));
        }
        let saved = flags.open(context)?.read_plan(path)?;
        let config = saved.config()?;
        let outcome = self.answer(&(&saved.plan).into(), &[&config]);
        context.runtime.discard((saved, config));
        outcome
    }

    /// A failed plan may still tell why: prevent_destroy refuses a change that is fully planned.
    fn of_one(&self, context: &Context, root: &Root, options: &PlanOptions) -> Outcome {
        let locked = root.lock(Purpose::Plan(options.mode))?;
        let Planned { plan, diagnostics, .. } = locked.plan(options, &mut Silent)?;
        let config = locked.config().clone();
        locked.unlock()?;
        let outcome = self.answer(&(&plan).into(), &[&config]);
        context.runtime.discard(plan);
        diagnostics.into_result(()).and(outcome)
    }

    fn of_all(&self, roots: &Roots, options: &RootsPlanOptions) -> Outcome {
        let locked = roots.lock(Purpose::Plan(options.common.mode))?;
        let planned = locked.plan(options, &Silent)?;
        let configs = locked.configs(&planned);
        locked.unlock()?;
        let outcome = self.answer(&planned.plans(), &Vec::from_iter(configs.iter().map(|config| &**config)));
        planned.diagnostics.into_result(()).and(outcome)
    }

    fn answer(&self, plans: &Plans, configs: &[&Config]) -> Outcome {
        let positions = (0..plans.roots.len()).filter(|&at| self.root.is_none_or(|name| plans.roots[at].name == name));
        let found: Vec<_> =
            positions.filter_map(|at| Some((at, Explanation::new(plans, configs, at, &self.target)?))).collect();
        let target = &self.target;
        let explanation = match &found[..] {
            [(_, only)] => only,
            [] => {
                let place = self.root.map(|name| format!("{name}:")).unwrap_or_default();
                let detail = format!("Neither the plan nor the state has anything at {place}{target}.");
                return Err(error("No such instance", detail));
            }
            several => {
                let list: String =
                    several.iter().map(|(at, _)| format!("\n  {}", plans.roots[*at].qualify(target))).collect();
                return Err(error("Several roots have that address", format!("Name one of these:\n{list}")));
            }
        };
        self.format.write(self.ui, |out| explanation.json(out).or_error("Cannot write the explanation"))?;
        if !self.format.json {
            self.ui.data().put(explanation.text(&self.ui.style()));
        }
        Ok(Exit::SUCCESS)
    }
}
