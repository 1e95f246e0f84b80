//! The engine as its callers see it.

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_addr::ModuleInstance;
use orogen_config::{Config, ROOT_MODULE};
use orogen_expr::Scope;
use orogen_plan::{Listing, Observer, Plan};
use orogen_provider::pool::ProviderPool;
use orogen_state::{Ledger, State};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Str;

use crate::eval::{Evaluation, Phase, missing_variables};
use crate::inspect::Recorded;
use crate::objects::Objects;
use crate::program::{Kind, Program, Purpose};
use crate::{BlockGraph, Harness, Host, ImportRequest, Inputs, PlanOptions};
use crate::{apply, import, planning, validate};

/// One configuration and the providers that serve it.
/// Providers stay open from plan to apply, and end when the engine is dropped.
pub struct Engine(Inspector);

/// A configuration for `import`, the console and graphs. These never evaluate a managed resource's arguments, so its
/// block may be unfinished.
pub struct Inspector {
    compiled: Compiled,
    host: Host,
    providers: ProviderPool,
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
    pub providers: &'e ProviderPool,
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
        let providers = &ProviderPool::new(Arc::clone(&host.providers));
        let (program, diagnostics) = Program::compile(config, providers, &host.files, Purpose::Validate);
        let Some(program) = &program else { return diagnostics };
        validate::validate(Parts { program, host, providers, harness: None }, diagnostics, false).run.take_diagnostics()
    }

    pub fn config(&self) -> &Arc<Config> {
        self.0.config()
    }

    /// For imports, scopes and graphs, with the same providers.
    pub fn inspector(&self) -> &Inspector {
        &self.0
    }

    /// Ends the providers' processes. The next call that needs one starts it again.
    pub fn end_providers(&self) {
        self.0.providers.end_all();
    }

    /// A plan that comes with errors is marked `errored`; there is none if planning could not start.
    pub fn plan(
        &self,
        state: &State,
        inputs: &Inputs,
        options: &PlanOptions,
        observer: &mut dyn Observer,
    ) -> (Option<Plan>, Diagnostics) {
        planning::plan(self.0.parts(), state, inputs, options, Some(observer))
    }

    /// Runs the `list` blocks. With `generate_config`, each result comes with a configuration that describes it.
    /// Despite errors, the lists that came to their end are given.
    pub fn query(
        &self,
        state: &State,
        inputs: &Inputs,
        generate_config: bool,
        observer: &mut dyn Observer,
    ) -> (Vec<Listing>, Diagnostics) {
        planning::query(self.0.parts(), state, inputs, generate_config, observer)
    }

    /// An error for each file that the plan rests on and that has changed. Ask just before [`Self::apply`].
    pub fn changed_files(&self, plan: &Plan) -> Diagnostics {
        let Parts { program, host, .. } = self.0.parts();
        match program.renumber(plan) {
            Ok(plan) => orogen_plan::changed_files(&plan.files, &host.files, |error, node| {
                // The line of a local value may hold a secret.
                let hide_source = matches!(program.node(node).kind, Kind::Local(_));
                Diagnostic { span: program.span(node).cloned(), hide_source, ..error }
            }),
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

    /// Runs the plan's steps. Variables come from the plan; `inputs` must supply the ephemeral and unknown ones.
    /// A plan whose steps do not match the blocks that they name is refused before anything changes.
    /// Whatever happens, the ledger holds every result afterwards: the caller then saves it.
    pub fn apply(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        ledger: &mut dyn Ledger,
        observer: &mut dyn Observer,
    ) -> Diagnostics {
        apply::apply(self.0.parts(), plan, inputs, ledger, Some(observer))
    }
}

impl Inspector {
    /// As [`Engine::compile`], but a managed resource's arguments need not fit its schema.
    pub fn compile(config: Arc<Config>, host: Host) -> (Option<Self>, Diagnostics) {
        Self::compile_for(Purpose::Inspect, config, host)
    }

    pub(crate) fn compile_for(purpose: Purpose, config: Arc<Config>, host: Host) -> (Option<Self>, Diagnostics) {
        let providers = ProviderPool::new(Arc::clone(&host.providers));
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
        let missing = missing_variables(self.config(), inputs);
        if !missing.is_empty() {
            return (None, missing);
        }
        let eval = Evaluation::new(self.parts(), Phase::Inspect, inputs, Some(observer));
        let objects = Objects::new(&eval);
        let imported = import::import(&eval, &objects, state, request).ok();
        objects.close_ephemeral();
        // An output that cannot be worked out yet is left for the next plan to report.
        (imported.map(|state| import::update_outputs(&eval.scratch(), state)), eval.run.take_diagnostics())
    }

    /// Evaluates the configuration against a state, calling no provider but for functions, and lends the scope
    /// of `module` to `visit`. With a plan, resources have their planned values. Unset variables are unknown.
    /// Values that fail to evaluate are unknown, and their errors are returned.
    pub fn with_scope<T>(
        &self,
        state: &State,
        plan: Option<&Plan>,
        inputs: &Inputs,
        module: &ModuleInstance,
        visit: impl FnOnce(&dyn Scope) -> T,
    ) -> Result<(T, Diagnostics), Diagnostics> {
        let mut eval = Evaluation::new(self.parts(), Phase::Inspect, inputs, None);
        eval.environment.console = true;
        eval.environment.plan_timestamp = plan.map(|plan| plan.timestamp.clone());
        Recorded { eval: &eval, state, plan }.evaluate_all();
        let Ok(frame) = eval.find_frame(module) else {
            let detail = format!(
                "The configuration has no {module}, or its instances are not known yet. A call with count or for_each \
                 needs its key."
            );
            eval.run.fail(Diagnostic::error("No such module instance", detail));
            return Err(eval.run.take_diagnostics());
        };
        Ok((visit(&eval.module_scope(&frame).strict()), eval.run.take_diagnostics()))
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
