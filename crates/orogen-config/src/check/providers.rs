//! How provider configurations are named and passed between modules.

use orogen_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Span, suggestion};
use orogen_value::Str;

use crate::{
    Config, Module, ModuleCall, ModuleId, PassedProvider, ProviderBlock, ProviderRef, ROOT_MODULE, Repetition,
};

/// The call that leads to a module, against the configurations that the module has and expects.
pub(super) fn check_passing(config: &Config, id: ModuleId, diagnostics: &mut Diagnostics) {
    let Some((parent, call)) = config.call(id) else { return };
    let child = &config.modules[id].module;
    for passed in &call.providers {
        check_child_side(&config.modules[parent].module, child, passed, diagnostics);
        check_parent_side(config, parent, &passed.parent, diagnostics);
    }

    for required in child.required_providers.values() {
        let name = &required.name;
        let is_met = |alias: &Option<Str>| {
            is_passed(call, name, alias) || child.providers.contains_key(&(name.clone(), alias.clone()))
        };
        for alias in required.aliases.iter().filter(|alias| !is_met(alias)) {
            let wanted = alias.as_ref().map_or_else(|| name.to_string(), |alias| format!("{name}.{alias}"));
            let detail =
                format!("The module expects the configuration {wanted}. Add providers = {{ {wanted} = ... }}.");
            let error = Diagnostic::error("Missing required provider configuration", detail).at(&call.header);
            diagnostics.push(error.related(&required.span, "required here"));
        }
    }

    for block in child.providers.values() {
        if block.is_empty {
            let detail = "An empty provider block is the old way to say that a module expects a configuration. List \
                          the provider in required_providers instead, with configuration_aliases for any aliases.";
            diagnostics.push(Diagnostic::warning("Redundant empty provider block", detail).at(&block.header));
        } else if let Some(span) = config.callers(id).find_map(|(_, call)| forbids_provider_blocks(call)) {
            let detail = format!(
                "{} has a provider block of its own, so no call that leads to it can use count, for_each, enabled or \
                 depends_on. Configure the provider in the caller and pass it in.",
                config.modules[id].path
            );
            let error = Diagnostic::error("Module configures its own provider", detail).at(span);
            diagnostics.push(error.related(&block.header, "configured here"));
        }
    }
}

fn forbids_provider_blocks(call: &ModuleCall) -> Option<&Span> {
    call.repetition.expr().map(|expr| expr.span()).or(call.depends_on.first().map(|entry| &entry.span))
}

fn is_passed(call: &ModuleCall, name: &Str, alias: &Option<Str>) -> bool {
    call.providers.iter().any(|passed| passed.child.name == *name && passed.child.alias == *alias)
}

fn block_for<'a>(module: &'a Module, reference: &ProviderRef) -> Option<&'a ProviderBlock> {
    module.providers.get(&(reference.name.clone(), reference.alias.clone()))
}

fn check_child_side(parent: &Module, child: &Module, passed: &PassedProvider, diagnostics: &mut Diagnostics) {
    let PassedProvider { child: inner, parent: outer } = passed;
    let (expected, given) = (child.provider_source(&inner.name), parent.provider_source(&outer.name));
    let block = block_for(child, inner);
    let is_declared = (child.required_providers.get(&inner.name))
        .is_some_and(|required| inner.alias.is_none() || required.aliases.contains(&inner.alias));
    let diagnostic = if let Some(block) = block.filter(|block| !block.is_empty) {
        let detail = format!("The module configures {inner} itself, so it cannot be given another configuration.");
        Diagnostic::error("Cannot override provider configuration", detail).related(&block.header, "configured here")
    } else if expected != given {
        let (expected, given) = (expected.for_display(), given.for_display());
        let detail = format!(
            "In the called module {inner} is {expected}, but {outer} here is {given}. Compare the required_providers \
             of the two modules."
        );
        Diagnostic::error("Provider type mismatch", detail)
    } else if block.is_none() && !is_declared {
        undeclared_name(inner, "The called module")
    } else {
        return;
    };
    diagnostics.push(diagnostic.at(&inner.span));
}

