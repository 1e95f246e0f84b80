//! `orogen workspace ...`

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_addr::Mode;
use orogen_state::{DEFAULT_WORKSPACE, Ledger, Session, State, StateFile};
use orogen_syntax::Diagnostic;
use serde_json::json;

use super::Run;
use super::state::{CommonFlags, done};
use crate::backend::Backend;
use crate::context::{Context, variable};
use crate::flags::{LockFlags, StateFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::workdir::{Workdir, check_workspace_name, data_dir, finish, workspace_file};

const LISTED_WHEN_NOT_EMPTY: usize = 20;

/// Lists the workspaces, with a star at the selected one.
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for List {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let workdir = self.common.open(context)?;
        let names = workdir.backend(&StateFlags::default())?.workspaces.list()?;
        for name in &names {
            ui.line(format_args!("{} {name}", if *name == workdir.workspace { '*' } else { ' ' }));
        }
        ui.line("");
        let fields = json!({ "workspaces": names, "current": workdir.workspace });
        ui.json(|stream| stream.message("info", "workspace_list", "Workspaces", fields));
        Ok(Exit::SUCCESS)
    }
}

/// Prints the name of the selected workspace.
#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Show {
    fn run(self, context: &Context) -> Outcome {
        done(&context.ui, &self.common.open(context)?.workspace)
    }
}

/// Creates a workspace, which has a state of its own, and selects it.
#[derive(Args)]
pub struct New {
    /// The workspace to create
    #[arg(value_name = "NAME")]
    name: String,
    /// Start with a copy of this state file
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for New {
    fn run(self, context: &Context) -> Outcome {
        let workdir = self.common.open(context)?;
        check_workspace_name(&self.name)?;
        if variable("TF_WORKSPACE").is_some_and(|name| name != self.name) {
            return Err(overridden());
        }
        let backend = workdir.backend(&StateFlags::default())?;
        if backend.workspaces.list()?.contains(&self.name) {
            return Err(error(
                format!("Workspace {:?} already exists", self.name),
                "Use \"workspace select\" to switch to it.",
            ));
        }
        create(&workdir, &backend, &self.name, self.state.as_deref(), &self.lock)
    }
}

/// Makes later commands in this directory use another workspace.
#[derive(Args)]
pub struct Select {
    /// The workspace to use
    #[arg(value_name = "NAME")]
    name: String,
    /// Create the workspace if it does not exist
    #[arg(long)]
    or_create: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Select {
    fn run(self, context: &Context) -> Outcome {
        let workdir = self.common.open(context)?;
        check_workspace_name(&self.name)?;
        if variable("TF_WORKSPACE").is_some() {
            return Err(overridden());
        }
        let backend = workdir.backend(&StateFlags::default())?;
        match backend.workspaces.list()?.contains(&self.name) {
            true if self.name == workdir.workspace => Ok(Exit::SUCCESS),
            true => select(&self.name)
                .and_then(|()| done(&context.ui, format_args!("Switched to workspace {:?}.", self.name))),
            false if self.or_create => create(&workdir, &backend, &self.name, None, &self.lock),
            false => Err(error(absent(&self.name), "Create it with \"workspace new\", or add -or-create.")),
        }
    }
}

/// Deletes a workspace and its state. It must not be the selected one.
#[derive(Args)]
pub struct Delete {
    /// The workspace to delete
    #[arg(value_name = "NAME")]
    name: String,
    /// Delete it even if it manages objects, which then exist with no record
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Run for Delete {
    fn run(self, context: &Context) -> Outcome {
        let workdir = self.common.open(context)?;
        let name = &self.name;
        let backend = workdir.backend(&StateFlags::default())?;
        if !backend.workspaces.list()?.contains(name) {
            return Err(error(absent(name), "\"workspace list\" shows those that do."));
        }
        if *name == workdir.workspace {
            return Err(error(format!("Workspace {name:?} is your active workspace"), "Select another one first."));
        }
        if name == DEFAULT_WORKSPACE {
            return Err(error("Cannot delete the default workspace", "Every backend has it."));
        }
        let session = workdir.lock_state_in(&backend, name, &self.lock, "workspace-delete")?;
        let tracked = tracked_objects(&session);
        if !tracked.is_empty() {
            let (count, examples) = (tracked.len(), tracked[..tracked.len().min(LISTED_WHEN_NOT_EMPTY)].join("\n  "));
            let detail =
                format!("Workspace {name:?} is the only record of {count} object(s), such as:\n\n  {examples}");
            if !self.force {
                return Err(error(
                    "Workspace is not empty",
                    format!("{detail}\n\nDestroy them first, or use -force to abandon them."),
                ));
            }
            context.ui.warn(Diagnostic::warning("The deleted workspace was not empty", detail));
        }
        session.close()?;
        backend.workspaces.delete(name)?;
        done(&context.ui, format_args!("Deleted workspace {name:?}!"))
    }
}

/// The addresses at which an object exists, or may.
fn tracked_objects(session: &Session) -> Vec<String> {
    let managed = session.state().instances().map(|(addr, ..)| addr).filter(|addr| addr.mode() == Mode::Managed);
    let pending =
        session.pending().iter().map(|entry| format!("{} ({} pending)", entry.intent.addr, entry.intent.operation));
    let unreadable =
        session.unreadable_journals().iter().map(|journal| format!("the unreadable journal {}", journal.name));
    let journalled = session.foreign_journals().iter().flat_map(|journal| journal.contents()).chain(unreadable);
    managed.map(|addr| addr.to_string()).chain(pending).chain(journalled).collect()
}

fn create(workdir: &Workdir, backend: &Backend, name: &str, source: Option<&Path>, lock: &LockFlags) -> Outcome {
    let ui = &workdir.context.ui;
    let initial = source.map(|path| read_state_file(workdir, path)).transpose()?;
    if !backend.workspaces.reserve(name)? || initial.is_some() {
        let mut session = workdir.lock_state_in(backend, name, lock, "workspace-new")?;
        // Someone else may have created it since it was found missing.
        if session.state().is_empty() {
            let StateFile { state, pending, .. } = initial.unwrap_or_else(|| StateFile::new(State::default()));
            session.rebase(state)?;
            session.replace_pending([session.pending(), &pending].concat())?;
        }
        finish(ui, session, Session::save)?;
    }
    select(name)?;
    done(ui, format_args!("Created and switched to workspace {name:?}!"))
}

fn read_state_file(workdir: &Workdir, path: &Path) -> Fallible<StateFile> {
    let bytes = std::fs::read(path).or_error(format!("Cannot read {}", path.display()))?;
    Ok(StateFile::read_supplied(bytes, &workdir.encryption()?.state, &path.display().to_string())?)
}

fn select(name: &str) -> Fallible<()> {
    let written = std::fs::create_dir_all(data_dir()).and_then(|()| std::fs::write(workspace_file(), name));
    written.or_error(format!("Cannot write {}", workspace_file().display()))
}

fn absent(name: &str) -> String {
    format!("Workspace {name:?} doesn't exist")
}

fn overridden() -> orogen_syntax::Diagnostics {
    error("The workspace is set by TF_WORKSPACE", "Unset that environment variable to select another workspace.")
}
