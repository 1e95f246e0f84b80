//! Evaluates a node. Every walk does so here, and differs from the others only in its [`Source`].

use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_config::{Repetition, Resource};

use super::{Evaluation, Frame, Instances, Phase};
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

/// Where a walk gets the instances of its blocks, and their values.
pub trait Source {
    /// What is left to do for an instance whose value takes a provider call.
    type Work;

    /// The instances of a resource, action or module call. With `None`, they read as unknown.
    fn instances(&self, frame: &Rc<Frame>, node: NodeId, repetition: &Repetition) -> Outcome<Option<Instances>>;

    /// Gives each instance of a resource its value, or adds the work that will.
    fn values(&self, frame: &Rc<Frame>, node: NodeId, block: &Resource, work: &mut Vec<Self::Work>) -> Outcome;
}

impl Evaluation<'_> {
    /// Evaluates a node in some instances of its module. What it depends on must be done.
    pub fn evaluate<S: Source>(&self, node: NodeId, frames: &[Rc<Frame>], source: &S) -> Outcome<Vec<S::Work>> {
        let (mut work, mut outcome) = (Vec::new(), Ok(()));
        for frame in frames {
            match self.evaluate_in(frame, node, source, &mut work) {
                Ok(()) => {}
                Err(failed) if self.program.node(node).binding.is_some() => return Err(failed),
                // Each instance of a module may be given a wrong value of its own.
                Err(failed) => outcome = Err(failed),
            }
        }
        outcome.map(|()| work)
    }

    /// Evaluates the `wanted` nodes one after another, with a source that calls no provider. One that fails is unknown.
    pub fn evaluate_in_order(&self, wanted: impl Fn(NodeId) -> bool, source: &impl Source<Work = ()>) {
        for &node in self.program.order.iter().filter(|&&node| wanted(node)) {
            let _ = self.evaluate(node, &self.frames_of(self.program.node(node).module), source);
        }
    }

    fn evaluate_in<S: Source>(&self, frame: &Rc<Frame>, id: NodeId, source: &S, work: &mut Vec<S::Work>) -> Outcome {
        let node = self.program.node(id);
        if let Some(repetition) = node.repetition()
            && let Some(instances) = source.instances(frame, id, repetition)?
        {
            frame.set_instances(id, instances);
        }
        match node.kind {
            Kind::Resource(block) => source.values(frame, id, block, work),
            // A walk that follows a plan starts with the plan's frames.
            Kind::Expand { child, .. } if self.children(frame.id, child).is_empty() => {
                let keys = match frame.instances(id) {
                    Some(instances) => &instances.keys[..],
                    None if self.phase == Phase::Validate => &[InstanceKey::None],
                    None => &[],
                };
                keys.iter().for_each(|key| self.add_frame(child, Some(frame.id), key.clone()));
                Ok(())
            }
            _ => self.evaluate_named(frame, id),
        }
    }
}
