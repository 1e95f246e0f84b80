//! The rules that span several blocks or modules and need no schema.

mod calls;
mod providers;
mod refactoring;
mod references;

use orogen_syntax::{Diagnostic, Diagnostics};

pub(crate) use self::calls::warn_of_dropped_attributes;
use crate::Config;

/// What makes a configuration unfit even for `init`.
pub(crate) fn structure(config: &Config, diagnostics: &mut Diagnostics) {
    for id in 0..config.modules.len() {
        providers::check_passing(config, id, diagnostics);
    }
    for module in config.distinct_modules() {
        providers::check_instance_keys(module, diagnostics);
        refactoring::check_imports(module, diagnostics);
        if !std::ptr::eq(module, config.root()) {
            let headers = module.backend.iter().map(|backend| &backend.header);
            for header in headers.chain(module.cloud.iter().map(|cloud| &cloud.header)) {
                let detail = "Only the root module says where the state is kept. This block has no effect here.";
                diagnostics.push(Diagnostic::warning("Backend of a child module is ignored", detail).at(header));
            }
        }
    }
}

/// What `init` lets pass, so that modules and providers can be installed while it is being mended.
pub(crate) fn usage(config: &Config, diagnostics: &mut Diagnostics) {
    for output in config.root().outputs.values().filter(|output| output.ephemeral) {
        let detail = "The root module's outputs are kept in the state, so only a child module's can be ephemeral.";
        diagnostics.push(Diagnostic::error("Ephemeral output in the root module", detail).at(&output.header));
    }
    usage_of_any_module(config, diagnostics);
}

impl Config {
    /// The checks that loading for an install leaves out. A module under test may be a child elsewhere, so the rules
    /// for a root alone do not apply.
    pub fn check_as_test_subject(&self) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        usage_of_any_module(self, &mut diagnostics);
        diagnostics
    }
}

fn usage_of_any_module(config: &Config, diagnostics: &mut Diagnostics) {
    for id in 0..config.modules.len() {
        calls::check_arguments(config, id, diagnostics);
        providers::check_aliases_exist(config, id, diagnostics);
        refactoring::check_removed(config, id, diagnostics);
    }
    for module in config.distinct_modules() {
        references::check_depends_on(module, diagnostics);
        references::check_action_triggers(module, diagnostics);
    }
}
