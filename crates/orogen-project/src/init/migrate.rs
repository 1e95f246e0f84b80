//! Copies every workspace's state from one backend to another.

use orogen_state::{Session, Transfer};
use orogen_syntax::Diagnostics;

use crate::backend::Backend;
use crate::error::{Fallible, error};
use crate::root::Root;

const PURPOSE: &str = "migration";

/// With `from_implicit`, the copied local states are emptied, so that none is mistaken for the current one.
pub fn copy_states(
    root: &Root,
    source: &Backend,
    destination: &Backend,
    without_asking: bool,
    from_implicit: bool,
) -> Fallible<()> {
    // Nothing is copied unless every state has somewhere to go.
    let mut due = Vec::new();
    for workspace in source.workspaces.list()? {
        let old = root.read_state_in(source, &workspace)?;
        if old.is_vacant() {
            continue;
        }
        let new = root.read_state_in(destination, &workspace)?;
        match new.transfer_from(&old)? {
            Transfer::Nothing => {}
            Transfer::OlderState if without_asking => return Err(refuse_older(&workspace, &old, &new)),
            _ => due.push((workspace, new.may_be_same_place(&old))),
        }
    }
    for (workspace, may_be_same_place) in due {
        let mut old = root.lock_state_in(source, &workspace, PURPOSE)?;
        if may_be_same_place {
            old.unlock()?;
        }
        let new = root.lock_state_in(destination, &workspace, PURPOSE)?;
        let replaces = matches!(new.transfer_from(&old)?, Transfer::State | Transfer::OlderState);
        if replaces && !without_asking && !ask(root, &workspace, &old, &new)? {
            continue;
        }
        let is_copied = replaces || old.state().is_empty();
        root.write_state(new, |new| new.receive(&old))?;
        if from_implicit && is_copied && !may_be_same_place {
            root.write_state(old, Session::vacate)?;
        } else {
            old.close()?;
        }
    }
    Ok(())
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
