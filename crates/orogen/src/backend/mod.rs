//! Backends: which types there are, how one is configured, and the step of `init` that records the choice.

mod fingerprint;
mod init;
mod kinds;
mod migrate;
mod record;
mod settings;

use orogen_backends::Arguments;
use orogen_backends::remote::Remote;
use orogen_state::{Backup, LocalPaths, LocalWorkspaces, Workspaces};
use orogen_value::Value;

use self::kinds::LOCAL;
use crate::flags::StateFlags;
use crate::outcome::{Fallible, error};
use crate::workdir::errored;
pub use init::{InitFlags, init, record_again};
pub use kinds::is_known_backend;
pub use settings::Settings;

/// The states of one backend configuration.
pub struct Backend {
    pub workspaces: Box<dyn Workspaces>,
    /// A sentence for each argument that has no effect, for `init` to show.
    warnings: Vec<&'static str>,
}

impl Backend {
    /// Reaches nothing until a workspace is listed or read.
    pub fn connect(settings: &Settings, files: &StateFlags) -> Fallible<Backend> {
        let kind = settings.kind.as_str();
        if kind == LOCAL {
            return Ok(local(&settings.config, files).into());
        }
        if files.state.as_deref().is_some_and(errored::is_of_a_test) {
            let detail = format!(
                "-state has no effect with the {kind:?} backend, so this would act on that backend's objects, and not on \
                 the test's. Use a copy of the configuration that has no backend block."
            );
            return Err(error("A test's record needs the local backend", detail));
        }
        crate::context::refuse_garbled_variables(kinds::variable_prefixes(kind))?;
        let Remote { workspaces, warnings } =
            (kinds::remote(kind)?.connect)(Arguments::new(&settings.config, &crate::context::process_env())).map_err(
                |cause| error("Invalid backend configuration", format!("In the {kind:?} backend, {cause}.")),
            )?;
        Ok(Backend { workspaces, warnings })
    }
}

impl From<LocalWorkspaces> for Backend {
    fn from(workspaces: LocalWorkspaces) -> Backend {
        Backend { workspaces: Box::new(workspaces), warnings: Vec::new() }
    }
}

/// The file that holds a workspace's state, if the backend is local.
pub fn local_state_path(settings: &Settings, workspace: &str) -> Option<std::path::PathBuf> {
    if settings.kind != LOCAL {
        return None;
    }
    local(&settings.config, &StateFlags::default()).state_path(workspace).ok()
}

fn local(config: &Value, files: &StateFlags) -> LocalWorkspaces {
    let argument = |name| config.get(name).and_then(Value::as_str).map(Into::into);
    LocalWorkspaces::new(
        &crate::context::process_env(),
        LocalPaths {
            path: argument("path"),
            workspace_dir: argument("workspace_dir"),
            state: files.state.clone(),
            state_out: files.state_out.clone(),
            backup: match Backup::from_flag(files.backup.as_deref()) {
                Backup::Default if files.timestamped_backup => Backup::Timestamped,
                chosen => chosen,
            },
        },
    )
}
