//! Checks a configuration and its tests, whatever the variables and the state may be.

use std::collections::BTreeSet;

use orogen_addr::Dialect;
use orogen_config::{Config, ROOT_MODULE};
use orogen_engine::Engine;
use orogen_state::encryption::Encryption;
use orogen_syntax::Diagnostics;

use crate::backend::unknown_backend;
use crate::error::Fallible;
use crate::providers::Subject;
use crate::root::Root;
use crate::stack::with_deep_stack;

impl Root {
    /// Finds as many mistakes as it can, and reaches no remote service. With `test_dir`, the test files are checked too.
    pub fn validate(&self, test_dir: Option<&str>) -> Diagnostics {
        let turn = self.outline();
        if let Err(errors) = self.before("validate", turn.as_ref()) {
            return errors;
        }
        let mut found = with_deep_stack(|| self.find_mistakes(test_dir)).unwrap_or_else(|errors| errors);
        match self.after("validate", turn.as_ref(), found.clone().into_result(())) {
            Err(errors) if found.has_errors() => return errors,
            outcome => found.collect(outcome),
        };
        found
    }

    fn find_mistakes(&self, test_dir: Option<&str>) -> Fallible<Diagnostics> {
        self.variables.check_syntax()?;
        let config = self.config_with_plugins()?;
        let mut diagnostics = self.validate_config(&config)?;
        // OpenTofu leaves this to `init`.
        if let (Some(block), Dialect::Terraform) = (&config.root().backend, self.dialect()) {
            diagnostics.extend(unknown_backend(&block.kind).map(|error| error.at(&block.header)));
        }
        let Some(test_dir) = test_dir else { return Ok(diagnostics) };
        let files = diagnostics.absorb(self.load_test_files(test_dir, &self.installed_modules()?));
        diagnostics.extend(files.iter().flat_map(|file| file.check(&config)));
        let mut seen = BTreeSet::from([&self.options.module_dir]);
        for module in files.iter().flat_map(|file| file.modules.values()) {
            if seen.insert(&module.modules[ROOT_MODULE].dir) {
                diagnostics.extend(module.check_as_test_subject());
                diagnostics.extend(self.validate_config(module)?);
            }
        }
        Ok(diagnostics)
    }

    fn validate_config(&self, config: &Config) -> Fallible<Diagnostics> {
        Ok(Engine::validate(config, &self.host(Subject::Configs(&[config]), Encryption::default())?))
    }
}
