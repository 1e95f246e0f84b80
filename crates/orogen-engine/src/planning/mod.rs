//! Planning: a walk over the program that refreshes objects, asks providers for changes, and collects a [`Plan`].
//!
//! Each step is one block in all instances of its module. After the program's nodes come the stored resources
//! whose blocks are gone.

mod actions;
mod causes;
mod changes;
mod data;
mod deferral;
mod farewell;
mod files;
mod finish;
mod imports;
mod lost_secrets;
mod managed;
mod moves;
mod orphans;
mod outputs;
mod pairing;
mod pattern;
mod provisioners;
mod reach;
mod refresh;
mod relevant;
mod renames;
mod safeguards;
mod selection;
mod triggers;
mod unmatched;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use orogen_addr::{AbsResource, DeposedKey, Mode, ResourceInstance};
use orogen_config::moves::Removals;
use orogen_config::{ModuleId, ROOT_MODULE, Repetition};
use orogen_plan::{Plan, PlanMode};
use orogen_state::State;

pub use changes::Planned;
pub use files::files_read;
pub use moves::Moved;

use self::changes::Changes;
use self::deferral::Deferrals;
use self::imports::{Generate, Imports};
use self::selection::Selection;
use crate::PlanOptions;
use crate::eval::{Evaluation, Expanded, Frame, Instance, Instances, OnFailure, Part};
use crate::program::{Blockers, Kind, NodeId, Program};
use crate::walk::{Outcome, Scheduler, Walk};

pub struct Planner<'p, 'r> {
    eval: &'p Evaluation<'r>,
    options: &'p PlanOptions,
    selection: Selection,
    /// The state as it was given, after moves.
    moved: &'p Moved<'p>,
    /// The state as the refresh leaves it.
    state: RefCell<State>,
    /// The stored resources of each configured block.
    stored_of: HashMap<NodeId, Vec<&'p AbsResource>>,
    unconfigured: Vec<&'p AbsResource>,
    /// For each module, an object in or below it that goes because its block has.
    leaving: HashMap<ModuleId, ResourceInstance>,
    removals: Removals<'r>,
    /// For each node, a resource in the plan that forces `create_before_destroy` on it.
    forced_by: Vec<Option<NodeId>>,
    /// By node: whether a mistake in its value is no reason to fail. Empty if every mistake is.
    dispensable: Vec<bool>,
    changes: RefCell<Changes>,
    imports: RefCell<Imports>,
    deferrals: RefCell<Deferrals>,
    unrefreshed: Cell<usize>,
    records_change: Cell<bool>,
}

