//! `orogen query`

use std::path::PathBuf;

use clap::Args;
use orogen_project::{Listing, RootOptions};
use orogen_syntax::Diagnostic;

use crate::call_flags::CallFlags;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{InputFlag, VariableFlags};
use crate::generated_file;
use crate::outcome::{Exit, Outcome};
use crate::ui::JsonFlags;

/// Searches for existing objects with the list blocks of the .tfquery.hcl files. It changes nothing.
#[derive(Args)]
pub struct Query {
    /// Write a resource block and an import block for each result to a new FILE
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    json: JsonFlags,
}

impl Run for Query {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let root = context
            .open(RootOptions { query_files: true, ..self.calls.added_to(context, self.variables.options()) })?;
        ui.start_json(&self.json, root.dialect())?;
        ui.allow_input(self.input.input);
        if let Some(path) = &self.generate_config_out {
            generated_file::require_absent(&context.env, path)?;
        }
        let (listings, mut diagnostics) = root.query(self.generate_config_out.is_some(), &mut ui.observer(None))?;

        // A list that failed does not take the results of the others with it.
        if let Some(path) = &self.generate_config_out
            && !ui.cancel.is_raised()
            && let Some(text) = orogen_render::generate_listed_config(&listings, &ui.style())
        {
            diagnostics.collect(generated_file::write(&context.env, path, &text));
        }
        // The JSON stream has a total for each list.
        if ui.shows_text() {
            diagnostics.extend(warn_of_empty(&listings));
        }
        ui.check(diagnostics)?;
        Ok(Exit::SUCCESS)
    }
}

fn warn_of_empty(listings: &[Listing]) -> Option<Diagnostic> {
    let empty: Vec<_> =
        listings.iter().filter(|listing| listing.found.is_empty()).map(|listing| listing.addr.to_string()).collect();
    if empty.is_empty() {
        return None;
    }
    Some(Diagnostic::warning(format!("list block(s) [{}] returned 0 results.", empty.join(", ")), ""))
}
