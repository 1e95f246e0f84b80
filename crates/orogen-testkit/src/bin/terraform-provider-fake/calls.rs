//! Decodes each call, hands it to the fake provider and encodes the answer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use orogen_addr::{Dialect, Mode, ProviderSource};
use orogen_fake::Fake;
use orogen_plugin::wire::{self, DynamicValue, Method, Protocol};
use orogen_provider::{
    Answer, ApplyRequest, DataRequest, ImportKey, ListRequest, MoveRequest, PlanRequest, Provider, RawState,
    ReadRequest, RemoteObject, Schema, Schemas, UpgradeRequest,
};
use orogen_syntax::Diagnostics;
use orogen_value::{Type, Value};
use prost::Message;

use crate::store::Store;
use crate::{Result, schemas};

pub struct Plugin {
    pub protocol: Protocol,
    provider: Fake,
    store: Store,
    needs_schema_call: bool,
    asked_for_schema: AtomicBool,
}

/// Reads and writes the values of one schema.
struct Codec(Arc<Schema>);

/// An object's state, private data and identity.
type Encoded = (Option<DynamicValue>, Vec<u8>, Option<wire::Identity>);

impl Codec {
    fn resource(mode: Mode, type_name: &str) -> Result<Self> {
        Ok(Self(orogen_fake::schemas().resource(mode, type_name).ok_or("no such resource type")?))
    }

    fn read(&self, sent: Option<DynamicValue>) -> Result<Value> {
        Ok(sent.unwrap_or_default().to_value(self.0.block.implied_type())?)
    }

    fn write(&self, value: Option<Value>) -> Result<Option<DynamicValue>> {
        Ok(value.map(|value| DynamicValue::from_value(&value, self.0.block.implied_type())).transpose()?)
    }

    fn identity(&self) -> Self {
        Self(Arc::new(Schema::new(self.0.identity.clone().unwrap_or_default().block)))
    }

    fn write_identity(&self, identity: Option<Value>) -> Result<Option<wire::Identity>> {
        Ok(self.identity().write(identity)?.map(|data| wire::Identity { data: Some(data) }))
    }

    fn write_object(&self, object: Option<RemoteObject>) -> Result<Encoded> {
        let Some(object) = object else { return Ok(Encoded::default()) };
        Ok((self.write(Some(object.state))?, object.private, self.write_identity(object.identity)?))
    }
}

fn sent(diagnostics: Diagnostics) -> Vec<wire::Diagnostic> {
    diagnostics.into_iter().map(Into::into).collect()
}

fn split<T>(answer: Answer<T>) -> (Option<T>, Vec<wire::Diagnostic>) {
    (answer.value, sent(answer.diagnostics))
}

fn only(diagnostics: Diagnostics) -> Vec<u8> {
    wire::DiagnosticsResponse { diagnostics: sent(diagnostics) }.encode_to_vec()
}

fn stored_json(raw: Option<wire::RawState>) -> Result<String> {
    Ok(String::from_utf8(raw.unwrap_or_default().json)?)
}

fn action_config(request: &[u8]) -> Result<(String, Value)> {
    let request = wire::TypedRequest::decode(request)?;
    let config =
        Codec(orogen_fake::schemas().action(&request.type_name).ok_or("no such action")?).read(request.value)?;
    Ok((request.type_name, config))
}

impl Plugin {
    pub fn new(protocol: Protocol, needs_schema_call: bool) -> Result<Self> {
        let store = Store::load()?;
        let provider = Fake::new(store.world.clone());
        Ok(Self { protocol, provider, store, needs_schema_call, asked_for_schema: AtomicBool::new(false) })
    }

