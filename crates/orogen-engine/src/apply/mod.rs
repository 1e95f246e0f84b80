//! Apply: runs a plan's steps. It chooses no action and no order.

mod action;
mod delete;
mod forced;
mod groups;
mod journal;
mod pace;
mod priorities;
mod provision;
mod put;
mod verify;

use std::cell::{OnceCell, RefCell};

use foldhash::{HashMap, HashSet};
use orogen_addr::{DeposedKey, InstanceKey, ResourceInstance};
use orogen_config::inputs::InputValue;
use orogen_plan::{Action, Change, ChangeId, Event, Group, Observer, Plan, PlanMode, Step};
use orogen_state::{Ledger, Mutation};
use orogen_syntax::{Diagnostic, Diagnostics};

use self::forced::Forced;
use self::journal::Journal;
use crate::Inputs;
use crate::engine::Parts;
use crate::eval::{Evaluation, Instance, OnFailure, Phase};
use crate::objects::Objects;
use crate::program::NodeId;
use crate::walk::{Failed, Outcome, Scheduler, Walk};

pub struct Applier<'a, 'r> {
    eval: &'a Evaluation<'r>,
    objects: Objects<'a, 'r>,
    plan: &'a Plan,
    journal: Journal<'a, 'r>,
    expansions: HashMap<Group, Option<&'a [InstanceKey]>>,
    forced: Forced,
    /// Only a refresh-only apply asks for it.
    read_by_values: OnceCell<HashSet<NodeId>>,
    /// For each node, whether it or something that depends on it has an instance to put or check.
    leads_to_work: Vec<bool>,
    /// The keys under which puts have set old objects aside for their late deletes.
    deposed: RefCell<HashMap<ChangeId, DeposedKey>>,
}

