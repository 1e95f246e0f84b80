//! The engine as its callers see it.

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_config::inputs::InputValue;
use orogen_config::{Config, ROOT_MODULE, Variable};
use orogen_expr::Scope;
use orogen_plan::{Observer, Plan, Silent};
use orogen_state::{Ledger, State};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Str;

use crate::eval::{Evaluation, Phase};
use crate::program::{Program, Purpose};
use crate::providers::Providers;
use crate::{BlockGraph, Harness, Host, ImportRequest, Inputs, PlanOptions};
use crate::{apply, changed_files, import, inspect, planning, validate};

/// One configuration and the providers that serve it.
/// Providers stay open from plan to apply, and end when the engine is dropped.
pub struct Engine(Inspector);

/// A configuration for `import`, the console and graphs. These never evaluate a managed resource's arguments, so its
/// block may be unfinished.
pub struct Inspector {
    compiled: Compiled,
    host: Host,
    providers: Providers,
}

self_cell::self_cell!(
    struct Compiled {
        owner: Arc<Config>,
        #[covariant]
        dependent: Program,
    }
);

/// What a walk borrows from its engine.
#[derive(Clone, Copy)]
pub struct Parts<'e> {
    pub program: &'e Program<'e>,
    pub host: &'e Host,
    pub providers: &'e Providers,
    pub harness: Option<&'e dyn Harness>,
}

impl Engine {
    /// Resolves references, finds cycles and matches each block to its schema. `None` comes with errors.
    pub fn compile(config: Arc<Config>, host: Host) -> (Option<Self>, Diagnostics) {
        let (inspector, diagnostics) = Inspector::compile_for(Purpose::Plan, config, host);
        (inspector.map(Self), diagnostics)
    }

    /// Finds as many mistakes as it can, with every variable and resource unknown. [`Self::plan`] checks the same.
    pub fn validate(config: &Config, host: &Host) -> Diagnostics {
        let providers = &Providers::new(Arc::clone(&host.providers));
        let (program, mut diagnostics) = Program::compile(config, providers, &host.files, Purpose::Validate);
        if let Some(program) = &program {
            diagnostics.extend(validate::validate(Parts { program, host, providers, harness: None }, false).0);
        }
        diagnostics.finish()
    }

    pub fn config(&self) -> &Arc<Config> {
        self.0.config()
    }

    /// For imports, scopes and graphs, with the same providers.
    pub fn inspector(&self) -> &Inspector {
        &self.0
    }

    /// A plan that comes with errors is marked `errored`; there is none if planning could not start.
    pub fn plan(
        &self,
        state: &State,
        inputs: &Inputs,
        options: &PlanOptions,
        observer: &mut dyn Observer,
    ) -> (Option<Plan>, Diagnostics) {
        self.0.parts().plan(state, inputs, options, observer)
    }

    /// An error for each file that the plan rests on and that has changed. Ask just before [`Self::apply`].
    pub fn changed_files(&self, plan: &Plan) -> Diagnostics {
        let Parts { program, host, .. } = self.0.parts();
        match program.renumber(plan) {
            Ok(plan) => changed_files::find(program, &plan.files, &host.files),
            Err(error) => error.into(),
        }
    }

    /// The root variables on which some object that the plan creates or updates depends.
    pub fn variables_behind_changes(&self, plan: &Plan) -> BTreeSet<Str> {
        let program = self.0.parts().program;
        let puts = plan.changes.iter().filter(|change| change.action.puts());
        let needed = program.upward().reachable(puts.filter_map(|change| program.find_resource(&change.addr.config())));
        let variables = program.modules[ROOT_MODULE].variables.iter();
        variables.filter(|&(_, &node)| needed[node as usize]).map(|(&name, _)| name.into()).collect()
    }

    /// Runs the plan's steps. Variables come from the plan; `inputs` must supply the ephemeral ones.
    /// A plan whose steps do not match the blocks that they name is refused before anything changes.
    /// Whatever happens, the ledger holds every result afterwards: the caller then saves it.
    pub fn apply(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        ledger: &mut dyn Ledger,
        observer: &mut dyn Observer,
    ) -> Diagnostics {
        self.0.parts().apply(plan, inputs, ledger, observer)
    }
}

impl Inspector {
    /// As [`Engine::compile`], but a managed resource's arguments need not fit its schema.
    pub fn compile(config: Arc<Config>, host: Host) -> (Option<Self>, Diagnostics) {
        Self::compile_for(Purpose::Inspect, config, host)
    }

    fn compile_for(purpose: Purpose, config: Arc<Config>, host: Host) -> (Option<Self>, Diagnostics) {
        let providers = Providers::new(Arc::clone(&host.providers));
        let mut diagnostics = Diagnostics::new();
        let compiled = Compiled::try_new(config, |config| {
            diagnostics.absorb(Program::compile(config, &providers, &host.files, purpose)).ok_or(())
        });
        match compiled {
            Ok(compiled) if !diagnostics.has_errors() => (Some(Self { compiled, host, providers }), diagnostics),
            _ => (None, diagnostics),
        }
    }

