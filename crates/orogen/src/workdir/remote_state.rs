//! Reads other states for the `terraform_remote_state` data source.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use orogen_addr::Dialect;
use orogen_provider::builtin::{RemoteStateReader, RemoteStateRequest};
use orogen_state::encryption::{Cipher, Encryption};
use orogen_state::{Error, Options, Session};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{PathStep, Str, Value};

use super::{check_workspace_name, data_dir};
use crate::backend::{Backend, Settings, is_known_backend};
use crate::flags::StateFlags;
use crate::outcome::Fallible;

pub struct RemoteStates {
    dialect: Dialect,
    /// Set once the root module has been read.
    pub encryption: OnceLock<Encryption>,
}

impl RemoteStates {
    pub fn new(dialect: Dialect) -> RemoteStates {
        RemoteStates { dialect, encryption: OnceLock::new() }
    }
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
        let backend =
            Backend::connect(&Settings::from_value(request.backend, request.config)?, &StateFlags::default())?;
        let open = |cipher: &Cipher| {
            let options =
                Options { dialect: self.dialect, cipher: cipher.clone(), data_dir: data_dir(), ..Options::default() };
            Session::open(backend.workspaces.open(request.workspace)?, options, None)
        };
        // A provider is not told a data source's address, so the methods for named ones are all tried.
        let encryption = self.encryption.get_or_init(Encryption::default);
        let session = open(&encryption.remote_default).or_else(|cause| match cause {
            Error::Encryption(_) => encryption.remote_states.values().find_map(|cipher| open(cipher).ok()).ok_or(cause),
            _ => Err(cause),
        })?;
        let outputs = session.state().outputs.iter().map(|(name, output)| (name.clone(), output.value.clone()));
        Ok(session.exists().then(|| outputs.collect()))
    }
}
