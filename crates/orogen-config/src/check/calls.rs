//! A call's arguments against the variables of the module it calls.

use orogen_syntax::{Code, Diagnostic, Diagnostics, Expr, did_you_mean, suggestion};
use orogen_value::Type;

use crate::{Config, ModuleId};

pub(super) fn check_arguments(config: &Config, id: ModuleId, diagnostics: &mut Diagnostics) {
    let Some((parent, call)) = config.call(id) else { return };
    let variables = &config.modules[id].module.variables;
    let (mut misspelt, suggestions) = (Vec::new(), orogen_syntax::Suggestions::default());
    for argument in call.arguments.values() {
        let name = &argument.name;
        match variables.get(name).map(|variable| &variable.deprecated) {
            None => {
                misspelt.extend(suggestions.among(variables.len(), || did_you_mean(name, variables.keys())));
                let hint = suggestions.among(variables.len(), || suggestion(name, variables.keys()));
                let detail = format!("The module {:?} has no variable named {name:?}.{hint}", call.name);
                diagnostics.push(Diagnostic::error("Unsupported argument", detail).at(&argument.name_span));
            }
            Some(Some(message)) if !config.ignores_deprecations(parent) => {
                let detail = format!("The module's author has deprecated {name:?}: {message}");
                diagnostics.push(
                    Diagnostic::warning("Deprecated variable", detail)
                        .with_code(Code::ModuleDeprecation)
                        .at(argument.expr.span()),
                );
            }
            Some(_) => {}
        }
        if let Some(constraint) = variables.get(name).and_then(|variable| variable.constraint.as_ref()) {
            warn_of_dropped_attributes(&argument.expr, &constraint.ty, diagnostics);
        }
    }
    let is_given = |name: &str| call.arguments.contains_key(name) || misspelt.contains(&name);
    for variable in variables.values().filter(|variable| variable.is_required() && !is_given(&variable.name)) {
        let detail = format!("The module {:?} needs a value for its variable {:?}.", call.name, variable.name);
        let error = Diagnostic::error("Missing required argument", detail).at(&call.missing_argument_span);
        diagnostics.push(error.related(&variable.header, "declared here, with no default"));
    }
}

/// Conversion drops the attributes that an object type lacks. One that is written out is most likely misspelt.
pub(crate) fn warn_of_dropped_attributes(expr: &Expr, ty: &Type, diagnostics: &mut Diagnostics) {
    for (index, item) in expr.as_list().unwrap_or_default().iter().enumerate() {
        let element = if let Type::Tuple(elements) = ty { elements.get(index) } else { ty.element() };
        element.into_iter().for_each(|element| warn_of_dropped_attributes(item, element, diagnostics));
    }
    for item in expr.as_map().unwrap_or_default() {
        let key = orogen_expr::evaluate_constant(&item.key).ok();
        let name = key.as_ref().and_then(|key| key.as_str());
        match (ty.element().or(name.and_then(|name| ty.attribute(name))), ty.as_object().zip(name)) {
            (Some(inner), _) => warn_of_dropped_attributes(&item.value, inner, diagnostics),
            (None, Some((object, name))) => {
                let hint = suggestion(name, object.iter().map(|(name, _)| name));
                let detail = format!("The variable's type has no attribute {name:?}, so it is dropped.{hint}");
                diagnostics.push(Diagnostic::warning("Object attribute is ignored", detail).at(item.key.span()));
            }
            (None, None) => {}
        }
    }
}
