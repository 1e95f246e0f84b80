//! The steps that `plan`, `apply` and their relatives share: load, lock, plan, show, apply and save.

mod flags;
pub mod pending;
mod registries;
mod saved;
mod saved_variables;

use std::borrow::Cow;
use std::panic::{self, AssertUnwindSafe};

use orogen_config::Config;
use orogen_engine::{Engine, Host, Inputs, PlanOptions};
use orogen_plan::{Plan, Silent};
use orogen_render::{Both, Style, Tally};
use orogen_state::{Ledger, Session, State};
use orogen_syntax::Diagnostics;

use crate::log;
use crate::outcome::{Fallible, error};
use crate::process::keep_until_exit;
use crate::process::signals::Interruptible;
use crate::ui::Ui;
use crate::workdir::{Workdir, errored};
pub use flags::{OperationFlags, PlanningFlags, QuietFlags, TargetFlags};
use registries::Registries;
pub use saved::SavedPlan;

/// A compiled configuration with its variables and its locked state. While it lives, a signal stops it gracefully.
pub struct Operation<'a, E = Engine> {
    pub workdir: &'a Workdir<'a>,
    pub config: &'static Config,
    pub inputs: Inputs,
    pub engine: E,
    pub session: Session,
    registries: Registries,
    _signals: Interruptible,
}

/// [`Engine::compile`] or [`orogen_engine::Inspector::compile`].
pub type Compiler<E> = fn(std::sync::Arc<Config>, Host) -> (Option<E>, Diagnostics);

/// Compiles a configuration that is needed for the rest of the process.
pub fn compile<E>(
    workdir: &Workdir,
    config: Config,
    parallelism: usize,
    compiler: Compiler<E>,
) -> Fallible<(&'static Config, E)> {
    let (shared, host) = (keep_until_exit(std::sync::Arc::new(config)), workdir.host(parallelism)?);
    let config: &'static Config = shared;
    log::debug(format_args!("compiling {} modules", config.modules.len()));
    match compiler(std::sync::Arc::clone(shared), host) {
        (Some(engine), diagnostics) => workdir.context.ui.accept(((config, engine), diagnostics)),
        (None, errors) => Err(errors),
    }
}

impl<'a> Operation<'a> {
    /// From the working directory's configuration. `purpose` is what the lock tells others.
    /// A directory with no configuration is refused if `needs_config`.
    pub fn start(
        workdir: &'a Workdir,
        flags: &OperationFlags,
        needs_config: bool,
        purpose: &str,
    ) -> Fallible<Operation<'a>> {
        let config = workdir.load_config_and_providers()?;
        if config.root().files.is_empty() && needs_config {
            let detail =
                "Without a configuration, everything would be destroyed. If that is the aim, use the -destroy option.";
            return Err(error("No configuration files", detail));
        }
        let inputs = workdir.variables().complete(config.root())?;
        let session = workdir.lock_state(&flags.state, &flags.lock, purpose)?;
        Operation::new(workdir, config, inputs, session, flags.parallelism.get(), Engine::compile)
    }
}

impl<'a, E> Operation<'a, E> {
    pub fn new(
        workdir: &'a Workdir,
        config: Config,
        inputs: Inputs,
        session: Session,
        parallelism: usize,
        compiler: Compiler<E>,
    ) -> Fallible<Self> {
        let _signals = workdir.context.ui.catch_signals();
        let (config, engine) = compile(workdir, config, parallelism, compiler)?;
        let registries = Registries::between(session.state(), config);
        Ok(Operation { workdir, config, inputs, engine, session, registries, _signals })
    }

    /// The state as the engine must see it.
    pub fn state(&self) -> Cow<'_, State> {
        self.registries.for_engine(self.session.state())
    }

    /// Continues from a state that the engine has made.
    pub fn rebase(&mut self, state: State) -> Fallible<()> {
        Ok(self.registries.keep_in(&mut self.session).rebase(state)?)
    }

    fn ui(&self) -> &'a Ui {
        &self.workdir.context.ui
    }
}

