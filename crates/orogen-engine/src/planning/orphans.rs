//! Objects that are to go: no longer configured, deposed, or in a destroy.

use foldhash::HashMap;
use orogen_addr::{AbsResource, DeposedKey, InstanceKey, Mode, ResourceInstance};
use orogen_config::{ModuleId, ROOT_MODULE, Repetition};
use orogen_plan::{Action, Cause, Change, Place, PlanMode, Reason};
use orogen_state::{Mutation, State};
use orogen_syntax::Diagnostic;

use super::refresh::{Existing, Subject};
use super::selection::Selection;
use super::{Planned, Planner, Work};
use crate::eval::Frame;
use crate::program::{NodeId, Program};
use crate::walk::Outcome;

/// For each configured module, the first object in or below it that the plan removes for lack of a block.
pub(super) fn leaving_modules(
    program: &Program<'_>,
    state: &State,
    unconfigured: &[&AbsResource],
    selection: &Selection,
) -> HashMap<ModuleId, ResourceInstance> {
    let mut leaving = HashMap::default();
    for &resource in unconfigured.iter().filter(|resource| resource.resource.mode == Mode::Managed) {
        let mut instances = state.resources[resource].instances.keys().map(|key| resource.instance(key.clone()));
        let Some(addr) = instances.find(|addr| selection.names(addr)) else { continue };
        let mut module = ROOT_MODULE;
        for (name, _) in resource.module.steps() {
            let Some(call) = program.modules[module].calls.get(name.as_str()) else { break };
            module = call.child;
            leaving.entry(module).or_insert_with(|| addr.clone());
        }
    }
    leaving
}