    /// The encoded answers to an encoded request.
    pub fn call(&self, method: Method, request: &[u8]) -> Result<Vec<Vec<u8>>> {
        crate::log(&format!("{method:?}"))?;
        let asked = self.asked_for_schema.fetch_or(method == Method::GetProviderSchema, Ordering::SeqCst);
        if self.needs_schema_call && !asked && method != Method::GetProviderSchema {
            return Err("the schema was never asked for".into());
        }
        let answers = match method {
            Method::InvokeAction => self.invoke(request),
            Method::ListResource => self.list(Message::decode(request)?),
            _ => Ok(vec![self.unary(method, request)?]),
        };
        if self.provider.is_dead() {
            eprintln!(
                "[DEBUG] a log line that nobody asked for\npanic: scripted crash in {method:?}\n\ngoroutine 1 [running]:"
            );
            std::process::exit(2);
        }
        answers
    }

    fn unary(&self, method: Method, request: &[u8]) -> Result<Vec<u8>> {
        let (provider, set) = (&self.provider, orogen_fake::schemas());
        Ok(match method {
            Method::GetProviderSchema => {
                let mut response = schemas::response(&set, self.protocol, !self.needs_schema_call);
                response.data.extend(std::env::var("FAKE_LARGE_SCHEMA").map(schemas::large));
                response.encode_to_vec()
            }
            Method::GetResourceIdentitySchemas => schemas::identities(&set).encode_to_vec(),
            Method::ValidateProviderConfig => Vec::new(),
            Method::ConfigureProvider => {
                only(provider.configure(&Codec(set.provider()).read(wire::ConfigureRequest::decode(request)?.config)?))
            }
            Method::ValidateResourceConfig => self.validate(Mode::Managed, request)?,
            Method::ValidateDataResourceConfig => self.validate(Mode::Data, request)?,
            Method::ValidateEphemeralResourceConfig => self.validate(Mode::Ephemeral, request)?,
            Method::ValidateListResourceConfig => self.validate(Mode::List, request)?,
            Method::UpgradeResourceState | Method::UpgradeResourceIdentity => {
                self.upgrade(method, Message::decode(request)?)?
            }
            Method::MoveResourceState => self.move_state(Message::decode(request)?)?.encode_to_vec(),
            Method::ReadResource => self.read(Message::decode(request)?)?.encode_to_vec(),
            Method::PlanResourceChange => self.plan(Message::decode(request)?)?.encode_to_vec(),
            Method::ApplyResourceChange => self.apply(Message::decode(request)?)?.encode_to_vec(),
            Method::ImportResourceState => self.import(Message::decode(request)?)?.encode_to_vec(),
            Method::ReadDataSource => self.read_data(Message::decode(request)?)?.encode_to_vec(),
            Method::OpenEphemeralResource => self.open(Message::decode(request)?)?.encode_to_vec(),
            Method::RenewEphemeralResource => self.renew(Message::decode(request)?).encode_to_vec(),
            Method::CloseEphemeralResource => {
                let request = wire::LeaseRequest::decode(request)?;
                only(provider.close_ephemeral(&request.type_name, &request.private))
            }
            Method::CallFunction => self.function(Message::decode(request)?)?.encode_to_vec(),
            Method::ValidateActionConfig => {
                action_config(request).map(|(name, config)| only(provider.validate_action(&name, &config)))?
            }
            Method::PlanAction => {
                action_config(request).map(|(name, config)| only(provider.plan_action(&name, &config)))?
            }
            Method::StopProvider => {
                provider.stop();
                Vec::new()
            }
            Method::GenerateResourceConfig | Method::InvokeAction | Method::ListResource => {
                return Err("not offered".into());
            }
        })
    }

    fn validate(&self, mode: Mode, request: &[u8]) -> Result<Vec<u8>> {
        let request = wire::TypedRequest::decode(request)?;
        let config = Codec::resource(mode, &request.type_name)?.read(request.value)?;
        Ok(only(self.provider.validate_resource_config(mode, &request.type_name, &config)))
    }

    fn upgrade(&self, method: Method, request: wire::UpgradeRequest) -> Result<Vec<u8>> {
        let codec = Codec::resource(Mode::Managed, &request.type_name)?;
        let state = RawState::Json(&stored_json(request.raw)?);
        let request = UpgradeRequest { type_name: &request.type_name, version: request.version.try_into()?, state };
        if method == Method::UpgradeResourceIdentity {
            let (identity, diagnostics) = split(self.provider.upgrade_identity(&request));
            return Ok(wire::UpgradeIdentityResponse { identity: codec.write_identity(identity)?, diagnostics }
                .encode_to_vec());
        }
        let (value, diagnostics) = split(self.provider.upgrade_state(&request));
        Ok(wire::ValueResponse { value: codec.write(value)?, diagnostics, deferred: None }.encode_to_vec())
    }

