//! Values that come from a state, for what a walk does not plan.

use orogen_addr::ResourceInstance;
use orogen_provider::Schema;
use orogen_state::{Object, State};
use orogen_value::Value;

use super::frame::Departures;
use super::{Evaluation, Frame, Instance, Phase, Shape, mark_sensitive};
use crate::calls;
use crate::program::NodeId;

impl<'r> Evaluation<'r> {
    /// Gives the instance the value that `state` has for it, if it has one.
    pub fn recall(&self, instance: &Instance<'r>, state: &State) {
        if let Some(object) = state.object(&instance.addr, None) {
            self.publish(instance, stored_value(object, &instance.binding.schema));
        }
    }

    /// Gives a managed resource the instances that `state` has, in place of those that its block declares.
    pub fn recall_whole(&self, frame: &Frame, node: NodeId, state: &State) {
        let Some((block, binding)) = self.program.resource(node) else { return };
        let stored =
            state.resources.get(&block.addr.absolute(&frame.addr)).into_iter().flat_map(|resource| &resource.instances);
        let values = stored
            .filter_map(|(key, instance)| Some((key, stored_value(instance.current.as_deref()?, &binding.schema))));
        let Some(whole) = Shape::from(&block.repetition).collect(values, &gap(&binding.schema)) else { return };
        self.lacks_instances.set(true);
        let is_missing = |instance: Instance<'r>| state.object(&instance.addr, None).is_none();
        if self.phase != Phase::Inspect && self.instances(&self.frame(frame.id), node).any(is_missing) {
            self.incomplete.borrow_mut().insert(node);
        }
        match frame.instances(node) {
            Some(instances) => drop(instances.stored.set(whole)),
            None => frame.set_value(node, whole),
        }
    }

    /// Whether the node's value comes from a resource that lacks some of its declared instances in a refresh.
    pub(super) fn rests_on_incomplete(&self, node: NodeId) -> bool {
        let incomplete = self.incomplete.borrow();
        self.program.upstream_resources(node).iter().any(|resource| incomplete.contains(resource))
    }

    /// In a partial plan, a reference to a whole block gives the instances that will exist: not those that are
    /// declared and left uncreated, but those that are no longer declared and left undestroyed.
    pub fn recall_unplanned(
        &self,
        frame: &Frame,
        node: NodeId,
        state: &State,
        is_planned: impl Fn(&ResourceInstance) -> bool,
    ) {
        let (Some((block, binding)), Some(instances)) = (self.program.resource(node), frame.instances(node)) else {
            return;
        };
        let resource = block.addr.absolute(&frame.addr);
        let mut departures = Departures { missing: Vec::new(), surplus: Vec::new(), gap: gap(&binding.schema) };
        for key in &instances.keys {
            let addr = resource.instance(key.clone());
            if !is_planned(&addr) && state.object(&addr, None).is_none() {
                departures.missing.push(addr.key);
            }
        }
        for (key, instance) in state.resources.get(&resource).into_iter().flat_map(|stored| &stored.instances) {
            let stays = instances.position(key).is_none() && !is_planned(&resource.instance(key.clone()));
            if stays && let Some(object) = &instance.current {
                departures.surplus.push((key.clone(), stored_value(object, &binding.schema)));
            }
        }
        // A module instance that the plan passes by keeps unknown instances, so that its expressions cannot fail.
        let is_passed_by = frame.parent.is_some() && departures.missing.len() == instances.keys.len();
        if !departures.surplus.is_empty() || !(departures.missing.is_empty() || is_passed_by) {
            self.lacks_instances.set(true);
            instances.depart(departures);
        }
    }
}

pub fn stored_value(object: &Object, schema: &Schema) -> Value {
    mark_sensitive(&schema.block, &calls::decode(object, schema), &[])
}

fn gap(schema: &Schema) -> Value {
    Value::unknown(schema.block.implied_type().clone())
}
