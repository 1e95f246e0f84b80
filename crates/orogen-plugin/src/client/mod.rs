//! The `Provider` trait, spoken to a plugin.

mod codec;
mod list;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::Mode;
use orogen_provider::rules::without_dropped_attributes;
use orogen_provider::{
    Answer, Applied, ApplyRequest, DataRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed,
    MoveRequest, Opened, PlanRequest, Planned, Provider, RawState, ReadRequest, RemoteObject, Schema, Schemas,
    UpgradeRequest,
};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Type, Value};

use crate::connection::Connection;
use crate::schemas::PluginSchemas;
use crate::wire::{self, DynamicValue, Method};
use crate::{Settings, process};
use codec::{CAPABILITIES, Codec, raw_state};

/// Ctrl-C also kills the programs that a plugin has started, and the error about that can overtake the signal.
/// A creation would then pass for refused, not interrupted, and no longer be pending. So its error waits this long.
const SIGNAL_HEAD_START: Duration = Duration::from_millis(500);

pub(crate) struct Client {
    connection: Connection,
    schemas: Arc<PluginSchemas>,
    settings: Arc<Settings>,
}

/// The diagnostics of one call.
struct Report(Diagnostics);

/// The end of a call that has failed. It carries the error unless that is in the report already.
struct Failed(Option<Diagnostic>);

impl From<Diagnostic> for Failed {
    fn from(error: Diagnostic) -> Self {
        Self(Some(error))
    }
}

impl Report {
    /// Takes the diagnostics of a response, and ends the call if any is an error.
    fn check(&mut self, sent: Vec<wire::Diagnostic>, deferred: Option<wire::Empty>) -> Result<(), Failed> {
        self.0.extend(sent.into_iter().map(Diagnostic::from));
        if deferred.is_some() {
            let detail = "The provider put this operation off until later, which it was told not to do.";
            self.0.push(Diagnostic::error("Provider deferred an operation", detail));
        }
        if self.0.has_errors() { Err(Failed(None)) } else { Ok(()) }
    }
}

fn answer<T>(call: impl FnOnce(&mut Report) -> Result<T, Failed>) -> Answer<T> {
    let mut report = Report(Diagnostics::new());
    let value = call(&mut report).map_err(|Failed(error)| report.0.extend(error)).ok();
    Answer { value, diagnostics: report.0 }
}

impl Client {
    pub fn new(connection: Connection, schemas: Arc<PluginSchemas>, settings: Arc<Settings>) -> Self {
        Self { connection, schemas, settings }
    }

    fn codec<'a>(&'a self, type_name: &'a str, schema: Option<Arc<Schema>>) -> Result<Codec<'a>, Diagnostic> {
        let provider = &self.connection.source;
        let unknown =
            || Diagnostic::error("Unknown type", format!("Provider {provider} has no schema for {type_name}."));
        Ok(Codec { provider, type_name, schema: schema.ok_or_else(unknown)? })
    }

    fn resource<'a>(&'a self, mode: Mode, type_name: &'a str) -> Result<Codec<'a>, Diagnostic> {
        self.codec(type_name, self.schemas.resource(mode, type_name))
    }

    fn action_request(&self, type_name: &str, config: &Value) -> Result<wire::TypedRequest, Diagnostic> {
        self.codec(type_name, self.schemas.action(type_name))?.typed_request(config)
    }

    fn encode_config(&self, config: &Value) -> Result<Option<DynamicValue>, Diagnostic> {
        self.codec("the provider's configuration", Some(self.schemas.provider()))?.encode(config)
    }

    fn encode_meta(&self, meta: Option<&Value>) -> Result<Option<DynamicValue>, Diagnostic> {
        meta.map_or(Ok(None), |meta| self.codec("provider_meta", self.schemas.provider_meta())?.encode(meta))
    }

    /// Makes a call whose answer is nothing but diagnostics.
    fn check(&self, method: Method, request: Result<impl prost::Message + 'static, Diagnostic>) -> Diagnostics {
        let call = |report: &mut Report| {
            let response: wire::DiagnosticsResponse = self.connection.call(method, request?)?;
            report.check(response.diagnostics, None)
        };
        answer(call).diagnostics
    }

    fn apply_request(&self, codec: &Codec, request: &ApplyRequest) -> Result<wire::ApplyRequest, Diagnostic> {
        Ok(wire::ApplyRequest {
            type_name: request.type_name.into(),
            prior: codec.encode(request.prior)?,
            planned: codec.encode(request.planned)?,
            config: codec.encode(request.config)?,
            private: request.private.into(),
            provider_meta: self.encode_meta(request.provider_meta)?,
            identity: codec.encode_identity(request.identity)?,
        })
    }

