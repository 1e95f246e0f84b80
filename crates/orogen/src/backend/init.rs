//! The backend step of `init`.

use clap::Args;
use orogen_state::State;
use orogen_syntax::Diagnostic;

use super::record::Record;
use super::settings::CHOICE;
use super::{LOCAL, Settings, migrate};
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
    let ui = &workdir.context.ui;
    if flags.reconfigure && (flags.migrate_state || flags.force_copy) {
        return Err(error("Incompatible options", "Give either -reconfigure or -migrate-state."));
    }
    if !flags.backend {
        // A readable local state still says which providers are needed. Nothing remote is reached.
        let is_local = workdir.backend_settings().is_ok_and(|settings| settings.kind == LOCAL);
        return Ok(is_local.then(|| stored_state(workdir).ok()).flatten().flatten());
    }
    ui.line(format_args!("\n{}", ui.paint(BOLD, "Initializing the backend...")));
    ui.json(|stream| stream.log("Initializing the backend..."));
    ui.flush();
    switch(workdir, flags)?;
    stored_state(workdir)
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
        Some(declared) => workdir.with_early_scope(&root, |scope| declared.overridden(&flags.backend_config, scope))?,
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
    if previous != wanted {
        migrate::copy_states(workdir, &previous, &wanted, flags, record.is_none())?;
    }
    Record::write(declared.as_ref().map(|declared| Record::new(declared, &wanted)).transpose()?, workdir.dialect)?;
    if record.is_none() || has_changed {
        let message = format!("Successfully configured the backend {:?}!", wanted.kind);
        ui.line(format_args!("\n{}", ui.paint(SUCCESS, &message)));
        ui.json(|stream| stream.log(&message));
    }
    Ok(())
}
