//! The data source `terraform_remote_state`.

use std::collections::BTreeMap;

use orogen_addr::ResourceInstance;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Str, Type, Value};

use crate::members::{member, with_members};
use crate::{Answer, Attribute, Block, DataRequest, Schema, blame};

/// Which state to read.
pub struct RemoteStateRequest<'a> {
    /// The data source instance that asks. Validation has none.
    pub addr: Option<&'a ResourceInstance>,
    pub backend: &'a str,
    /// The backend's arguments: an object or a map, never null.
    pub config: &'a Value,
    pub workspace: &'a str,
}

pub enum RemoteOutputs {
    Found(BTreeMap<Str, Value>),
    /// The workspace has no state at this place.
    Missing(String),
}

/// Reaches the state backends, which this crate does not know.
pub trait RemoteStateReader: Send + Sync {
    /// Checks a wholly known request without reaching the backend.
    fn validate(&self, _request: &RemoteStateRequest) -> Diagnostics {
        Diagnostics::default()
    }

    /// The root module's outputs, with their secrets concealed, or else where they were looked for.
    fn outputs(&self, request: &RemoteStateRequest) -> Result<RemoteOutputs, Diagnostics>;
}

pub(super) fn schema() -> Schema {
    Schema::new(
        Block::of([
            ("backend", Attribute::required(Type::String)),
            ("config", Attribute::optional(Type::Dynamic)),
            ("defaults", Attribute::optional(Type::Dynamic)),
            ("outputs", Attribute::computed(Type::Dynamic)),
            ("workspace", Attribute::optional(Type::String)),
        ])
        .with_copy(&["defaults"], &["outputs"]),
    )
}

pub(super) fn validate(reader: &dyn RemoteStateReader, config: &Value) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    for (name, summary) in [("config", "Invalid backend configuration"), ("defaults", "Invalid default values")] {
        let value = member(config, name);
        if value.is_known() && !value.is_null() && value.fields().is_none() {
            diagnostics
                .push(blame(Diagnostic::error(summary, format!("The {name} argument must be an object.")), name));
        }
    }
    let known = ["backend", "config"].iter().all(|name| member(config, name).is_wholly_known());
    if known && !diagnostics.has_errors() {
        return with_request(None, config, |request| reader.validate(request));
    }
    diagnostics
}

pub(super) fn read(reader: &dyn RemoteStateReader, request: &DataRequest) -> Answer<Value> {
    let DataRequest { addr, config, .. } = *request;
    let stored = match with_request(addr, config, |request| reader.outputs(request)) {
        Ok(RemoteOutputs::Found(stored)) => stored,
        Ok(RemoteOutputs::Missing(place)) => {
            let workspace = member(config, "workspace").as_str().unwrap_or("default");
            let detail = format!("There is no state for the workspace {workspace:?} at {place}.");
            let error = Diagnostic::error("Unable to find remote state", detail);
            return Answer::failed(blame(error, "workspace"));
        }
        Err(diagnostics) => return Answer::failed(diagnostics),
    };
    Answer::ok(remote_state_result(config, stored))
}

/// What the data source gives for a state that has these outputs.
pub fn remote_state_result(config: &Value, stored: BTreeMap<Str, Value>) -> Value {
    let mut outputs: BTreeMap<_, _> = member(config, "defaults").fields().unwrap_or_default().iter().cloned().collect();
    outputs.extend(stored);
    with_members(config, &[("outputs", Value::object(outputs))])
}

/// Lends `f` the request that a wholly known configuration stands for.
pub fn with_request<T>(addr: Option<&ResourceInstance>, config: &Value, f: impl FnOnce(&RemoteStateRequest) -> T) -> T {
    let empty = Value::object(Vec::<(Str, Value)>::new());
    f(&RemoteStateRequest {
        addr,
        backend: member(config, "backend").as_str().unwrap_or_default(),
        config: Some(member(config, "config")).filter(|arguments| !arguments.is_null()).unwrap_or(&empty),
        workspace: member(config, "workspace").as_str().unwrap_or("default"),
    })
}