    fn send_apply(&self, codec: &Codec, request: &ApplyRequest, sent: wire::ApplyRequest) -> Answer<Applied> {
        let never_sent = self.connection.is_closed();
        let response: wire::ApplyResponse = match self.connection.call(Method::ApplyResourceChange, sent) {
            Ok(response) => response,
            Err(error) if never_sent => return Answer::failed(error),
            Err(error) => return Applied::lost(request, error),
        };
        let mut diagnostics: Diagnostics = response.diagnostics.into_iter().map(Diagnostic::from).collect();
        if request.prior.is_null() && diagnostics.has_errors() && process::shares_signals(&self.settings.env) {
            std::thread::sleep(SIGNAL_HEAD_START);
        }
        if response.state.is_none() && diagnostics.has_errors() {
            return Answer::failed(diagnostics);
        }
        // An object must not be lost over its identity.
        let identity = diagnostics.collect(codec.decode_identity(response.identity)).flatten();
        let Some(state) = diagnostics.collect(codec.decode(response.state)) else {
            return Applied::lost(request, diagnostics);
        };
        let object = RemoteObject { state, private: response.private, identity };
        Answer {
            value: Some(Applied { object, legacy_type_system: response.legacy_type_system, lost: false }),
            diagnostics,
        }
    }
}

fn upgrade_request(request: &UpgradeRequest) -> wire::UpgradeRequest {
    wire::UpgradeRequest {
        type_name: request.type_name.into(),
        version: request.version as i64,
        raw: raw_state(request.state),
    }
}

fn lease(private: Vec<u8>, renew_at: Option<wire::Timestamp>) -> Lease {
    Lease { private, renew_at: renew_at.and_then(|time| time.to_time()) }
}

impl Provider for Client {
    fn validate_provider_config(&self, config: &Value) -> Diagnostics {
        let call = |report: &mut Report| {
            let request = wire::ValidateProviderRequest { config: self.encode_config(config)? };
            let response: wire::ValidateProviderResponse =
                self.connection.call(Method::ValidateProviderConfig, request)?;
            report.check(response.diagnostics, None)
        };
        answer(call).diagnostics
    }

    fn configure(&self, config: &Value) -> Diagnostics {
        let terraform_version = self.settings.release.clone();
        let request = |config| wire::ConfigureRequest { terraform_version, config, client_capabilities: CAPABILITIES };
        self.check(Method::ConfigureProvider, self.encode_config(config).map(request))
    }

    fn validate_resource_config(&self, mode: Mode, type_name: &str, config: &Value) -> Diagnostics {
        let method = match mode {
            Mode::Managed => Method::ValidateResourceConfig,
            Mode::Data => Method::ValidateDataResourceConfig,
            Mode::Ephemeral => Method::ValidateEphemeralResourceConfig,
            Mode::List => return self.validate_list(type_name, config),
        };
        self.check(method, self.resource(mode, type_name).and_then(|codec| codec.typed_request(config)))
    }

    fn upgrade_state(&self, request: &UpgradeRequest) -> Answer<Value> {
        answer(|report| {
            let codec = self.resource(Mode::Managed, request.type_name)?;
            let pruned = match request.state {
                RawState::Json(json) if request.version == codec.schema.version => {
                    without_dropped_attributes(json, codec.schema.block.implied_type())
                }
                _ => None,
            };
            let state = pruned.as_deref().map_or(request.state, RawState::Json);
            let sent = upgrade_request(&UpgradeRequest { state, ..*request });
            let response: wire::ValueResponse = self.connection.call(Method::UpgradeResourceState, sent)?;
            report.check(response.diagnostics, None)?;
            Ok(codec.decode(response.value)?)
        })
    }

    fn upgrade_identity(&self, request: &UpgradeRequest) -> Answer<Value> {
        answer(|report| {
            let codec = self.resource(Mode::Managed, request.type_name)?;
            let response: wire::UpgradeIdentityResponse =
                self.connection.call(Method::UpgradeResourceIdentity, upgrade_request(request))?;
            report.check(response.diagnostics, None)?;
            Ok(codec.decode_identity(response.identity)?.unwrap_or_else(|| Value::null(Type::Dynamic)))
        })
    }

