//! The variables that are given when a saved plan is applied.

use orogen_addr::Dialect;
use orogen_config::inputs::{Inputs as Given, Origin};
use orogen_config::{Config, Variable};
use orogen_engine::Inputs;
use orogen_plan::Plan;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Str, Value};

/// Ephemeral variables must be given again. Any other has the plan's value, and a different one is never passed
/// over in silence. For the sorted names in `uncompared`, only a value on the command line is refused.
pub fn resolve(mut given: Given, config: &Config, plan: &Plan, uncompared: &[Str]) -> (Inputs, Diagnostics) {
    let root = config.root();
    let mut diagnostics = Diagnostics::new();
    for (name, planned) in &plan.variables {
        let (Some(variable), Some(origin)) = (root.variables.get(name), given.origin(name)) else { continue };
        if origin == Origin::Prompt || repeats(&given, variable, planned) {
            continue;
        }
        let is_typed = matches!(origin, Origin::CommandLine | Origin::NamedFile);
        let is_compared = uncompared.binary_search(name).is_err();
        let source = given.describe_source(name);
        diagnostics.push(if is_typed || (config.dialect == Dialect::OpenTofu && is_compared) {
            mismatch(name, &source, is_typed)
        } else {
            let detail = format!(
                "The variable {name:?} is set {source}, and the plan was made with another value. The plan's value is \
                 applied. To use the new one, plan again."
            );
            Diagnostic::warning("Ignoring variable when applying a saved plan", detail)
        });
        given.remove(name);
    }
    let inputs = diagnostics.absorb(given.resolve(root));
    let missing = plan.ephemeral_variables.iter().filter(|name| given.origin(name).is_none());
    for Variable { name, header, .. } in missing.filter_map(|name| root.variables.get(name)) {
        let detail = format!(
            "The ephemeral variable {name:?} was set for the plan, which cannot store it. Set it again to apply."
        );
        diagnostics.push(Diagnostic::error("No value for required variable", detail).at(header));
    }
    (inputs, diagnostics)
}

fn repeats(given: &Given, variable: &Variable, planned: &Value) -> bool {
    let Ok(Some(input)) = given.get(variable) else { return false };
    // What a unit takes from its dependencies is settled just before it is applied.
    if input.origin == Origin::Wrapper && !(input.value.is_wholly_known() && planned.is_wholly_known()) {
        return true;
    }
    let prepared = |value: &Value| variable.prepare(Some(&value.unmarked_deep())).ok();
    prepared(&input.value) == prepared(planned)
}

/// Quotes neither value: a variable may hold a secret without saying so.
fn mismatch(name: &str, source: &str, is_typed: bool) -> Diagnostic {
    let mut detail = format!(
        "The variable {name:?} is set {source}, and the plan was made with another value. Leave the variable out, or \
         plan again."
    );
    if !is_typed {
        detail += " If a -var or -var-file option overrode it for the plan, give that option here too.";
    }
    Diagnostic::error("Mismatch between input and plan variable value", detail)
}
