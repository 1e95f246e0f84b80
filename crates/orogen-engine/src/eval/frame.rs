//! The values of one module instance.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use orogen_addr::{InstanceKey, ModuleInstance};
use orogen_config::{ModuleId, Repetition};
use orogen_plan::{FrameId, Group};
use orogen_value::{Type, Value};

use super::Repeat;
use super::repetition::MAX_INSTANCES_PER_BLOCK;
use crate::program::NodeId;

pub struct Frame {
    pub id: FrameId,
    pub module: ModuleId,
    pub parent: Option<FrameId>,
    pub addr: ModuleInstance,
    pub key: InstanceKey,
    first_node: NodeId,
    slots: Box<[OnceCell<Slot>]>,
}

enum Slot {
    Value(Value),
    Instances(Box<Instances>),
}

impl Frame {
    pub(super) fn new(
        id: FrameId,
        module: ModuleId,
        parent: Option<FrameId>,
        addr: ModuleInstance,
        key: InstanceKey,
        nodes: Range<NodeId>,
    ) -> Self {
        Self { id, module, parent, addr, key, first_node: nodes.start, slots: nodes.map(|_| OnceCell::new()).collect() }
    }

    fn slot(&self, node: NodeId) -> &OnceCell<Slot> {
        &self.slots[(node - self.first_node) as usize]
    }

    pub fn group(&self, node: NodeId) -> Group {
        Group { frame: self.id, node }
    }

    pub fn known_value(&self, node: NodeId) -> Option<&Value> {
        match self.slot(node).get() {
            Some(Slot::Value(value)) => Some(value),
            _ => None,
        }
    }

    pub fn value(&self, node: NodeId) -> Value {
        self.known_value(node).cloned().unwrap_or_else(Value::dynamic)
    }

    pub fn set_value(&self, node: NodeId, value: Value) {
        self.slot(node).get_or_init(|| Slot::Value(value));
    }

    pub fn instances(&self, node: NodeId) -> Option<&Instances> {
        match self.slot(node).get() {
            Some(Slot::Instances(instances)) => Some(instances),
            _ => None,
        }
    }

    /// The `count` and `each` of one instance of a block, if the block has it.
    pub fn repeat(&self, node: NodeId, key: &InstanceKey) -> Option<Repeat> {
        let instances = self.instances(node)?;
        Some(instances.repeat(instances.position(key)?))
    }

    pub fn set_instances(&self, node: NodeId, instances: Instances) {
        self.slot(node).get_or_init(|| Slot::Instances(Box::new(instances)));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// One instance, or none when `enabled` is false.
    Single,
    Count,
    ForEach,
}

impl From<&Repetition> for Shape {
    fn from(repetition: &Repetition) -> Self {
        match repetition {
            Repetition::Single | Repetition::Enabled(_) => Self::Single,
            Repetition::Count(_) => Self::Count,
            Repetition::ForEach(_) => Self::ForEach,
        }
    }
}

impl Shape {
    /// A tuple or object of the values whose keys suit the shape, with `gap` for a skipped index.
    pub(super) fn collect<'k>(
        self,
        values: impl Iterator<Item = (&'k InstanceKey, Value)>,
        gap: &Value,
    ) -> Option<Value> {
        match self {
            Self::Single => None,
            Self::Count => {
                let mut items = Vec::new();
                for (key, value) in values {
                    if let InstanceKey::Int(index @ ..MAX_INSTANCES_PER_BLOCK) = *key {
                        items.resize(items.len().max(index + 1), gap.clone());
                        items[index] = value;
                    }
                }
                Some(Value::tuple(items))
            }
            Self::ForEach => Some(Value::object(values.filter_map(|(key, value)| match key {
                InstanceKey::Str(name) => Some((name.clone(), value)),
                _ => None,
            }))),
        }
    }
}

/// How the instances that a partial plan leaves differ from those that are declared.
pub(super) struct Departures {
    /// Sorted.
    pub missing: Vec<InstanceKey>,
    pub surplus: Vec<(InstanceKey, Value)>,
    pub gap: Value,
}

/// The instances of a resource, action or module call in one module instance.
pub struct Instances {
    pub shape: Shape,
    /// Sorted.
    pub keys: Vec<InstanceKey>,
    /// The `each.value` of each key; empty without `for_each`.
    each: Vec<Value>,
    values: RefCell<Vec<Value>>,
    /// Built once, so that `a[i]` costs nothing more for each further `i`.
    whole: RefCell<Option<Value>>,
    departures: OnceCell<Box<Departures>>,
    /// The whole block as a state has it, whatever instances the configuration declares.
    pub(super) stored: OnceCell<Value>,
}

impl Instances {
    pub fn new(shape: Shape, keys: Vec<InstanceKey>, each: Vec<Value>) -> Self {
        let (values, whole, departures, stored) = Default::default();
        Self { shape, keys, each, values, whole, departures, stored }
    }

    pub fn position(&self, key: &InstanceKey) -> Option<usize> {
        match (self.shape, key) {
            (Shape::Count, InstanceKey::Int(index)) => (*index < self.keys.len()).then_some(*index),
            _ => self.keys.binary_search(key).ok(),
        }
    }

    pub fn repeat(&self, position: usize) -> Repeat {
        Repeat::of(&self.keys[position], self.each.get(position).cloned())
    }

    pub fn value(&self, position: usize) -> Value {
        self.values.borrow().get(position).cloned().unwrap_or_else(Value::dynamic)
    }

    pub fn set_value(&self, position: usize, value: Value) {
        let mut values = self.values.borrow_mut();
        values.resize_with(self.keys.len(), Value::dynamic);
        values[position] = value;
        self.whole.take();
    }

    /// The value of a reference to the whole block.
    pub fn whole(&self) -> Value {
        let build = || self.remaining().unwrap_or_else(|| self.gather(|position| self.value(position)));
        self.whole.borrow_mut().get_or_insert_with(build).clone()
    }

    pub(super) fn depart(&self, departures: Departures) {
        self.departures.get_or_init(|| Box::new(departures));
    }

    /// Whether a declared instance does not exist, and this walk will not create it.
    pub(super) fn lacks(&self, position: usize) -> bool {
        let is_missing = |departures: &Departures| departures.missing.binary_search(&self.keys[position]).is_ok();
        self.departures.get().is_some_and(|departures| is_missing(departures))
            || (self.stored.get().is_some() && !self.value(position).is_known())
    }

    fn remaining(&self) -> Option<Value> {
        let Departures { missing, surplus, gap } = &**self.departures.get()?;
        let declared = self.keys.iter().enumerate().filter(|(_, key)| missing.binary_search(key).is_err());
        let declared = declared.map(|(position, key)| (key, self.value(position)));
        self.shape.collect(declared.chain(surplus.iter().map(|(key, value)| (key, value.clone()))), gap)
    }

    /// One value for each instance, in the form that the block's repetition calls for.
    pub fn gather(&self, value: impl Fn(usize) -> Value) -> Value {
        match self.shape {
            Shape::Single if self.keys.is_empty() => Value::null(Type::Dynamic),
            Shape::Single => value(0),
            Shape::Count => Value::tuple((0..self.keys.len()).map(value).collect()),
            Shape::ForEach => Value::object(self.keys.iter().enumerate().filter_map(|(position, key)| match key {
                InstanceKey::Str(name) => Some((name.clone(), value(position))),
                _ => None,
            })),
        }
    }
}
