//! `orogen show`

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_config::Config;
use orogen_plan::SchemaSet;
use orogen_plan::file::is_plan;
use orogen_render::RenderError;
use orogen_state::encryption::is_encrypted;
use orogen_state::{State, StateFile};
use orogen_syntax::Diagnostic;

use super::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, StateFlags, VariableFlags};
use crate::operation::{SavedPlan, pending};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::process::keep_until_exit;
use crate::ui::Ui;
use crate::workdir::Workdir;

/// The start of a plan that a peer saved, which deserves its own error.
const ZIP_SIGNATURE: &[u8] = b"PK";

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
    /// Show a plan as Markdown, for a pull request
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
            &[self.format.json, self.summary, self.markdown, self.html],
            "-json, -summary, -markdown and -html",
        )?;
        let mut workdir = Workdir::open(context, &self.variables)?;
        if let Some(path) = &self.plan {
            self.show_plan(&context.ui, SavedPlan::read(&workdir, path)?)?;
        } else if let Some(path) = &self.file {
            self.show_file(&workdir, path)?;
        } else if let Some(dir) = &self.module {
            workdir.root_dir.clone_from(dir);
            self.show_config(&context.ui, &Config::with_root(dir, workdir.root_module()?), None)?;
        } else if self.config {
            let config = workdir.load_config()?;
            self.show_config(&context.ui, &config, Some(&workdir.providers()?.schemas_of_config(&config)?))?;
        } else {
            let session = keep_until_exit(workdir.read_state(&StateFlags::default())?);
            self.show_state(&workdir, session.exists().then(|| session.state()))?;
        }
        Ok(Exit::SUCCESS)
    }
}

impl Show {
    fn show_file(&self, workdir: &Workdir, path: &Path) -> Fallible<()> {
        let name = path.display().to_string();
        let mut bytes = std::fs::read(path).or_error(format!("Cannot read {name}"))?;
        if is_encrypted(&bytes) {
            let encryption = workdir.encryption()?;
            bytes = encryption
                .plan
                .decrypt(bytes.clone(), &name)
                .or_else(|_| encryption.state.decrypt(bytes, &name))?
                .bytes;
        }
        if is_plan(&bytes) || bytes.starts_with(ZIP_SIGNATURE) {
            return self.show_plan(&workdir.context.ui, SavedPlan::decode(path, &bytes)?);
        }
        let file = StateFile::read(bytes, &name).or_error(format!("{name} is neither a saved plan nor a state"))?;
        self.show_state(workdir, Some(&keep_until_exit(file).state))
    }

    fn show_plan(&self, ui: &Ui, saved: SavedPlan) -> Fallible<()> {
        let saved = keep_until_exit(saved);
        self.format
            .write(ui, |out| rendered(orogen_render::plan_json(out, &saved.plan, keep_until_exit(saved.config()?))))?;
        let view = match (self.summary, self.markdown, self.html) {
            _ if self.format.json => return Ok(()),
            (true, _, _) => orogen_render::plan_summary,
            (_, true, _) => orogen_render::plan_markdown,
            (_, _, true) => orogen_render::plan_html,
            _ => orogen_render::plan_text,
        };
        ui.data().put(view(&saved.plan, &ui.style));
        // The two documents hold the advice themselves.
        if !self.markdown && !self.html {
            ui.check(pending::warning(&saved.plan.pending, Some(&saved.plan), ui.style.program).into_iter().collect())?;
        }
        Ok(())
    }

    fn show_state(&self, workdir: &Workdir, state: Option<&State>) -> Fallible<()> {
        if self.summary || self.markdown || self.html {
            return Err(error(
                "A saved plan is required",
                "The options -summary, -markdown and -html show a plan, not a state.",
            ));
        }
        let ui = &workdir.context.ui;
        let (state, schemas) = match state {
            Some(state) => {
                workdir.providers()?.prepare_to_show(state).map(|(state, schemas)| (Some(state), schemas))?
            }
            None => Default::default(),
        };
        self.format
            .write(ui, |out| rendered(orogen_render::state_json(out, state.as_deref(), &schemas, workdir.dialect)))?;
        match state {
            _ if self.format.json => {}
            Some(state) => ui.data().put(rendered(orogen_render::state_text(&state, &schemas, &ui.style))?),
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
