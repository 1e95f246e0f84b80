//! A plugin's schemas, kept as it sent them and decoded one type at a time.

mod decode;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use orogen_addr::Mode;
use orogen_provider::{Capabilities, Function, Schema, Schemas};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Str;
use prost::Message;
use tonic::Code;

use crate::connection::Connection;
use crate::wire::{self, Method, Protocol};

/// A smaller answer comes within milliseconds, which is not worth the risk that it has changed.
const SMALLEST_REUSED: usize = 256 << 10;

/// All that a plugin says of its schemas. This is what the cache holds.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Sent {
    #[prost(uint64, tag = "1")]
    pub protocol: u64,
    #[prost(message, required, tag = "2")]
    pub schemas: wire::SchemaResponse,
    #[prost(message, repeated, tag = "3")]
    pub identities: Vec<wire::Named>,
}

impl Sent {
    pub fn fetch(connection: &Connection) -> Result<Self, Diagnostics> {
        let mut schemas: wire::SchemaResponse = connection.call(Method::GetProviderSchema, wire::Empty {})?;
        let mut identities = match connection.try_call(Method::GetResourceIdentitySchemas, wire::Empty {}) {
            Ok(identities) => identities,
            Err(status) if status.code() == Code::Unimplemented => wire::IdentitySchemasResponse::default(),
            Err(status) => return Err(connection.explain(Method::GetResourceIdentitySchemas, &status).into()),
        };
        // These are maps, which arrive in any order, and the cache compares answers.
        let wire::SchemaResponse { managed, data, ephemeral, lists, actions, functions, .. } = &mut schemas;
        for entries in [managed, data, ephemeral, lists, actions, functions, &mut identities.identities] {
            entries.sort_by(|a, b| a.name.cmp(&b.name));
        }
        let diagnostics = schemas.diagnostics.drain(..).chain(identities.diagnostics).map(Diagnostic::from);
        let diagnostics: Diagnostics = diagnostics.collect();
        diagnostics.into_result(Self {
            protocol: connection.protocol as u64,
            schemas,
            identities: identities.identities,
        })
    }
}

/// Encoded messages by name, each decoded on its first use.
struct Table<T>(BTreeMap<String, (Bytes, Decoded<T>)>);

type Decoded<T> = OnceLock<Option<Arc<T>>>;

impl<T> Table<T> {
    fn new(entries: Vec<wire::Named>) -> Self {
        Self(entries.into_iter().map(|entry| (entry.name, (entry.encoded, OnceLock::new()))).collect())
    }

    fn get(&self, name: &str, decode: impl FnOnce(&Bytes) -> decode::Result<T>) -> Option<Arc<T>> {
        let (encoded, decoded) = self.0.get(name)?;
        decoded.get_or_init(|| decode(encoded).ok().map(Arc::new)).clone()
    }

    fn verify(&self, decode: impl Fn(&str, &Bytes) -> decode::Result<T>) -> Result<(), String> {
        self.0
            .iter()
            .try_for_each(|(name, (encoded, _))| decode(name, encoded).map(drop).map_err(|e| format!("{name}: {e}")))
    }

    fn names(&self) -> Vec<Str> {
        self.0.keys().map(Str::from).collect()
    }
}

pub(crate) struct PluginSchemas {
    protocol: Protocol,
    provider: Arc<Schema>,
    provider_meta: Option<Arc<Schema>>,
    managed: Table<Schema>,
    data: Table<Schema>,
    ephemeral: Table<Schema>,
    lists: Table<Schema>,
    actions: Table<Schema>,
    functions: Table<Function>,
    identities: BTreeMap<String, Bytes>,
    capabilities: Capabilities,
    size: usize,
}

impl PluginSchemas {
    pub fn new(Sent { protocol, schemas, identities }: Sent) -> Result<Self, String> {
        let protocol = Protocol::from_number(protocol).ok_or("its protocol is unknown")?;
        let size = schemas.encoded_len();
        let plain =
            |encoded: &Bytes| decode::schema(protocol, encoded, None).map(Arc::new).map_err(|error| error.to_string());
        let wire::ServerCapabilities { plan_destroy, schema_optional, move_resource_state, generate_resource_config } =
            schemas.capabilities.unwrap_or_default();
        Ok(Self {
            protocol,
            provider: plain(&schemas.provider)?,
            provider_meta: schemas
                .provider_meta
                .as_ref()
                .filter(|encoded| !encoded.is_empty())
                .map(plain)
                .transpose()?,
            managed: Table::new(schemas.managed),
            data: Table::new(schemas.data),
            ephemeral: Table::new(schemas.ephemeral),
            lists: Table::new(schemas.lists),
            actions: Table::new(schemas.actions),
            functions: Table::new(schemas.functions),
            identities: identities.into_iter().map(|entry| (entry.name, entry.encoded)).collect(),
            capabilities: Capabilities { plan_destroy, schema_optional, move_resource_state, generate_resource_config },
            size,
        })
    }

    /// Whether another command or root module may take these instead of asking.
    /// A provider that must be asked anyway leaves nothing to save.
    pub fn are_reusable(&self) -> bool {
        self.capabilities.schema_optional && self.size >= SMALLEST_REUSED
    }

    /// Decodes everything once, keeping nothing, so that no later lookup can meet a broken schema.
    pub fn verify(&self) -> Result<(), String> {
        for mode in [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::List] {
            self.table(mode).verify(|name, encoded| self.decode_resource(mode, name, encoded))?;
        }
        self.actions.verify(|_, encoded| decode::action(self.protocol, encoded))?;
        self.functions.verify(|_, encoded| decode::function(encoded))
    }

    fn table(&self, mode: Mode) -> &Table<Schema> {
        match mode {
            Mode::Managed => &self.managed,
            Mode::Data => &self.data,
            Mode::Ephemeral => &self.ephemeral,
            Mode::List => &self.lists,
        }
    }

    fn decode_resource(&self, mode: Mode, name: &str, encoded: &Bytes) -> decode::Result<Schema> {
        let identity = if mode == Mode::Managed { self.identities.get(name) } else { None };
        decode::schema(self.protocol, encoded, identity)
    }
}

impl Schemas for PluginSchemas {
    fn provider(&self) -> Arc<Schema> {
        self.provider.clone()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.provider_meta.clone()
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        self.table(mode).get(type_name, |encoded| self.decode_resource(mode, type_name, encoded))
    }

    fn type_names(&self, mode: Mode) -> Vec<Str> {
        self.table(mode).names()
    }

    fn action(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.actions.get(type_name, |encoded| decode::action(self.protocol, encoded))
    }

    fn action_names(&self) -> Vec<Str> {
        self.actions.names()
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.functions.get(name, decode::function)
    }

    fn function_names(&self) -> Vec<Str> {
        self.functions.names()
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }
}