    fn move_state(&self, request: wire::MoveRequest) -> Result<wire::MoveResponse> {
        let (object, diagnostics) = split(self.provider.move_state(&MoveRequest {
            source_provider: &ProviderSource::parse(&request.source_provider, Dialect::OpenTofu)?,
            source_type: &request.source_type,
            source_version: request.source_version.try_into()?,
            source_state: RawState::Json(&stored_json(request.source_state)?),
            source_private: &request.source_private,
            source_identity: None,
            target_type: &request.target_type,
        }));
        let (state, private, identity) = Codec::resource(Mode::Managed, &request.target_type)?.write_object(object)?;
        Ok(wire::MoveResponse { state, diagnostics, private, identity })
    }

    fn read(&self, request: wire::ReadRequest) -> Result<wire::ReadResponse> {
        let codec = Codec::resource(Mode::Managed, &request.type_name)?;
        let (object, diagnostics) = split(self.provider.read_resource(&ReadRequest {
            type_name: &request.type_name,
            state: &codec.read(request.state)?,
            private: &request.private,
            identity: None,
            provider_meta: None,
        }));
        let (state, private, identity) = codec.write_object(object)?;
        Ok(wire::ReadResponse { state, diagnostics, private, identity, deferred: None })
    }

    fn plan(&self, request: wire::PlanRequest) -> Result<wire::PlanResponse> {
        let codec = Codec::resource(Mode::Managed, &request.type_name)?;
        let (planned, diagnostics) = split(self.provider.plan_change(&PlanRequest {
            type_name: &request.type_name,
            prior: &codec.read(request.prior)?,
            proposed: &codec.read(request.proposed)?,
            config: &codec.read(request.config)?,
            private: &request.private,
            identity: None,
            provider_meta: None,
        }));
        let Some(planned) = planned else { return Ok(wire::PlanResponse { diagnostics, ..Default::default() }) };
        let (state, private, identity) = codec.write_object(Some(planned.object))?;
        let requires_replace = planned.requires_replace.into_iter().map(Into::into).collect();
        let legacy_type_system = planned.legacy_type_system;
        Ok(wire::PlanResponse {
            state,
            requires_replace,
            private,
            diagnostics,
            legacy_type_system,
            deferred: None,
            identity,
        })
    }

    fn apply(&self, request: wire::ApplyRequest) -> Result<wire::ApplyResponse> {
        let codec = Codec::resource(Mode::Managed, &request.type_name)?;
        let (applied, diagnostics) = split(self.provider.apply_change(&ApplyRequest {
            type_name: &request.type_name,
            prior: &codec.read(request.prior)?,
            planned: &codec.read(request.planned)?,
            config: &codec.read(request.config)?,
            private: &request.private,
            identity: None,
            provider_meta: None,
        }));
        self.store.save()?;
        let legacy_type_system = applied.as_ref().is_some_and(|applied| applied.legacy_type_system);
        let (state, private, identity) = codec.write_object(applied.map(|applied| applied.object))?;
        Ok(wire::ApplyResponse { state, private, diagnostics, legacy_type_system, identity })
    }

    fn import(&self, request: wire::ImportRequest) -> Result<wire::ImportResponse> {
        let codec = Codec::resource(Mode::Managed, &request.type_name)?;
        let identity = request.identity.map(|identity| codec.identity().read(identity.data)).transpose()?;
        let key = identity.as_ref().map_or(ImportKey::Id(&request.id), ImportKey::Identity);
        let (found, diagnostics) = split(self.provider.import(&request.type_name, key));
        let resources = found.into_iter().flatten().map(|found| {
            let (state, private, identity) = codec.write_object(Some(found.object))?;
            Ok(wire::ImportedResource { type_name: found.type_name.to_string(), state, private, identity })
        });
        Ok(wire::ImportResponse { resources: resources.collect::<Result<_>>()?, diagnostics, deferred: None })
    }

