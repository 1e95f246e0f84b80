//! What one run hands to the engine: the module with the test's providers, the variables and the stand-ins.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use orogen_addr::{Dialect, ModuleInstance, ProviderConfig, ResourceInstance};
use orogen_config::inputs::InputValue;
use orogen_config::{Config, ROOT_MODULE, TestRun, TypedBody};
use orogen_engine::{Engine, Harness, Host, Inputs};
use orogen_expr::Scope;
use orogen_provider::{Block, Provider, Schema};
use orogen_syntax::{Diagnostic, Diagnostics, suggestion};
use orogen_value::{Marks, Str, Value};

use crate::mock::MockProvider;
use crate::providers::{self, Chosen};
use crate::schedule;
use crate::scope::{FileValues, TestScope, variable_names};
use crate::stand_ins::{self, StandIns};

/// It outlives its run, since a state is destroyed as it was last applied.
pub struct Setup<'a> {
    pub run: &'a TestRun,
    pub config: Arc<Config>,
    pub inputs: Inputs,
    pub providers: Chosen<'a>,
    values: &'a FileValues<'a>,
    /// The run's `variables`, those that the module does not declare included.
    variables: BTreeMap<Str, InputValue>,
    stand_ins: StandIns<'a>,
    seeds: RandomState,
}

impl<'a> Setup<'a> {
    /// Warnings go to `diagnostics`, and so do the errors that come with `None`.
    pub fn new(
        values: &'a FileValues<'a>,
        run: &'a TestRun,
        subject: &Config,
        root: &Config,
        diagnostics: &mut Diagnostics,
    ) -> Option<Setup<'a>> {
        let scope = TestScope::new(values, subject.root());
        let assigned = run
            .variables
            .iter()
            .filter_map(|(name, assignment)| Some((name.clone(), diagnostics.collect(scope.assignment(assignment))?)));
        let variables = assigned.collect();
        diagnostics.extend(stand_ins::check_targets(values.file, run, subject));
        if diagnostics.has_errors() {
            return None;
        }
        diagnostics.extend(unused_variables(values, run, subject));
        let scope = scope.with_run_variables(&variables);
        let inputs = diagnostics.collect(inputs(run, subject, &scope))?;
        let providers = diagnostics.collect(providers::choose(values.file, run, subject, root))?;
        let mut config = diagnostics.collect(providers::install(&providers, subject, &scope))?;
        hide_outputs_of_undeclared_secrets(&mut config, &inputs);
        let stand_ins = diagnostics.collect(StandIns::new(values.file, run, &providers, &scope))?;
        diagnostics.extend(stand_ins.unknown_outputs(&config));
        diagnostics.extend(config.check_as_test_subject());
        let setup = Setup {
            run,
            config: Arc::new(config),
            inputs,
            providers,
            values,
            variables,
            stand_ins,
            seeds: RandomState::new(),
        };
        (!diagnostics.has_errors()).then_some(setup)
    }

    pub fn scope(&self) -> TestScope<'_> {
        TestScope::new(self.values, self.config.root()).with_run_variables(&self.variables)
    }

    pub fn compile(&self, host: Host, diagnostics: &mut Diagnostics) -> Option<Engine> {
        diagnostics.absorb(Engine::compile(Arc::clone(&self.config), host))
    }
}

fn inputs(run: &TestRun, subject: &Config, scope: &TestScope) -> Result<Inputs, Diagnostics> {
    let (mut inputs, mut diagnostics) = (Inputs::new(), Diagnostics::new());
    for name in subject.root().variables.keys() {
        let Some(input) = diagnostics.collect(scope.variable(name)).flatten() else { continue };
        if !input.value.is_wholly_known() {
            let detail = format!("The value for var.{name} comes from a run that only planned, and is not known.");
            let span = run.variables.get(name).map_or(&run.header, |assignment| assignment.expr.span());
            diagnostics.push(Diagnostic::error("Reference to unknown value", detail).at(span));
        }
        inputs.insert(name.clone(), input);
    }
    diagnostics.into_result(inputs)
}

/// OpenTofu lets an earlier run's secret pass through a module that does not declare it one. So that it may, and
/// stays hidden, all the module's outputs are then sensitive.
fn hide_outputs_of_undeclared_secrets(config: &mut Config, inputs: &Inputs) {
    let is_secret = |name| inputs.get(name).is_some_and(|input| input.value.deep_marks().contains(Marks::SENSITIVE));
    let mut variables = config.root().variables.values();
    if config.dialect == Dialect::OpenTofu && variables.any(|variable| !variable.sensitive && is_secret(&variable.name))
    {
        let root = Arc::make_mut(&mut config.modules[ROOT_MODULE].module);
        root.outputs.values_mut().for_each(|output| output.sensitive = true);
    }
}

fn unused_variables(values: &FileValues, run: &TestRun, subject: &Config) -> Vec<Diagnostic> {
    let (declared, read) = (&subject.root().variables, variable_names(&schedule::references(run)));
    let is_used =
        |name: &Str| declared.contains_key(name) || read.contains(name) || values.read_variables.contains(name);
    let unused = run.variables.values().filter(|assignment| !is_used(&assignment.name));
    unused
        .map(|assignment| {
            let hint = suggestion(&assignment.name, declared.keys());
            let detail = format!("The module under test declares no variable {:?}.{hint}", assignment.name);
            Diagnostic::warning("Value for undeclared variable", detail).at(&assignment.name_span).without_source()
        })
        .collect()
}

impl Harness for Setup<'_> {
    fn provider_for(
        &self,
        addr: &ResourceInstance,
        provider: &ProviderConfig,
        schema: &Arc<Schema>,
        real: &dyn Fn() -> Result<Arc<dyn Provider>, Diagnostics>,
    ) -> Result<Option<Arc<dyn Provider>>, Diagnostics> {
        let Some(supplied) = self.stand_ins.for_instance(addr, provider).transpose()? else { return Ok(None) };
        let (schema, dialect, seed) = (Arc::clone(schema), self.config.dialect, self.seeds.hash_one(addr));
        Ok(Some(Arc::new(MockProvider { real: real()?, schema, supplied, dialect, seed })))
    }

    fn is_mocked(&self, provider: &ProviderConfig) -> bool {
        self.stand_ins.is_mocked(provider)
    }

    fn provider_arguments(
        &self,
        provider: &ProviderConfig,
        schema: &Block,
        scope: &dyn Scope,
    ) -> Option<Result<(TypedBody, Value), Diagnostics>> {
        let (body, mistakes) = TypedBody::resolve(&self.providers.get(provider)?.block.body, schema);
        let value = mistakes.into_result(()).and_then(|()| body.evaluate(schema, &self.scope().in_block(scope)));
        Some(value.map(|value| (body, value)))
    }

    fn module_outputs(&self, module: &ModuleInstance) -> Option<Value> {
        self.stand_ins.for_module(module)
    }
}
