//! Orders actions: each put and delete is chained between those that it triggers, and others wait for the whole chain.

use std::collections::BTreeMap;

use foldhash::HashMap;
use orogen_addr::{ConfigResource, DeposedKey, ModuleInstance, ResourceInstance};
use orogen_plan::{Action, Basis, Change, ChangeId, Group, Invocation, Step, StepId, Trigger};

use super::draft::{Draft, Strength};
use super::groups::Groups;
use crate::planning::Planned;
use crate::program::{NodeId, Program};

pub struct Actions<'p> {
    /// In the order of the plan, for each object that triggers any.
    triggered: HashMap<(ResourceInstance, Option<DeposedKey>), Vec<Triggered<'p>>>,
    puts: BTreeMap<ChangeId, Chain>,
    deletes: BTreeMap<ChangeId, Chain>,
}

#[derive(Clone, Copy)]
struct Triggered<'p> {
    trigger: &'p Trigger,
    node: NodeId,
    step: StepId,
}

/// A put or a delete, with its actions.
struct Chain {
    first: StepId,
    /// The action just before `own`.
    guard: Option<StepId>,
    own: StepId,
    last: StepId,
}

impl<'p> Actions<'p> {
    /// Gives each invocation its step.
    pub fn new(invocations: &'p [Invocation], groups: &mut Groups<'_, '_>, draft: &mut Draft) -> Self {
        let mut triggered: HashMap<_, Vec<_>> = HashMap::default();
        for (index, invocation) in (0..).zip(invocations) {
            let step = draft.add(Step::Invoke(index));
            match invocation.basis {
                Basis::Delete { .. } => groups.use_provider(&invocation.provider, step),
                _ => groups.wait_for(invocation.group, step),
            }
            if let Some((trigger, (addr, deposed))) = invocation.trigger.as_ref().zip(invocation.object()) {
                let action = Triggered { trigger, node: invocation.group.node, step };
                triggered.entry((addr.clone(), deposed)).or_default().push(action);
            }
        }
        Self { triggered, puts: BTreeMap::new(), deletes: BTreeMap::new() }
    }

    pub fn surround_put(
        &mut self,
        id: ChangeId,
        change: &Change,
        group: Group,
        put: StepId,
        groups: &mut Groups<'_, '_>,
        draft: &mut Draft,
    ) {
        if self.triggered.is_empty() {
            return;
        }
        let chain = Chain::link(put, &self.actions_of(change, false), draft);
        if chain.guard.is_some() {
            let strength = if change.action.deletes() { Strength::ToEarlyAction } else { Strength::Hard };
            groups.start_with(group, chain.first, strength);
        }
        self.puts.insert(id, chain);
    }

    /// Returns the steps of the delete's actions.
    pub fn surround_delete(&mut self, id: ChangeId, change: &Change, delete: StepId, draft: &mut Draft) -> Vec<StepId> {
        if self.triggered.is_empty() {
            return Vec::new();
        }
        let actions = self.actions_of(change, true);
        self.deletes.insert(id, Chain::link(delete, &actions, draft));
        actions.iter().map(|action| action.step).collect()
    }

    /// The last action before the change's put.
    pub fn guard_of(&self, id: ChangeId) -> Option<StepId> {
        self.puts.get(&id)?.guard
    }

