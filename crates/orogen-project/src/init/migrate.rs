//! Copies every workspace's state from one backend to another.

use std::collections::BTreeMap;

use orogen_state::{DEFAULT_WORKSPACE, Options, Session, Transfer};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::renaming;
use crate::backend::{Backend, Record};
use crate::error::{Fallible, error};
use crate::root::Root;

const PURPOSE: &str = "migration";

/// What a migration has copied.
#[derive(Default)]
pub struct Copied {
    /// The new name of each workspace that the destination now has.
    pub names: BTreeMap<String, String>,
    /// The local states that the destination now has, still locked.
    superseded: Vec<Session>,
}

impl Copied {
    /// Empties the local states, so that none is mistaken for the current one. Until the new backend has been
    /// recorded they are the current ones, so a migration that fails must leave them.
    pub fn vacate(self, root: &Root) -> Fallible<()> {
        self.superseded.into_iter().try_for_each(|old| root.write_state(old, Session::vacate))
    }
}

/// `from_implicit` says that the source is the local state of a directory that had no backend.
pub fn copy_states(
    root: &Root,
    source: &Backend,
    destination: &Backend,
    without_asking: bool,
    from_implicit: bool,
) -> Fallible<Copied> {
    let (mut names, mut occupied) = (BTreeMap::new(), Vec::new());
    for workspace in workspaces_to_copy(root, source)? {
        if let Some(name) = renaming::in_place(source, destination, &workspace) {
            names.insert(workspace, name);
            continue;
        }
        let mut from = Place { root, backend: source, workspace, accepts_empty: false };
        from.accepts_empty = from_implicit && from.is_empty_file()? && has_moved_before(&from, destination)?;
        let old = from.read()?;
        if !old.is_vacant() {
            occupied.push((from, old));
        }
    }
    let old_names: Vec<_> = occupied.iter().map(|(from, _)| from.workspace.as_str()).collect();
    let new_names = renaming::choose(root, source, destination, &old_names, &names, without_asking)?;

    // Nothing is copied unless every state has somewhere to go.
    let mut due = Vec::new();
    for ((from, old), workspace) in occupied.into_iter().zip(new_names) {
        let mut to = Place { root, backend: destination, workspace, accepts_empty: false };
        to.accepts_empty = to.is_empty_file()?;
        let new = to.read()?;
        let transfer = new.transfer_from(&old)?;
        let is_foreign = may_be_foreign(destination, &old, &new);
        match transfer {
            Transfer::Nothing if is_foreign => continue,
            Transfer::Records if is_foreign => return Err(refuse_foreign(&old, &new)),
            Transfer::State if is_foreign && without_asking => return Err(refuse_foreign(&old, &new)),
            Transfer::OlderState if without_asking => return Err(refuse_older(&to.workspace, &old, &new)),
            _ => {}
        }
        names.insert(from.workspace.clone(), to.workspace.clone());
        let may_be_same_place = new.may_be_same_place(&old);
        // An earlier attempt may have copied it, and failed before it was emptied.
        let is_left_over = from_implicit && !may_be_same_place && old.state() == new.state();
        if transfer != Transfer::Nothing || is_left_over {
            root.check_remote_version(destination, &to.workspace)?;
            due.push((from, to, may_be_same_place));
        }
    }
    let mut superseded = Vec::new();
    for (from, to, may_be_same_place) in due {
        let mut old = from.lock()?;
        if may_be_same_place {
            old.unlock()?;
        }
        let new = to.lock()?;
        let replaces = matches!(new.transfer_from(&old)?, Transfer::State | Transfer::OlderState);
        // The service may take two spellings for one name.
        if replaces && without_asking && may_be_foreign(destination, &old, &new) {
            return Err(refuse_foreign(&old, &new));
        }
        if replaces && !without_asking && !ask(root, &to.workspace, &old, &new)? {
            names.remove(&from.workspace);
            continue;
        }
        let is_copied = replaces || old.state().is_empty() || old.state() == new.state();
        root.write_state(new, |new| new.receive(&old))?;
        if from_implicit && is_copied && !may_be_same_place {
            superseded.push(old);
        } else {
            old.close()?;
        }
    }
    if let Some(hcp) = &destination.hcp {
        names.values().try_for_each(|name| hcp.adopt(name))?;
    }
    Ok(Copied { names, superseded })
}

