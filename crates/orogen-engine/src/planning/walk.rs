//! The walk that every kind of plan makes.
//!
//! Each step is one block in all instances of its module. After the program's nodes come the stored resources
//! whose blocks are gone.

use std::rc::Rc;

use super::read_ahead::Unread;
use foldhash::HashMap;
use orogen_addr::{AbsResource, Mode, ProviderSource, ResourceInstance};
use orogen_config::{Repetition, Resource};
use orogen_syntax::Diagnostic;

use super::Planner;
use super::normal::Generate;
use super::orphans::{Orphan, StoredInstance};
use crate::eval::{Frame, Instance, Instances, Part, Source};
use crate::program::{Blockers, NodeId};
use crate::walk::{Outcome, Scheduler, Walk};

pub enum Work<'r> {
    Managed(Instance<'r>),
    /// A data source or ephemeral resource, with a pending change that it waits for.
    Read(Instance<'r>, Option<ResourceInstance>),
    Orphan(Orphan),
    Generate(Box<Generate>),
}

impl Work<'_> {
    /// The object that it may ask a plugin about.
    fn refreshed(&self) -> Option<&ResourceInstance> {
        match self {
            Work::Managed(instance) if !instance.binding.provider.addr.source.is_builtin() => Some(&instance.addr),
            Work::Orphan(orphan) => Some(&orphan.addr),
            _ => None,
        }
    }
}

pub type Started<'r> = Outcome<Vec<Work<'r>>>;

