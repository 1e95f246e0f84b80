//! Carries out the runs of one file, and destroys what they made.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use orogen_addr::{Dialect, Mode};
use orogen_config::{Stage, TestRun};
use orogen_engine::{Engine, Host, PlanOptions};
use orogen_plan::{Plan, PlanMode};
use orogen_state::{Ledger, Mutation, State};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, Str, Value};

use crate::expectations::Expectations;
use crate::processes::{Processes, wholly_mocked};
use crate::scope::FileValues;
use crate::setup::Setup;
use crate::{Evidence, RunReport, Runner, Status, SuiteFile, assertions, locked};

/// One file, while it is played.
pub struct Playing<'a> {
    runner: &'a Runner<'a>,
    suite_file: &'a SuiteFile,
    values: &'a FileValues<'a>,
    /// For each state, the last run that was applied to it, and that run's place in the file.
    applied: Mutex<BTreeMap<Str, (usize, Arc<Setup<'a>>)>>,
}

impl<'a> Playing<'a> {
    pub fn new(runner: &'a Runner<'a>, suite_file: &'a SuiteFile, values: &'a FileValues<'a>) -> Playing<'a> {
        Playing { runner, suite_file, values, applied: Mutex::default() }
    }

    /// Fills in the report of the run at `index`. `None` comes with errors.
    pub fn run(&self, index: usize, report: &mut RunReport) -> Option<Status> {
        let (run, root) = (&self.suite_file.file.runs[index], self.runner.config);
        let diagnostics = &mut report.diagnostics;
        let setup = Arc::new(Setup::new(self.values, run, self.suite_file.subject(run, root), root, diagnostics)?);
        let host = self.host_for(&setup, self.runner.host);
        let engine = setup.compile(host, diagnostics)?;
        let expectations = Expectations::new(&setup.config, &run.expected_failures);
        let prior = self.runner.states.get(&run.state_key);
        let (plan, planned) = engine.with_harness(&*setup).plan(&prior, &setup.inputs, &plan_options(run));
        let judged = match (&plan, run.command) {
            (None, _) => planned,
            (_, Stage::Plan) => {
                diagnostics.extend(expectations.missing(&planned));
                expectations.unexpected(planned)
            }
            (_, Stage::Apply) => expectations.before_apply(planned),
        };
        self.proceed(judged, diagnostics)?;
        let mut plan = plan?;

        if run.command == Stage::Plan {
            let status = self.assert(&engine, &setup, &plan.prior_state, Some(&plan), diagnostics);
            report.evidence = self.runner.verbose.then(|| Evidence::Plan(Box::new(plan), (*setup.config).clone()));
            return Some(status);
        }
        locked(&self.applied).insert(run.state_key.clone(), (index, Arc::clone(&setup)));
        let applied = self.apply(&engine, &setup, &mut plan);
        let missing = expectations.missing(&applied);
        let applied = self.proceed(expectations.unexpected(applied), diagnostics);
        let so_far = match root.dialect {
            _ if missing.is_empty() => Status::Pass,
            Dialect::Terraform => Status::Fail,
            Dialect::OpenTofu => Status::Error,
        };
        diagnostics.extend(missing);
        applied.filter(|()| so_far != Status::Error)?;
        let state = self.runner.states.get(&run.state_key);
        let status = self.assert(&engine, &setup, &state, None, diagnostics).max(so_far);
        report.evidence = self.runner.verbose.then(|| Evidence::State(state, plan.schemas));
        Some(status)
    }

    /// The setups to destroy with, the latest first: a run can only have built on earlier ones.
    pub fn to_destroy(&self) -> Vec<Arc<Setup<'a>>> {
        let by_index: BTreeMap<_, _> = locked(&self.applied).values().cloned().collect();
        by_index.into_values().rev().collect()
    }

    pub fn destroy(&self, setup: &Setup) -> Diagnostics {
        let (state, mut diagnostics) = (self.runner.states.get(&setup.run.state_key), Diagnostics::new());
        if !state.has_managed_objects() {
            return diagnostics;
        }
        let host = self.host_for(setup, self.runner.cleanup_host);
        let Some(engine) = setup.compile(host, &mut diagnostics) else { return diagnostics };
        let ignore_prevent_destroy = setup.config.dialect == Dialect::Terraform;
        let options = PlanOptions { mode: PlanMode::Destroy, ignore_prevent_destroy, ..PlanOptions::default() };
        let plan = diagnostics.absorb(engine.with_harness(setup).plan(&state, &setup.inputs, &options));
        // The warnings so far are those that the run has shown.
        diagnostics.retain(Diagnostic::is_error);
        if diagnostics.is_empty()
            && let Some(mut plan) = plan
        {
            diagnostics.extend(self.apply(&engine, setup, &mut plan));
        }
        diagnostics
    }