pub enum Work<'r> {
    Managed(Instance<'r>),
    /// A data source or ephemeral resource, with a pending change that it waits for.
    Read(Instance<'r>, Option<ResourceInstance>),
    /// A stored object that no configured instance accounts for.
    Orphan(ResourceInstance, Option<DeposedKey>, Option<NodeId>),
    Generate(Box<Generate>),
}

/// Plans, and reports diagnostics through the evaluation. There is no plan if the walk could not start.
pub fn plan(eval: &Evaluation<'_>, state: &State, options: &PlanOptions) -> Outcome<Plan> {
    let program = eval.program;
    // An invoked action needs the values of what it refers to, and changes none of it.
    let mode = if options.invoke.is_empty() { options.mode } else { PlanMode::RefreshOnly };
    let options = &PlanOptions { mode, ..options.clone() };
    let moved = Moved::new(eval, state)?;
    let selection = eval.run.check(Selection::new(program, &moved, options))?;
    moved.check_selection(eval, &selection)?;
    let (mut stored_of, mut unconfigured) = (HashMap::<_, Vec<_>>::default(), Vec::new());
    for resource in moved.state.resources.keys() {
        match program.find_resource(&resource.config()) {
            Some(node) => stored_of.entry(node).or_default().push(resource),
            None => unconfigured.push(resource),
        }
    }
    let provider_edges: Vec<_> = (unconfigured.iter().zip(program.ids().end..))
        .filter_map(|(resource, step)| Some((program.find_provider(&moved.state.resources[*resource].provider)?, step)))
        .collect();
    let scheduler = Scheduler::new(program.nodes.len() + unconfigured.len(), program.edges().chain(provider_edges));
    let mut planner = Planner {
        dispensable: Vec::new(),
        eval,
        options,
        forced_by: program
            .nearest_dependent(|id| program.node(id).asks_create_before_destroy() && selection.visits(id)),
        leaving: match mode {
            PlanMode::Normal => orphans::leaving_modules(program, &moved.state, &unconfigured, &selection),
            _ => HashMap::default(),
        },
        selection,
        moved: &moved,
        state: RefCell::new(moved.state.as_ref().clone()),
        stored_of,
        unconfigured,
        removals: Removals::new(program.config),
        changes: RefCell::default(),
        imports: RefCell::default(),
        deferrals: RefCell::default(),
        unrefreshed: Cell::new(0),
        records_change: Cell::new(false),
    };
    if mode == PlanMode::Destroy && !planner.destroys_after_refresh() {
        planner.dispensable = dispensable_in_destroy(program);
    }
    eval.run.drive(&planner, scheduler);
    Ok(planner.finish())
}

/// A destroy with no refresh needs only the state, the root variables and what configures providers.
fn dispensable_in_destroy(program: &Program<'_>) -> Vec<bool> {
    let is_needed = |&id: &NodeId| match program.node(id).kind {
        Kind::Provider(_) => true,
        Kind::Variable(_) => program.node(id).module == ROOT_MODULE,
        _ => false,
    };
    program.upward().reachable(program.ids().filter(is_needed)).into_iter().map(|needed| !needed).collect()
}

impl<'r> Walk for Planner<'_, 'r> {
    type Work = Work<'r>;

    fn start(&self, step: u32) -> Outcome<Vec<Work<'r>>> {
        let program = self.eval.program;
        let mut work = Vec::new();
        if let Some(index) = (step as usize).checked_sub(program.nodes.len()) {
            if self.options.invoke.is_empty() {
                self.start_orphans(self.unconfigured[index], None, None, &mut work);
            }
            return Ok(work);
        }
        if !self.selection.visits(step) {
            return Ok(work);
        }
        let _reading = self.eval.files.read_for(step, Part::Value);
        let node = program.node(step);
        let is_deferred = self.inherit_deferral(step);
        let frames = self.eval.frames_of(node.module);
        let mut outcome = Ok(());
        match node.kind {
            Kind::Resource(_) if is_deferred && self.options.mode == PlanMode::Normal => {}
            Kind::Resource(block) => self.start_resource(step, block, &frames, &mut work)?,
            Kind::Expand { call, child } if !is_deferred || self.options.mode != PlanMode::Normal => {
                for frame in &frames {
                    match self.expand(frame, step, &call.repetition) {
                        Ok(Some(instances)) => self.eval.add_frames(frame, step, child, instances),
                        other => outcome = outcome.and(other.map(drop)),
                    }
                }
            }
            Kind::Action(action) if !is_deferred => {
                for frame in &frames {
                    self.expand(frame, step, &action.repetition)?
                        .into_iter()
                        .for_each(|found| frame.set_instances(step, found));
                }
            }
            Kind::Import(import) if !is_deferred && self.defer_import(step, import, &frames) => {}
            Kind::Import(import) if self.options.mode == PlanMode::Normal && !is_deferred => {
                frames.iter().try_for_each(|frame| self.start_import(frame, import, &mut work))?;
            }
            Kind::Variable(_) | Kind::Local(_) | Kind::Output(_) | Kind::Check(_) => {
                if self.eval.checks.borrow().covers(step) {
                    self.eval
                        .checks
                        .borrow_mut()
                        .declare(step, frames.iter().map(|frame| program.name_in(step, &frame.addr)));
                }
                for frame in &frames {
                    let evaluate = || self.eval.evaluate_named(frame, step, self.on_failure());
                    match self.dispensable.get(step as usize) {
                        Some(true) => self.eval.run.quietly(evaluate),
                        _ => outcome = outcome.and(evaluate()),
                    }
                }
            }
            _ => {}
        }
        outcome.map(|()| work)
    }

    async fn work(&self, work: Work<'r>) -> Outcome {
        match work {
            Work::Managed(instance) => self.plan_managed(&instance).await,
            Work::Read(instance, waits_for) if instance.addr.mode() == Mode::Ephemeral => {
                self.eval.open_ephemeral(&instance, waits_for.is_some(), self.on_failure()).await
            }
            Work::Read(instance, waits_for) => self.plan_data(&instance, waits_for).await,
            Work::Orphan(addr, deposed, node) => self.plan_orphan(addr, deposed, node).await,
            Work::Generate(generate) => Box::pin(self.plan_generated(*generate)).await,
        }
    }

    fn end(&self, step: u32, _failed: bool) {
        let node = self.eval.program.nodes.get(step as usize);
        if let Some(node) =
            node.filter(|node| self.options.mode == PlanMode::RefreshOnly && node.is_resource(Mode::Managed))
        {
            self.eval
                .frames_of(node.module)
                .iter()
                .for_each(|frame| self.eval.recall_whole(frame, step, &self.state.borrow()));
        }
    }

    fn idle(&self) {
        self.eval.renew_ephemeral();
    }
}

