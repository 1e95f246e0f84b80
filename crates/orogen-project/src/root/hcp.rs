//! What a workspace in HCP Terraform asks of a root: where it runs, with which release, and a JSON view of its state.

use std::sync::Arc;

use orogen_addr::{Dialect, VersionConstraints};
use orogen_backends::remote::hcp::{JsonView, RemoteExecution};
use orogen_state::StateFile;
use orogen_state::encryption::Encryption;
use orogen_syntax::Diagnostic;

use super::Root;
use crate::backend::{Backend, CLOUD, Caller, Settings};
use crate::error::{Fallible, error};
use crate::providers::{AllProviders, Subject, schemas};
use crate::stack::with_deep_stack;

/// Makes the peers, too, run on this machine whatever the workspace says.
const FORCE_LOCAL: &str = "TF_FORCE_LOCAL_BACKEND";

impl Root {
    pub(crate) fn caller(&self, settings: &Settings) -> Caller {
        let json_view = if settings.kind == CLOUD { self.json_view() } else { None };
        Caller { json_view, ..Caller::new(self.dialect) }
    }

    /// A run here would lack what the workspace gives its own.
    pub(crate) fn require_local_execution(&self, backend: &Backend) -> Fallible<()> {
        let Some(remote) = remote_execution(backend, &self.workspace)? else { return Ok(()) };
        let reason = format!(
            "The workspace {} has the execution mode {:?}, so its runs get their variables, credentials and policy \
             checks from the service. Orogen runs only on this machine, where it has none of those.",
            remote.workspace, remote.mode
        );
        if self.env().var(FORCE_LOCAL).is_none() {
            let detail = format!(
                "{reason}\n\nRun this command with Terraform or OpenTofu. Or set the workspace's execution mode to \
                 \"local\" in its settings, and give its variables here. The state commands work as it is."
            );
            return Err(error("Remote execution is not supported", detail));
        }
        let detail = format!("{reason} {FORCE_LOCAL} is set, so the command goes on without them.");
        self.frontend.warn(Diagnostic::warning("The workspace's variables are not used", detail));
        self.compare_releases(&remote)
    }

    /// Call before changing a state that the service's own runs must be able to read.
    pub(crate) fn check_remote_version(&self, backend: &Backend, workspace: &str) -> Fallible<()> {
        remote_execution(backend, workspace)?.map_or(Ok(()), |remote| self.compare_releases(&remote))
    }

    fn compare_releases(&self, remote: &RemoteExecution) -> Fallible<()> {
        let Some(theirs) = remote.terraform_version.as_ref().filter(|theirs| !is_supported(theirs)) else {
            return Ok(());
        };
        let summary = "Incompatible Terraform version";
        let detail =
            format!("The workspace {} runs the version {theirs:?}, which Orogen does not support.", remote.workspace);
        if self.options.ignore_remote_version {
            self.frontend.warn(Diagnostic::warning(summary, detail));
            return Ok(());
        }
        Err(error(
            summary,
            format!("{detail} Its runs may not read what Orogen writes. -ignore-remote-version goes on anyway."),
        ))
    }

    fn json_view(&self) -> Option<JsonView> {
        let (plugins, dialect) = (Arc::clone(self.plugins().ok()?), self.dialect);
        let remote_states = self.remote_states(Encryption::default());
        let render = move |bytes: &[u8]| {
            let state = StateFile::read(bytes.to_vec(), "").ok()?.state;
            let providers =
                AllProviders::new(Some(Arc::clone(&plugins)), remote_states.clone(), Subject::State(&state));
            let (state, schemas) = schemas::of_state(&providers, &state).ok()?;
            let mut json = Vec::new();
            orogen_render::state_json(&mut json, Some(&state), &schemas, dialect).ok()?;
            Some(json)
        };
        Some(Arc::new(move |bytes| with_deep_stack(|| render(bytes))))
    }
}

fn remote_execution(backend: &Backend, workspace: &str) -> Fallible<Option<RemoteExecution>> {
    match &backend.hcp {
        Some(hcp) => Ok(hcp.remote_execution(workspace)?),
        None => Ok(None),
    }
}

/// All the supported releases read one format of state. OpenTofu's numbers are among Terraform's.
fn is_supported(setting: &str) -> bool {
    let Ok(constraints) = setting.parse::<VersionConstraints>() else { return setting == "latest" };
    Dialect::Terraform.supported_releases().any(|release| constraints.allows(&release))
}
