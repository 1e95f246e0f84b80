//! Matches each resource and action to its provider's schema.

use std::sync::Arc;

use orogen_addr::{Mode, ProviderSource};
use orogen_config::{Action, Config, Module, ModuleId, ProviderRef, Resource, TypedBody};
use orogen_expr::{Environment, Scope};
use orogen_host::Files;
use orogen_provider::pool::ProviderPool;
use orogen_provider::{Schema, Schemas};
use orogen_syntax::{Diagnostic, Diagnostics, Traversal, suggestion};
use orogen_value::Value;

use super::{Binding, Kind, Program, Purpose};

pub fn bind(
    program: &mut Program<'_>,
    providers: &ProviderPool,
    files: &Files,
    purpose: Purpose,
    builtin_only: bool,
) -> Diagnostics {
    let constants = Constants(Environment::new(files));
    let mut diagnostics = Diagnostics::new();
    let config = program.config;
    for node in &mut program.nodes {
        let reported = diagnostics.len();
        let (reference, body) = match node.kind {
            Kind::Resource(resource) => (&resource.provider_ref, &resource.body),
            Kind::Action(action) => (&action.provider_ref, &action.body),
            _ => continue,
        };
        let provider = config.resolve_provider(node.module, &reference.name, reference.alias.as_deref());
        let source = &provider.addr.source;
        if builtin_only && !source.is_builtin() {
            continue;
        }
        let Some(schemas) = diagnostics.collect(providers.schemas(source)) else { continue };
        let found = match node.kind {
            Kind::Resource(resource) => {
                resource_schema(&*schemas, source, resource.addr.mode, &resource.addr.type_name)
                    .map_err(|error| error.at(&resource.type_span))
            }
            Kind::Action(action) => action_schema(&*schemas, source, action),
            _ => continue,
        };
        let Some(schema) = diagnostics.collect(found) else { continue };
        if let Kind::Resource(Resource { addr, lifecycle, header, .. }) = node.kind {
            diagnostics.extend(lifecycle.ignore_changes.check(&schema.block));
            diagnostics.extend(lifecycle.ignore_changes.check_redundant(&schema.block, header));
            program.schemas.resources.insert((source.clone(), addr.mode, addr.type_name.clone()), Arc::clone(&schema));
        } else if let Kind::Action(action) = node.kind {
            program.schemas.actions.insert((source.clone(), action.type_name.clone()), Arc::clone(&schema));
        }
        program.schemas.providers.entry(source.clone()).or_insert_with(|| schemas.provider());
        let (body, mistakes) = TypedBody::resolve(body, &schema.block);
        if matches!(purpose, Purpose::Validate | Purpose::Plan) || !node.is_resource(Mode::Managed) {
            diagnostics.extend(mistakes);
        }
        if provider.block.is_none()
            && provider.addr.alias.is_some()
            && !declares_alias(config, provider.module, reference)
        {
            let detail = format!("No provider block has the name and alias {reference}, and no caller passes one.");
            diagnostics.push(Diagnostic::error("Provider configuration not present", detail).at(&reference.span));
        }
        let module = &config.modules[node.module].module;
        let provider_meta = diagnostics.absorb(provider_meta(module, source, &*schemas, &constants));
        node.binding = Some(Box::new(Binding { schema, body, provider, provider_meta }));
        node.is_faulty |= diagnostics[reported..].iter().any(Diagnostic::is_error);
    }
    diagnostics
}

fn action_schema(schemas: &dyn Schemas, source: &ProviderSource, action: &Action) -> Result<Arc<Schema>, Diagnostic> {
    schemas.action(&action.type_name).ok_or_else(|| {
        let hint = suggestion(&action.type_name, &schemas.action_names());
        let detail = format!("The provider {} has no action {:?}.{hint}", source.for_display(), action.type_name);
        Diagnostic::error("Invalid action type", detail).at(&action.header)
    })
}

fn provider_meta(
    module: &Module,
    source: &ProviderSource,
    schemas: &dyn Schemas,
    constants: &Constants,
) -> (Option<Value>, Diagnostics) {
    let Some(meta) = module.provider_meta(source) else { return (None, Diagnostics::new()) };
    let Some(schema) = schemas.provider_meta() else {
        let detail = format!("The provider {} takes no provider_meta block.", source.for_display());
        return (None, Diagnostic::error("Unsupported provider_meta", detail).at(&meta.header).into());
    };
    let (body, mut diagnostics) = TypedBody::resolve(&meta.body, &schema.block);
    let value = diagnostics.collect(body.evaluate(&schema.block, constants));
    (value, diagnostics)
}

/// A module that is validated on its own declares aliases that only its future caller can give.
fn declares_alias(config: &Config, module: ModuleId, reference: &ProviderRef) -> bool {
    let required = config.modules[module].module.required_providers.get(&reference.name);
    module == orogen_config::ROOT_MODULE && required.is_some_and(|required| required.aliases.contains(&reference.alias))
}

pub fn resource_schema(
    schemas: &dyn Schemas,
    source: &ProviderSource,
    mode: Mode,
    type_name: &str,
) -> Result<Arc<Schema>, Diagnostic> {
    let noun = |mode| match mode {
        Mode::Managed => "resource type",
        Mode::Data => "data source",
        Mode::Ephemeral => "ephemeral resource type",
        Mode::List => "list resource type",
    };
    schemas.resource(mode, type_name).ok_or_else(|| {
        let other = [Mode::Managed, Mode::Data, Mode::Ephemeral]
            .into_iter()
            .find(|&m| schemas.resource(m, type_name).is_some());
        let hint = match other {
            Some(Mode::Managed) if mode == Mode::List => {
                " It has a resource type of that name, but cannot list it.".into()
            }
            Some(other) => {
                format!(" It has a {} of that name, declared with a {:?} block.", noun(other), other.keyword())
            }
            None => suggestion(type_name, &schemas.type_names(mode)),
        };
        let detail = format!("The provider {} has no {} {type_name:?}.{hint}", source.for_display(), noun(mode));
        Diagnostic::error(format!("Invalid {}", noun(mode)), detail)
    })
}

struct Constants(Environment);

impl Scope for Constants {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        Err(Diagnostic::error("Variables not allowed", "A provider_meta block holds constants only.")
            .at(&traversal.span))
    }

    fn environment(&self) -> &Environment {
        &self.0
    }
}