fn check_parent_side(config: &Config, id: ModuleId, outer: &ProviderRef, diagnostics: &mut Diagnostics) {
    let module = &config.modules[id].module;
    if outer.alias.is_some() || block_for(module, outer).is_some_and(|block| !block.is_empty) {
        return;
    }
    if !module.required_providers.contains_key(&outer.name) {
        diagnostics.push(undeclared_name(outer, "This module").at(&outer.span));
    } else if config.call(id).is_some_and(|(_, call)| !is_passed(call, &outer.name, &None)) {
        let detail =
            format!("{} passes {outer} on, but only inherits it. Pass it in its call too.", config.modules[id].path);
        diagnostics.push(Diagnostic::warning("Provider configuration is not passed in", detail).at(&outer.span));
    }
}

fn undeclared_name(reference: &ProviderRef, module: &str) -> Diagnostic {
    let detail = format!("{module} does not list {reference} in its required_providers. Add it there.");
    Diagnostic::warning("Reference to undeclared provider", detail)
}

/// Each reference that a module makes to a configuration, and the repetition of the block that makes it.
fn references(module: &Module) -> impl Iterator<Item = (&ProviderRef, &Repetition)> {
    let passed = (module.module_calls.values())
        .flat_map(|call| call.providers.iter().map(|passed| (&passed.parent, &call.repetition)));
    (module.resources.values().map(|resource| (&resource.provider_ref, &resource.repetition)))
        .chain(module.actions.values().map(|action| (&action.provider_ref, &action.repetition)))
        .chain(passed)
        .filter(|(reference, _)| reference.alias.is_some())
}

/// A configuration with `for_each` is named with a key, and any other without.
pub(super) fn check_instance_keys(module: &Module, diagnostics: &mut Diagnostics) {
    for (reference, repetition) in references(module) {
        let for_each = block_for(module, reference).and_then(|block| block.for_each.as_ref());
        let detail = match (for_each, &reference.key, repetition) {
            (Some(_), None, _) => {
                format!("{reference} has for_each, so choose one of its instances: {reference}[KEY].")
            }
            (None, Some(_), _) => {
                format!("This module has no block for {reference} with for_each, so it takes no key.")
            }
            (Some(theirs), Some(_), Repetition::ForEach(ours))
                if spelling(theirs).eq(spelling(ours)) && !ours.traversals().is_empty() =>
            {
                let detail = "An instance of a provider must outlive its objects in order to destroy them. With the \
                              same for_each, removing a key removes both at once.";
                let warning = Diagnostic::warning("Provider has the same for_each as its user", detail);
                diagnostics.push(warning.at(ours.span()).related(theirs.span(), "the provider's for_each"));
                continue;
            }
            _ => continue,
        };
        diagnostics.push(Diagnostic::error("Invalid provider configuration reference", detail).at(&reference.span));
    }
}

/// An expression's text without its spaces, and without any parentheses around the whole.
fn spelling(mut expr: &Expr) -> impl Iterator<Item = char> {
    while let ExprKind::Parenthesized(inner) = expr.kind() {
        expr = inner;
    }
    expr.span().text().chars().filter(|letter| !letter.is_whitespace())
}

/// An alias that a resource or action uses must lead to a `provider` block.
pub(super) fn check_aliases_exist(config: &Config, id: ModuleId, diagnostics: &mut Diagnostics) {
    let module = &config.modules[id].module;
    let users = (module.resources.values().map(|resource| &resource.provider_ref))
        .chain(module.actions.values().map(|action| &action.provider_ref));
    for reference in users.filter(|reference| !reference.implied) {
        let resolved = config.resolve_provider(id, &reference.name, reference.alias.as_deref());
        let (Some(alias), None) = (&resolved.addr.alias, resolved.block) else { continue };
        let owner = &config.modules[resolved.module].module;
        // A shared module is validated on its own, with no caller to pass what it expects.
        let is_expected = (owner.required_providers.values())
            .any(|required| required.source == resolved.addr.source && required.aliases.contains(&resolved.addr.alias));
        if resolved.module != ROOT_MODULE || !is_expected {
            let hint = suggestion(alias, owner.providers.values().filter_map(|block| block.alias.as_ref()));
            let detail = format!("{reference} leads to {}, which no provider block declares.{hint}", resolved.addr);
            diagnostics.push(Diagnostic::error("Provider configuration not present", detail).at(&reference.span));
        }
    }
}
