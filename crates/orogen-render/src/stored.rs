//! Turns the objects of a state back into values.

use std::sync::Arc;

use orogen_addr::{AbsResource, ResourceInstance};
use orogen_plan::SchemaSet;
use orogen_provider::Schema;
use orogen_state::{Object, ResourceState};
use orogen_value::{Marks, Value, json};

use crate::RenderError;

pub(crate) fn schema_of<'a>(
    schemas: &'a SchemaSet,
    addr: &AbsResource,
    resource: &ResourceState,
) -> Result<&'a Arc<Schema>, RenderError> {
    let provider = &resource.provider.source;
    let schema = schemas.resource(provider, addr.resource.mode, &addr.resource.type_name);
    schema.ok_or_else(|| RenderError::NoSchema { addr: addr.to_string(), provider: provider.to_string() })
}

/// An object's attributes, marked wherever the state or the schema says that they are hidden.
pub(crate) fn decode(addr: &ResourceInstance, object: &Object, schema: &Schema) -> Result<Value, RenderError> {
    let undecodable = |problem| RenderError::Undecodable { addr: addr.to_string(), problem };
    if object.flat_attributes.is_some() {
        return Err(undecodable("they are in the flat form that only the provider can read".into()));
    }
    let value = json::decode(&object.attributes, schema.block.implied_type());
    let value = value.map_err(|error| undecodable(error.to_string()))?;
    let value = object.mark(&value).mark_paths(&schema.block.sensitive_paths(&value), Marks::SENSITIVE);
    Ok(value.conceal(&schema.block.copied_secrets(&value)))
}
