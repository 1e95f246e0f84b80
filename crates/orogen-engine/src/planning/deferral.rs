//! Blocks whose instances or provider are not known yet. With `-allow-deferral` they wait for a later round,
//! along with all that depends on them, and their stored objects are left alone.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{AbsResource, ConfigResource, InstanceKey, ProviderConfig, ResourceInstance};
use orogen_config::Import;
use orogen_plan::{Action, Change, Deferred, DeferredAddr, Place, PlanMode, Step, Steps};
use orogen_syntax::{Expr, ExprKind};

use super::{Planned, Planner};
use crate::eval::{Frame, Instance};
use crate::program::{Kind, NodeId, Read};
use crate::walk::Outcome;

const PROVIDER_UNKNOWN: &str = "the configuration of its provider is not known yet";

type Needed = HashMap<ConfigResource, AbsResource>;

#[derive(Default)]
pub struct Deferrals {
    pub listed: Vec<Deferred>,
    /// Each node that is held back, and the block that it goes back to.
    held: HashMap<NodeId, NodeId>,
    /// The stored resources with objects that are no longer configured, and cannot be reached yet.
    orphans: HashSet<AbsResource>,
}

impl Deferrals {
    pub fn holds(&self, node: NodeId) -> bool {
        self.held.contains_key(&node)
    }
}

