//! `orogen output`

use std::collections::BTreeMap;

use clap::Args;
use orogen_project::{RootOptions, RootOutputs, Roots};
use orogen_state::OutputState;
use orogen_syntax::{Diagnostic, suggestion};
use orogen_value::{Str, Type};
use serde_json::json;

use crate::command::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, StateFlag, VariableFlags};
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::roots_flags::{RootsFlags, split_root};
use crate::ui::{BOLD, Ui};

type Outputs = BTreeMap<Str, OutputState>;

/// Prints the root module's outputs from the state. Sensitive values are hidden only in the list of all outputs.
#[derive(Args)]
pub struct Output {
    /// The one output to print; ROOT:NAME takes it from that root below this directory
    name: Option<String>,
    /// Print a string, number or boolean as it is, with no quotes and no newline
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Output {
    fn run(mut self, context: &Context) -> Outcome {
        if self.raw && (self.format.json || self.name.is_none()) {
            return Err(error(
                "Invalid use of -raw",
                "The -raw option needs the name of one output, and excludes -json.",
            ));
        }
        let options = RootOptions { state: self.state.paths(), ..self.variables.options() };
        let name = self.name.clone();
        match (name.as_deref().map(split_root), self.roots.is_given()) {
            (Some(Some((root, name))), _) => {
                let roots = self.roots.open(context, options)?;
                roots.narrow(&[root].into())?;
                self.name = Some(name.to_owned());
                roots.outputs()?.iter().try_for_each(|root| self.show(&context.ui, &root.outputs))?;
            }
            (Some(None), true) => return Err(error("The output names no root", "With -all, write ROOT:NAME.")),
            (None, true) => self.show_all(&context.ui, &self.roots.open(context, options)?)?,
            (_, false) => self.show(&context.ui, &context.open(options)?.read_outputs()?)?,
        }
        Ok(Exit::SUCCESS)
    }
}

impl Output {
    fn show_all(&self, ui: &Ui, roots: &Roots) -> Fallible<()> {
        let all = roots.outputs()?;
        self.format.write(ui, |out| {
            let entry = |RootOutputs { name, path, outputs }: &RootOutputs<'_>| {
                let outputs = orogen_render::outputs_json(outputs);
                format!(r#"{{"name":{},"path":{},"outputs":{}}}"#, json!(name), json!(path), outputs.trim_end())
            };
            let entries: Vec<_> = all.iter().map(entry).collect();
            out.put(format!("{{\"format_version\":\"1.0\",\"roots\":[{}]}}\n", entries.join(",")));
            Ok(())
        })?;
        if !self.format.json {
            let section = |RootOutputs { name, outputs, .. }: &RootOutputs<'_>| {
                let text = if outputs.is_empty() {
                    " no outputs.\n".into()
                } else {
                    format!("\n{}", orogen_render::outputs_text(outputs, &ui.style()))
                };
                ui.paint(BOLD, format_args!("Root {name}:")) + &text
            };
            ui.data().put(all.iter().map(section).collect::<Vec<_>>().join("\n"));
        }
        Ok(())
    }

    fn show(&self, ui: &Ui, outputs: &Outputs) -> Fallible<()> {
        self.format.write(ui, |out| self.json(outputs).map(|bytes| out.put(bytes)))?;
        if self.format.json {
            return Ok(());
        }
        let text = ui.data();
        match &self.name {
            _ if outputs.is_empty() => ui.warn(Diagnostic::warning(
                "No outputs found",
                "The state has no outputs. Declare an output block, or apply the configuration if it has one.",
            )),
            None => text.put(orogen_render::outputs_text(outputs, &ui.style())),
            Some(name) if self.raw => text.put(raw(name, find(outputs, name)?)?.as_bytes()),
            Some(name) => text.put(orogen_expr::console_format(&find(outputs, name)?.value.unmarked_deep()) + "\n"),
        }
        Ok(())
    }

    fn json(&self, outputs: &Outputs) -> Fallible<Vec<u8>> {
        let Some(name) = &self.name else { return Ok(orogen_render::outputs_json(outputs).into_bytes()) };
        let mut bytes = Vec::new();
        orogen_value::json::write_plain(&mut bytes, &find(outputs, name)?.value);
        bytes.push(b'\n');
        Ok(bytes)
    }
}

fn find<'a>(outputs: &'a Outputs, name: &str) -> Fallible<&'a OutputState> {
    outputs.get(name).ok_or_else(|| {
        let hint = suggestion(name, outputs.keys());
        error(
            format!("Output {name:?} not found"),
            format!("An output enters the state when it is applied, unless it is null.{hint}"),
        )
    })
}

fn raw(name: &str, output: &OutputState) -> Fallible<String> {
    let text = orogen_value::convert(&output.value, &Type::String).ok();
    text.as_ref().and_then(|text| text.as_str()).map(str::to_owned).ok_or_else(|| {
        let detail = format!("The output {name:?} is not a string, a number or a boolean. Use -json for other values.");
        error("Unsupported value for raw output", detail)
    })
}