    fn actions_of(&self, change: &Change, of_destroy: bool) -> Vec<Triggered<'p>> {
        let all = self.triggered.get(&(change.addr.clone(), change.deposed)).into_iter().flatten();
        all.filter(|action| action.trigger.event.is_destroy() == of_destroy).copied().collect()
    }

    /// Makes each late delete that waits for a put wait for its actions. The bands' edges start at `first_edge`.
    pub fn hold_late_deletes(&self, first_edge: usize, draft: &mut Draft) {
        let followed = self.puts.values().filter(|put| put.last != put.own);
        let last_of: HashMap<StepId, StepId> = followed.map(|put| (put.own, put.last)).collect();
        let edges = draft.edges().skip(first_edge).filter_map(|(put, next)| Some((*last_of.get(&put)?, next)));
        for (last, next) in edges.collect::<Vec<_>>() {
            draft.soft_edge(last, next, Strength::AroundAction);
        }
    }

    /// Orders actions against the changes of other resources.
    pub fn connect(&self, program: &Program<'_>, planned: &[Planned], draft: &mut Draft) {
        let change = |id: &ChangeId| &planned[*id as usize].change;
        let (mut made, mut settled, mut removed) = (Joins::ends(), Joins::ends(), Joins::starts());
        for (id, put) in &self.puts {
            if !self.deletes.contains_key(id) {
                made.add(&change(id).addr, put.last);
            }
            if put.last != put.own {
                settled.add(&change(id).addr, put.last);
            }
        }
        for (id, delete) in &self.deletes {
            removed.add(&change(id).addr, delete.first);
        }
        // A put waits for the actions that follow what it depends on.
        for (id, put) in &self.puts {
            let Some(node) = planned[*id as usize].node else { continue };
            let (addr, dependencies) = (&change(id).addr, program.stored_dependencies(node));
            if put.guard.is_some() && self.deletes.contains_key(id) {
                settled.order(put.first, addr, dependencies, Strength::ToEarlyAction, draft);
                settled.order(put.own, addr, dependencies, Strength::AroundAction, draft);
            } else {
                settled.order(put.first, addr, dependencies, Strength::AroundAction, draft);
            }
        }
        // What an action of a delete refers to is there while it runs. Of a replacement, that is the old object.
        for id in self.deletes.keys() {
            for Triggered { node, step, .. } in self.actions_of(change(id), true) {
                let (addr, referents) = (&change(id).addr, program.stored_dependencies(node));
                made.order(step, addr, referents, Strength::ToEarlyAction, draft);
                removed.order(step, addr, referents, Strength::AroundAction, draft);
            }
        }
    }

    /// Puts the `before_create` actions of each replacement before its delete, and returns the changes where that
    /// cannot be. The draft must have no cycle, so that no order between objects gives way for an action.
    pub fn guard_replacements(&self, planned: &[Planned], draft: &mut Draft) -> Vec<ChangeId> {
        let mut guarded = HashMap::default();
        for (&id, delete) in &self.deletes {
            if planned[id as usize].change.action == Action::DeleteThenCreate
                && let Some(guard) = self.guard_of(id)
            {
                draft.soft_edge(guard, delete.first, Strength::Guard);
                guarded.insert(guard, id);
            }
        }
        if guarded.is_empty() {
            return Vec::new();
        }
        draft.resolve_cycles().lost_guards.iter().filter_map(|(guard, _)| guarded.get(guard).copied()).collect()
    }
}

impl Chain {
    fn link(own: StepId, actions: &[Triggered<'_>], draft: &mut Draft) -> Self {
        let side = |is_before| {
            actions.iter().filter(move |action| action.trigger.event.is_before() == is_before).map(|action| action.step)
        };
        let steps: Vec<_> = side(true).chain([own]).chain(side(false)).collect();
        steps.windows(2).for_each(|pair| draft.edge(pair[0], pair[1]));
        Self { first: steps[0], guard: side(true).next_back(), own, last: steps[steps.len() - 1] }
    }
}

/// Steps by their block, in one module instance and in all, that are waited for or that wait.
struct Joins<'p> {
    are_waited_for: bool,
    blocks: HashMap<(ConfigResource, Option<&'p ModuleInstance>), Vec<StepId>>,
}

impl<'p> Joins<'p> {
    fn ends() -> Self {
        Self { are_waited_for: true, blocks: HashMap::default() }
    }

    fn starts() -> Self {
        Self { are_waited_for: false, blocks: HashMap::default() }
    }

    fn add(&mut self, addr: &'p ResourceInstance, step: StepId) {
        for module in [None, Some(addr.module())] {
            self.blocks.entry((addr.config(), module)).or_default().push(step);
        }
    }

    /// Orders a step of `addr` against those of `others`. Within its own module, only the same instance counts.
    fn order(
        &mut self,
        step: StepId,
        addr: &'p ResourceInstance,
        others: &[ConfigResource],
        strength: Strength,
        draft: &mut Draft,
    ) {
        let own = addr.config();
        for other in others.iter().filter(|other| **other != own) {
            let module = (other.module == own.module).then(|| addr.module());
            let Some(steps) = self.blocks.get_mut(&(other.clone(), module)) else { continue };
            let join = if self.are_waited_for { draft.after(steps) } else { draft.before(steps) };
            // The next to ask shares it.
            *steps = vec![join];
            let (first, second) = if self.are_waited_for { (join, step) } else { (step, join) };
            draft.soft_edge(first, second, strength);
        }
    }
}