    fn host_for(&self, setup: &Setup, host: &Host) -> Host {
        let (factory, shared) = (Arc::clone(&host.providers), Arc::clone(&self.runner.providers));
        let factory = Processes { factory, shared, mocked: wholly_mocked(&setup.config, &setup.providers) };
        Host { providers: Arc::new(factory), ..host.clone() }
    }

    /// Keeps the diagnostics of a plan or an apply, and says whether the run goes on.
    fn proceed(&self, found: Diagnostics, diagnostics: &mut Diagnostics) -> Option<()> {
        diagnostics.extend(found);
        if self.runner.host.cancel.is_raised() {
            diagnostics.push(Diagnostic::error("Test interrupted", "A signal stopped the run before it was over."));
        }
        (!diagnostics.has_errors()).then_some(())
    }

    fn apply(&self, engine: &Engine, setup: &Setup, plan: &mut Plan) -> Diagnostics {
        // A plan holds its variables without their marks, so a secret from an earlier run would lose its own.
        plan.variables.retain(|name, _| !setup.inputs.contains_key(name));
        let (run, file) = (setup.run, &self.suite_file.file.path);
        let mut ledger = match self.runner.states.open(&run.state_key, file, &run.name, is_real(setup, plan)) {
            Ok(ledger) => ledger,
            Err(errors) => return errors,
        };
        let mut diagnostics = engine.with_harness(setup).apply(plan, &setup.inputs, &mut ledger);
        let ephemeral = setup.config.root().outputs.values().filter(|output| output.ephemeral);
        let erasures = ephemeral.map(|output| Mutation::SetOutput { name: output.name.clone(), output: None });
        diagnostics.collect(ledger.record(None, erasures.collect()));
        diagnostics.collect(ledger.finish());
        diagnostics
    }

    /// Checks the assertions, and publishes the outputs to later runs.
    fn assert(
        &self,
        engine: &Engine,
        setup: &Setup,
        state: &State,
        plan: Option<&Plan>,
        diagnostics: &mut Diagnostics,
    ) -> Status {
        engine.with_harness(setup).with_results(state, plan, &setup.inputs, |module, evaluated| {
            let outputs = if plan.is_some() { evaluated } else { applied_outputs(&evaluated, state) };
            let scope = setup.scope().with_results(module, &outputs);
            let verdicts =
                setup.run.asserts.iter().map(|rule| assertions::check(rule, "Test assertion failed", &scope));
            let status = verdicts.map(|verdict| diagnostics.absorb(verdict)).max().unwrap_or(Status::Pass);
            self.values.set_outputs(&setup.run.name, outputs.clone());
            status
        })
    }
}

/// Whether the plan makes or changes anything but mocked objects. Their provisioners do run.
fn is_real(setup: &Setup, plan: &Plan) -> bool {
    let mocked = wholly_mocked(&setup.config, &setup.providers);
    let mut puts = plan.changes.iter().filter(|change| change.action.puts() && change.addr.mode() == Mode::Managed);
    puts.any(|change| {
        let block = setup.config.resource(&change.addr.config());
        !mocked.contains(&change.provider.source) || block.is_some_and(|block| !block.provisioners.is_empty())
    })
}

/// The stored values come first, since evaluating a function such as `uuid` again would give others.
fn applied_outputs(evaluated: &Value, state: &State) -> Value {
    Value::object(evaluated.fields().unwrap_or_default().iter().map(|(name, value)| {
        let value = match state.outputs.get(name) {
            Some(stored) => stored.value.clone().marked(if stored.sensitive { Marks::SENSITIVE } else { Marks::NONE }),
            None => value.unknown_as_null(),
        };
        (name.clone(), value)
    }))
}

fn plan_options(run: &TestRun) -> PlanOptions {
    PlanOptions {
        mode: if run.options.refresh_only { PlanMode::RefreshOnly } else { PlanMode::Normal },
        skip_refresh: run.options.skip_refresh,
        targets: run.options.targets.iter().cloned().map(Into::into).collect(),
        replace: run.options.replace.clone(),
        ..PlanOptions::default()
    }
}