/// What sets one kind of plan apart from the others.
pub trait Strategy<'r> {
    /// Starts a node of the program. `evaluate` does so in the usual way.
    fn start(&self, _node: NodeId, evaluate: impl Fn() -> Started<'r>) -> Started<'r> {
        evaluate()
    }

    /// A block's instances are unknown. Unless this fails, the plan does without them.
    fn unknown_instances(&self, _frame: &Frame, _node: NodeId, _repetition: &Repetition) -> Outcome {
        Ok(())
    }

    /// Whether to work on a declared instance. One that is left out has its stored value.
    fn includes(&self, addr: &ResourceInstance) -> bool;

    /// Whether a stored object of a block that the plan visits is sure to be refreshed, if anything is.
    fn refreshes(&self, selection: &super::Selection, addr: &ResourceInstance) -> bool {
        self.includes(addr) && !selection.aims_beside(addr)
    }

    /// Decides what becomes of an instance in the state.
    fn stored(&self, stored: &StoredInstance<'_>, work: &mut Vec<Work<'r>>);

    async fn managed(&self, instance: &Instance<'r>) -> Outcome;

    async fn data(&self, instance: &Instance<'r>, waits_for: Option<ResourceInstance>) -> Outcome;

    async fn orphan(&self, orphan: &Orphan) -> Outcome;

    /// A resource's instances are done in one module instance, and nothing has read them yet.
    fn end(&self, _frame: &Frame, _node: NodeId, _block: &Resource) {}
}

/// What the walk does for a step, or ahead of one.
enum Job<'r> {
    Work(Work<'r>),
    ReadAhead(Unread),
}

struct Walker<'w, 'r, S> {
    planner: &'w Planner<'w, 'r>,
    strategy: &'w S,
}

/// The source for one node, with what its reads would wait for.
struct NodeSource<'w, 'r, S>(&'w Walker<'w, 'r, S>, Blockers);

/// Fails if the walk reports an error.
pub fn walk<'r>(planner: &Planner<'_, 'r>, strategy: &impl Strategy<'r>) -> Outcome {
    let Planner { eval, moved, options, selection, .. } = planner;
    let (program, unconfigured) = (eval.program, &planner.prior.unconfigured);
    let provider_edges: Vec<_> = (unconfigured.iter().zip(program.ids().end..))
        .filter_map(|(resource, step)| Some((program.find_provider(&moved.state.resources[*resource].provider)?, step)))
        .collect();
    let scheduler = Scheduler::new(program.nodes.len() + unconfigured.len(), program.edges().chain(provider_edges));
    eval.run.drive(&Walker { planner, strategy }, scheduler);
    eval.run.no_errors()?;

    let _ = moved.validate(eval);
    if selection.is_partial() {
        let detail = "With -target or -exclude, the plan may leave out changes that the configuration asks for.";
        eval.run.warn(Diagnostic::warning("Resource targeting is in effect", detail));
    }
    for addr in options.replace.iter().filter(|addr| eval.find_instance(addr).is_none()) {
        let detail = format!(
            "-replace={addr} matches no instance, so it replaces nothing. An instance of a block with count or for_each needs its key."
        );
        eval.run.warn(Diagnostic::warning("Incompletely-matched force-replace resource instance", detail));
    }
    Ok(())
}

impl<'r, S: Strategy<'r>> Walk for Walker<'_, 'r, S> {
    const NAME: &'static str = "plan";

    type Work = Job<'r>;

    fn start(&self, step: u32) -> Outcome<Vec<Job<'r>>> {
        let (planner, mut work) = (self.planner, Vec::new());
        match (step as usize).checked_sub(planner.eval.program.nodes.len()) {
            Some(index) => self.visit_stored(planner.prior.unconfigured[index], None, None, &mut work),
            None if planner.selection.includes_node(step) => {
                let _reading = planner.eval.files.read_for(step, Part::Value);
                work = self.strategy.start(step, || self.evaluate(step))?;
            }
            None => {}
        }
        Ok(work.into_iter().map(Job::Work).collect())
    }

    fn provider<'w>(&'w self, job: &'w Job<'r>) -> Option<&'w ProviderSource> {
        let provider = match job {
            Job::Work(Work::Managed(instance) | Work::Read(instance, _)) => &instance.binding.provider.addr,
            Job::Work(Work::Orphan(orphan)) => &self.planner.moved.state.resources.get(&orphan.addr.resource)?.provider,
            Job::Work(Work::Generate(generate)) => &generate.provider,
            Job::ReadAhead(unread) => &self.planner.eval.program.resource(unread.node)?.1.provider.addr,
        };
        Some(&provider.source)
    }

    fn spare_work(&self, has_room: &dyn Fn(&ProviderSource) -> bool) -> Option<Job<'r>> {
        let is_refreshed = |addr: &ResourceInstance| self.strategy.refreshes(&self.planner.selection, addr);
        self.planner.prior.ahead.next(self.planner, &is_refreshed, has_room).map(Job::ReadAhead)
    }

    fn must_wait(&self, job: &Job<'r>) -> bool {
        matches!(job, Job::Work(work) if work.refreshed().is_some_and(|addr| self.planner.prior.ahead.is_under_way(addr)))
    }

    fn name_of(&self, step: u32) -> Option<String> {
        let program = self.planner.eval.program;
        match (step as usize).checked_sub(program.nodes.len()) {
            Some(index) => Some(self.planner.prior.unconfigured[index].to_string()),
            None => Some(program.name(step)),
        }
    }

    async fn work(&self, job: Job<'r>) -> Outcome {
        let ahead = &self.planner.prior.ahead;
        let work = match job {
            Job::Work(work) => work,
            Job::ReadAhead(unread) => {
                Box::pin(ahead.read(self.planner, unread)).await;
                return Ok(());
            }
        };
        work.refreshed().filter(|addr| self.planner.moved.has(addr)).into_iter().for_each(|addr| ahead.reach(addr));
        match work {
            Work::Managed(instance) => self.strategy.managed(&instance).await,
            Work::Read(instance, waits_for) if instance.addr.mode() == Mode::Ephemeral => {
                let waits = waits_for.is_some() || self.planner.upstreams.awaited_by(&instance)?.is_some();
                self.planner.objects.open_ephemeral(&instance, waits).await
            }
            Work::Read(instance, waits_for) => self.strategy.data(&instance, waits_for).await,
            Work::Orphan(orphan) => self.strategy.orphan(&orphan).await,
            Work::Generate(generate) => Box::pin(generate.plan(self.planner)).await,
        }
    }

    fn end(&self, step: u32, _failed: bool) {
        let eval = self.planner.eval;
        if let Some(node) = eval.program.nodes.get(step as usize)
            && let Some(block) = node.resource()
        {
            eval.frames_of(node.module).iter().for_each(|frame| self.strategy.end(frame, step, block));
        }
    }

    fn idle(&self) {
        self.planner.objects.renew_ephemeral();
    }
}

