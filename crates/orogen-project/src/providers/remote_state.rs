//! Reads other states for the `terraform_remote_state` data source.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Dialect, ResourceInstance};
use orogen_engine::{PlannedOutputs, Upstream};
use orogen_host::Env;
use orogen_provider::builtin::{RemoteOutputs, RemoteStateReader, RemoteStateRequest};
use orogen_state::encryption::Encryption;
use orogen_state::{Error, Options, OutputState, Session};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, PathStep, Str, Value};

use crate::backend::{Backend, Caller, Settings, StateId, StatePaths, is_known_backend};
use crate::error::Fallible;
use crate::layout::{check_workspace_name, data_dir};

/// The other roots of a run, as one of them sees them.
pub trait Neighbours: Send + Sync {
    /// Told of each state that the root reads. Gives the planned outputs of its owner, while the roots are planned.
    /// Fails if the owner should have gone first.
    fn reading(&self, state: &StateId) -> Fallible<Option<Arc<PlannedOutputs>>>;

    /// The same for a root that a unit names. `None` if it is not in the run.
    fn named(&self, root: &str) -> Result<Option<Neighbour>, Diagnostic>;
}

/// The outputs of another root.
#[derive(Clone)]
pub struct Neighbour {
    pub stored: Arc<BTreeMap<Str, Value>>,
    /// Set while the roots are planned.
    pub planned: Option<Arc<PlannedOutputs>>,
}

#[derive(Clone)]
pub struct RemoteStates {
    pub env: Env,
    pub dialect: Dialect,
    pub encryption: Encryption,
    pub neighbours: Option<Arc<dyn Neighbours>>,
}

impl RemoteStates {
    /// Reaches nothing.
    pub fn state_id(&self, request: &RemoteStateRequest) -> Fallible<StateId> {
        self.connect(request)?.state_id(request.workspace)
    }

    fn connect(&self, request: &RemoteStateRequest) -> Fallible<Backend> {
        check_workspace_name(request.workspace)?;
        let settings = Settings::from_value(request.backend, request.config)?;
        Backend::connect(&self.env, &settings, &StatePaths::default(), Caller::new(self.dialect))
    }

    fn planned_in(&self, backend: &Backend, workspace: &str) -> Fallible<Option<Arc<PlannedOutputs>>> {
        match &self.neighbours {
            Some(neighbours) => neighbours.reading(&backend.state_id(workspace)?),
            None => Ok(None),
        }
    }
}

impl Upstream for RemoteStates {
    fn planned_outputs(&self, request: &RemoteStateRequest) -> Fallible<Option<Arc<PlannedOutputs>>> {
        self.planned_in(&self.connect(request)?, request.workspace)
    }
}

impl RemoteStateReader for RemoteStates {
    fn validate(&self, request: &RemoteStateRequest) -> Diagnostics {
        let errors = Settings::from_value(request.backend, request.config).err().unwrap_or_default();
        let argument = if is_known_backend(request.backend) { "config" } else { "backend" };
        let blame = |error| Diagnostic { path: Some(vec![PathStep::Attr(argument.into())]), ..error };
        errors.into_iter().map(blame).collect()
    }

    fn outputs(&self, request: &RemoteStateRequest) -> Fallible<RemoteOutputs> {
        let (env, encryption, backend) = (&self.env, &self.encryption, self.connect(request)?);
        // A root that is planned in this run has a state by the time that this one is applied.
        let will_exist = self.planned_in(&backend, request.workspace)?.is_some();
        if let Some(hcp) = backend.hiding_state(request.workspace)? {
            return Ok(RemoteOutputs::Found(values_of(&hcp.outputs(request.workspace)?)));
        }
        let name = request.addr.map(method_name).unwrap_or_default();
        let named = encryption.remote_states.get(&name);
        let cipher = named.unwrap_or(&encryption.remote_default).clone();
        let options = Options {
            dialect: self.dialect,
            cipher,
            data_dir: data_dir(env),
            histories_to_encrypt: None,
            ..Options::new(env)
        };
        let session =
            Session::open(backend.workspaces.open(request.workspace)?, options, None).map_err(|cause| match cause {
                Error::Encryption(problem) if named.is_none() && !encryption.remote_states.is_empty() => {
                    Error::Encryption(format!(
                        "{problem} No remote_state_data_source block is named {name:?}, as this data source would need."
                    ))
                }
                other => other,
            })?;
        if !session.exists() && !will_exist {
            return Ok(RemoteOutputs::Missing(session.location()));
        }
        Ok(RemoteOutputs::Found(values_of(&session.state().outputs)))
    }
}

pub fn values_of(outputs: &BTreeMap<Str, OutputState>) -> BTreeMap<Str, Value> {
    let marks = |output: &OutputState| if output.sensitive { Marks::CONCEALED } else { Marks::NONE };
    outputs.iter().map(|(name, output)| (name.clone(), output.value.marked(marks(output)))).collect()
}

/// The label of a data source's `remote_state_data_source` block, as OpenTofu spells it: the address without the
/// type and the first `module.`, such as `net.module.vpc.core[0]`.
fn method_name(addr: &ResourceInstance) -> String {
    let own = format!("{}{}", addr.name(), addr.key);
    match addr.module().to_string().strip_prefix("module.") {
        Some(module) => format!("{module}.{own}"),
        None => own,
    }
}
