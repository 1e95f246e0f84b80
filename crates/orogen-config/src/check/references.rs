//! References that are written as addresses.

use orogen_addr::Reference;
use orogen_syntax::{Diagnostic, Diagnostics, suggestion};

use crate::Module;

pub(super) fn check_depends_on(module: &Module, diagnostics: &mut Diagnostics) {
    let entries = (module.resources.values().flat_map(|resource| &resource.depends_on))
        .chain(module.module_calls.values().flat_map(|call| &call.depends_on))
        .chain(module.outputs.values().flat_map(|output| &output.depends_on));
    for entry in entries {
        let Some(reference) = diagnostics.collect(Reference::parse(entry)) else { continue };
        if reference.consumed < entry.steps.len() {
            let detail = format!("depends_on names whole objects, not their attributes. Write {}.", reference.subject);
            diagnostics.push(Diagnostic::error("Invalid depends_on reference", detail).at(&entry.span));
        }
    }
}

pub(super) fn check_action_triggers(module: &Module, diagnostics: &mut Diagnostics) {
    for trigger in module.resources.values().flat_map(|resource| &resource.lifecycle.action_triggers) {
        for action in &trigger.actions {
            if !module.actions.contains_key(&(action.type_name.clone(), action.name.clone())) {
                let name = format!("{}.{}", action.type_name, action.name);
                let declared: Vec<String> =
                    module.actions.keys().map(|(kind, name)| format!("{kind}.{name}")).collect();
                let detail = format!("This module has no action {name}.{}", suggestion(&name, &declared));
                diagnostics.push(Diagnostic::error("Reference to undeclared action", detail).at(&action.span));
            }
        }
    }
}
