//! Blocks whose instances or provider are not known yet. With `-allow-deferral` they wait for a later round,
//! along with all that depends on them, and their stored objects are left alone.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{AbsResource, ConfigResource, InstanceKey, ModuleInstance, ProviderConfig, ResourceInstance};
use orogen_plan::{Action, Change, Deferred, DeferredAddr, Invocation, Place, Step, Steps};
use orogen_state::State;
use orogen_syntax::{Expr, ExprKind, Span};

use super::Planned;
use super::upstream::Upstreams;
use crate::eval::{Evaluation, Instance};
use crate::objects::Objects;
use crate::program::{Kind, NodeId, Read};
use crate::walk::Outcome;

type Needed = HashMap<ConfigResource, AbsResource>;

pub struct Deferrals<'p, 'r> {
    eval: &'p Evaluation<'r>,
    objects: &'p Objects<'p, 'r>,
    upstreams: Rc<Upstreams<'p, 'r>>,
    pub are_allowed: bool,
    pub listed: RefCell<Vec<Deferred>>,
    /// Each node that the plan does without, and the block that this goes back to.
    held: RefCell<HashMap<NodeId, NodeId>>,
    /// The stored resources with objects that are no longer configured, and cannot be reached yet.
    orphans: RefCell<HashSet<AbsResource>>,
}

impl<'p, 'r> Deferrals<'p, 'r> {
    pub fn new(
        eval: &'p Evaluation<'r>,
        objects: &'p Objects<'p, 'r>,
        upstreams: Rc<Upstreams<'p, 'r>>,
        are_allowed: bool,
    ) -> Self {
        let (listed, held, orphans) = Default::default();
        Self { eval, objects, upstreams, are_allowed, listed, held, orphans }
    }

    pub fn hold(&self, node: NodeId) {
        self.held.borrow_mut().insert(node, node);
    }

    pub fn holds(&self, node: NodeId) -> bool {
        self.held.borrow().contains_key(&node)
    }

    pub fn is_empty(&self) -> bool {
        self.listed.borrow().is_empty()
    }

    pub fn list(&self, addr: DeferredAddr, reason: String, span: Option<&Span>) {
        self.listed.borrow_mut().push(Deferred { addr, reason, place: span.map(Place::from) });
    }

    fn list_block(&self, node: NodeId, reason: String) {
        let program = self.eval.program;
        self.list(
            DeferredAddr::Block(program.path_of(node).unkeyed(), program.block_name(node)),
            reason,
            program.span(node),
        );
    }

    /// Whether the plan cannot tell if the module instance exists, because a call on the way has unknown instances.
    pub fn is_module_undecided(&self, module: &ModuleInstance) -> bool {
        self.eval
            .call_lacking(module)
            .is_some_and(|(caller, call, _)| caller.instances(call).is_none() && self.holds(call))
    }

    /// Whether the node is held back by something that it depends on.
    pub fn inherit(&self, id: NodeId) -> bool {
        if self.is_empty() {
            return false;
        }
        let (program, mut held) = (self.eval.program, self.held.borrow_mut());
        let origins = program.node(id).dependencies.iter().filter_map(|dependency| held.get(&dependency.node));
        let Some(&origin) = origins.min() else { return false };
        held.insert(id, origin);
        if matches!(program.node(id).kind, Kind::Resource(_)) {
            self.list_block(id, format!("it depends on {}, which is deferred", program.name(origin)));
        }
        true
    }

    /// Whether the instance waits for its provider, and holds back its block.
    pub fn defer_instance(&self, instance: &Instance<'r>, key: &InstanceKey) -> Outcome<bool> {
        let awaits = self.await_provider(&instance.addr, &instance.binding.provider.addr, key)?;
        if awaits {
            self.hold(instance.node);
        }
        Ok(awaits)
    }

    /// The same for an object that is no longer configured.
    pub fn defer_orphan(&self, addr: &ResourceInstance, provider: &ProviderConfig, key: &InstanceKey) -> Outcome<bool> {
        let awaits = self.await_provider(addr, provider, key)?;
        if awaits {
            self.orphans.borrow_mut().insert(addr.resource.clone());
        }
        Ok(awaits)
    }

