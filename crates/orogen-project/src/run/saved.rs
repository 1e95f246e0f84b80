//! A saved plan, and everything that must be unchanged for it to be applied.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use orogen_addr::{ProviderSource, Version};
use orogen_config::Config;
use orogen_config::inputs::Inputs as Given;
use orogen_engine::Inputs;
use orogen_host::{Env, create_private, real_path};
use orogen_plan::{BackendSettings, Comparison, Origin, Plan, file};
use orogen_state::StateFile;
use orogen_state::encryption::is_encrypted;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::apply::require_complete;
use super::held::Held;
use super::locked::{Locked, Planned, Purpose};
use super::prepared::Prepared;
use super::stale;
use super::{pending, saved_variables};
use crate::backend::recorded_settings;
use crate::error::{Fallible, OrError, error};
use crate::layout::read_bytes;
use crate::providers::plugin_processes;
use crate::root::Root;
use crate::stack::with_deep_stack;

/// The start of a plan that a peer saved, which deserves its own error.
const ZIP_SIGNATURE: &[u8] = b"PK";

/// What a file that Orogen wrote holds.
pub enum StoredFile {
    Plan(Box<SavedPlan>),
    State(Box<StateFile>),
}

/// A plan from a file. [`Root::resume`] makes it ready to apply.
pub struct SavedPlan {
    pub plan: Plan,
    origin: Origin,
}

impl Locked<'_> {
    /// Writes a plan to a file that only its owner can read, encrypted if the root says so.
    pub fn save_plan(&self, plan: &Plan, path: &Path) -> Fallible<()> {
        let root = self.held.root;
        let path = &root.user_path(path);
        let plain = self.encode_plan(plan, &root.env().path(path))?;
        write_plan_file(root.env(), path, &root.encryption()?.plan.encrypt(&plain)?)
    }

    /// How a plan that this lock made departs from one that was approved. It fails if that one is for another state or
    /// other providers, or rests on a file that has changed.
    pub fn compare<'p>(&self, approved: &'p SavedPlan, new: &'p Plan) -> Fallible<Comparison<'p>> {
        let (root, origin) = (self.held.root, &approved.origin);
        require_complete(&approved.plan)?;
        root.check_surroundings(origin)?;
        if origin.state.lineage.is_some() && origin.state.lineage != self.held.session.stamp().lineage {
            return Err(error("Saved plan is for another state", "The state's lineage is not the plan's. Plan again."));
        }
        let comparison = with_deep_stack(|| Comparison::new(&approved.plan, new));
        if comparison.mismatches.is_empty() {
            root.frontend.check(orogen_plan::changed_files(&approved.plan.files, root.files(), |error, _| error))?;
        }
        Ok(comparison)
    }

    /// Unencrypted. `destination` is the absolute path that it is meant for.
    pub(crate) fn encode_plan(&self, plan: &Plan, destination: &Path) -> Fallible<Vec<u8>> {
        let Held { root, config, inputs, session, .. } = &self.held;
        if real_path(destination) == real_path(&root.env().path(session.location())) {
            return Err(error("Cannot save the plan", "That file is the state. Give -out another name."));
        }
        let origin = Origin {
            config: config.snapshot(),
            backend: root.backend_settings()?.into(),
            workspace: root.workspace().to_owned(),
            state: session.stamp(),
            providers: root.plugins()?.versions(),
            defaulted: plan.variables.keys().filter(|name| !inputs.contains_key(*name)).cloned().collect(),
            is_new_file: !destination.exists(),
            stored_otherwise: Some(stale::stored_otherwise(session.state(), &plan.prior_state)),
        };
        with_deep_stack(|| file::encode(plan, &origin)).or_error("Cannot save the plan")
    }
}

pub fn write_plan_file(env: &Env, path: &Path, bytes: &[u8]) -> Fallible<()> {
    let written = create_private(&env.path(path)).and_then(|mut file| file.write_all(bytes));
    written.or_error(format!("Cannot save the plan to {}", path.display()))
}

impl SavedPlan {
    /// From unencrypted bytes.
    pub(crate) fn decode(env: &Env, path: &Path, bytes: &[u8]) -> Fallible<SavedPlan> {
        let (mut plan, origin): (Plan, Origin) = with_deep_stack(|| file::decode(bytes))
            .map_err(|cause| error(unreadable(path), format!("It cannot be used because {cause}.")))?;
        if origin.is_new_file {
            plan.files.own_file = env.path(path).canonicalize().ok();
        }
        Ok(SavedPlan { plan, origin })
    }

    /// The configuration as it was when the plan was made. Its warnings were shown then.
    pub fn config(&self) -> Fallible<Config> {
        let (config, diagnostics) = with_deep_stack(|| Config::from_snapshot(&self.origin.config));
        diagnostics.into_result(config)
    }

    /// The warning about the operations that were pending when the plan was made.
    pub fn pending_warning(&self, program: &str) -> Option<Diagnostic> {
        pending::warning(&self.plan.pending, Some(&self.plan), program)
    }
}

