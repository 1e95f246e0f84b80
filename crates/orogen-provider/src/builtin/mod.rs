//! The provider `terraform.io/builtin/terraform`. Its functions live with the evaluator.

mod data;
mod remote_state;
mod store;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use orogen_addr::Mode;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;

use crate::{
    Answer, Applied, ApplyRequest, Capabilities, DataRequest, ImportKey, Imported, MoveRequest, PlanRequest, Planned,
    Provider, ReadRequest, RemoteObject, Schema, SchemaSet, Schemas, UpgradeRequest,
};

pub use remote_state::{RemoteOutputs, RemoteStateReader, RemoteStateRequest, remote_state_result, with_request};

/// The resource type that keeps a value in the state.
pub const DATA_TYPE: &str = "terraform_data";
/// The data source that reads the outputs of another state.
pub const REMOTE_STATE_TYPE: &str = "terraform_remote_state";
/// The block of `terraform_data` that only newer releases of Terraform have.
pub const STORE_BLOCK: &str = "store";

/// The built-in provider. It holds no state, so one value serves every configuration.
#[derive(Clone)]
pub struct Builtin {
    schemas: Arc<SchemaSet>,
    data: Arc<Schema>,
    remote_state: Arc<dyn RemoteStateReader>,
}

impl Builtin {
    pub fn new(remote_state: Arc<dyn RemoteStateReader>) -> Self {
        Self::with_data_schema(data::PLAIN.clone(), remote_state)
    }

    /// Gives `terraform_data` its `store` block. This is for configurations that use it: in all others,
    /// states and plans should be free of an attribute that most of their readers do not know.
    pub fn with_store(self) -> Self {
        Self::with_data_schema(data::WITH_STORE.clone(), self.remote_state)
    }

    pub fn schemas(&self) -> Arc<dyn Schemas> {
        self.schemas.clone()
    }

    fn with_data_schema(data: Arc<Schema>, remote_state: Arc<dyn RemoteStateReader>) -> Self {
        static REMOTE_STATE: LazyLock<Arc<Schema>> = LazyLock::new(|| Arc::new(remote_state::schema()));
        let capabilities = Capabilities { move_resource_state: true, ..Capabilities::default() };
        let mut schemas = SchemaSet { capabilities, ..SchemaSet::default() };
        schemas.insert(Mode::Managed, DATA_TYPE, data.clone());
        schemas.insert(Mode::Data, REMOTE_STATE_TYPE, REMOTE_STATE.clone());
        Self { schemas: Arc::new(schemas), data, remote_state }
    }
}

impl Provider for Builtin {
    fn is_in_process(&self) -> bool {
        true
    }

    fn configure(&self, _config: &Value) -> Diagnostics {
        Diagnostics::default()
    }

    fn validate_resource_config(&self, mode: Mode, _type_name: &str, config: &Value) -> Diagnostics {
        let mut diagnostics = match mode {
            Mode::Data => remote_state::validate(&*self.remote_state, config),
            _ => Diagnostics::default(),
        };
        let read_only: &[&str] = if mode == Mode::Data { &["outputs"] } else { &["id", "output"] };
        for name in read_only.iter().filter(|name| config.get(name).is_some_and(|value| !value.is_null())) {
            let error = Diagnostic::error(format!("{name:?} attribute is read-only"), "The provider sets it itself.");
            diagnostics.push(crate::blame(error, name));
        }
        diagnostics
    }

    fn upgrade_state(&self, request: &UpgradeRequest) -> Answer<Value> {
        data::upgrade(&self.data.block, request.state).into()
    }

    fn upgrade_identity(&self, request: &UpgradeRequest) -> Answer<Value> {
        request.state.decode(data::IDENTITY.implied_type()).into()
    }

    fn move_state(&self, request: &MoveRequest) -> Answer<RemoteObject> {
        data::move_from_null_resource(&self.data.block, request).map(RemoteObject::new).into()
    }

    fn read_resource(&self, request: &ReadRequest) -> Answer<RemoteObject> {
        Answer::ok(RemoteObject::new(request.state.clone()))
    }

    fn plan_change(&self, request: &PlanRequest) -> Answer<Planned> {
        Answer::ok(data::plan(request))
    }

    fn apply_change(&self, request: &ApplyRequest) -> Answer<Applied> {
        Answer::ok(Applied::new(RemoteObject::new(data::apply(request))))
    }

    fn import(&self, type_name: &str, key: ImportKey) -> Answer<Vec<Imported>> {
        let object = RemoteObject::new(data::import(&self.data.block, key));
        Answer::ok(vec![Imported { type_name: type_name.into(), object }])
    }

    fn read_data_source(&self, request: &DataRequest) -> Answer<Value> {
        remote_state::read(&*self.remote_state, request)
    }
}
