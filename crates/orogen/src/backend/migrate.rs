//! Copies every workspace's state from one backend to another.

use orogen_state::{Ledger, Session, State};

use super::{Backend, InitFlags, Settings};
use crate::flags::StateFlags;
use crate::outcome::Fallible;
use crate::workdir::Workdir;

const PURPOSE: &str = "migration";

/// With `from_implicit`, the copied local states are emptied, so that none is mistaken for the current one.
pub fn copy_states(
    workdir: &Workdir,
    from: &Settings,
    to: &Settings,
    flags: &InitFlags,
    from_implicit: bool,
) -> Fallible<()> {
    let (source, destination) =
        (Backend::connect(from, &StateFlags::default())?, Backend::connect(to, &StateFlags::default())?);
    for workspace in source.workspaces.list()? {
        let place = source.workspaces.open(&workspace)?.location();
        if workdir.open_state(&source, &workspace, None)?.state().is_empty()
            || place == destination.workspaces.open(&workspace)?.location()
        {
            continue;
        }
        let mut old = workdir.lock_state_in(&source, &workspace, &flags.lock, PURPOSE)?;
        let mut new = workdir.lock_state_in(&destination, &workspace, &flags.lock, PURPOSE)?;
        let is_copied = new.stamp().lineage == old.stamp().lineage && new.state() == old.state();
        if is_copied || !(flags.force_copy || ask(workdir, &workspace, &old, &new)?) {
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
