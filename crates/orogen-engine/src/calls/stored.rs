//! Objects as the state holds them, and as values.

use orogen_provider::{RemoteObject, Schema};
use orogen_state::Object;
use orogen_syntax::Diagnostic;
use orogen_value::{Value, json};

/// `template` with the provider's latest description of the object.
pub fn encode(remote: &RemoteObject, schema: &Schema, template: Object) -> Result<Object, Diagnostic> {
    let unstorable =
        |error| Diagnostic::error("Object cannot be stored", format!("Its attributes have no JSON form: {error}."));
    let attributes = json::encode(&remote.state, schema.block.implied_type()).map_err(unstorable)?;
    let identity = remote.identity.as_ref().zip(schema.identity.as_ref()).and_then(|(value, schema)| {
        Some((schema.version, json::encode(value, schema.block.implied_type()).ok()?.into()))
    });
    Ok(Object {
        attributes: attributes.into(),
        flat_attributes: None,
        schema_version: schema.version,
        private: remote.private.clone(),
        identity,
        ..template
    })
}

/// The value of an object that no provider has upgraded, with the state's marks; unknown if it cannot be read.
pub fn decode(object: &Object, schema: &Schema) -> Value {
    let value = json::decode(&object.attributes, schema.block.implied_type())
        .or_else(|_| json::decode_implied(&object.attributes));
    value.map_or_else(|_| Value::dynamic(), |value| object.mark(&value))
}
