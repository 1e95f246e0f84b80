//! `orogen providers schema`

use clap::Args;
use orogen_provider::ProviderFactory;

use super::state_providers;
use crate::commands::Run;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::workdir::Workdir;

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
        let workdir = Workdir::open(context, &self.variables)?;
        let config = workdir.load_config_and_providers()?;
        let mut sources = state_providers(&workdir)?;
        sources.extend(config.provider_requirements().into_keys());
        let providers = workdir.providers()?;
        let schemas = sources.into_iter().map(|source| providers.schemas(&source).map(|schemas| (source, schemas)));
        orogen_render::schemas_json(&mut out, &schemas.collect::<Fallible<Vec<_>>>()?)
            .or_error("Cannot print the schemas")?;
        Ok(Exit::SUCCESS)
    }
}
