//! The order of a plan: steps and the edges between them. Apply runs these and derives nothing.

use orogen_addr::InstanceKey;

use crate::{BlockIndex, ModuleIndex};

/// An index into [`Steps::steps`].
pub type StepId = u32;
/// An index into [`crate::Plan::changes`].
pub type ChangeId = u32;
/// An index into [`Steps::frames`].
pub type FrameId = u32;

/// One instance of a module. The root is first, and parents come before their children.
#[derive(Debug, Clone)]
pub struct Frame {
    pub module: ModuleIndex,
    pub parent: Option<FrameId>,
    pub key: InstanceKey,
}

/// One block in one module instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Group {
    pub frame: FrameId,
    pub node: BlockIndex,
}

/// The instances that a resource or module call was planned with.
#[derive(Debug, Clone)]
pub struct Expansion {
    pub group: Group,
    /// `None` when they are unknown, or were left out of the plan.
    pub keys: Option<Vec<InstanceKey>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Works out a group's value; for a resource or module call, its `for_each` values.
    Evaluate(Group),
    /// Creates, updates or reads. Before a late delete, it deposes the old object.
    Put(ChangeId, Group),
    Delete(ChangeId),
    Forget(ChangeId),
    /// Drops a data source from the state: an index into [`crate::Plan::discarded`].
    Discard(u32),
    /// Checks the conditions of an unchanged instance.
    Check(ChangeId, Group),
    /// Runs an action: an index into [`crate::Plan::invocations`].
    Invoke(u32),
    /// Does nothing, so that n steps wait for m others with n + m edges.
    Join,
}

#[derive(Debug, Clone, Default)]
pub struct Steps {
    pub frames: Vec<Frame>,
    pub expansions: Vec<Expansion>,
    pub steps: Vec<Step>,
    /// `(a, b)`: `a` ends before `b` begins.
    pub edges: Vec<(StepId, StepId)>,
}