    /// Without the flag a provider is configured with unknown values, as the peers do, and copes as best it can.
    fn await_provider(&self, user: &ResourceInstance, provider: &ProviderConfig, key: &InstanceKey) -> Outcome<bool> {
        if !self.are_allowed {
            return Ok(false);
        }
        let reason = if !self.objects.configuration(provider, key, user)?.value.is_wholly_known() {
            "the configuration of its provider is not known yet"
        } else if self.upstreams.awaited_by_provider(provider, key, user)?.is_some() {
            "the configuration of its provider waits for another root"
        } else {
            return Ok(false);
        };
        let span = self.eval.program.find_provider(provider).and_then(|node| self.eval.program.span(node));
        self.list(DeferredAddr::Instance(user.clone()), reason.into(), span);
        Ok(true)
    }

    /// Holds back each root variable that waits for a later round of another root.
    pub fn defer_variables(&self) {
        let variables = &self.eval.program.modules[orogen_config::ROOT_MODULE].variables;
        for (name, input) in self.eval.inputs {
            let feed = input.feeds.iter().find(|feed| feed.is_deferred && self.are_allowed);
            if let (Some(feed), Some(&node)) = (feed, variables.get(name.as_str())) {
                self.hold(node);
                self.list_block(node, format!("some outputs of the root {} are deferred", feed.root));
            }
        }
    }

    /// Holds back an import, and so its resource, while anything that it reads is unknown.
    pub fn defer_import(&self, id: NodeId) -> bool {
        let (eval, node) = (self.eval, self.eval.program.node(id));
        let is_unknown = |read: &Read| {
            let expr = Expr::new(ExprKind::Traversal(read.traversal.clone()), read.traversal.span.clone());
            let mut values =
                eval.frames_of(node.module).into_iter().flat_map(|frame| eval.module_scope(&frame).evaluate(&expr));
            values.any(|value| !value.is_wholly_known())
        };
        let awaits = self.are_allowed && node.reads.iter().any(is_unknown);
        if awaits {
            self.hold(id);
            self.list_block(id, "what it imports is not known yet".into());
        }
        awaits
    }

    /// The blocks that the stored objects of deferred blocks depend on, each with one of those.
    pub fn needed_blocks(&self, state: &State) -> Needed {
        let (mut needed, mut seen) = (Needed::default(), HashSet::default());
        if self.is_empty() {
            return needed;
        }
        let is_deferred = |addr: &AbsResource| {
            self.orphans.borrow().contains(addr)
                || self.is_module_undecided(&addr.module)
                || self.eval.program.find_resource(&addr.config()).is_some_and(|node| self.holds(node))
        };
        for (addr, resource) in state.resources.iter().filter(|(addr, _)| is_deferred(addr)) {
            let objects = resource.instances.values().flat_map(|instance| instance.objects());
            for (_, object) in objects.filter(|(_, object)| seen.insert(object.dependencies.as_ptr())) {
                for dependency in object.dependencies.iter() {
                    needed.entry(dependency.clone()).or_insert_with(|| addr.clone());
                }
            }
        }
        needed
    }

    /// An object that is only to be destroyed stays while a deferred one depends on it.
    pub fn postpone_removals(&self, needed: &Needed, planned: &mut Vec<Planned>) {
        planned.retain(|planned| planned.change.action != Action::Delete || !self.postpone(needed, &planned.change));
    }

    /// So does the old half of a `create_before_destroy`, as a deposed object. The new half is made, since it may be
    /// what the deferred block waits for.
    pub fn postpone_late_deletes(
        &self,
        needed: &Needed,
        planned: &[Planned],
        invocations: &[Invocation],
        steps: &mut Steps,
    ) {
        let mut kept = HashSet::default();
        for step in &mut steps.steps {
            if let Step::Delete(id) = *step
                && let change = &planned[id as usize].change
                && change.action == Action::CreateThenDelete
                && self.postpone(needed, change)
            {
                *step = Step::Join;
                kept.insert(&change.addr);
            }
        }
        for step in &mut steps.steps {
            if let Step::Invoke(index) = *step
                && let Some(trigger) = &invocations[index as usize].trigger
                && trigger.event.is_destroy()
                && kept.contains(&trigger.resource)
            {
                *step = Step::Join;
            }
        }
    }

    fn postpone(&self, needed: &Needed, change: &Change) -> bool {
        if needed.is_empty() {
            return false;
        }
        let Some(dependent) = needed.get(&change.addr.config()) else { return false };
        let reason = format!("its old object is kept while {dependent}, which is deferred, depends on it");
        self.list(DeferredAddr::Instance(change.addr.clone()), reason, None);
        true
    }
}
