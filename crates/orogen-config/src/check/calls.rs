//! A call's arguments against the variables of the module it calls.

use orogen_syntax::{Diagnostic, Diagnostics, did_you_mean, suggestion};

use crate::{Config, ModuleId};

pub(super) fn check_arguments(config: &Config, id: ModuleId, diagnostics: &mut Diagnostics) {
    let Some((parent, call)) = config.call(id) else { return };
    let variables = &config.modules[id].module.variables;
    let mut misspelt = Vec::new();
    for argument in call.arguments.values() {
        let name = &argument.name;
        match variables.get(name).map(|variable| &variable.deprecated) {
            None => {
                misspelt.extend(did_you_mean(name, variables.keys()));
                let hint = suggestion(name, variables.keys());
                let detail = format!("The module {:?} has no variable named {name:?}.{hint}", call.name);
                diagnostics.push(Diagnostic::error("Unsupported argument", detail).at(&argument.name_span));
            }
            Some(Some(message)) if !config.ignores_deprecations(parent) => {
                let detail = format!("The module's author has deprecated {name:?}: {message}");
                diagnostics.push(Diagnostic::warning("Deprecated variable", detail).at(argument.expr.span()));
            }
            Some(_) => {}
        }
    }
    let is_given = |name: &str| call.arguments.contains_key(name) || misspelt.contains(&name);
    for variable in variables.values().filter(|variable| variable.is_required() && !is_given(&variable.name)) {
        let detail = format!("The module {:?} needs a value for its variable {:?}.", call.name, variable.name);
        let error = Diagnostic::error("Missing required argument", detail).at(&call.missing_argument_span);
        diagnostics.push(error.related(&variable.header, "declared here, with no default"));
    }
}