/// One workspace's state in one backend.
struct Place<'a> {
    root: &'a Root,
    backend: &'a Backend,
    workspace: String,
    /// A peer's migration leaves an empty file beside its backup, which would otherwise count as damage.
    accepts_empty: bool,
}

impl Place<'_> {
    fn is_empty_file(&self) -> Fallible<bool> {
        let mut store = self.backend.workspaces.open(&self.workspace)?;
        let is_local = store.companion_dir().is_some();
        Ok(is_local && store.read()?.is_some_and(|stored| stored.bytes.is_empty()))
    }

    fn read(&self) -> Fallible<Session> {
        self.root.read_state_with(self.backend, &self.workspace, self.options()?)
    }

    fn lock(&self) -> Fallible<Session> {
        self.root.lock_state_with(self.backend, &self.workspace, PURPOSE, self.options()?)
    }

    fn options(&self) -> Fallible<Options> {
        Ok(Options { accept_damaged: self.accepts_empty, ..self.root.state_options()? })
    }
}

/// Whether the local state has gone to a backend before. If not, an empty file is a state that was lost.
fn has_moved_before(from: &Place, destination: &Backend) -> Fallible<bool> {
    if Record::read(from.root.env()).is_ok_and(|record| record.is_some()) {
        return Ok(true);
    }
    // It may have been given any name there.
    if destination.hcp.as_ref().is_some_and(|hcp| hcp.only_workspace().is_none()) {
        return Ok(!destination.workspaces.list()?.is_empty());
    }
    let workspace = renaming::without_asking(from.backend, destination, &from.workspace);
    Ok(Place { root: from.root, backend: destination, workspace, accepts_empty: false }.read()?.exists())
}

/// In HCP Terraform a whole organization shares the names, so a state of another lineage may be another team's.
fn may_be_foreign(destination: &Backend, old: &Session, new: &Session) -> bool {
    destination.hcp.is_some() && new.state().has_managed_objects() && new.stamp().lineage != old.stamp().lineage
}

fn refuse_foreign(old: &Session, new: &Session) -> Diagnostics {
    let detail = format!(
        "{} holds {} resource instances of another state than {}. Choose another name. Such a state is overwritten \
         only when \"init\" has asked, which -force-copy prevents.",
        new.location(),
        new.state().instance_count(),
        old.location(),
    );
    error("The workspace holds an unrelated state", detail)
}

fn refuse_older(workspace: &str, old: &Session, new: &Session) -> Diagnostics {
    let detail = format!(
        "The workspace {workspace:?} has serial {} in {}, and {} holds the later serial {} of the same state. \
         Copying would lose what has been applied since.\n\n\
         Use \"init -reconfigure\" to go on with the later state. If the earlier one is right, \
         follow that with \"state push -force\".",
        old.stamp().serial,
        old.location(),
        new.location(),
        new.stamp().serial,
    );
    error("The new backend has a later state", detail)
}

fn ask(root: &Root, workspace: &str, old: &Session, new: &Session) -> Fallible<bool> {
    let there = match new.state().instance_count() {
        0 => "nothing yet".to_owned(),
        count => format!("{count} resource instances at serial {}, which the copy would overwrite", new.stamp().serial),
    };
    let description = format!(
        "The workspace {workspace:?} has {} resource instances at serial {} in {}.\n{} holds {there}.\n\
         Enter \"yes\" to copy, or \"no\" to go on with what is there.",
        old.state().instance_count(),
        old.stamp().serial,
        old.location(),
        new.location(),
    );
    root.frontend.confirm(
        "Do you want to copy existing state to the new backend?",
        &description,
        "Use -force-copy to copy the state.",
    )
}

fn workspaces_to_copy(root: &Root, source: &Backend) -> Fallible<Vec<String>> {
    let mut names = source.workspaces.list()?;
    if !source.workspaces.may_list()? {
        if root.workspace() != DEFAULT_WORKSPACE && source.workspaces.contains(root.workspace())? {
            names.push(root.workspace().to_owned());
        }
        let detail = "These credentials may not list the old backend's workspaces, so only the default and the selected \
                      one are copied. Any other stays where it is, and is empty in the new backend.";
        root.frontend.warn(Diagnostic::warning("Other workspaces cannot be seen", detail));
    }
    Ok(names)
}