impl<'r, S: Strategy<'r>> Walker<'_, 'r, S> {
    fn evaluate(&self, id: NodeId) -> Started<'r> {
        let (eval, node) = (self.planner.eval, self.planner.eval.program.node(id));
        let frames = eval.frames_of(node.module);
        let declare_in_each_frame = |node| {
            eval.checks.borrow_mut().declare(node, frames.iter().map(|frame| eval.program.name_in(node, &frame.addr)))
        };
        if node.is_named_value() {
            declare_in_each_frame(id);
        }
        let is_read = node.is_resource(Mode::Data) || node.is_resource(Mode::Ephemeral);
        let blockers = if is_read { eval.program.read_blockers(id) } else { Blockers::default() };
        let mut work = eval.evaluate(id, &frames, &NodeSource(self, blockers))?;
        if node.resource().is_some() {
            let instances = work.iter().filter_map(|work| match work {
                Work::Managed(instance) | Work::Read(instance, _) => Some(instance.addr.to_string()),
                _ => None,
            });
            eval.checks.borrow_mut().declare(id, instances);
            eval.check_of(id).into_iter().for_each(declare_in_each_frame);
        }
        if let Some(stored) = self.planner.prior.stored_of.get(&id) {
            let frame_at: HashMap<_, _> = frames.iter().map(|frame| (&frame.addr, &**frame)).collect();
            for resource in stored {
                self.visit_stored(resource, Some(id), frame_at.get(&resource.module).copied(), &mut work);
            }
        }
        Ok(work)
    }

    /// `node` is the resource's block and `frame` its module instance, if they still exist.
    fn visit_stored(
        &self,
        resource: &AbsResource,
        node: Option<NodeId>,
        frame: Option<&Frame>,
        work: &mut Vec<Work<'r>>,
    ) {
        let declared = node.zip(frame).and_then(|(node, frame)| frame.instances(node));
        let is_undecided = match frame {
            Some(_) => declared.is_none(),
            None => self.planner.deferrals.is_module_undecided(&resource.module),
        };
        for (key, instance) in &self.planner.moved.state.resources[resource].instances {
            let is_declared = declared.is_some_and(|instances| instances.position(key).is_some());
            let addr = resource.instance(key.clone());
            self.strategy.stored(&StoredInstance { addr, instance, node, is_declared, is_undecided }, work);
        }
    }
}

impl<'r, S: Strategy<'r>> Source for NodeSource<'_, 'r, S> {
    type Work = Work<'r>;

    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>> {
        let Walker { planner, strategy } = self.0;
        let instances = planner.eval.expand(frame, repetition)?;
        if instances.is_none() {
            strategy.unknown_instances(frame, node, repetition)?;
            planner.deferrals.hold(node);
        }
        Ok(instances)
    }

    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, work: &mut Vec<Work<'r>>) -> Outcome {
        let NodeSource(Walker { planner, strategy }, blockers) = self;
        let waits_for = planner.changes.borrow().pending_among(planner.eval.program, blockers, frame);
        for instance in planner.eval.instances(frame, node) {
            if !strategy.includes(&instance.addr) {
                planner.eval.recall(&instance, &planner.moved.state);
            } else if block.addr.mode == Mode::Managed {
                work.push(Work::Managed(instance));
            } else {
                work.push(Work::Read(instance, waits_for.clone()));
            }
        }
        Ok(())
    }
}
