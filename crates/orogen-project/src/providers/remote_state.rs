//! Reads other states for the `terraform_remote_state` data source.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ResourceInstance};
use orogen_host::Env;
use orogen_provider::builtin::{RemoteStateReader, RemoteStateRequest};
use orogen_state::encryption::Encryption;
use orogen_state::{Error, Options, OutputState, Session};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, PathStep, Str, Value};

use crate::backend::{Backend, Caller, Settings, StatePaths, is_known_backend};
use crate::error::Fallible;
use crate::layout::{check_workspace_name, data_dir};

pub struct RemoteStates {
    pub env: Env,
    pub dialect: Dialect,
    pub encryption: Encryption,
}

impl RemoteStateReader for RemoteStates {
    fn validate(&self, request: &RemoteStateRequest) -> Diagnostics {
        let errors = Settings::from_value(request.backend, request.config).err().unwrap_or_default();
        let argument = if is_known_backend(request.backend) { "config" } else { "backend" };
        let blame = |error| Diagnostic { path: Some(vec![PathStep::Attr(argument.into())]), ..error };
        errors.into_iter().map(blame).collect()
    }

    fn outputs(&self, request: &RemoteStateRequest) -> Fallible<Option<BTreeMap<Str, Value>>> {
        check_workspace_name(request.workspace)?;
        let (env, encryption) = (&self.env, &self.encryption);
        let settings = Settings::from_value(request.backend, request.config)?;
        let backend = Backend::connect(env, &settings, &StatePaths::default(), Caller::new(self.dialect))?;
        if let Some(hcp) = backend.hiding_state(request.workspace)? {
            return Ok(Some(values_of(&hcp.outputs(request.workspace)?)));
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
        Ok(session.exists().then(|| values_of(&session.state().outputs)))
    }
}

fn values_of(outputs: &BTreeMap<Str, OutputState>) -> BTreeMap<Str, Value> {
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
