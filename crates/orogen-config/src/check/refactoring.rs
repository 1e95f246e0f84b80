//! `import` and `removed` blocks against the rest of the configuration.

use orogen_addr::{Dialect, InstanceKey, ModuleInstance, ResourceInstance};
use orogen_syntax::{Diagnostic, Diagnostics, Expr, ExprKind};

use crate::{Config, ImportTarget, Module, ModuleId, RemovedTarget};

/// Two imports to one address. Where keys are computed, only the plan can tell.
pub(super) fn check_imports(module: &Module, diagnostics: &mut Diagnostics) {
    let mut seen = foldhash::HashMap::default();
    for import in module.imports.iter().filter(|import| import.for_each.is_none()) {
        let Some(addr) = literal_address(&import.to) else { continue };
        if let Some(first) = seen.insert(addr.clone(), &import.header) {
            let detail = format!("The block at {first} already imports to {addr}.");
            let error = Diagnostic::error("Duplicate import", detail);
            diagnostics.push(error.at(&import.header).related(first, "first imported here"));
        }
    }
}

fn literal_address(target: &ImportTarget) -> Option<ResourceInstance> {
    let literal = |key: &Option<Expr>| match key.as_ref().map(Expr::kind) {
        None => Some(InstanceKey::None),
        Some(ExprKind::Literal(value)) => InstanceKey::from_value(value),
        Some(_) => None,
    };
    let steps = target.module.iter().map(|(name, key)| Some((name.clone(), literal(key)?)));
    let module: ModuleInstance = steps.collect::<Option<_>>()?;
    Some(target.resource.absolute(&module).instance(literal(&target.key)?))
}

/// What a `removed` block names must no longer be declared.
pub(super) fn check_removed(config: &Config, id: ModuleId, diagnostics: &mut Diagnostics) {
    for removed in &config.modules[id].module.removed {
        let declared = match &removed.from {
            RemovedTarget::Module(path) => (config.descendant(id, path.steps()))
                .and_then(|module| config.call(module))
                .map(|(_, call)| (path.to_string(), &call.header)),
            RemovedTarget::Resource(addr) => (config.descendant(id, addr.module.steps()))
                .and_then(|module| config.modules[module].module.resources.get(&addr.resource))
                .map(|resource| (addr.to_string(), &resource.header)),
        };
        let Some((name, declaration)) = declared else { continue };
        let detail = format!(
            "The block at {} says that {name} is removed, but {declaration} still declares it.",
            removed.header
        );
        let error = Diagnostic::error("Removed object is still declared", detail);
        diagnostics.push(match config.dialect {
            Dialect::OpenTofu => error.at(&removed.header).related(declaration, "declared here"),
            Dialect::Terraform => error.at(declaration).related(&removed.header, "removed here"),
        });
    }
}