    fn move_state(&self, request: &MoveRequest) -> Answer<RemoteObject> {
        answer(|report| {
            let codec = self.resource(Mode::Managed, request.target_type)?;
            let sent = wire::MoveRequest {
                source_provider: request.source_provider.to_string(),
                source_type: request.source_type.into(),
                source_version: request.source_version as i64,
                source_state: raw_state(request.source_state),
                target_type: request.target_type.into(),
                source_private: request.source_private.into(),
                source_identity: request.source_identity.and_then(|(_, json)| raw_state(RawState::Json(json))),
                source_identity_version: request.source_identity.map_or(0, |(version, _)| version as i64),
            };
            let response: wire::MoveResponse = self.connection.call(Method::MoveResourceState, sent)?;
            report.check(response.diagnostics, None)?;
            Ok(codec.decode_object(response.state, response.private, response.identity)?)
        })
    }

    fn read_resource(&self, request: &ReadRequest) -> Answer<RemoteObject> {
        answer(|report| {
            let codec = self.resource(Mode::Managed, request.type_name)?;
            let sent = wire::ReadRequest {
                type_name: request.type_name.into(),
                state: codec.encode(request.state)?,
                private: request.private.into(),
                provider_meta: self.encode_meta(request.provider_meta)?,
                client_capabilities: CAPABILITIES,
                identity: codec.encode_identity(request.identity)?,
            };
            let response: wire::ReadResponse = self.connection.call(Method::ReadResource, sent)?;
            report.check(response.diagnostics, response.deferred)?;
            Ok(codec.decode_object(response.state, response.private, response.identity)?)
        })
    }

    fn plan_change(&self, request: &PlanRequest) -> Answer<Planned> {
        if request.proposed.is_null() && !self.schemas.capabilities().plan_destroy {
            let (state, identity) = (request.proposed.clone(), request.identity.cloned());
            let object = RemoteObject { state, private: request.private.into(), identity };
            return Answer::ok(Planned { object, requires_replace: Vec::new(), legacy_type_system: false });
        }
        answer(|report| {
            let codec = self.resource(Mode::Managed, request.type_name)?;
            let sent = wire::PlanRequest {
                type_name: request.type_name.into(),
                prior: codec.encode(request.prior)?,
                proposed: codec.encode(request.proposed)?,
                config: codec.encode(request.config)?,
                private: request.private.into(),
                provider_meta: self.encode_meta(request.provider_meta)?,
                client_capabilities: CAPABILITIES,
                identity: codec.encode_identity(request.identity)?,
            };
            let response: wire::PlanResponse = self.connection.call(Method::PlanResourceChange, sent)?;
            report.check(response.diagnostics, response.deferred)?;
            Ok(Planned {
                object: codec.decode_object(response.state, response.private, response.identity)?,
                requires_replace: response.requires_replace.into_iter().map(Into::into).collect(),
                legacy_type_system: response.legacy_type_system,
            })
        })
    }

    fn apply_change(&self, request: &ApplyRequest) -> Answer<Applied> {
        let codec = self.resource(Mode::Managed, request.type_name);
        let sent = codec.and_then(|codec| Ok(self.send_apply(&codec, request, self.apply_request(&codec, request)?)));
        sent.unwrap_or_else(Answer::failed)
    }

    fn import(&self, type_name: &str, key: ImportKey) -> Answer<Vec<Imported>> {
        answer(|report| {
            let (id, identity) = match key {
                ImportKey::Id(id) => (id.into(), None),
                ImportKey::Identity(identity) => (String::new(), Some(identity)),
            };
            let identity = self.resource(Mode::Managed, type_name)?.encode_identity(identity)?;
            let sent =
                wire::ImportRequest { type_name: type_name.into(), id, client_capabilities: CAPABILITIES, identity };
            let response: wire::ImportResponse = self.connection.call(Method::ImportResourceState, sent)?;
            report.check(response.diagnostics, response.deferred)?;
            let decode = |found: wire::ImportedResource| {
                let codec = self.resource(Mode::Managed, &found.type_name)?;
                let object = codec.decode_object(found.state, found.private, found.identity)?;
                Ok(Imported { type_name: found.type_name.into(), object })
            };
            response.resources.into_iter().map(decode).collect()
        })
    }

    fn generate_config(&self, type_name: &str, state: &Value) -> Answer<Value> {
        answer(|report| {
            let codec = self.resource(Mode::Managed, type_name)?;
            let response: wire::ValueResponse =
                self.connection.call(Method::GenerateResourceConfig, codec.typed_request(state)?)?;
            report.check(response.diagnostics, None)?;
            Ok(codec.decode(response.value)?)
        })
    }