    pub(crate) fn parts(&self) -> Parts<'_> {
        Parts { program: self.compiled.borrow_dependent(), host: &self.host, providers: &self.providers, harness: None }
    }

    pub fn config(&self) -> &Arc<Config> {
        self.compiled.borrow_owner()
    }

    /// The `import` command: the state with one more object, and with the outputs that follow from it.
    pub fn import(
        &self,
        state: &State,
        inputs: &Inputs,
        request: &ImportRequest,
        observer: &mut dyn Observer,
    ) -> (Option<State>, Diagnostics) {
        let missing = self.parts().missing_variables(inputs);
        if !missing.is_empty() {
            return (None, missing);
        }
        let eval = Evaluation::new(self.parts(), Phase::Inspect, inputs, observer);
        let imported = import::import(&eval, state, request).ok();
        eval.close_ephemeral();
        // An output that cannot be worked out yet is left for the next plan to report.
        let mut silent = Silent;
        let afterwards = Evaluation::new(self.parts(), Phase::Inspect, inputs, &mut silent);
        (imported.map(|state| import::update_outputs(&afterwards, state)), eval.run.take_diagnostics())
    }

    /// Evaluates the configuration against a state, calling no provider but for functions, and lends the root
    /// module's scope to `visit`. With a plan, resources have their planned values. Unset variables are unknown.
    /// Values that fail to evaluate are unknown, and their errors are returned.
    pub fn with_scope<T>(
        &self,
        state: &State,
        plan: Option<&Plan>,
        inputs: &Inputs,
        console: bool,
        visit: impl FnOnce(&dyn Scope) -> T,
    ) -> (T, Diagnostics) {
        let mut silent = Silent;
        let mut eval = Evaluation::new(self.parts(), Phase::Inspect, inputs, &mut silent);
        eval.environment.console = console;
        eval.environment.plan_timestamp = plan.map(|plan| plan.timestamp.clone());
        inspect::evaluate_all(&eval, state, plan);
        (visit(&eval.module_scope(&eval.root())), eval.run.take_diagnostics())
    }

    /// The blocks, and which waits for which.
    pub fn graph(&self) -> BlockGraph {
        let program = self.parts().program;
        let mut edges: Vec<_> = program.edges().map(|(first, second)| (second as usize, first as usize)).collect();
        edges.dedup();
        BlockGraph {
            nodes: program.ids().map(|id| (program.name(id), program.node(id).resource().is_some())).collect(),
            edges,
        }
    }
}

impl Parts<'_> {
    pub fn plan(
        self,
        state: &State,
        inputs: &Inputs,
        options: &PlanOptions,
        observer: &mut dyn Observer,
    ) -> (Option<Plan>, Diagnostics) {
        let (mut diagnostics, constants, validated) = validate::validate(self, true);
        diagnostics.extend(self.missing_variables(inputs));
        if diagnostics.has_errors() {
            return (None, diagnostics);
        }
        let mut eval = Evaluation::new(self, Phase::Plan, inputs, observer);
        eval.environment.plan_timestamp = Some(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
        eval.constants.replace(constants);
        eval.files.start();
        let mut plan = planning::plan(&eval, state, options).ok();
        if let Some(plan) = &mut plan {
            plan.files = planning::files_read(&eval, plan, validated);
        }
        diagnostics.extend(eval.run.take_diagnostics());
        (plan, diagnostics.finish())
    }

    pub fn apply(
        self,
        plan: &Plan,
        inputs: &Inputs,
        ledger: &mut dyn Ledger,
        observer: &mut dyn Observer,
    ) -> Diagnostics {
        let mut inputs = inputs.clone();
        for (name, value) in &plan.variables {
            inputs.insert(name.clone(), InputValue::from_caller(value.clone()));
        }
        let mut eval = Evaluation::new(self, Phase::Apply, &inputs, observer);
        eval.environment.plan_timestamp = Some(plan.timestamp.clone());
        eval.environment.unlisted = plan.files.own_file.clone();
        let _ = apply::apply(&eval, plan, ledger);
        eval.run.take_diagnostics()
    }

    fn missing_variables(&self, inputs: &Inputs) -> Diagnostics {
        let variables = self.program.config.root().variables.values();
        let missing = variables.filter(|variable| variable.is_required() && !inputs.contains_key(&variable.name));
        let error = |Variable { name, header, .. }: &Variable| {
            let detail = format!("The variable {name:?} has no default. Set it with -var, -var-file or TF_VAR_{name}.");
            Diagnostic::error("No value for required variable", detail).at(header)
        };
        missing.map(error).collect()
    }
}
