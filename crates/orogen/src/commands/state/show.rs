//! `orogen state show`

use std::path::PathBuf;

use clap::Args;
use orogen_addr::ResourceInstance;
use orogen_state::State;
use orogen_syntax::Diagnostic;

use super::{existing, parse_address};
use crate::commands::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, StateFlags, VariableFlags};
use crate::outcome::{Exit, Outcome, error};
use crate::workdir::Workdir;

/// Prints the attributes of one resource instance.
#[derive(Args)]
pub struct Show {
    /// A resource instance
    #[arg(value_name = "ADDRESS")]
    address: String,
    /// Local backend only: the state file to read
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Show {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let addr: ResourceInstance = parse_address(&self.address)?;
        let workdir = Workdir::open(context, &self.variables)?;
        let mut whole = existing(workdir.read_state(&StateFlags::reading(self.state))?)?.into_state();
        let Some((provider, instance)) =
            whole.remove_instance(&addr).filter(|(_, instance)| instance.current.is_some())
        else {
            let detail = format!("The state has no instance {addr}. \"state list\" shows the addresses that it has.");
            return Err(error("No instance found for the given address!", detail));
        };
        let mut state = State::default();
        state.insert_instance(addr.clone(), provider, instance);
        let (state, schemas) = workdir.providers()?.prepare_to_show(&state)?;
        self.format.write(ui, |out| {
            Ok(orogen_render::state_json(out, Some(&state), &schemas, workdir.dialect).map_err(Diagnostic::from)?)
        })?;
        if !self.format.json {
            ui.data().put(orogen_render::instance_text(&state, &addr, &schemas, &ui.style).map_err(Diagnostic::from)?);
        }
        Ok(Exit::SUCCESS)
    }
}
