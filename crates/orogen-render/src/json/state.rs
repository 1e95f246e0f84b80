//! The state as JSON. Objects are decoded and written one at a time, so memory does not grow with their number.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use orogen_addr::{AbsResource, DeposedKey, Dialect, ModuleInstance, ResourceInstance};
use orogen_plan::SchemaSet;
use orogen_provider::Schema;
use orogen_state::{Object, OutputState, ResourceState, State};
use orogen_value::Str;

use super::Json;
use super::modules::ModuleTree;
use crate::{RenderError, stored};

/// The output of `show -json` for a state.
pub fn state_json(
    out: &mut dyn Write,
    state: Option<&State>,
    schemas: &SchemaSet,
    dialect: Dialect,
) -> Result<(), RenderError> {
    Json::document(out, |json, out| members(json, out, state.unwrap_or(&State::default()), schemas, dialect))
}

/// The output of `state show -json`. `state` holds the one instance. Terraform's dialect adds that tool's members.
pub fn instance_json(
    out: &mut dyn Write,
    state: &State,
    schemas: &SchemaSet,
    dialect: Dialect,
) -> Result<(), RenderError> {
    Json::document(out, |json, out| {
        members(json, out, state, schemas, dialect)?;
        if dialect == Dialect::Terraform {
            json.key("diagnostics").raw("[]");
            for (addr, resource) in &state.resources {
                for (key, instance) in &resource.instances {
                    let Some(current) = &instance.current else { continue };
                    let schema = stored::schema_of(schemas, addr, resource)?;
                    object(json.key("resource"), &addr.instance(key.clone()), resource, (None, current), schema)?;
                }
            }
        }
        Ok(())
    })
}

pub(super) fn has_values(state: &State) -> bool {
    !state.outputs.is_empty() || state.resources.values().any(|resource| !resource.instances.is_empty())
}

pub(super) fn members(
    json: &mut Json,
    out: &mut dyn Write,
    state: &State,
    schemas: &SchemaSet,
    dialect: Dialect,
) -> Result<(), RenderError> {
    json.key("format_version").string("1.0");
    if !has_values(state) {
        return Ok(());
    }
    json.key("terraform_version").display(dialect.release());
    json.key("values").object(|json| {
        json.map_if_any("outputs", &state.outputs, |json, this| output(json, this, true));
        let resources = state.resources.iter().filter(|(_, resource)| !resource.instances.is_empty());
        let tree = ModuleTree::new(resources.map(|(addr, resource)| (&addr.module, (addr, resource))));
        tree.write(json.key("root_module"), &ModuleInstance::root(), &mut |json, (addr, resource)| {
            objects(json, out, addr, resource, schemas)
        })
    })?;
    json.checks(&state.checks);
    Ok(())
}

fn objects(
    json: &mut Json,
    out: &mut dyn Write,
    addr: &AbsResource,
    resource: &ResourceState,
    schemas: &SchemaSet,
) -> Result<(), RenderError> {
    let schema = stored::schema_of(schemas, addr, resource)?;
    for (key, instance) in &resource.instances {
        let addr = addr.instance(key.clone());
        for stored in instance.objects() {
            object(json, &addr, resource, stored, schema)?;
            json.spill(out)?;
        }
    }
    Ok(())
}

fn object(
    json: &mut Json,
    addr: &ResourceInstance,
    resource: &ResourceState,
    (deposed, object): (Option<DeposedKey>, &Arc<Object>),
    schema: &Schema,
) -> Result<(), RenderError> {
    let value = stored::decode(addr, object, schema)?;
    json.object(|json| {
        json.instance_members(addr, &resource.provider.source);
        json.key("schema_version").raw(object.schema_version);
        json.key("values").value(&value);
        json.key("sensitive_values").sensitive_mask(&value);
        json.list_if_any("depends_on", object.dependencies.iter(), Json::display);
        json.flag("tainted", object.tainted);
        deposed.inspect(|key| json.key("deposed_key").display(key));
        if let Some((version, identity)) = &object.identity
            && let Ok(identity) = orogen_value::json::decode_implied(identity)
        {
            json.key("identity_schema_version").raw(version);
            json.key("identity").value(&identity);
        }
    });
    Ok(())
}

pub(crate) fn output(json: &mut Json, output: &OutputState, with_value: bool) {
    json.object(|json| {
        json.key("sensitive").bool(output.sensitive);
        json.text_if_any("deprecated", output.deprecated.as_deref());
        json.key("type").ty(&output.value.ty());
        if with_value {
            json.key("value").value(&output.value);
        }
    });
}

/// The output of `output -json`, indented as the peers' is.
pub fn outputs_json(all: &BTreeMap<Str, OutputState>) -> String {
    let mut json = Json::default();
    json.map(all, |json, this| output(json, this, true));
    json.into_indented()
}
