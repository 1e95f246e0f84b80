//! `orogen providers schema`

use clap::Args;

use crate::command::Run;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::outcome::{Exit, OrError, Outcome, error};

/// Prints the schemas of the providers that the configuration and the state use.
#[derive(Args)]
pub struct Schema {
    /// Required: JSON is the only format
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Schema {
    fn run(self, context: &Context) -> Outcome {
        if !self.json {
            return Err(error("The -json option is required", "JSON is the only format of this command."));
        }
        let mut out = context.ui.data();
        let root = context.open(self.variables.options())?;
        orogen_render::schemas_json(&mut out, &root.provider_schemas()?, root.dialect())
            .or_error("Cannot print the schemas")?;
        Ok(Exit::SUCCESS)
    }
}
