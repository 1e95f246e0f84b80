//! `orogen show`

use std::path::PathBuf;

use clap::Args;
use orogen_config::Config;
use orogen_plan::{Plans, SchemaSet};
use orogen_project::{Root, RootOptions, SavedPlan, SavedRoots, StoredFile};
use orogen_render::RenderError;
use orogen_state::State;
use orogen_syntax::Diagnostic;

use crate::command::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, VariableFlags};
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::roots_flags::RootsFlags;
use crate::ui::Ui;

/// Prints the current state, a state file, a saved plan or the configuration.
///
/// JSON holds sensitive values in the clear; every other format hides them.
#[derive(Args)]
pub struct Show {
    /// A saved plan or a state file; the current state if omitted
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Show the current state
    #[arg(long)]
    state: bool,
    /// Show a saved plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Show the configuration; needs -json
    #[arg(long)]
    config: bool,
    /// Show the module in DIR alone, with nothing installed; needs -json
    #[arg(long, value_name = "DIR")]
    module: Option<String>,
    /// Show a plan as one line for each change
    #[arg(long)]
    summary: bool,
    /// Show a plan as Markdown, for a pull request; with -summary, without the diffs
    #[arg(long)]
    markdown: bool,
    /// Show a plan as one self-contained HTML page
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Show {
    fn run(self, context: &Context) -> Outcome {
        let subjects = [self.file.is_some(), self.state, self.plan.is_some(), self.config, self.module.is_some()];
        at_most_one(&subjects, "a file, -state, -plan, -config and -module")?;
        at_most_one(
            &[self.format.json, self.summary || self.markdown, self.html],
            "-json, -html, and -summary or -markdown",
        )?;
        let ui = &context.ui;
        let open_all = || RootsFlags::default().open(context, self.variables.options());
        if let Some(path) = self.plan.as_ref().or(self.file.as_ref())
            && let Some(saved) = SavedRoots::read(&context.env, path, open_all)?
        {
            self.format.write(ui, |out| rendered(orogen_render::roots_json(out, &saved.plans(), &saved.configs()?)))?;
            self.show_to_people(ui, &saved.plans(), saved.pending_warnings(ui.style().program));
            return Ok(Exit::SUCCESS);
        }
        let module_dir = self.module.clone().unwrap_or_else(|| ".".into());
        let root = context.open(RootOptions { module_dir, ..self.variables.options() })?;
        if let Some(path) = &self.plan {
            self.show_plan(context, root.read_plan(path)?)?;
        } else if let Some(path) = &self.file {
            match root.read_plan_or_state(path)? {
                StoredFile::Plan(saved) => self.show_plan(context, *saved)?,
                StoredFile::State(file) => {
                    self.show_state(ui, &root, Some(&file.state))?;
                    context.runtime.discard(file);
                }
            }
        } else if let Some(dir) = &self.module {
            let module = root.module()?;
            let mut pending = module.required_providers.values().flat_map(|required| &required.pending);
            if let Some((_, source)) = pending.find(|(argument, _)| argument == "source") {
                let detail = "-module evaluates nothing, so it cannot tell which provider this is. Use -config.";
                return Err(Diagnostic::error("Provider source is not a constant", detail).at(source.span()).into());
            }
            self.show_config(ui, &Config::with_root(dir, module), None)?;
        } else if self.config {
            self.show_config(ui, &*root.config()?, Some(&root.schemas_of_config()?))?;
        } else {
            let session = root.read_state()?;
            self.show_state(ui, &root, session.exists().then(|| session.state()))?;
            context.runtime.discard(session);
        }
        Ok(Exit::SUCCESS)
    }
}

impl Show {
    fn show_plan(&self, context: &Context, saved: SavedPlan) -> Fallible<()> {
        let (ui, plan) = (&context.ui, &saved.plan);
        self.format.write(ui, |out| {
            let config = saved.config()?;
            rendered(orogen_render::plan_json(out, plan, &config))?;
            context.runtime.discard(config);
            Ok(())
        })?;
        self.show_to_people(ui, &plan.into(), Vec::from_iter(saved.pending_warning(ui.style().program)));
        context.runtime.discard(saved);
        Ok(())
    }

    /// The two documents hold the advice about pending operations themselves, and need no `warnings`.
    fn show_to_people(&self, ui: &Ui, plans: &Plans, warnings: Vec<Diagnostic>) {
        if self.markdown {
            ui.data().put(orogen_render::plan_markdown(plans, &ui.style(), self.summary));
        } else if self.html {
            ui.data().put(orogen_render::plan_html(plans, &ui.style()));
        } else if !self.format.json {
            let view = if self.summary { orogen_render::plan_summary } else { orogen_render::plan_text };
            ui.data().put(view(plans, &ui.style()) + &orogen_render::plan_remarks(plans, &ui.style()));
            warnings.into_iter().for_each(|warning| ui.warn(warning));
        }
    }

    fn show_state(&self, ui: &Ui, root: &Root, state: Option<&State>) -> Fallible<()> {
        if self.summary || self.markdown || self.html {
            return Err(error(
                "A saved plan is required",
                "The options -summary, -markdown and -html show a plan, not a state.",
            ));
        }
        let (state, schemas) = match state {
            Some(state) => root.schemas_of_state(state).map(|(state, schemas)| (Some(state), schemas))?,
            None => Default::default(),
        };
        self.format
            .write(ui, |out| rendered(orogen_render::state_json(out, state.as_deref(), &schemas, root.dialect())))?;
        match state {
            _ if self.format.json => {}
            Some(state) => ui.data().put(rendered(orogen_render::state_text(&state, &schemas, &ui.style()))?),
            None => ui.line("No state."),
        }
        Ok(())
    }

    /// Without schemas it is the outline of one module.
    fn show_config(&self, ui: &Ui, config: &Config, schemas: Option<&SchemaSet>) -> Fallible<()> {
        if !self.format.json && self.format.json_into.is_none() {
            return Err(error("The -json option is required", "A configuration is shown only as JSON."));
        }
        if config.root().files.is_empty() {
            return Err(error("No configuration files", "The directory holds no configuration to show."));
        }
        self.format.write(ui, |out| match schemas {
            Some(schemas) => rendered(orogen_render::config_json(out, config, schemas)),
            None => rendered(orogen_render::module_json(out, config)),
        })
    }
}

fn rendered<T>(result: Result<T, RenderError>) -> Fallible<T> {
    result.map_err(|cause| Diagnostic::from(cause).into())
}

fn at_most_one(given: &[bool], names: &str) -> Fallible<()> {
    match given.iter().filter(|given| **given).count() {
        0 | 1 => Ok(()),
        _ => Err(error("Incompatible options", format!("Give only one of {names}."))),
    }
}
