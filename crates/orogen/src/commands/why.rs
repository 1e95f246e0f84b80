//! `orogen why`

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_config::Config;
use orogen_plan::{Plans, Silent};
use orogen_project::{PlanOptions, Planned, Purpose, Root, Roots, RootsPlanOptions, SavedRoots};
use orogen_render::{Explanation, RootCauses, Subject};

use crate::command::Run;
use crate::context::Context;
use crate::flags::JsonDocumentFlags;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::roots_flags::{RootsFlags, split_root};
use crate::run_flags::{OperationFlags, PlanningFlags, QuietFlags};
use crate::ui::Ui;

/// Prints the chain of causes behind a planned change, each with its file and line. With no address, it groups all the
/// changes by their root causes. It changes nothing.
///
/// The chain leads through locals, variables, modules and other changes to its root: an edited argument, a variable,
/// drift or a flag. It shows no values.
#[derive(Args)]
pub struct Why {
    /// A resource, instance or module, or the end of its address; a pattern with *; output.NAME; or ROOT:ADDRESS
    #[arg(value_name = "ADDRESS")]
    address: Option<String>,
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
        let (root_name, address) = match address.as_deref().and_then(split_root) {
            Some((root, address)) => (Some(root), Some(address)),
            None => (None, address.as_deref()),
        };
        let subject = address.map(|text| text.parse().or_error(format!("Invalid address {text:?}"))).transpose()?;
        let question = Question { ui: &context.ui, format, root: root_name, subject };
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
    subject: Option<Subject>,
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
        let (ui, failure) = (self.ui, "Cannot write the explanation");
        let text = if let Some(subject) = &self.subject {
            let (position, subject) = self.find(plans, subject)?;
            let explanation = Explanation::new(plans, configs, position, &subject);
            self.format.write(ui, |out| explanation.json(out).or_error(failure))?;
            explanation.text(&ui.style())
        } else {
            let causes = RootCauses::of(plans);
            self.format.write(ui, |out| causes.json(out).or_error(failure))?;
            causes.text(&ui.style())
        };
        if !self.format.json {
            ui.data().put(text);
        }
        Ok(Exit::SUCCESS)
    }

    /// The position of the subject's root, and its whole address. A short one counts only if no whole one is the same.
    fn find(&self, plans: &Plans, subject: &Subject) -> Fallible<(usize, Subject)> {
        let roots =
            || plans.roots.iter().enumerate().filter(|(_, root)| self.root.is_none_or(|name| root.name == name));
        let mut found: Vec<_> =
            roots().filter(|(_, root)| subject.is_in(root.plan)).map(|(at, _)| (at, subject.clone())).collect();
        let is_short = found.is_empty();
        if is_short {
            found.extend(
                roots().flat_map(|(at, root)| subject.completions(root.plan).into_iter().map(move |it| (at, it))),
            );
        }
        if found.len() > 1 {
            let list: String = found.iter().map(|(at, it)| format!("\n  {}", plans.roots[*at].qualify(it))).collect();
            let summary = if is_short { "Several addresses end like that" } else { "Several roots have that address" };
            return Err(error(summary, format!("Name one of these:\n{list}")));
        }
        found.pop().ok_or_else(|| {
            let place = self.root.map(|name| format!("{name}:")).unwrap_or_default();
            error("No such instance", format!("Neither the plan nor the state has anything at {place}{subject}."))
        })
    }
}
