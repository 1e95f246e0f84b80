//! Calls that find out what exists: upgrade, refresh, import and data sources.

use orogen_addr::ProviderSource;
use orogen_provider::rules::{normalize_legacy, null_write_only};
use orogen_provider::{
    DataRequest, ImportKey, MoveRequest, Opened, RawState, ReadRequest, RemoteObject, UpgradeRequest,
};
use orogen_state::Object;
use orogen_syntax::Diagnostic;
use orogen_value::{Value, json};

use super::Calls;

fn raw(object: &Object) -> RawState<'_> {
    object.flat_attributes.as_ref().map_or(RawState::Json(&object.attributes), RawState::Flatmap)
}

impl Calls<'_> {
    /// Decodes a stored object into the provider's current schema.
    pub fn upgrade(&mut self, object: &Object) -> Option<RemoteObject> {
        let handle = self.handle;
        if object.schema_version > handle.schema.version {
            let detail = format!(
                "{} was stored by a newer version of the provider {} (schema {}, and this one has {}). Upgrade the provider.",
                handle.addr, handle.provider_config.source, object.schema_version, handle.schema.version
            );
            self.diagnostics.push(Diagnostic::error("Resource instance managed by newer provider version", detail));
            return None;
        }
        let request =
            UpgradeRequest { type_name: handle.addr.type_name(), version: object.schema_version, state: raw(object) };
        let state = self.accept(handle.provider.upgrade_state(&request))?;
        let identity = match (&object.identity, &handle.schema.identity) {
            (Some((version, text)), Some(schema)) if *version == schema.version => {
                json::decode(text, schema.block.implied_type()).ok()
            }
            (Some((version, text)), Some(_)) => {
                let request = UpgradeRequest { version: *version, state: RawState::Json(text), ..request };
                Some(self.accept(handle.provider.upgrade_identity(&request))?)
            }
            _ => None,
        };
        self.existing(RemoteObject { state, private: object.private.clone(), identity }, "upgrade")
    }

    /// Converts an object that a `moved` block brings from another resource type.
    pub fn convert(
        &mut self,
        object: &Object,
        source_provider: &ProviderSource,
        source_type: &str,
    ) -> Option<RemoteObject> {
        let handle = self.handle;
        let moved = self.accept(handle.provider.move_state(&MoveRequest {
            source_provider,
            source_type,
            source_version: object.schema_version,
            source_state: raw(object),
            source_private: &object.private,
            source_identity: object.identity.as_ref().map(|(version, text)| (*version, text.as_str())),
            target_type: handle.addr.type_name(),
        }))?;
        self.existing(moved, "move")
    }

    /// The object as it is now; its state is null if it no longer exists.
    pub fn refresh(&mut self, prior: &RemoteObject) -> Option<RemoteObject> {
        let handle = self.handle;
        let mut object = self.accept(handle.provider.read_resource(&ReadRequest {
            type_name: handle.addr.type_name(),
            state: &prior.state,
            private: &prior.private,
            identity: prior.identity.as_ref(),
            provider_meta: handle.provider_meta.as_ref(),
        }))?;
        object.identity = object.identity.or_else(|| prior.identity.clone());
        if object.state.is_null() { Some(object) } else { self.existing(object, "refresh") }
    }

    /// Finds an existing object. It is still to be refreshed.
    pub fn import(&mut self, key: ImportKey<'_>) -> Option<RemoteObject> {
        let handle = self.handle;
        let mut found = self.accept(handle.provider.import(handle.addr.type_name(), key))?;
        found.retain(|imported| imported.type_name == *handle.addr.type_name() && !imported.object.state.is_null());
        match <[_; 1]>::try_from(found) {
            Ok([only]) => self.existing(only.object, "import"),
            Err(found) => {
                let detail = format!(
                    "The provider found {} objects for {}, and an import needs exactly one.",
                    found.len(),
                    handle.addr
                );
                self.diagnostics.push(Diagnostic::error("Cannot import", detail));
                None
            }
        }
    }

    pub fn read_data(&mut self, config: &Value) -> Option<Value> {
        let handle = self.handle;
        self.validate(config)?;
        let request = DataRequest {
            addr: Some(&handle.addr),
            type_name: handle.addr.type_name(),
            config,
            provider_meta: handle.provider_meta.as_ref(),
        };
        let value = self.accept(handle.provider.read_data_source(&request))?;
        self.check_result(&value, "read")?;
        Some(value)
    }

    /// An answer with errors is still given, so that it can be closed.
    pub fn open_ephemeral(&mut self, config: &Value) -> Option<Opened> {
        self.validate(config)?;
        let opened = self.accept(self.handle.provider.open_ephemeral(self.type_name(), config))?;
        self.check_result(&opened.result, "opening");
        Some(opened)
    }

    fn existing(&mut self, object: RemoteObject, call: &str) -> Option<RemoteObject> {
        // What a provider leaves unknown is taken for null, as in OpenTofu.
        let state = object.state.unknown_as_null();
        self.check_result(&state, call)?;
        let block = &self.handle.schema.block;
        Some(RemoteObject { state: null_write_only(block, &normalize_legacy(block, &state)), ..object })
    }

    pub fn check_result(&mut self, value: &Value, call: &str) -> Option<()> {
        self.check_type(value)?;
        if value.is_null() || !value.is_wholly_known() {
            return self
                .blame("Provider produced invalid object", format_args!("the {call} gave a null or unknown object"));
        }
        Some(())
    }
}
