//! Copies every workspace's state from one backend to another.

use orogen_state::{Ledger, Session, State};

use super::{Backend, InitFlags};
use crate::outcome::Fallible;
use crate::workdir::Workdir;

const PURPOSE: &str = "migration";

/// With `from_implicit`, the copied local states are emptied, so that none is mistaken for the current one.
pub fn copy_states(
    workdir: &Workdir,
    source: &Backend,
    destination: &Backend,
    flags: &InitFlags,
    from_implicit: bool,
) -> Fallible<()> {
    // Nothing is copied unless every state has somewhere to go.
    let mut due = Vec::new();
    for workspace in source.workspaces.list()? {
        let old = workdir.open_state(source, &workspace, None)?;
        if !(old.state().is_empty() && old.pending().is_empty()
            || is_already_in(destination, workdir, &workspace, &old)?)
        {
            due.push(workspace);
        }
    }
    for workspace in due {
        let mut old = workdir.lock_state_in(source, &workspace, &flags.lock, PURPOSE)?;
        let mut new = workdir.lock_state_in(destination, &workspace, &flags.lock, PURPOSE)?;
        if !(flags.force_copy || ask(workdir, &workspace, &old, &new)?) {
            continue;
        }
        new.overwrite(old.to_file(), true)?;
        new.close()?;
        if from_implicit {
            old.rebase(State::default())?;
            old.save()?;
        }
        old.close()?;
    }
    Ok(())
}

/// Two settings may name one place in different ways, and its lock cannot be taken twice.
fn is_already_in(destination: &Backend, workdir: &Workdir, workspace: &str, old: &Session) -> Fallible<bool> {
    let new = workdir.open_state(destination, workspace, None)?;
    Ok(new.location() == old.location() || new.stamp().lineage == old.stamp().lineage && new.state() == old.state())
}

fn ask(workdir: &Workdir, workspace: &str, old: &Session, new: &Session) -> Fallible<bool> {
    let there = match new.state().instance_count() {
        0 => "nothing yet".to_owned(),
        count => format!("{count} resource instances, which the copy would overwrite"),
    };
    let description = format!(
        "The workspace {workspace:?} has {} resource instances in {}.\n{} holds {there}.\n\
         Enter \"yes\" to copy, or \"no\" to go on with what is there.",
        old.state().instance_count(),
        old.location(),
        new.location(),
    );
    workdir.context.ui.confirm(
        "Do you want to copy existing state to the new backend?",
        &description,
        "Use -force-copy to copy the state.",
    )
}