pub enum Work<'r> {
    Put(ChangeId, Instance<'r>),
    Delete(ChangeId),
    Open(Instance<'r>),
    Invoke(u32),
}

pub fn apply(
    engine: Parts<'_>,
    plan: &Plan,
    inputs: &Inputs,
    ledger: &mut dyn Ledger,
    observer: Option<&mut dyn Observer>,
) -> Diagnostics {
    let mut inputs = inputs.clone();
    for (name, value) in &plan.variables {
        if value.is_wholly_known() || !inputs.contains_key(name) {
            inputs.insert(name.clone(), InputValue::from_caller(value.clone()));
        }
    }
    let mut eval = Evaluation::new(engine, Phase::Apply, &inputs, observer.map(|observer| observer as _));
    eval.on_failure = if plan.mode == PlanMode::Normal { OnFailure::Error } else { OnFailure::Skip };
    eval.environment.plan_timestamp = Some(plan.timestamp.clone());
    eval.environment.unlisted = plan.files.own_file.clone();
    let _ = run_steps(&eval, plan, ledger);
    eval.run.take_diagnostics()
}

fn run_steps(eval: &Evaluation<'_>, plan: &Plan, ledger: &mut dyn Ledger) -> Outcome {
    eval.run.check(verify::refuse_incomplete(plan))?;
    let plan = &*eval.run.check(eval.program.renumber(plan))?;
    eval.run.check(verify::restore_frames(eval, plan))?;
    eval.run.check(verify::check_steps(eval, plan))?;
    eval.checks.borrow_mut().expect(&plan.checks);
    if eval.program.config.dialect == orogen_addr::Dialect::OpenTofu {
        // What it puts records a dependency on an object that is forgotten, though not on one that is deleted.
        let forgotten = plan.changes.iter().filter(|change| change.action == Action::Forget);
        let blocks = forgotten.map(|change| change.addr.config());
        eval.wider_dependencies.replace(eval.program.dependencies_with_departed(blocks));
    }
    let expansions = plan.steps.expansions.iter().map(|expansion| (expansion.group, expansion.keys.as_deref()));
    let applier = Applier {
        eval,
        objects: Objects::new(eval),
        plan,
        journal: Journal::start(&eval.run, ledger, plan.prior_state.clone())?,
        expansions: expansions.collect(),
        forced: Forced::new(eval.program, puts_and_checks(plan)),
        leads_to_work: eval.program.upward().reachable(puts_and_checks(plan).map(|(_, group)| group.node)),
        read_by_values: OnceCell::new(),
        deposed: RefCell::default(),
    };
    let dropped = plan.outputs.iter().filter(|output| output.action == Action::Delete);
    let erasures = dropped.map(|output| Mutation::SetOutput { name: output.name.clone(), output: None });
    applier.journal.record(None, erasures.collect())?;
    for change in &plan.changes {
        if let Some(importing) = &change.importing {
            applier.journal.imported(&change.addr)?;
            eval.run.emit(Event::Imported { addr: &change.addr, id: importing.id.as_deref().unwrap_or_default() });
        }
    }

    let mut scheduler = Scheduler::new(plan.steps.steps.len(), plan.steps.edges.iter().copied());
    if let Some(durations) = priorities::expected_durations(eval, plan) {
        scheduler = scheduler.weighted(durations);
    }
    eval.run.drive(&applier, scheduler);

    applier.objects.close_ephemeral();
    // Only a normal apply checks conditions again, and after a failure the peers keep the entries of resources not yet made.
    let checks = if plan.mode == PlanMode::Normal { eval.checks.borrow().results() } else { plan.checks.clone() };
    let mut last = vec![Mutation::SetChecks(checks)];
    if !eval.run.has_errors() {
        last.push(Mutation::PruneEmpty);
    }
    if plan.targeted {
        let detail = "The plan was made with -target or -exclude, so some changes and outputs may be missing. Plan again to see them.";
        eval.run.warn(Diagnostic::warning("Applied changes may be incomplete", detail));
    }
    applier.journal.record(None, last)
}

fn puts_and_checks(plan: &Plan) -> impl Iterator<Item = (&Change, Group)> {
    plan.steps.steps.iter().filter_map(|step| match *step {
        Step::Put(id, group) | Step::Check(id, group) => Some((&plan.changes[id as usize], group)),
        _ => None,
    })
}

impl<'r> Walk for Applier<'_, 'r> {
    const NAME: &'static str = "apply";

    type Work = Work<'r>;

    fn start(&self, step: u32) -> Outcome<Vec<Work<'r>>> {
        self.eval.run.emit(Event::StepStart(step));
        let remove = |addr: &ResourceInstance, deposed| {
            self.journal.record(None, vec![Mutation::Remove { addr: addr.clone(), deposed }])
        };
        match self.plan.steps.steps[step as usize] {
            Step::Evaluate(group) => return self.evaluate(group),
            Step::Put(id, group) => return Ok(vec![Work::Put(id, self.instance(id, group)?)]),
            Step::Delete(id) => return Ok(vec![Work::Delete(id)]),
            Step::Forget(id) => {
                let change = &self.plan.changes[id as usize];
                remove(&change.addr, change.deposed)?;
                self.eval.run.emit(Event::Forgotten { addr: &change.addr });
            }
            Step::Discard(index) => remove(&self.plan.discarded[index as usize], None)?,
            Step::Check(id, group) => self.check(&self.instance(id, group)?)?,
            Step::Invoke(index) => return Ok(vec![Work::Invoke(index)]),
            Step::Join => {}
        }
        Ok(Vec::new())
    }

    async fn work(&self, work: Work<'r>) -> Outcome {
        match work {
            Work::Put(id, instance) => self.put(id, &instance).await,
            Work::Delete(id) => self.delete(id).await,
            Work::Invoke(index) => self.invoke(&self.plan.invocations[index as usize]).await,
            Work::Open(instance) => self.objects.open_ephemeral(&instance, false).await,
        }
    }

    fn end(&self, step: u32, failed: bool) {
        self.eval.run.emit(Event::StepEnd { step, failed });
    }

    fn provider<'w>(&'w self, work: &'w Work<'r>) -> Option<&'w orogen_addr::ProviderSource> {
        let provider = match work {
            Work::Put(id, _) | Work::Delete(id) => &self.plan.changes[*id as usize].provider,
            Work::Open(instance) => &instance.binding.provider.addr,
            Work::Invoke(index) => &self.plan.invocations[*index as usize].provider,
        };
        Some(&provider.source)
    }

    fn name_of(&self, step: u32) -> Option<String> {
        match self.plan.steps.steps[step as usize] {
            Step::Put(id, _) => Some(format!("apply {}", self.plan.changes[id as usize].addr)),
            Step::Delete(id) => Some(format!("destroy {}", self.plan.changes[id as usize].addr)),
            Step::Invoke(index) => Some(format!("invoke {}", self.plan.invocations[index as usize].addr)),
            _ => None,
        }
    }

    fn idle(&self) {
        self.journal.catch_up();
        self.objects.renew_ephemeral();
    }
}

impl<'r> Applier<'_, 'r> {
    fn instance(&self, id: ChangeId, group: Group) -> Outcome<Instance<'r>> {
        let (frame, addr) = (self.eval.frame(group.frame), &self.plan.changes[id as usize].addr);
        let position = frame.instances(group.node).and_then(|instances| instances.position(&addr.key));
        position
            .and_then(|position| self.eval.instance(&frame, group.node, position))
            .ok_or_else(|| self.mismatch(addr))
    }

    fn mismatch(&self, what: &dyn std::fmt::Display) -> Failed {
        let detail = format!(
            "The instances of {what} are not those that were planned. Most often a file that decides them has changed. Plan again."
        );
        self.eval.run.fail(Diagnostic::error("Configuration changed since the plan", detail))
    }

    /// Checks the conditions of an instance that does not change.
    fn check(&self, instance: &Instance<'r>) -> Outcome {
        self.eval.preconditions(instance)?;
        self.eval.settle(instance, instance.value())
    }
}
