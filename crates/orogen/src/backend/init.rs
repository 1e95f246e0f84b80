//! The backend step of `init`.

use clap::Args;
use orogen_state::{DEFAULT_WORKSPACE, State};
use orogen_syntax::Diagnostic;

use super::record::Record;
use super::settings::CHOICE;
use super::{Backend, LOCAL, Settings, migrate};
use crate::flags::{LockFlags, StateFlags};
use crate::outcome::{Fallible, error};
use crate::ui::{BOLD, SUCCESS};
use crate::workdir::Workdir;

#[derive(Args)]
pub struct InitFlags {
    /// Leave the backend as it is, and reach no remote state
    #[arg(long, alias = "cloud", default_value_t = true)]
    pub backend: bool,
    /// Complete the backend block from a file or from NAME=VALUE; repeatable
    #[arg(long, value_name = "FILE|NAME=VALUE")]
    pub backend_config: Vec<String>,
    /// Switch to the configured backend, and leave the state where it is
    #[arg(long)]
    pub reconfigure: bool,
    /// Switch to the configured backend, and offer to copy the state there
    #[arg(long)]
    pub migrate_state: bool,
    /// Copy the state without asking; implies -migrate-state
    #[arg(long)]
    pub force_copy: bool,
    #[command(flatten)]
    pub lock: LockFlags,
}

/// Records the configured backend, migrating to it if asked, and returns the selected workspace's state.
pub fn init(workdir: &Workdir, flags: &InitFlags) -> Fallible<Option<State>> {
    if flags.reconfigure && (flags.migrate_state || flags.force_copy) {
        return Err(error("Incompatible options", "Give either -reconfigure or -migrate-state."));
    }
    if !flags.backend {
        // A readable local state still says which providers are needed. Nothing remote is reached.
        let is_local = workdir.backend_settings().is_ok_and(|settings| settings.kind == LOCAL);
        return Ok(is_local.then(|| stored_state(workdir).ok()).flatten().flatten());
    }
    crate::install::announce(workdir, BOLD, "initializing_backend_message", "Initializing the backend...");
    switch(workdir, flags)?;
    stored_state(workdir)
}

/// Each peer records a backend in its own way, so a change of dialect changes the record.
pub fn record_again(workdir: &Workdir) -> Fallible<()> {
    match (Settings::declared(workdir, &*workdir.root_module()?)?, Record::read()?) {
        (Some(declared), Some(record)) if record.came_from(&declared) => {
            Record::write(Some(Record::new(&declared, &record.settings()?, workdir.dialect)?), workdir.dialect)
        }
        _ => Ok(()),
    }
}

fn stored_state(workdir: &Workdir) -> Fallible<Option<State>> {
    let session = workdir.read_state(&StateFlags::default())?;
    Ok(session.exists().then(|| session.into_state()))
}

fn switch(workdir: &Workdir, flags: &InitFlags) -> Fallible<()> {
    let (ui, root) = (&workdir.context.ui, workdir.root_module()?);
    let record = if flags.reconfigure { None } else { Record::read()? };
    let declared = Settings::declared(workdir, &root)?;
    let wanted = match &declared {
        Some(declared)
            if flags.backend_config.is_empty() && record.as_ref().is_some_and(|record| record.came_from(declared)) =>
        {
            return Ok(());
        }
        Some(declared) => {
            workdir.with_early_scope(&root, |scope| declared.completed(&flags.backend_config, scope, ui))?
        }
        None => Settings::implicit()?,
    };
    if declared.is_none() && !flags.backend_config.is_empty() {
        let detail = "The -backend-config option has no effect without a backend block, so the state stays local.";
        ui.warn(Diagnostic::warning("Missing backend configuration", detail));
    }
    if declared.is_none() && record.is_none() && !flags.reconfigure {
        return Ok(());
    }

    let previous = record.as_ref().map_or_else(Settings::implicit, Record::settings)?;
    let has_changed = previous != wanted || declared.is_none();
    if record.is_some() && has_changed && !flags.migrate_state && !flags.force_copy {
        return Err(error("Backend configuration changed", CHOICE));
    }
    let backend = Backend::connect(&wanted, &StateFlags::default())?;
    check_access(workdir, &backend, &wanted)?;
    if previous != wanted {
        migrate::copy_states(
            workdir,
            &Backend::connect(&previous, &StateFlags::default())?,
            &backend,
            flags,
            record.is_none(),
        )?;
    }
    let new_record = declared.as_ref().map(|declared| Record::new(declared, &wanted, workdir.dialect));
    Record::write(new_record.transpose()?, workdir.dialect)?;
    warn_of_absent_workspace(workdir, &backend, &wanted);
    if record.is_none() || has_changed {
        let message = format!("Successfully configured the backend {:?}!", wanted.kind);
        ui.line(format_args!("\n{}", ui.paint(SUCCESS, &message)));
        ui.json(|stream| stream.log(&message));
    }
    Ok(())
}

/// Settings that do not work are not recorded, so that `init` can simply be run again with better ones.
fn check_access(workdir: &Workdir, backend: &Backend, settings: &Settings) -> Fallible<()> {
    for warning in &backend.warnings {
        let detail = format!("In the {:?} backend, {warning}", settings.kind);
        workdir.context.ui.warn(Diagnostic::warning("A backend argument has no effect", detail));
    }
    backend.workspaces.open(&workdir.workspace)?.read()?;
    Ok(())
}

fn warn_of_absent_workspace(workdir: &Workdir, backend: &Backend, settings: &Settings) {
    let name = &workdir.workspace;
    // Credentials for one workspace may not be allowed to list the others.
    let is_absent = || backend.workspaces.list().is_ok_and(|names| !names.contains(name));
    if settings.kind != LOCAL && name != DEFAULT_WORKSPACE && is_absent() {
        let detail = format!("The backend has no workspace {name:?}, so the next apply starts from an empty state.");
        workdir.context.ui.warn(Diagnostic::warning("The selected workspace does not exist", detail));
    }
}
