//! `orogen output`

use std::collections::BTreeMap;

use clap::Args;
use orogen_project::RootOptions;
use orogen_state::OutputState;
use orogen_syntax::{Diagnostic, suggestion};
use orogen_value::{Str, Type};

use crate::command::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, StateFlag, VariableFlags};
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::ui::Ui;

type Outputs = BTreeMap<Str, OutputState>;

/// Prints the root module's outputs from the state. Sensitive values are hidden only in the list of all outputs.
#[derive(Args)]
pub struct Output {
    /// The one output to print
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
}

impl Run for Output {
    fn run(self, context: &Context) -> Outcome {
        if self.raw && (self.format.json || self.name.is_none()) {
            return Err(error(
                "Invalid use of -raw",
                "The -raw option needs the name of one output, and excludes -json.",
            ));
        }
        let root = context.open(RootOptions { state: self.state.paths(), ..self.variables.options() })?;
        self.show(&context.ui, &root.read_outputs()?)?;
        Ok(Exit::SUCCESS)
    }
}

impl Output {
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
