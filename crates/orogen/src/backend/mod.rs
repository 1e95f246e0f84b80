//! Backends: which types there are, how one is configured, and the step of `init` that records the choice.

mod init;
mod migrate;
mod record;
mod settings;

use orogen_provider::{Attribute, Block};
use orogen_state::{Backup, LocalPaths, LocalWorkspaces, Workspaces};
use orogen_syntax::Diagnostic;
use orogen_value::{Type, Value};

use crate::flags::StateFlags;
use crate::outcome::Fallible;
pub use init::{InitFlags, init};
pub use settings::Settings;

const LOCAL: &str = "local";

/// The states of one backend configuration.
pub struct Backend {
    pub workspaces: Box<dyn Workspaces>,
}

/// The arguments of a type of backend.
fn schema(kind: &str) -> Result<Block, Diagnostic> {
    match kind {
        LOCAL => Ok(Block::of(["path", "workspace_dir"].map(|name| (name, Attribute::optional(Type::String))))),
        _ => Err(unsupported(kind)),
    }
}

impl Backend {
    /// Reaches nothing until a workspace is listed or read.
    pub fn connect(settings: &Settings, files: &StateFlags) -> Fallible<Backend> {
        match settings.kind.as_str() {
            LOCAL => Ok(Backend { workspaces: Box::new(local(&settings.config, files)) }),
            kind => Err(unsupported(kind).into()),
        }
    }
}

fn unsupported(kind: &str) -> Diagnostic {
    Diagnostic::error("Unsupported backend type", format!("Orogen has no backend named {kind:?}."))
}

fn local(config: &Value, files: &StateFlags) -> LocalWorkspaces {
    let argument = |name| config.get(name).and_then(Value::as_str).map(Into::into);
    LocalWorkspaces::new(LocalPaths {
        path: argument("path"),
        workspace_dir: argument("workspace_dir"),
        state: files.state.clone(),
        state_out: files.state_out.clone(),
        backup: match Backup::from_flag(files.backup.as_deref()) {
            Backup::Default if files.timestamped_backup => Backup::Timestamped,
            chosen => chosen,
        },
    })
}
