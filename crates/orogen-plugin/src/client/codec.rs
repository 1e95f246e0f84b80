//! Encodes and decodes the values of one schema.

use std::sync::Arc;

use orogen_addr::ProviderSource;
use orogen_provider::{RawState, RemoteObject, Schema};
use orogen_syntax::Diagnostic;
use orogen_value::{Type, Value};

use crate::wire::{self, DynamicValue};

pub(super) struct Codec<'a> {
    pub provider: &'a ProviderSource,
    pub type_name: &'a str,
    pub schema: Arc<Schema>,
}

impl Codec<'_> {
    pub fn encode(&self, value: &Value) -> Result<Option<DynamicValue>, Diagnostic> {
        self.encode_as(value, self.schema.block.implied_type()).map(Some)
    }

    pub fn decode(&self, sent: Option<DynamicValue>) -> Result<Value, Diagnostic> {
        self.decode_as(sent, self.schema.block.implied_type())
    }

    /// An identity left in the state by another version of the provider is dropped if this one has none.
    pub fn encode_identity(&self, identity: Option<&Value>) -> Result<Option<wire::Identity>, Diagnostic> {
        let Some((identity, ty)) = identity.filter(|value| !value.is_null()).zip(self.identity_type()) else {
            return Ok(None);
        };
        Ok(Some(wire::Identity { data: Some(self.encode_as(identity, ty)?) }))
    }

    pub fn decode_identity(&self, sent: Option<wire::Identity>) -> Result<Option<Value>, Diagnostic> {
        let Some((sent, ty)) = sent.zip(self.identity_type()) else { return Ok(None) };
        Ok(Some(self.decode_as(sent.data, ty)?).filter(|identity| !identity.is_null()))
    }

    pub fn decode_object(
        &self,
        state: Option<DynamicValue>,
        private: Vec<u8>,
        identity: Option<wire::Identity>,
    ) -> Result<RemoteObject, Diagnostic> {
        Ok(RemoteObject { state: self.decode(state)?, private, identity: self.decode_identity(identity)? })
    }

    /// The request that names this type and gives a value of it.
    pub fn typed_request(&self, value: &Value) -> Result<wire::TypedRequest, Diagnostic> {
        Ok(wire::TypedRequest {
            type_name: self.type_name.into(),
            value: self.encode(value)?,
            client_capabilities: CAPABILITIES,
        })
    }

    fn identity_type(&self) -> Option<&Type> {
        self.schema.identity.as_ref().map(|identity| identity.block.implied_type())
    }

    fn encode_as(&self, value: &Value, ty: &Type) -> Result<DynamicValue, Diagnostic> {
        DynamicValue::from_value(value, ty).map_err(|error| {
            Diagnostic::error(
                "Invalid value for provider",
                format!("A value does not fit the schema of {}: {error}.", self.type_name),
            )
        })
    }

    fn decode_as(&self, sent: Option<DynamicValue>, ty: &Type) -> Result<Value, Diagnostic> {
        sent.unwrap_or_default().to_value(ty).map_err(|error| {
            let (provider, type_name) = (self.provider.for_display(), self.type_name);
            let detail =
                format!("Provider {provider} sent a value that does not fit its own schema of {type_name}: {error}.");
            Diagnostic::error("Provider produced invalid object", detail)
        })
    }
}

/// What this client can do. Providers may not defer changes.
pub(super) const CAPABILITIES: Option<wire::ClientCapabilities> =
    Some(wire::ClientCapabilities { write_only_attributes_allowed: true });

pub(super) fn raw_state(state: RawState) -> Option<wire::RawState> {
    Some(match state {
        RawState::Json(json) => wire::RawState { json: json.into(), ..wire::RawState::default() },
        RawState::Flatmap(flatmap) => wire::RawState { flatmap: flatmap.clone(), ..wire::RawState::default() },
    })
}
