//! Which of the objects that an apply puts are stored with `create_before_destroy`.
//!
//! As in the peers, only an instance that is put or checked forces it on what it depends on. A reference with a literal
//! key forces that instance alone, and one between resources stays in their module instance.

use foldhash::HashSet;
use orogen_addr::InstanceKey;
use orogen_plan::{Action, Change, FrameId, Group};

use crate::eval::Instance;
use crate::program::{NodeId, Program};

/// A node, in one module instance or all, with one of its keys or all.
type Reach = (NodeId, Option<FrameId>, Option<InstanceKey>);

pub struct Forced(HashSet<Reach>);

impl Forced {
    pub fn new<'c>(program: &Program<'_>, puts: impl Iterator<Item = (&'c Change, Group)>) -> Self {
        let (mut keys_put, mut unvisited) = (HashSet::default(), Vec::new());
        for (change, group) in puts {
            keys_put.insert((group.node, &change.addr.key));
            if change.action == Action::CreateThenDelete || program.node(group.node).asks_create_before_destroy() {
                unvisited.push((group.node, Some(group.frame)));
            }
        }
        let (mut visited, mut forced) = (HashSet::default(), HashSet::default());
        while let Some((id, frame)) = unvisited.pop() {
            if !visited.insert((id, frame)) {
                continue;
            }
            let node = program.node(id);
            for dependency in &node.dependencies {
                let other = program.node(dependency.node);
                let stays = node.resource().is_some() && other.resource().is_some() && node.module == other.module;
                let frame = if stays { frame } else { None };
                let key = dependency.key.clone().filter(|key| keys_put.contains(&(dependency.node, key)));
                forced.insert((dependency.node, frame, key));
                unvisited.push((dependency.node, frame));
            }
        }
        Self(forced)
    }

    pub fn includes(&self, instance: &Instance<'_>) -> bool {
        let is_forced = |frame, key: Option<&InstanceKey>| self.0.contains(&(instance.node, frame, key.cloned()));
        let frames = [None, Some(instance.frame.id)];
        frames.into_iter().any(|frame| is_forced(frame, None) || is_forced(frame, Some(&instance.addr.key)))
    }
}