impl Root {
    /// Follows the root's encryption settings, which may refuse a plain file.
    pub fn read_plan(&self, path: &Path) -> Fallible<SavedPlan> {
        let path = &self.user_path(path);
        let bytes = std::fs::read(self.env().path(path)).or_error(unreadable(path))?;
        let plain = self.encryption()?.plan.decrypt(bytes, &path.display().to_string())?;
        SavedPlan::decode(self.env(), path, &plain.bytes)
    }

    /// Reads a plan or a state that is only to be shown. A plain one is accepted whatever the encryption settings.
    pub fn read_plan_or_state(&self, path: &Path) -> Fallible<StoredFile> {
        let (name, path) = (path.display().to_string(), &self.user_path(path));
        let mut bytes = read_bytes(self.env(), path)?;
        if is_encrypted(&bytes) {
            let encryption = self.encryption()?;
            bytes = match encryption.plan.decrypt(bytes.clone(), &name) {
                Ok(plain) => plain.bytes,
                Err(_) => encryption.state.decrypt(bytes, &name)?.bytes,
            };
        }
        if file::is_plan(&bytes) || bytes.starts_with(ZIP_SIGNATURE) {
            return Ok(StoredFile::Plan(Box::new(SavedPlan::decode(self.env(), path, &bytes)?)));
        }
        let file = with_deep_stack(|| StateFile::read(bytes, &name));
        Ok(StoredFile::State(Box::new(file.or_error(format!("{name} is neither a saved plan nor a state"))?)))
    }

    /// Locks the state, and makes the plan ready to apply if nothing that it rests on has changed.
    pub fn resume(&self, saved: SavedPlan) -> Fallible<(Locked<'_>, Planned)> {
        self.prepare_to_resume(saved)?.lock()
    }

    pub(crate) fn prepare_to_resume(&self, saved: SavedPlan) -> Fallible<Prepared<'_, (Locked<'_>, Planned)>> {
        require_complete(&saved.plan)?;
        self.check_surroundings(&saved.origin)?;
        self.require_same_unit_files(&saved.plan)?;
        self.launch_early()?;
        let config = Arc::new(saved.config()?);
        let given = self.variables.including(config.root(), &saved.plan.ephemeral_variables)?;
        let backend = self.connect(&saved.origin.backend.clone().into(), &self.options.state)?;
        self.require_local_execution(&backend)?;
        let (purpose, providers) = (Purpose::Apply(saved.plan.mode), plugin_processes(&config));
        let finish = move |session, neighbours| {
            take_up(Held::new(self, config, Inputs::new(), session).among(neighbours), saved, given)
        };
        Ok(Prepared { root: self, backend, purpose, providers, finish: Box::new(finish) })
    }

    fn check_surroundings(&self, origin: &Origin) -> Fallible<()> {
        let Origin { backend, workspace, providers, .. } = origin;
        if workspace != self.workspace() {
            let detail =
                format!("The plan is for the workspace {workspace:?}, and {:?} is selected.", self.workspace());
            return Err(error("Saved plan is for another workspace", detail));
        }
        if recorded_settings(self.env())?.is_some_and(|current| BackendSettings::from(current) != *backend) {
            return Err(error(
                "Saved plan is for another backend",
                "The backend's settings differ from the plan's. Plan again.",
            ));
        }
        let current = self.plugins()?.versions();
        let differs = |(source, version): (&ProviderSource, &Version)| match current.get(source) {
            Some(locked) if locked == version => None,
            Some(locked) => Some(format!("\n  - {source}: planned with {version}, and {locked} is locked")),
            None => Some(format!("\n  - {source}: planned with {version}, and none is locked")),
        };
        match providers.iter().filter_map(differs).collect::<String>() {
            list if list.is_empty() => Ok(()),
            list => Err(error(
                "Inconsistent dependency lock file",
                format!("A plan is applied with the providers that made it:{list}"),
            )),
        }
    }
}

fn take_up(held: Held<'_>, SavedPlan { plan, origin }: SavedPlan, given: Given) -> Fallible<(Locked<'_>, Planned)> {
    if held.session.stamp() != origin.state {
        return Err(stale::explain(&plan, &origin, &held.session, held.root.frontend.program()));
    }
    let mut locked = Locked::new(held)?;
    // OpenTofu does not compare a variable that took its default, and fails only where a change rests on it.
    let in_use = locked.engine.variables_behind_changes(&plan);
    let mut uncompared = origin.defaulted;
    uncompared.retain(|name| !in_use.contains(name));
    let resolved = with_deep_stack(|| saved_variables::resolve(given, locked.config(), &plan, &uncompared));
    locked.held.inputs = locked.held.root.frontend.accept(resolved)?;
    let planned = Planned { plan, diagnostics: Diagnostics::new(), basis: Arc::clone(&locked.basis) };
    Ok((locked, planned))
}

pub fn unreadable(path: &Path) -> String {
    format!("Failed to load {path:?} as a plan file")
}
