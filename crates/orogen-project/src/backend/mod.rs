//! Backends: which types there are, how one is configured, and the record of the one that `init` chose.

mod fingerprint;
mod hcp;
mod identity;
mod kinds;
mod record;
mod settings;
mod tags;

use std::path::PathBuf;

use orogen_backends::Arguments;
use orogen_backends::remote::Remote;
use orogen_backends::remote::hcp::{Flavor, Hcp};
use orogen_host::Env;
use orogen_state::{Backup, LocalPaths, LocalWorkspaces, Workspaces};
use orogen_value::Value;

use crate::environment::refuse_garbled_variables;
use crate::error::{Fallible, error};
use crate::errored;
pub use hcp::Caller;
pub use identity::{Owners, StateId};
pub use kinds::{CLOUD, LOCAL, is_known_backend, unknown_backend};
pub use record::{CHOICE, INIT_REQUIRED, Record, current_settings, recorded_settings};
pub use settings::Settings;

/// Other files than the local backend's own. Any other backend ignores them.
#[derive(Clone, Debug, Default)]
pub struct StatePaths {
    /// The state to read, and to write unless `state_out` is given.
    pub state: Option<PathBuf>,
    pub state_out: Option<PathBuf>,
    pub backup: Backup,
}

/// The states of one backend configuration.
pub struct Backend {
    pub workspaces: Box<dyn Workspaces>,
    /// A sentence for each argument that has no effect, for `init` to show.
    pub warnings: Vec<&'static str>,
    /// The same workspaces, if a `cloud` block or the `remote` backend leads to them.
    pub hcp: Option<Hcp>,
}

impl Backend {
    /// Reaches nothing until a workspace is listed or read.
    pub fn connect(env: &Env, settings: &Settings, paths: &StatePaths, caller: Caller) -> Fallible<Backend> {
        let kind = settings.kind.as_str();
        if kind == LOCAL {
            return Ok(local(env, &settings.config, paths).into());
        }
        if paths.state.as_deref().is_some_and(errored::is_of_a_test) {
            let detail = format!(
                "-state has no effect with the {kind:?} backend, so this would act on that backend's objects, and not on \
                 the test's. Use a copy of the configuration that has no backend block."
            );
            return Err(error("A test's record needs the local backend", detail));
        }
        refuse_garbled_variables(env, kinds::variable_prefixes(kind))?;
        let arguments = Arguments { value: &settings.config, env, dialect: caller.dialect };
        let invalid = |cause| error("Invalid backend configuration", format!("In the {kind:?} backend, {cause}."));
        if let Some(flavor) = Flavor::named(kind) {
            let hcp = Hcp::connect(flavor, arguments, caller.into_context(env)?).map_err(invalid)?;
            return Ok(Backend { workspaces: Box::new(hcp.clone()), warnings: Vec::new(), hcp: Some(hcp) });
        }
        let Remote { workspaces, warnings } = (kinds::remote(kind)?.connect)(arguments).map_err(invalid)?;
        Ok(Backend { workspaces, warnings, hcp: None })
    }

    /// The service, if the token may not read this workspace's state. It may still give the outputs.
    pub fn hiding_state(&self, workspace: &str) -> Fallible<Option<&Hcp>> {
        match &self.hcp {
            Some(hcp) if hcp.hides_state(workspace)? => Ok(Some(hcp)),
            _ => Ok(None),
        }
    }
}

impl From<LocalWorkspaces> for Backend {
    fn from(workspaces: LocalWorkspaces) -> Backend {
        Backend { workspaces: Box::new(workspaces), warnings: Vec::new(), hcp: None }
    }
}

/// The file that holds a workspace's state, if the backend is local.
pub fn local_state_path(env: &Env, settings: &Settings, workspace: &str) -> Option<PathBuf> {
    if settings.kind != LOCAL {
        return None;
    }
    local(env, &settings.config, &StatePaths::default()).state_path(workspace).ok()
}

fn local(env: &Env, config: &Value, paths: &StatePaths) -> LocalWorkspaces {
    let argument = |name| config.get(name).and_then(Value::as_str).map(Into::into);
    let StatePaths { state, state_out, backup } = paths.clone();
    let (path, workspace_dir) = (argument("path"), argument("workspace_dir"));
    LocalWorkspaces::new(env, LocalPaths { path, workspace_dir, state, state_out, backup })
}
