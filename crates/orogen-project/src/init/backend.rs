//! The backend step of `init`.

use orogen_state::{DEFAULT_WORKSPACE, State};
use orogen_syntax::Diagnostic;

use super::report::{InitReporter, InitStep};
use super::{migrate, renaming, selection};
use crate::backend::{Backend, CHOICE, CLOUD, Caller, LOCAL, Record, Settings, StatePaths};
use crate::error::{Fallible, error};
use crate::root::Root;

/// What [`Root::init`] does about the backend.
#[derive(Clone, Debug, Default)]
pub struct BackendOptions {
    /// Leave the backend as it is, and reach no remote state.
    pub skip: bool,
    /// Each is a file's name or `NAME=VALUE`, and completes the `backend` block.
    pub config: Vec<String>,
    /// Switch to the configured backend, and leave the state where it is.
    pub reconfigure: bool,
    /// Switch to the configured backend, and offer to copy the state there.
    pub migrate_state: bool,
    /// The same, without asking.
    pub force_copy: bool,
}

impl BackendOptions {
    pub(super) fn only_reads(&self) -> bool {
        !self.skip && !self.migrates()
    }

    fn migrates(&self) -> bool {
        self.migrate_state || self.force_copy
    }
}

/// Records the configured backend, migrating to it if asked, and returns the selected workspace's state.
pub fn init(root: &mut Root, options: &BackendOptions, reporter: &dyn InitReporter) -> Fallible<Option<State>> {
    if options.reconfigure && options.migrates() {
        return Err(error("Incompatible options", "Give either -reconfigure or -migrate-state."));
    }
    let config = [&options.config[..], &root.options.backend_config].concat();
    let options = &BackendOptions { config, ..options.clone() };
    if options.skip {
        // A readable local state still says which providers are needed. Nothing remote is reached.
        let is_local = root.backend_settings().is_ok_and(|settings| settings.kind == LOCAL);
        return Ok(if is_local {
            root.backend().and_then(|backend| stored_state(root, &backend)).unwrap_or(None)
        } else {
            None
        });
    }
    reporter.step(root.dialect(), InitStep::InitializingBackend);
    switch(root, options, reporter)?;
    let backend = root.backend()?;
    if let Some(hcp) = &backend.hcp {
        selection::settle(root, hcp)?;
    }
    stored_state(root, &backend)
}

/// Each peer records a backend in its own way, so a change of dialect changes the record.
pub fn record_again(root: &Root) -> Fallible<()> {
    let (env, dialect) = (root.env(), root.dialect());
    match (root.declared_backend()?, Record::read(env)?) {
        (Some(declared), Some(record)) if record.came_from(env, &declared) => {
            Record::write(env, Some(Record::new(&declared, &record.settings(env)?, dialect)?), dialect)
        }
        _ => Ok(()),
    }
}

fn stored_state(root: &Root, backend: &Backend) -> Fallible<Option<State>> {
    if backend.hiding_state(root.workspace())?.is_some() {
        return Ok(None);
    }
    let session = root.read_state_with(backend, root.workspace(), root.state_options()?)?;
    Ok(session.exists().then(|| session.into_state()))
}

fn switch(root: &mut Root, options: &BackendOptions, reporter: &dyn InitReporter) -> Fallible<()> {
    let (env, dialect) = (root.env(), root.dialect());
    let record = if options.reconfigure { None } else { Record::read(env)? };
    let declared = root.declared_backend()?;
    let is_cloud = declared.as_ref().is_some_and(|declared| declared.kind == CLOUD);
    if is_cloud && !options.config.is_empty() {
        let detail = "-backend-config does not complete a cloud block. Edit the block, or set TF_CLOUD_ variables.";
        return Err(error("Incompatible options", detail));
    }
    if let (Some(declared), Some(record)) = (&declared, &record)
        && options.config.is_empty()
        && record.came_from(env, declared)
    {
        return Ok(());
    }
    let wanted = match &declared {
        Some(declared) => {
            root.with_early_scope(|_, scope| declared.completed(&options.config, scope, &*root.frontend))?
        }
        None => Settings::implicit()?,
    };
    if declared.is_none() && !options.config.is_empty() {
        let detail = "The -backend-config option has no effect without a backend block, so the state stays local.";
        root.frontend.warn(Diagnostic::warning("Missing backend configuration", detail));
    }
    if declared.is_none() && record.is_none() && !options.reconfigure {
        return Ok(());
    }

    let previous = match &record {
        Some(record) => record.settings(env)?,
        None => Settings::implicit()?,
    };
    let has_changed = previous != wanted || declared.is_none();
    // The peers take a cloud block up with no option. One that has only changed selects other workspaces.
    if record.is_some() && has_changed && !options.migrates() && !is_cloud {
        return Err(error("Backend configuration changed", CHOICE));
    }
    let copies = previous != wanted && (previous.kind != CLOUD || options.migrates());
    let paths = StatePaths::default();
    let backend = Backend::connect(env, &wanted, &paths, Caller { is_destination: true, ..root.caller(&wanted) })?;
    let mut selected = root.workspace().to_owned();
    let mut copied = migrate::Copied::default();
    if copies {
        let source = root.connect(&previous, &paths)?;
        selected = renaming::without_asking(&source, &backend, &selected);
        check_access(root, &backend, &wanted, &selected)?;
        copied = migrate::copy_states(root, &source, &backend, options.force_copy, record.is_none())?;
        selected = copied.names.remove(root.workspace()).unwrap_or(selected);
    } else {
        check_access(root, &backend, &wanted, &selected)?;
    }
    let new_record = declared.as_ref().map(|declared| Record::new(declared, &wanted, dialect));
    Record::write(env, new_record.transpose()?, dialect)?;
    selection::follow(root, &selected)?;
    copied.vacate(root)?;
    warn_of_absent_workspace(root, &backend, &wanted);
    if record.is_none() || has_changed {
        reporter.step(dialect, InitStep::BackendConfigured(&wanted.kind));
    }
    Ok(())
}

/// Settings that do not work are not recorded, so that `init` can simply be run again with better ones.
fn check_access(root: &Root, backend: &Backend, settings: &Settings, workspace: &str) -> Fallible<()> {
    for warning in &backend.warnings {
        let detail = format!("In the {:?} backend, {warning}", settings.kind);
        root.frontend.warn(Diagnostic::warning("A backend argument has no effect", detail));
    }
    match &backend.hcp {
        Some(hcp) => hcp.check_access()?,
        None => drop(backend.workspaces.open(workspace)?.read()?),
    }
    Ok(())
}

fn warn_of_absent_workspace(root: &Root, backend: &Backend, settings: &Settings) {
    let name = root.workspace();
    if settings.kind == LOCAL || backend.hcp.is_some() || name == DEFAULT_WORKSPACE {
        return;
    }
    if matches!(backend.workspaces.contains(name), Ok(false)) {
        let detail = format!("The backend has no workspace {name:?}, so the next apply starts from an empty state.");
        root.frontend.warn(Diagnostic::warning("The selected workspace does not exist", detail));
    }
}