impl<'r> Planner<'_, 'r> {
    /// Finds the objects of a stored resource that its block, if any, does not account for in `frame`.
    pub(super) fn start_orphans(
        &self,
        resource: &AbsResource,
        node: Option<NodeId>,
        frame: Option<&Frame>,
        work: &mut Vec<Work<'r>>,
    ) {
        let mode = self.options.mode;
        let declared = node.zip(frame).and_then(|(node, frame)| frame.instances(node));
        let is_undecided = match (frame, node) {
            (Some(_), _) => declared.is_none(),
            _ => self.is_module_undecided(&resource.module),
        };
        if is_undecided && mode == PlanMode::Normal {
            return;
        }
        for (key, instance) in &self.moved.state.resources[resource].instances {
            let addr = resource.instance(key.clone());
            let is_declared = declared.is_some_and(|instances| instances.position(key).is_some());
            let is_chosen = match (mode, node) {
                (PlanMode::Destroy, _) => self.selection.destroys(&addr),
                (_, Some(_)) => self.selection.plans(&addr),
                (_, None) => self.selection.names(&addr),
            };
            match resource.resource.mode {
                _ if !is_chosen => {}
                Mode::Managed => {
                    // Nothing needs a deposed object, so a target's dependencies do not bring theirs along.
                    let takes_deposed = !is_declared || mode == PlanMode::Destroy || self.selection.names(&addr);
                    let orphans = instance
                        .objects()
                        .filter(|(deposed, _)| if deposed.is_some() { takes_deposed } else { !is_declared });
                    work.extend(orphans.map(|(deposed, _)| Work::Orphan(addr.clone(), deposed, node)));
                }
                _ if mode == PlanMode::Destroy && !self.selection.names(&addr) => {}
                _ if mode == PlanMode::Destroy && (is_declared || is_undecided || !self.destroys_after_refresh()) => {
                    self.changes.borrow_mut().discarded.push(addr)
                }
                _ if is_declared || is_undecided => {}
                _ => self.state.borrow_mut().apply(Mutation::Remove { addr, deposed: None }),
            }
        }
    }

    /// Whether the plan cannot tell if the module instance exists, because a call on the way has unknown instances.
    pub(super) fn is_module_undecided(&self, module: &orogen_addr::ModuleInstance) -> bool {
        let Err(last) = self.eval.find_frame(module) else { return false };
        let call = self.eval.program.modules[last.module].calls.get(module.steps()[last.addr.steps().len()].0.as_str());
        call.is_some_and(|call| last.instances(call.expand).is_none() && self.deferrals.borrow().holds(call.expand))
    }

    pub(super) async fn plan_orphan(
        &self,
        addr: ResourceInstance,
        deposed: Option<DeposedKey>,
        node: Option<NodeId>,
    ) -> Outcome {
        let stored = &self.moved.state.resources[&addr.resource];
        let binding = node.and_then(|node| self.eval.program.node(node).binding.as_deref());
        let stored_key = stored.instances[&addr.key].provider_key.clone();
        // An instance of a provider is found by the key that the object was made with, since its block can no longer say.
        let (provider, provider_key) = match binding {
            Some(binding) if binding.provider.addr == stored.provider => (&binding.provider.addr, stored_key),
            Some(binding) if binding.provider.block.is_none_or(|block| block.for_each.is_none()) => {
                (&binding.provider.addr, InstanceKey::None)
            }
            _ => (&stored.provider, stored_key),
        };
        if self.defer_orphan(&addr, provider, &provider_key)? {
            return Ok(());
        }
        let handle = self.eval.handle(&addr, provider, &provider_key, binding).await?;
        let subject = Subject { handle, deposed, provider, provider_key, instance: None };
        let mut existing = self.load(&subject).await?;
        if let Some(stale) = existing.take_if(|_| !self.options.skip_refresh) {
            existing = self.refresh(&subject, stale).await?;
        }
        self.keep(&subject, existing.as_ref(), |_| {})?;
        match existing {
            Some(existing) if self.options.mode != PlanMode::RefreshOnly => {
                self.plan_removal(&subject, &existing, node).await
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn plan_removal(
        &self,
        subject: &Subject<'_, 'r>,
        existing: &Existing,
        node: Option<NodeId>,
    ) -> Outcome {
        let (handle, stored) = (&subject.handle, &existing.stored);
        let block = node.and_then(|node| self.eval.program.node(node).resource());
        let removed = if block.is_none() {
            self.removals.lookup(&handle.addr.config()).map(|(_, removed)| removed)
        } else {
            None
        };
        let before = existing.shown(handle);
        let mut change = Change {
            action: Action::Delete,
            after: handle.schema.block.null_value(),
            ..self.blank_change(subject, before)
        };
        (change.reason, change.causes) = match (self.options.mode, subject.deposed) {
            (_, Some(_)) => (None, vec![Cause::Deposed]),
            (PlanMode::Destroy, None) => (None, vec![Cause::Flag("-destroy".into())]),
            _ => {
                let repetition = block.and_then(|block| block.repetition.expr());
                let place =
                    repetition.map(|expr| expr.span()).or(removed.map(|removed| &removed.header)).map(Place::from);
                (self.removal_reason(&handle.addr, node), vec![Cause::NotConfigured { place, from: Vec::new() }])
            }
        };
        let (forgets, reason) = match (block, removed) {
            (Some(block), _) => (block.lifecycle.skip_destroy, Some(Reason::ForgetBecauseDestroyDisabled)),
            (None, Some(removed)) => (!removed.destroy, change.reason),
            (None, None) => (stored.skip_destroy, Some(Reason::ForgetBecauseDestroyDisabledInState)),
        };
        if forgets {
            (change.action, change.reason) = (Action::Forget, reason);
        } else {
            let prior = existing.remote.clone();
            let answer = self.eval.call(handle, move |calls| calls.plan_deletion(&prior)).await;
            change.private = self.eval.answer(answer, handle, subject.instance, &[&change.before])?;
            self.note_files_of_deletion(node, &change, stored);
        }
        let late = subject.deposed.is_some() || stored.create_before_destroy;
        let group = subject.instance.map(|instance| instance.frame.group(instance.node));
        self.changes.borrow_mut().add(Planned { change, node, group, late });

        let Some(block) = block.filter(|_| !forgets && subject.deposed.is_none()) else { return Ok(()) };
        let Some(guard) = &block.lifecycle.prevent_destroy else { return Ok(()) };
        match self.eval.find_frame(handle.addr.module()) {
            Ok(frame) => self.check_prevent_destroy(block, &handle.addr, &self.eval.module_scope(&frame)),
            Err(outer) if guard.traversals().is_empty() => {
                self.check_prevent_destroy(block, &handle.addr, &self.eval.module_scope(&outer))
            }
            Err(_) if stored.memo.prevent_destroy => {
                let detail = format!(
                    "prevent_destroy was true for {} when it was last applied, and its module instance is gone. \
                     Apply it as false first.",
                    handle.addr
                );
                Err(self.eval.run.fail(Diagnostic::error("Instance cannot be destroyed", detail).at(&block.header)))
            }
            Err(_) => Ok(()),
        }
    }

    fn removal_reason(&self, addr: &ResourceInstance, node: Option<NodeId>) -> Option<Reason> {
        let Some(block) = node.and_then(|node| self.eval.program.node(node).resource()) else {
            let has_moved = self.moved.origin(addr).is_some();
            return Some(if has_moved {
                Reason::DeleteBecauseNoMoveTarget
            } else {
                Reason::DeleteBecauseNoResourceConfig
            });
        };
        if self.eval.find_frame(addr.module()).is_err() {
            return Some(Reason::DeleteBecauseNoModule);
        }
        Some(match (&block.repetition, &addr.key) {
            (Repetition::Count(_), InstanceKey::Int(_)) => Reason::DeleteBecauseCountIndex,
            (Repetition::ForEach(_), InstanceKey::Str(_)) => Reason::DeleteBecauseEachKey,
            (Repetition::Enabled(_), InstanceKey::None) => Reason::DeleteBecauseEnabledFalse,
            _ => Reason::DeleteBecauseWrongRepetition,
        })
    }
}