impl<'r> Planner<'_, 'r> {
    /// Whether the node is held back by something that it depends on.
    pub(super) fn inherit_deferral(&self, id: NodeId) -> bool {
        let program = self.eval.program;
        let mut deferrals = self.deferrals.borrow_mut();
        let node = program.node(id);
        let upstream = node.dependencies.iter().filter(|_| !deferrals.listed.is_empty());
        let Some(origin) = upstream.filter_map(|dependency| deferrals.held.get(&dependency.node).copied()).min() else {
            return false;
        };
        deferrals.held.insert(id, origin);
        if matches!(node.kind, Kind::Resource(_)) {
            let reason = format!("it depends on {}, which is deferred", program.name(origin));
            deferrals.listed.push(Deferred {
                addr: self.in_every_instance(id),
                reason,
                place: program.span(id).map(Place::from),
            });
        }
        true
    }

    /// A block's instances are unknown: an error, unless the plan has no need of them or may defer them.
    pub(super) fn put_off_unknown(&self, frame: &Frame, node: NodeId, argument: &str, expr: &Expr) -> Outcome {
        if self.options.mode != PlanMode::Normal || self.selection.passes_by(&frame.addr) {
            self.deferrals.borrow_mut().held.insert(node, node);
        } else if self.options.allow_deferral {
            self.defer(
                node,
                DeferredAddr::Block(frame.addr.clone(), self.eval.program.block_name(node)),
                format!("its {argument} is not known yet"),
                Some(expr.span().into()),
            );
        } else {
            return Err(self.eval.refuse_unknown(argument, expr));
        }
        Ok(())
    }

    /// Without the flag a provider is configured with unknown values, as the peers do, and copes as best it can.
    pub(super) fn defer_for_provider(&self, instance: &Instance<'r>, key: &InstanceKey) -> Outcome<bool> {
        let provider = &instance.binding.provider;
        if !self.awaits_provider(&instance.addr, &provider.addr, key)? {
            return Ok(false);
        }
        let place = provider.block.map(|block| Place::from(&block.header));
        self.defer(instance.node, DeferredAddr::Instance(instance.addr.clone()), PROVIDER_UNKNOWN.into(), place);
        Ok(true)
    }

    /// The same for an object that is no longer configured.
    pub(super) fn defer_orphan(
        &self,
        addr: &ResourceInstance,
        provider: &ProviderConfig,
        key: &InstanceKey,
    ) -> Outcome<bool> {
        let awaits = self.awaits_provider(addr, provider, key)?;
        if awaits {
            let (program, mut deferrals) = (self.eval.program, self.deferrals.borrow_mut());
            let place = program.find_provider(provider).and_then(|node| program.span(node)).map(Place::from);
            deferrals.listed.push(Deferred {
                addr: DeferredAddr::Instance(addr.clone()),
                reason: PROVIDER_UNKNOWN.into(),
                place,
            });
            deferrals.orphans.insert(addr.resource.clone());
        }
        Ok(awaits)
    }

    fn awaits_provider(&self, user: &ResourceInstance, provider: &ProviderConfig, key: &InstanceKey) -> Outcome<bool> {
        Ok(self.may_defer() && !self.eval.provider_configuration(provider, key, user)?.value.is_wholly_known())
    }

    /// Holds back an import, and so its resource, while anything that it reads is unknown.
    pub(super) fn defer_import(&self, node: NodeId, import: &Import, frames: &[Rc<Frame>]) -> bool {
        let program = self.eval.program;
        let is_unknown = |frame: &Rc<Frame>, read: &Read| {
            let expr = Expr::new(ExprKind::Traversal(read.traversal.clone()), read.traversal.span.clone());
            orogen_expr::evaluate(&expr, &self.eval.module_scope(frame)).is_ok_and(|value| !value.is_wholly_known())
        };
        let awaits = self.may_defer()
            && frames.iter().any(|frame| program.node(node).reads.iter().any(|read| is_unknown(frame, read)));
        if awaits {
            self.defer(
                node,
                self.in_every_instance(node),
                "what it imports is not known yet".into(),
                Some((&import.header).into()),
            );
        }
        awaits
    }

    fn may_defer(&self) -> bool {
        self.options.allow_deferral && self.options.mode == PlanMode::Normal
    }

    /// The blocks that the stored objects of deferred blocks depend on, each with one of those.
    pub(super) fn needed_by_deferred(&self) -> Needed {
        let (deferrals, mut needed) = (self.deferrals.borrow(), Needed::default());
        let (resources, mut seen) = (self.moved.state.resources.iter(), HashSet::default());
        for (addr, resource) in resources.take_while(|_| !deferrals.listed.is_empty()) {
            let is_deferred = deferrals.orphans.contains(addr)
                || self.is_module_undecided(&addr.module)
                || self.eval.program.find_resource(&addr.config()).is_some_and(|node| deferrals.holds(node));
            let objects = resource.instances.values().filter(|_| is_deferred).flat_map(|instance| instance.objects());
            for (_, object) in objects.filter(|(_, object)| seen.insert(object.dependencies.as_ptr())) {
                for dependency in object.dependencies.iter() {
                    needed.entry(dependency.clone()).or_insert_with(|| addr.clone());
                }
            }
        }
        needed
    }

    /// An object that is only to be destroyed stays while a deferred one depends on it.
    pub(super) fn postpone_removals(&self, needed: &Needed, planned: &mut Vec<Planned>) {
        planned.retain(|planned| planned.change.action != Action::Delete || !self.postpone(needed, &planned.change));
    }

    /// So does the old half of a `create_before_destroy`, as a deposed object. The new half is made, since it may be
    /// what the deferred block waits for.
    pub(super) fn postpone_late_deletes(&self, needed: &Needed, planned: &[Planned], steps: &mut Steps) {
        for step in &mut steps.steps {
            if let Step::Delete(id) = *step
                && let change = &planned[id as usize].change
                && change.action == Action::CreateThenDelete
                && self.postpone(needed, change)
            {
                *step = Step::Join;
            }
        }
    }

    fn postpone(&self, needed: &Needed, change: &Change) -> bool {
        let Some(dependent) = (!needed.is_empty()).then(|| needed.get(&change.addr.config())).flatten() else {
            return false;
        };
        let reason = format!("its old object is kept while {dependent}, which is deferred, depends on it");
        self.deferrals.borrow_mut().listed.push(Deferred {
            addr: DeferredAddr::Instance(change.addr.clone()),
            reason,
            place: None,
        });
        true
    }

    fn in_every_instance(&self, node: NodeId) -> DeferredAddr {
        let program = self.eval.program;
        DeferredAddr::Block(program.path_of(node).unkeyed(), program.block_name(node))
    }

    fn defer(&self, node: NodeId, addr: DeferredAddr, reason: String, place: Option<Place>) {
        let mut deferrals = self.deferrals.borrow_mut();
        deferrals.held.insert(node, node);
        deferrals.listed.push(Deferred { addr, reason, place });
    }
}
