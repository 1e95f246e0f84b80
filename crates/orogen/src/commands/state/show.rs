//! `orogen state show`

use clap::Args;
use orogen_addr::ResourceInstance;
use orogen_project::{RootOptions, require_stored};
use orogen_state::State;
use orogen_syntax::Diagnostic;

use super::parse_address;
use crate::command::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, StateFlag, VariableFlags};
use crate::outcome::{Exit, Outcome, error};

/// Prints the attributes of one resource instance.
#[derive(Args)]
pub struct Show {
    /// A resource instance
    #[arg(value_name = "ADDRESS")]
    address: String,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Show {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let addr: ResourceInstance = parse_address(&self.address)?;
        let root = context.open(RootOptions { state: self.state.paths(), ..self.variables.options() })?;
        let mut whole = require_stored(root.read_state()?)?.into_state();
        let Some((provider, instance)) =
            whole.remove_instance(&addr).filter(|(_, instance)| instance.current.is_some())
        else {
            let detail = format!("The state has no instance {addr}. \"state list\" shows the addresses that it has.");
            return Err(error("No instance found for the given address!", detail));
        };
        let mut state = State::default();
        state.insert_instance(addr.clone(), provider, instance);
        let (state, schemas) = root.schemas_of_state(&state)?;
        self.format.write(ui, |out| {
            Ok(orogen_render::instance_json(out, &state, &schemas, root.dialect()).map_err(Diagnostic::from)?)
        })?;
        if !self.format.json {
            ui.data()
                .put(orogen_render::instance_text(&state, &addr, &schemas, &ui.style()).map_err(Diagnostic::from)?);
        }
        Ok(Exit::SUCCESS)
    }
}
