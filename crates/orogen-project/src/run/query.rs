//! Searches for existing objects with the `list` blocks of the query files.

use orogen_addr::Mode;
use orogen_engine::Engine;
use orogen_plan::{Listing, Observer};
use orogen_syntax::Diagnostics;

use super::held::Held;
use crate::error::{Fallible, error};
use crate::root::Root;
use crate::stack::with_deep_stack;

impl Root {
    /// Runs the lists of a root that was opened with [`query_files`](crate::RootOptions::query_files). The state is
    /// read without a lock, and never written. With `generate_config`, each result comes with a configuration.
    ///
    /// Fails only if the query could not start. Later errors come with the lists that ran to their end.
    pub fn query(&self, generate_config: bool, observer: &mut dyn Observer) -> Fallible<(Vec<Listing>, Diagnostics)> {
        let config = self.config_with_plugins()?;
        if config.root().files.is_empty() {
            let detail = "Besides its query files, a query needs a .tf file that names the required providers.";
            return Err(error("No configuration files", detail));
        }
        if !config.root().resources.keys().any(|addr| addr.mode == Mode::List) {
            return Err(error("No resources to query", "No .tfquery.hcl file in this directory has a list block."));
        }
        let backend = self.backend_to_run()?;
        let (inputs, _) = self.stored_inputs(config.root(), self.variables.complete(config.root())?)?;
        let session = self.read_state_with(&backend, self.workspace(), self.state_options()?)?;
        let held = Held::new(self, config, inputs, session);
        let engine = held.compile(Engine::compile)?;
        let found = with_deep_stack(|| engine.query(&held.state_for_engine(), &held.inputs, generate_config, observer));
        observer.end();
        Ok(found)
    }
}
