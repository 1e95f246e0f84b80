//! Visiting and rebuilding the parts of a value.

use crate::container::position_of;
use crate::{Kind, Path, PathStep, Str, Value};

impl Value {
    /// The part at a path. It does not inherit the marks of its containers.
    pub fn at(&self, path: &[PathStep]) -> Option<&Value> {
        path.iter().try_fold(self, |value, step| match step {
            PathStep::Attr(key) | PathStep::Key(key) => value.get(key),
            PathStep::Index(index) => value.items()?.get(*index),
        })
    }

    /// This value with the part at a path replaced, or `None` if there is no such part.
    pub fn replace_at(&self, path: &[PathStep], replacement: Value) -> Option<Value> {
        let Some((step, rest)) = path.split_first() else { return Some(replacement) };
        let target = self.position(step)?;
        let replaced = self.children().nth(target)?.replace_at(rest, replacement)?;
        Some(self.map_children(|position, child| if position == target { &replaced } else { child }.clone()))
    }

    /// Visits parents before their elements. Returning false skips the elements of that part.
    pub fn walk(&self, mut visit: impl FnMut(&[PathStep], &Value) -> bool) {
        self.walk_from(&mut Path::new(), &mut visit);
    }

    fn walk_from(&self, path: &mut Path, visit: &mut dyn FnMut(&[PathStep], &Value) -> bool) {
        if visit(path, self) {
            for (position, child) in self.children().enumerate() {
                path.push(self.step_to(position));
                child.walk_from(path, visit);
                path.pop();
            }
        }
    }

    /// Rebuilds the value from the leaves up: `change` sees each container with its elements already changed.
    pub fn transform(&self, mut change: impl FnMut(&[PathStep], Value) -> Value) -> Value {
        self.transform_from(&mut Path::new(), &mut change)
    }

    fn transform_from(&self, path: &mut Path, change: &mut dyn FnMut(&[PathStep], Value) -> Value) -> Value {
        let rebuilt = self.map_children(|position, child| {
            path.push(self.step_to(position));
            let changed = child.transform_from(path, change);
            path.pop();
            changed
        });
        change(path, rebuilt)
    }

    /// The same container, marks included, with each element changed. `change` also gets its position.
    ///
    /// The new elements of a list, set or map must share one type.
    pub fn map_children(&self, mut change: impl FnMut(usize, &Value) -> Value) -> Value {
        if self.len().unwrap_or(0) == 0 {
            return self.clone();
        }
        let mut changed = self.children().enumerate().map(|(position, child)| change(position, child));
        let mut entries = |fields: &[(Str, Value)]| -> Vec<_> {
            fields.iter().map(|(key, _)| key.clone()).zip(&mut changed).collect()
        };
        let collection_of = |elements: &mut dyn Iterator<Item = &Value>| match elements
            .map(Value::type_ref)
            .find(|ty| !ty.is_dynamic())
        {
            Some(ty) if Some(ty) != self.type_ref().element() => self.type_ref().map_element(|_| ty.clone()),
            _ => self.ty(),
        };
        let rebuilt = match &self.kind {
            Kind::Object(fields) => Value::sorted_object(entries(fields)),
            Kind::Map(fields) => {
                let entries = entries(fields);
                Value::sorted_map(&collection_of(&mut entries.iter().map(|(_, value)| value)), entries)
            }
            Kind::Tuple(_) => Value::tuple(changed.collect()),
            _ => {
                let items: Vec<Value> = changed.collect();
                Value::sequence(&collection_of(&mut items.iter()), items)
            }
        };
        rebuilt.into_marked(self.marks)
    }

    /// The position among the children that a step leads to.
    pub(crate) fn position(&self, step: &PathStep) -> Option<usize> {
        match step {
            PathStep::Attr(key) | PathStep::Key(key) => position_of(self.fields()?, key),
            PathStep::Index(index) => (*index < self.items()?.len()).then_some(*index),
        }
    }

    /// The step that leads to the child at an existing position.
    pub(crate) fn step_to(&self, position: usize) -> PathStep {
        match &self.kind {
            Kind::Object(fields) => PathStep::Attr(fields[position].0.clone()),
            Kind::Map(fields) => PathStep::Key(fields[position].0.clone()),
            _ => PathStep::Index(position),
        }
    }
}