impl Operation<'_> {
    /// Plans, showing progress. A plan may come with errors; with none, there is a plan.
    pub fn plan(&self, options: &PlanOptions) -> (Option<Plan>, Diagnostics) {
        log::info(format_args!("planning in {:?} mode", options.mode));
        let state = &self.state();
        let (mut plan, mut diagnostics) =
            self.ui().observe(None, |observer| self.engine.plan(state, &self.inputs, options, observer));
        if let Some(plan) = &mut plan {
            plan.pending = pending::left_by(plan, self.session.pending());
            plan.pending.extend(self.session.pending_in_foreign_journals());
        }
        self.note_interrupt(&mut diagnostics);
        (plan, diagnostics)
    }

    /// For whoever decides on a plan. An apply outdates this advice, and gives its own.
    pub fn warn_of_pending(&self, plan: Option<&Plan>) {
        let all = self.session.pending();
        let left = plan.map_or_else(|| all.to_vec(), |plan| pending::left_by(plan, all));
        if let Some(warning) = pending::warning(&left, plan, self.ui().style.program) {
            self.ui().warn(warning);
        }
    }

    /// Plans for a command whose output is something else.
    pub fn plan_quietly(&self, options: &PlanOptions) -> Fallible<Plan> {
        match self.plan_silently(options) {
            (Some(plan), diagnostics) => self.ui().accept((plan, diagnostics)),
            (None, errors) => Err(errors),
        }
    }

    /// The same, for a command that has no use for the plan's warnings.
    pub fn plan_silently(&self, options: &PlanOptions) -> (Option<Plan>, Diagnostics) {
        let (plan, mut diagnostics) = self.engine.plan(&self.state(), &self.inputs, options, &mut Silent);
        self.note_interrupt(&mut diagnostics);
        (plan, diagnostics)
    }

    pub fn show(&self, plan: &Plan) {
        self.show_as(plan, orogen_render::plan_text);
    }

    pub fn show_as(&self, plan: &Plan, view: fn(&Plan, &Style) -> String) {
        let ui = self.ui();
        if plan.errored && !plan.has_changes() {
            return;
        }
        if ui.shows_text() {
            ui.print(view(plan, &ui.style));
        }
        ui.json(|stream| stream.plan(plan));
    }

    /// Applies a plan and saves the state, whatever goes wrong in between.
    pub fn apply(&mut self, plan: &Plan, tally: &mut Tally) -> Fallible<()> {
        // A refusal saves nothing, so the plan does not go stale.
        self.ui().check(self.engine.changed_files(plan))?;
        self.begin_apply(plan)?;
        log::info(format_args!("applying a plan of {} objects", plan.changes.len()));
        crate::past_provisioners::record(self.workdir, self.config, self.session.state());
        let applied = panic::catch_unwind(AssertUnwindSafe(|| {
            self.ui().observe(Some(plan), |observer| {
                let mut ledger = self.registries.keep_in(&mut self.session);
                self.engine.apply(plan, &self.inputs, &mut ledger, &mut Both(observer, tally))
            })
        }));
        // The panic has been reported, and the process will exit with its status.
        let mut diagnostics =
            applied.unwrap_or_else(|_| error("The apply was cut short", "What was done so far is saved."));
        diagnostics.collect(self.save());
        diagnostics.extend(pending::warning_for_state(&self.session, self.ui().style.program));
        self.note_interrupt(&mut diagnostics);
        self.ui().check(diagnostics)
    }

    /// What it warns of is shown at once, while there is time to interrupt.
    fn begin_apply(&mut self, plan: &Plan) -> Fallible<()> {
        self.ui().flush();
        let changes_objects = plan.changes.iter().any(|change| change.action.puts() || change.action.deletes());
        let begun = self.session.begin_apply(changes_objects);
        let warnings = self.session.take_warnings();
        if !warnings.is_empty() {
            self.ui().report(warnings.into_iter().collect());
        }
        Ok(begun?)
    }
}

impl<E> Operation<'_, E> {
    pub fn save(&mut self) -> Fallible<()> {
        log::info(format_args!("saving the state"));
        let saved = self.session.save();
        self.session.take_warnings().into_iter().for_each(|warning| self.ui().warn(warning));
        saved?;
        errored::encrypt_like(&self.session, self.ui(), &self.workdir.state_options()?);
        Ok(())
    }

    /// Releases the lock and ends the providers. Dropping does the same, but cannot report a failure.
    pub fn finish(mut self) -> Fallible<()> {
        self.ui().flush();
        self.session.unlock()?;
        keep_until_exit(self.session);
        Ok(())
    }

    fn note_interrupt(&self, diagnostics: &mut Diagnostics) {
        if self.ui().cancel.is_raised() && !diagnostics.has_errors() {
            diagnostics.extend(error("Interrupted", "A signal stopped the command."));
        }
    }
}