    fn read_data(&self, request: wire::DataRequest) -> Result<wire::ValueResponse> {
        let codec = Codec::resource(Mode::Data, &request.type_name)?;
        let request = DataRequest {
            addr: None,
            type_name: &request.type_name,
            config: &codec.read(request.config)?,
            provider_meta: None,
        };
        let (value, diagnostics) = split(self.provider.read_data_source(&request));
        Ok(wire::ValueResponse { value: codec.write(value)?, diagnostics, deferred: None })
    }

    fn list(&self, request: wire::ListRequest) -> Result<Vec<Vec<u8>>> {
        let (found, diagnostics) = split(self.provider.list(&ListRequest {
            type_name: &request.type_name,
            config: &Codec::resource(Mode::List, &request.type_name)?.read(request.config)?,
            include_resource: request.include_resource,
            limit: request.limit.try_into()?,
        }));
        let Some(found) = found else {
            return Ok(vec![wire::ListEvent { diagnostics, ..Default::default() }.encode_to_vec()]);
        };
        let codec = Codec::resource(Mode::Managed, &request.type_name)?;
        let events = found.into_iter().map(|listed| {
            let event = wire::ListEvent {
                identity: codec.write_identity(Some(listed.identity))?,
                display_name: listed.display_name.into(),
                state: codec.write(request.include_resource.then_some(listed.state))?,
                diagnostics: Vec::new(),
            };
            Ok(event.encode_to_vec())
        });
        events.collect()
    }

    fn open(&self, request: wire::TypedRequest) -> Result<wire::OpenResponse> {
        let codec = Codec::resource(Mode::Ephemeral, &request.type_name)?;
        let (opened, diagnostics) =
            split(self.provider.open_ephemeral(&request.type_name, &codec.read(request.value)?));
        let (result, lease) = opened.map(|opened| (opened.result, opened.lease)).unzip();
        let lease = lease.unwrap_or_default();
        let renew_at = lease.renew_at.map(wire::Timestamp::from_time);
        Ok(wire::OpenResponse {
            diagnostics,
            renew_at,
            result: codec.write(result)?,
            private: lease.private,
            deferred: None,
        })
    }

    fn renew(&self, request: wire::LeaseRequest) -> wire::RenewResponse {
        let (lease, diagnostics) = split(self.provider.renew_ephemeral(&request.type_name, &request.private));
        let lease = lease.unwrap_or_default();
        wire::RenewResponse {
            diagnostics,
            renew_at: lease.renew_at.map(wire::Timestamp::from_time),
            private: lease.private,
        }
    }

    fn function(&self, request: wire::FunctionRequest) -> Result<wire::FunctionResponse> {
        let arguments = request.arguments.iter().map(|argument| Ok(argument.to_value(&Type::String)?));
        Ok(match self.provider.call_function(&request.name, &arguments.collect::<Result<Vec<_>>>()?) {
            Ok(value) => {
                wire::FunctionResponse { result: Some(DynamicValue::from_value(&value, &Type::String)?), error: None }
            }
            Err(error) => {
                let error = wire::FunctionError {
                    text: error.message.into(),
                    argument: error.argument.map(|index| index as i64),
                };
                wire::FunctionResponse { result: None, error: Some(error) }
            }
        })
    }

    fn invoke(&self, request: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (name, config) = action_config(request)?;
        let (sender, messages) = mpsc::channel();
        let diagnostics = self.provider.invoke_action(&name, &config, &|message| drop(sender.send(message.to_owned())));
        let progress = messages.try_iter().map(|message| wire::ActionEvent {
            progress: Some(wire::Progress { message: message.into() }),
            completed: None,
        });
        let completed = wire::ActionEvent {
            progress: None,
            completed: Some(wire::DiagnosticsResponse { diagnostics: sent(diagnostics) }),
        };
        Ok(progress.chain([completed]).map(|event| event.encode_to_vec()).collect())
    }
}
