//! Lists, creates, selects and deletes workspaces. A root keeps the workspace that it was opened with.

use std::path::Path;

use orogen_addr::Mode;
use orogen_state::{DEFAULT_WORKSPACE, Ledger, Session, State, StateFile};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::backend::Backend;
use crate::error::{Fallible, error};
use crate::layout::{WORKSPACE_VARIABLE, check_workspace_name, select_workspace, selected_workspace};
use crate::root::Root;

const LISTED_WHEN_NOT_EMPTY: usize = 20;

/// How [`Root::select_workspace`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selected {
    Already,
    Existing,
    Created,
}

impl Root {
    pub fn workspaces(&self) -> Fallible<Vec<String>> {
        Ok(self.backend()?.workspaces.list()?)
    }

    /// Creates a workspace, perhaps with a copy of a state file, and selects it for the roots that are opened later.
    pub fn create_workspace(&self, name: &str, state: Option<&Path>) -> Fallible<()> {
        check_workspace_name(name)?;
        if self.env().var(WORKSPACE_VARIABLE).is_some_and(|selected| selected != name) {
            return Err(overridden());
        }
        let backend = self.backend()?;
        if backend.workspaces.contains(name)? {
            let detail = "Use \"workspace select\" to switch to it.";
            return Err(error(format!("Workspace {name:?} already exists"), detail));
        }
        self.create_and_select(&backend, name, state)
    }

    /// Selects a workspace for the roots that are opened later.
    pub fn select_workspace(&self, name: &str, or_create: bool) -> Fallible<Selected> {
        check_workspace_name(name)?;
        if self.env().var(WORKSPACE_VARIABLE).is_some() {
            return Err(overridden());
        }
        let backend = self.backend()?;
        if !backend.workspaces.contains(name)? {
            if !or_create {
                return Err(error(absent(name), "Create it with \"workspace new\", or add -or-create."));
            }
            self.create_and_select(&backend, name, None)?;
            return Ok(Selected::Created);
        }
        if name == self.workspace() {
            return Ok(Selected::Already);
        }
        select_workspace(self.env(), name)?;
        Ok(Selected::Existing)
    }

    /// Deletes another workspace than the root's. One that has objects is deleted only by `force`.
    pub fn delete_workspace(&self, name: &str, force: bool) -> Fallible<()> {
        let backend = self.backend()?;
        if !backend.workspaces.contains(name)? {
            return Err(error(absent(name), "\"workspace list\" shows those that do."));
        }
        if name == self.workspace() || name == selected_workspace(self.env())? {
            return Err(error(format!("Workspace {name:?} is your active workspace"), "Select another one first."));
        }
        if name == DEFAULT_WORKSPACE {
            return Err(error("Cannot delete the default workspace", "Every backend has it."));
        }
        let session = self.lock_state_in(&backend, name, "workspace-delete")?;
        let tracked = tracked_objects(&session);
        if !tracked.is_empty() {
            let (count, examples) = (tracked.len(), tracked[..tracked.len().min(LISTED_WHEN_NOT_EMPTY)].join("\n  "));
            let detail =
                format!("Workspace {name:?} is the only record of {count} object(s), such as:\n\n  {examples}");
            if !force {
                let detail = format!("{detail}\n\nDestroy them first, or use -force to abandon them.");
                return Err(error("Workspace is not empty", detail));
            }
            self.frontend.warn(Diagnostic::warning("The deleted workspace was not empty", detail));
        }
        session.close()?;
        match &backend.hcp {
            Some(hcp) if force => Ok(hcp.force_delete(name)?),
            _ => Ok(backend.workspaces.delete(name)?),
        }
    }

    fn create_and_select(&self, backend: &Backend, name: &str, source: Option<&Path>) -> Fallible<()> {
        let initial = source.map(|path| self.read_state_file(path)).transpose()?;
        if !backend.workspaces.reserve(name)? || initial.is_some() {
            let mut session = self.lock_state_in(backend, name, "workspace-new")?;
            // Someone else may have created it since it was found missing.
            if session.state().is_empty() {
                let StateFile { state, pending, .. } = initial.unwrap_or_else(|| StateFile::new(State::default()));
                session.rebase(state)?;
                session.replace_pending([session.pending(), &pending].concat())?;
            }
            self.write_state(session, Session::save)?;
        }
        select_workspace(self.env(), name)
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

fn absent(name: &str) -> String {
    format!("Workspace {name:?} doesn't exist")
}

fn overridden() -> Diagnostics {
    error("The workspace is set by TF_WORKSPACE", "Unset that environment variable to select another workspace.")
}
