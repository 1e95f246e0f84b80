//! The schemas that the views of a configuration or a state need.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Mode, ProviderSource};
use orogen_config::Config;
use orogen_plan::SchemaSet;
use orogen_provider::{Provider, ProviderFactory, RawState, Schema, UpgradeRequest};
use orogen_state::{Object, State};
use orogen_value::Str;

use crate::error::{Fallible, OrError, error};

pub fn of_config(providers: &dyn ProviderFactory, config: &Config) -> Fallible<SchemaSet> {
    let mut set = SchemaSet::default();
    for source in config.provider_requirements().into_keys() {
        set.providers.insert(source.clone(), providers.schemas(&source)?.provider());
    }
    for resource in config.distinct_modules().flat_map(|module| module.resources.values()) {
        add_schema(providers, &mut set, &resource.provider, resource.addr.mode, &resource.addr.type_name)?;
    }
    Ok(set)
}

/// A state whose objects all fit the returned schemas. A plugin is launched only to upgrade an older object.
pub fn of_state<'s>(providers: &dyn ProviderFactory, state: &'s State) -> Fallible<(Cow<'s, State>, SchemaSet)> {
    let (mut shown, mut set) = (Cow::Borrowed(state), SchemaSet::default());
    let mut opened = BTreeMap::new();
    for (addr, resource) in &state.resources {
        let (source, mode, type_name) = (&resource.provider.source, addr.resource.mode, &addr.resource.type_name);
        let schema = add_schema(providers, &mut set, source, mode, type_name)?;
        if mode != Mode::Managed {
            continue;
        }
        for (key, instance) in &resource.instances {
            for (deposed, object) in instance.objects() {
                if object.schema_version >= schema.version && object.flat_attributes.is_none() {
                    continue;
                }
                if !opened.contains_key(source) {
                    opened.insert(source, providers.open(source)?);
                }
                let upgraded = upgrade(&*opened[source], type_name, &schema, object)?;
                if let Some(resource) = shown.to_mut().resources.get_mut(addr)
                    && let Some(instance) = resource.instances.get_mut(key)
                {
                    instance.put(deposed, Some(Arc::new(upgraded)));
                }
            }
        }
    }
    Ok((shown, set))
}

fn add_schema(
    providers: &dyn ProviderFactory,
    set: &mut SchemaSet,
    source: &ProviderSource,
    mode: Mode,
    type_name: &Str,
) -> Fallible<Arc<Schema>> {
    if let Some(schema) = set.resource(source, mode, type_name) {
        return Ok(Arc::clone(schema));
    }
    let unknown = || error("Unknown resource type", format!("Provider {source} has no type named {type_name:?}."));
    let schema = providers.schemas(source)?.resource(mode, type_name).ok_or_else(unknown)?;
    set.resources.insert((source.clone(), mode, type_name.clone()), Arc::clone(&schema));
    Ok(schema)
}

fn upgrade(provider: &dyn Provider, type_name: &str, schema: &Schema, object: &Object) -> Fallible<Object> {
    let state = object.flat_attributes.as_ref().map_or(RawState::Json(&object.attributes), RawState::Flatmap);
    let answer = provider.upgrade_state(&UpgradeRequest { type_name, version: object.schema_version, state });
    let Some(value) = answer.value else { return Err(answer.diagnostics) };
    let json = orogen_value::json::encode(&value, schema.block.implied_type()).or_error("Cannot upgrade an object")?;
    Ok(Object { attributes: json.into(), flat_attributes: None, schema_version: schema.version, ..object.clone() })
}