    fn read_data_source(&self, request: &DataRequest) -> Answer<Value> {
        answer(|report| {
            let codec = self.resource(Mode::Data, request.type_name)?;
            let sent = wire::DataRequest {
                type_name: request.type_name.into(),
                config: codec.encode(request.config)?,
                provider_meta: self.encode_meta(request.provider_meta)?,
                client_capabilities: CAPABILITIES,
            };
            let response: wire::ValueResponse = self.connection.call(Method::ReadDataSource, sent)?;
            report.check(response.diagnostics, response.deferred)?;
            Ok(codec.decode(response.value)?)
        })
    }

    fn list(&self, request: &ListRequest) -> Answer<Vec<Listed>> {
        answer(|report| self.gather_list(request, report))
    }

    fn open_ephemeral(&self, type_name: &str, config: &Value) -> Answer<Opened> {
        answer(|report| {
            let codec = self.resource(Mode::Ephemeral, type_name)?;
            let response: wire::OpenResponse =
                self.connection.call(Method::OpenEphemeralResource, codec.typed_request(config)?)?;
            report.check(response.diagnostics, response.deferred)?;
            Ok(Opened { result: codec.decode(response.result)?, lease: lease(response.private, response.renew_at) })
        })
    }

    fn renew_ephemeral(&self, type_name: &str, private: &[u8]) -> Answer<Lease> {
        answer(|report| {
            let sent = wire::LeaseRequest { type_name: type_name.into(), private: private.into() };
            let response: wire::RenewResponse = self.connection.call(Method::RenewEphemeralResource, sent)?;
            report.check(response.diagnostics, None)?;
            Ok(lease(response.private, response.renew_at))
        })
    }

    fn close_ephemeral(&self, type_name: &str, private: &[u8]) -> Diagnostics {
        self.check(
            Method::CloseEphemeralResource,
            Ok(wire::LeaseRequest { type_name: type_name.into(), private: private.into() }),
        )
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        let function =
            self.schemas.function(name).ok_or_else(|| FunctionError::new("the provider has no such function"))?;
        let encode = |(index, argument)| {
            let at_fault = |message| FunctionError { message, argument: Some(index) };
            let param = function.param_for(index).ok_or_else(|| at_fault("too many arguments".into()))?;
            DynamicValue::from_value(argument, &param.ty).map_err(|error| at_fault(error.to_string()))
        };
        let arguments = arguments.iter().enumerate().map(encode).collect::<Result<_, _>>()?;
        let response: wire::FunctionResponse = self
            .connection
            .call(Method::CallFunction, wire::FunctionRequest { name: name.into(), arguments })
            .map_err(|error| FunctionError::new(error.detail))?;
        if let Some(error) = response.error {
            return Err(FunctionError {
                message: wire::text(&error.text),
                argument: error.argument.and_then(|index| index.try_into().ok()),
            });
        }
        let result = response.result.unwrap_or_default().to_value(&function.return_type);
        result.map_err(|error| {
            FunctionError::new(format!("the provider's result is not of the type it declared: {error}"))
        })
    }

    fn validate_action(&self, type_name: &str, config: &Value) -> Diagnostics {
        self.check(Method::ValidateActionConfig, self.action_request(type_name, config))
    }

    fn plan_action(&self, type_name: &str, config: &Value) -> Diagnostics {
        let call = |report: &mut Report| {
            let response: wire::PlanActionResponse =
                self.connection.call(Method::PlanAction, self.action_request(type_name, config)?)?;
            report.check(response.diagnostics, response.deferred)
        };
        answer(call).diagnostics
    }

    fn invoke_action(&self, type_name: &str, config: &Value, progress: &(dyn Fn(&str) + Sync)) -> Diagnostics {
        let call = |report: &mut Report| {
            let mut completed = None;
            self.connection.call_streaming(
                Method::InvokeAction,
                self.action_request(type_name, config)?,
                |event: wire::ActionEvent| {
                    event.progress.inspect(|event| progress(&wire::text(&event.message)));
                    completed = event.completed.or(completed.take());
                    ControlFlow::Continue(())
                },
            )?;
            let unfinished =
                || Diagnostic::error("Action did not complete", "The provider ended it without giving a result.");
            report.check(completed.ok_or_else(unfinished)?.diagnostics, None)
        };
        answer(call).diagnostics
    }

    fn stop(&self) {
        self.connection.stop();
    }
}
