//! Refreshes objects before the walk reaches them, in slots that would stay empty.
//!
//! An early read only keeps the provider's answers, and the walk uses them where it would have called. One that fails
//! leaves nothing, and so is repeated in order. A provider is still configured when the walk first needs it: by then a
//! data source may have written its settings.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;

use foldhash::HashMap;
use orogen_addr::{InstanceKey, Mode, ProviderConfig, ProviderSource, ResourceInstance};

use super::Planner;
use crate::calls::Handle;
use crate::objects::RemoteAnswer;
use crate::program::{Kind, NodeId, Program};

/// A stored object that the walk will refresh.
pub struct Unread {
    addr: ResourceInstance,
    pub node: NodeId,
}

enum Progress {
    UnderWay,
    Answered {
        upgrade: Option<RemoteAnswer>,
        read: Box<RemoteAnswer>,
    },
    /// The walk has got there.
    Reached,
}

type ByProvider = Vec<(ProviderConfig, VecDeque<Unread>)>;

#[derive(Default)]
pub struct ReadAhead {
    /// In the order of the graph. Listed when a slot first stays empty.
    unread: OnceCell<RefCell<ByProvider>>,
    progress: RefCell<HashMap<ResourceInstance, Progress>>,
}

impl ReadAhead {
    /// The next object to read, of a provider that `has_room`. `is_refreshed` says which the walk will.
    pub fn next(
        &self,
        planner: &Planner<'_, '_>,
        is_refreshed: &dyn Fn(&ResourceInstance) -> bool,
        has_room: &dyn Fn(&ProviderSource) -> bool,
    ) -> Option<Unread> {
        let mut unread = self.unread.get_or_init(|| RefCell::new(list(planner, is_refreshed))).borrow_mut();
        let mut progress = self.progress.borrow_mut();
        for (provider, objects) in unread.iter_mut() {
            if objects.is_empty() || !has_room(&provider.source) || !planner.objects.is_configured(provider) {
                continue;
            }
            if let Some(next) = std::iter::from_fn(|| objects.pop_front()).find(|it| !progress.contains_key(&it.addr)) {
                progress.insert(next.addr.clone(), Progress::UnderWay);
                return Some(next);
            }
        }
        None
    }

    pub async fn read(&self, planner: &Planner<'_, '_>, unread: Unread) {
        let answered = answers(planner, &unread).await;
        self.progress.borrow_mut().insert(unread.addr, answered.unwrap_or(Progress::Reached));
    }

    pub fn is_under_way(&self, addr: &ResourceInstance) -> bool {
        matches!(self.progress.borrow().get(addr), Some(Progress::UnderWay))
    }

    /// No early read starts after this.
    pub fn reach(&self, addr: &ResourceInstance) {
        self.progress.borrow_mut().entry(addr.clone()).or_insert(Progress::Reached);
    }

    pub fn take_upgrade(&self, handle: &Handle) -> Option<RemoteAnswer> {
        match self.progress.borrow_mut().get_mut(&handle.addr) {
            Some(Progress::Answered { upgrade, .. }) if handle.deposed.is_none() => upgrade.take(),
            _ => None,
        }
    }

    pub fn take_read(&self, handle: &Handle) -> Option<RemoteAnswer> {
        let mut progress = self.progress.borrow_mut();
        let entry = progress.get_mut(&handle.addr).filter(|_| handle.deposed.is_none())?;
        match std::mem::replace(entry, Progress::Reached) {
            Progress::Answered { read, .. } => Some(*read),
            _ => None,
        }
    }
}

async fn answers(planner: &Planner<'_, '_>, Unread { addr, node }: &Unread) -> Option<Progress> {
    let Planner { eval, objects, moved, .. } = planner;
    let (_, binding) = eval.program.resource(*node)?;
    let handle = objects.handle(addr, &binding.provider.addr, InstanceKey::None, Some(binding)).await.ok()?;
    let upgrade = objects.upgrade(&handle, moved.state.object(addr, None)?, moved.other_type(addr)).await;
    if upgrade.1.has_errors() || eval.run.may_continue().is_err() {
        return None;
    }
    let read = objects.refresh(&handle, upgrade.0.clone()?).await;
    (read.0.is_some() && !read.1.has_errors())
        .then_some(Progress::Answered { upgrade: Some(upgrade), read: Box::new(read) })
}

/// An object whose block is gone waits only for its provider anyway.
fn list(planner: &Planner<'_, '_>, is_refreshed: &dyn Fn(&ResourceInstance) -> bool) -> ByProvider {
    let Planner { eval, options, selection, moved, prior, .. } = planner;
    let (program, mut lists) = (eval.program, ByProvider::new());
    if options.skip_refresh || options.minimal_refresh || eval.run.engine.harness.is_some() {
        return lists;
    }
    let (kept_in_order, mut positions) = (kept_in_order(program), HashMap::default());
    for &node in program.order.iter().filter(|&&node| selection.includes_node(node) && !kept_in_order[node as usize]) {
        let (Some((block, binding)), Some(stored)) = (program.resource(node), prior.stored_of.get(&node)) else {
            continue;
        };
        let provider = &binding.provider;
        if block.addr.mode != Mode::Managed
            || provider.addr.source.is_builtin()
            || provider.block.is_some_and(|it| it.for_each.is_some())
        {
            continue;
        }
        let position = *positions.entry(&provider.addr).or_insert_with(|| {
            lists.push((provider.addr.clone(), VecDeque::new()));
            lists.len() - 1
        });
        for &resource in stored {
            let current = moved.state.resources[resource].instances.iter().filter(|(_, it)| it.current.is_some());
            let addresses = current.map(|(key, _)| resource.instance(key.clone())).filter(|addr| is_refreshed(addr));
            lists[position].1.extend(addresses.map(|addr| Unread { addr, node }));
        }
    }
    lists
}

/// For each node: whether it comes after a `depends_on` that leads to a data source or an ephemeral resource. That may
/// open the tunnel through which the object is reached.
fn kept_in_order(program: &Program<'_>) -> Vec<bool> {
    let (mut leads_to_read, mut kept) = (vec![false; program.nodes.len()], vec![false; program.nodes.len()]);
    for &id in &program.order {
        let node = program.node(id);
        let inputs = || node.dependencies.iter().map(|dependency| dependency.node);
        let is_provider = |input: NodeId| matches!(program.node(input).kind, Kind::Provider(_));
        leads_to_read[id as usize] = node.is_resource(Mode::Data)
            || node.is_resource(Mode::Ephemeral)
            || inputs().any(|it| leads_to_read[it as usize]);
        kept[id as usize] = node.explicit.iter().any(|&named| leads_to_read[named as usize])
            || inputs().any(|input| kept[input as usize] && !is_provider(input));
    }
    kept
}
