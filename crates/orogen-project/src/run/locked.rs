//! A root whose state is locked, and the plans that it makes.

use std::sync::Arc;

use orogen_config::Config;
use orogen_engine::{Engine, Inputs, PlanOptions};
use orogen_plan::{Observer, Plan, PlanMode};
use orogen_state::State;
use orogen_syntax::Diagnostics;

use super::held::Held;
use super::pending;
use super::prepared::Prepared;
use crate::edit::refuse_unfinished_moves;
use crate::error::{Fallible, error};
use crate::providers::plugin_processes;
use crate::root::Root;
use crate::stack::with_deep_stack;

/// Why a root is locked. The lock tells others.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Plan(PlanMode),
    Apply(PlanMode),
    /// An update of the state from the real objects, which needs no configuration.
    Refresh,
}

impl Purpose {
    /// As the peers write it in a lock.
    pub(super) fn operation(self) -> &'static str {
        match self {
            Purpose::Plan(_) => "OperationTypePlan",
            Purpose::Apply(_) => "OperationTypeApply",
            Purpose::Refresh => "OperationTypeRefresh",
        }
    }

    fn needs_configuration(self) -> bool {
        match self {
            Purpose::Plan(mode) | Purpose::Apply(mode) => mode != PlanMode::Destroy,
            Purpose::Refresh => false,
        }
    }
}

/// A compiled configuration with its variables and its locked state.
/// Dropping it ends the providers and releases the lock; [`Locked::unlock`] also reports a failure.
pub struct Locked<'r> {
    pub(super) engine: Engine,
    pub(super) held: Held<'r>,
    /// Stands for the state as it is now. Each apply replaces it, so that no earlier plan can follow.
    pub(super) basis: Arc<()>,
}

/// A plan, which only the [`Locked`] that it came from can apply, and only once.
pub struct Planned {
    pub plan: Plan,
    /// With errors, the plan is incomplete and can only be shown.
    pub diagnostics: Diagnostics,
    pub(super) basis: Arc<()>,
}

impl Root {
    /// Loads and compiles the configuration, asks for the variables that are missing, and locks the state.
    pub fn lock(&self, purpose: Purpose) -> Fallible<Locked<'_>> {
        self.prepare(purpose)?.lock()
    }

    pub(crate) fn prepare(&self, purpose: Purpose) -> Fallible<Prepared<'_, Locked<'_>>> {
        let config = self.config_with_plugins()?;
        if purpose.needs_configuration() {
            require_files(&config)?;
        }
        let backend = self.backend_to_run()?;
        let inputs = self.variables.complete(config.root())?;
        let providers = plugin_processes(&config);
        let finish = move |session, neighbours| Locked::new(Held::new(self, config, inputs, session).among(neighbours));
        Ok(Prepared { root: self, backend, purpose, providers, finish: Box::new(finish) })
    }
}

impl<'r> Locked<'r> {
    pub(super) fn new(held: Held<'r>) -> Fallible<Locked<'r>> {
        if held.root.options.query_files {
            return Err(error("Cannot plan with query files", "Open the root without them to plan or apply."));
        }
        Ok(Locked { engine: held.compile(Engine::compile)?, held, basis: Arc::default() })
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.held.config
    }

    /// The state as it was read, or as the last apply left it.
    pub fn state(&self) -> &State {
        self.held.session.state()
    }

    /// Fails only if planning could not start. Later errors are in [`Planned::diagnostics`].
    pub fn plan(&self, options: &PlanOptions, observer: &mut dyn Observer) -> Fallible<Planned> {
        let root = self.held.root;
        let (inputs, turn) = self.held.inputs_to_plan(options.mode)?;
        let awaited_root = turn.as_ref().and_then(|turn| turn.awaited_root.clone());
        // The hooks of `refresh` go round its apply.
        let turn = turn.filter(|_| root.options.command != "refresh");
        root.before("plan", turn.as_ref())?;
        let mut planned = match self.plan_with(&inputs, &PlanOptions { awaited_root, ..options.clone() }, observer) {
            Ok(planned) => planned,
            Err(errors) => return root.after("plan", turn.as_ref(), Err(errors)),
        };
        if let Err(errors) = root.after("plan", turn.as_ref(), planned.diagnostics.clone().into_result(())) {
            if planned.diagnostics.has_errors() {
                planned.diagnostics = errors;
            } else {
                planned.plan.errored = true;
                planned.diagnostics.extend(errors);
            }
        }
        Ok(planned)
    }

    fn plan_with(&self, inputs: &Inputs, options: &PlanOptions, observer: &mut dyn Observer) -> Fallible<Planned> {
        let Held { root, config, session, .. } = &self.held;
        if options.mode == PlanMode::Normal {
            require_files(config)?;
        }
        refuse_unfinished_moves(session.state(), root.frontend.program())?;
        root.options.log.info(format_args!("planning in {:?} mode", options.mode));
        let state = self.held.state_for_engine();
        let options = &PlanOptions { fingerprints: session.fingerprints().to_owned(), ..options.clone() };
        let (plan, mut diagnostics) = with_deep_stack(|| self.engine.plan(&state, inputs, options, observer));
        self.note_interrupt(&mut diagnostics);
        let Some(mut plan) = plan else { return Err(diagnostics) };
        plan.pending = pending::left_by(&plan, session.pending());
        plan.pending.extend(session.pending_in_foreign_journals());
        root.add_unit_recipe(&mut plan);
        plan.remarks = root.remarks_with(&diagnostics);
        (plan.directory, plan.workspace) = (root.directory_name(), root.workspace().to_owned());
        if let Some(wrapping) = &root.wrapping {
            let names = config.distinct_modules().flat_map(|module| &module.files).map(|file| file.name.as_str());
            plan.originals = names.map(|name| (name.into(), wrapping.shown(name).into())).collect();
            if self.held.neighbours.is_none() {
                plan.name_files_from_top(".");
            }
        }
        Ok(Planned { plan, diagnostics, basis: Arc::clone(&self.basis) })
    }

    /// Warns whoever decides on a plan of the operations that began and never ended. An apply outdates this advice,
    /// and gives its own.
    pub fn warn_of_pending(&self, plan: Option<&Plan>) {
        let (frontend, all) = (&self.held.root.frontend, self.held.session.pending());
        let left = match plan {
            Some(plan) => pending::left_by(plan, all),
            None => all.to_vec(),
        };
        frontend.warn_of_all(pending::warning(&left, plan, frontend.program()));
    }

    /// Frees the providers' memory. The next call that needs one starts it again.
    pub(crate) fn end_providers(&self) {
        self.engine.end_providers();
        if let Ok(plugins) = self.held.root.plugins() {
            plugins.end_unused();
        }
    }

    /// Releases the lock and ends the providers.
    pub fn unlock(self) -> Fallible<()> {
        self.held.unlock()
    }

    pub(super) fn note_interrupt(&self, diagnostics: &mut Diagnostics) {
        if self.held.root.options.cancel.is_raised() && !diagnostics.has_errors() {
            diagnostics.extend(error("Interrupted", "A signal stopped the command."));
        }
    }
}

fn require_files(config: &Config) -> Fallible<()> {
    if config.root().files.is_empty() {
        let detail =
            "Without a configuration, everything would be destroyed. If that is the aim, use the -destroy option.";
        return Err(error("No configuration files", detail));
    }
    Ok(())
}
