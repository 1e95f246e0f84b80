//! The calls that the engine makes on a provider.

use std::sync::Arc;

use orogen_addr::{Mode, ProviderSource};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;

use crate::{
    Answer, Applied, ApplyRequest, DataRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed,
    MoveRequest, Opened, PlanRequest, Planned, ReadRequest, RemoteObject, Schemas, UpgradeRequest,
};

/// Finds providers by their source address.
pub trait ProviderFactory: Send + Sync {
    fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostics>;

    /// A provider that nobody has configured. Its process, if it has one, ends when it is dropped.
    fn open(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics>;
}

/// One running provider. Calls block and may come from many threads at once. Values go in and come out
/// unmarked, except that a data source may conceal parts of its result. Diagnostics have no span;
/// their `path` names the attribute at fault.
///
/// A provider implements the calls for the things that its schemas declare. The rest refuse by default.
pub trait Provider: Send + Sync {
    /// Whether its managed resources exist only in the state, so that calls are instant and have no outside effect.
    fn is_in_process(&self) -> bool {
        false
    }

    fn validate_provider_config(&self, _config: &Value) -> Diagnostics {
        Diagnostics::new()
    }

    fn configure(&self, config: &Value) -> Diagnostics;

    fn validate_resource_config(&self, mode: Mode, type_name: &str, config: &Value) -> Diagnostics;

    /// Decodes a stored object into the current schema.
    fn upgrade_state(&self, request: &UpgradeRequest) -> Answer<Value>;

    /// Decodes a stored identity into the current identity schema.
    fn upgrade_identity(&self, _request: &UpgradeRequest) -> Answer<Value> {
        Answer::failed(unsupported("resource identities"))
    }

    /// Converts a stored object of another resource type.
    fn move_state(&self, _request: &MoveRequest) -> Answer<RemoteObject> {
        Answer::failed(unsupported("moves between resource types"))
    }

    fn read_resource(&self, request: &ReadRequest) -> Answer<RemoteObject>;

    /// A deletion may always be planned: a provider that has no say in deletions is not disturbed.
    fn plan_change(&self, request: &PlanRequest) -> Answer<Planned>;

    /// An answer with no value means that nothing was attempted.
    fn apply_change(&self, request: &ApplyRequest) -> Answer<Applied>;

    fn import(&self, type_name: &str, key: ImportKey) -> Answer<Vec<Imported>>;

    /// The configuration for an imported object, from a provider with the `generate_resource_config` capability.
    fn generate_config(&self, _type_name: &str, _state: &Value) -> Answer<Value> {
        Answer::failed(unsupported("generating configuration"))
    }

    fn read_data_source(&self, request: &DataRequest) -> Answer<Value>;

    /// Searches for objects of a managed resource type, and gives no more than the request's limit.
    fn list(&self, _request: &ListRequest) -> Answer<Vec<Listed>> {
        Answer::failed(unsupported("lists"))
    }

    fn open_ephemeral(&self, _type_name: &str, _config: &Value) -> Answer<Opened> {
        Answer::failed(unsupported("ephemeral resources"))
    }

    fn renew_ephemeral(&self, _type_name: &str, _private: &[u8]) -> Answer<Lease> {
        Answer::failed(unsupported("ephemeral resources"))
    }

    fn close_ephemeral(&self, _type_name: &str, _private: &[u8]) -> Diagnostics {
        unsupported("ephemeral resources").into()
    }

    /// Calls a function with arguments already converted to its parameters' types.
    fn call_function(&self, name: &str, _arguments: &[Value]) -> Result<Value, FunctionError> {
        Err(FunctionError::new(format!("this provider has no function named {name:?}")))
    }

    fn validate_action(&self, _type_name: &str, _config: &Value) -> Diagnostics {
        unsupported("actions").into()
    }

    fn plan_action(&self, _type_name: &str, _config: &Value) -> Diagnostics {
        unsupported("actions").into()
    }

    /// Runs an action to its end, passing on each progress message.
    fn invoke_action(&self, _type_name: &str, _config: &Value, _progress: &(dyn Fn(&str) + Sync)) -> Diagnostics {
        unsupported("actions").into()
    }

    /// Asks the calls in flight to end early. It does not wait for them.
    fn stop(&self) {}
}

fn unsupported(feature: &str) -> Diagnostic {
    Diagnostic::error("Unsupported provider feature", format!("This provider does not support {feature}."))
}