impl<'r> Planner<'_, 'r> {
    fn on_failure(&self) -> OnFailure {
        match self.options.mode {
            PlanMode::Normal => OnFailure::Error,
            PlanMode::RefreshOnly => OnFailure::Warn,
            PlanMode::Destroy => OnFailure::Skip,
        }
    }

    /// Whether this is a destroy that starts with a refresh. Only then does it read data sources.
    fn destroys_after_refresh(&self) -> bool {
        self.options.mode == PlanMode::Destroy && !self.options.skip_refresh && !self.moved.state.is_empty()
    }

    fn creates_before_destroy(&self, node: NodeId) -> bool {
        self.eval.program.node(node).asks_create_before_destroy() || self.forced_by[node as usize].is_some()
    }

    /// `None` when the instances are unknown, and the plan can do without them.
    fn expand(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        match self.eval.run.check(self.eval.expand(frame, repetition))? {
            Expanded::Known(instances) => Ok(Some(instances)),
            Expanded::Unknown(argument, expr) => self.put_off_unknown(frame, node, argument, expr).map(|()| None),
        }
    }

    fn start_resource(
        &self,
        node: NodeId,
        block: &orogen_config::Resource,
        frames: &[Rc<Frame>],
        work: &mut Vec<Work<'r>>,
    ) -> Outcome {
        let is_managed = block.addr.mode == Mode::Managed;
        let blockers = if is_managed { Blockers::default() } else { self.eval.program.read_blockers(node) };
        let leaving = blockers.modules.iter().find_map(|module| self.leaving.get(module)).cloned();
        for frame in frames {
            if let Some(instances) = self.expand(frame, node, &block.repetition)? {
                frame.set_instances(node, instances);
            }
        }
        let has_checks = self.eval.checks.borrow().covers(node) && self.options.mode != PlanMode::Destroy;
        let mut objects = Vec::new();
        for frame in frames {
            let waits_for = self.changes.borrow().pending_among(self.eval.program, &blockers.resources, frame);
            let waits_for = waits_for.or_else(|| leaving.clone());
            if self.selection.is_partial()
                && self.options.mode == PlanMode::Normal
                && block.addr.mode != Mode::Ephemeral
            {
                self.eval.recall_unplanned(frame, node, &self.moved.state, |addr| self.selection.plans(addr));
            }
            for instance in self.eval.instances(frame, node) {
                if self.options.mode != PlanMode::Destroy && !self.selection.plans(&instance.addr) {
                    self.eval.recall(&instance, &self.moved.state);
                    continue;
                }
                objects.extend(has_checks.then(|| instance.addr.to_string()));
                work.push(if is_managed { Work::Managed(instance) } else { Work::Read(instance, waits_for.clone()) });
            }
        }
        if has_checks {
            self.eval.checks.borrow_mut().declare(node, objects);
        }
        if let Some(check) = self.eval.check_of(node) {
            let objects = frames.iter().map(|frame| self.eval.program.name_in(check, &frame.addr));
            self.eval.checks.borrow_mut().declare(check, objects);
        }
        if let Some(stored) = self.stored_of.get(&node) {
            let frame_at: HashMap<_, _> = frames.iter().map(|frame| (&frame.addr, &**frame)).collect();
            stored.iter().for_each(|resource| {
                self.start_orphans(resource, Some(node), frame_at.get(&resource.module).copied(), work)
            });
        }
        Ok(())
    }
}
