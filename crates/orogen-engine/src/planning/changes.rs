//! The changes found so far, and look-ups among them.

use foldhash::HashMap;
use orogen_addr::{InstanceKey, ProviderConfig, ResourceInstance};
use orogen_config::ModuleId;
use orogen_plan::{Action, Change, Group};
use orogen_value::{Path, Value};

use crate::eval::{Frame, Instance};
use crate::program::{Blockers, NodeId, Program};

/// A change, with what ordering needs to know of it.
pub struct Planned {
    pub change: Change,
    /// The instance's block, if that still exists.
    pub node: Option<NodeId>,
    /// Set when the configuration declares the instance.
    pub group: Option<Group>,
}

#[derive(Default)]
pub struct Changes {
    pub planned: Vec<Planned>,
    /// Data sources that leave the state in a destroy.
    pub discarded: Vec<ResourceInstance>,
    /// For each module, an object in or below it that goes because its block has.
    pub leaving: HashMap<ModuleId, ResourceInstance>,
    /// Indexes into `planned`, for the changes of configured instances that are not no-ops.
    acting: HashMap<Group, HashMap<InstanceKey, usize>>,
    /// For each block, an instance that is about to change: anywhere, and by module instance.
    pending: HashMap<NodeId, (ResourceInstance, HashMap<orogen_addr::ModuleInstance, ResourceInstance>)>,
    answers: HashMap<(Group, Path), Option<ResourceInstance>>,
}

/// A change that does nothing, for the caller to fill in.
pub fn no_change(addr: ResourceInstance, provider: &ProviderConfig, provider_key: InstanceKey, value: Value) -> Change {
    Change {
        addr,
        moved_from: None,
        deposed: None,
        provider: provider.clone(),
        provider_key,
        action: Action::NoOp,
        reason: None,
        before: value.clone(),
        after: value,
        planned_identity: None,
        replace_paths: Vec::new(),
        private: Vec::new(),
        importing: None,
        causes: Vec::new(),
    }
}

impl Changes {
    pub fn add_configured(&mut self, instance: &Instance<'_>, change: Change) {
        let group = instance.frame.group(instance.node);
        if change.action != Action::NoOp {
            self.acting.entry(group).or_default().insert(change.addr.key.clone(), self.planned.len());
        }
        self.add(Planned { change, node: Some(instance.node), group: Some(group) });
    }

    pub fn add(&mut self, planned: Planned) {
        if planned.change.action != Action::NoOp
            && let Some(node) = planned.node
        {
            self.note_pending(node, &planned.change.addr);
        }
        self.planned.push(planned);
    }

    /// The least address is kept, so that the plan does not depend on which provider call ended first.
    pub fn note_pending(&mut self, node: NodeId, addr: &ResourceInstance) {
        let (anywhere, by_module) = self.pending.entry(node).or_insert_with(|| (addr.clone(), HashMap::default()));
        for least in [anywhere, by_module.entry(addr.module().clone()).or_insert_with(|| addr.clone())] {
            if addr < least {
                *least = addr.clone();
            }
        }
    }

    /// An instance among `blockers` that is about to change. In the module of `frame`, only that instance counts.
    pub fn pending_among(&self, program: &Program<'_>, blockers: &Blockers, frame: &Frame) -> Option<ResourceInstance> {
        let changing = blockers.resources.iter().find_map(|&node| {
            let (anywhere, by_module) = self.pending.get(&node)?;
            if program.node(node).module == frame.module { by_module.get(&frame.addr) } else { Some(anywhere) }
        });
        changing.or_else(|| blockers.modules.iter().find_map(|module| self.leaving.get(module))).cloned()
    }

    /// The change of one configured instance, unless it is a no-op.
    pub fn of_instance(&self, group: Group, key: &InstanceKey) -> Option<&Change> {
        Some(&self.planned[*self.acting.get(&group)?.get(key)?].change)
    }

    /// The first change of a finished group that passes a test of the attribute at `path`. The answer is kept, since
    /// every instance of a dependent block asks.
    pub fn first_in_group(
        &mut self,
        group: Group,
        path: &Path,
        test: impl Fn(&&Change) -> bool,
    ) -> Option<ResourceInstance> {
        let question = (group, path.clone());
        if !self.answers.contains_key(&question) {
            let changes = self.acting.get(&group).into_iter().flatten().map(|(_, &index)| &self.planned[index].change);
            let first = changes.filter(test).map(|change| &change.addr).min().cloned();
            self.answers.insert(question.clone(), first);
        }
        self.answers[&question].clone()
    }
}
