//! `for` expressions, splats and dynamic blocks: from a part of the result to the element that gave it.

use std::rc::Rc;

use foldhash::HashMap;
use orogen_config::Dynamic;
use orogen_expr::{Bindings, evaluate};
use orogen_syntax::{Expr, For};
use orogen_value::{Kind, PathStep, Str, Type, Value, convert};

use super::{ExprId, Reading};
use crate::planning::causes::part::{Part, Pick};

/// For each key of a `for` expression's result, the element that it is made from.
pub type Origins = HashMap<PathStep, Element>;

#[derive(Clone)]
pub struct Element {
    pick: Pick,
    key: Value,
    value: Value,
}

impl Element {
    fn any() -> Self {
        Self { pick: Pick::Each, key: Value::dynamic(), value: Value::dynamic() }
    }

    fn at(collection: &Value, position: usize) -> Option<Self> {
        if let Some(fields) = collection.fields() {
            let (name, value) = fields.get(position)?.clone();
            return Some(Self { key: Value::string(name.clone()), pick: Pick::One(PathStep::Key(name)), value });
        }
        let value = collection.items()?.get(position)?.clone();
        Some(match collection.kind() {
            Kind::Set(_) => Self { pick: Pick::Each, key: value.clone(), value },
            _ => Self { pick: Pick::One(PathStep::Index(position)), key: Value::int(position as i64), value },
        })
    }
}

/// A name that stands for elements of a collection.
pub struct Bound {
    pub name: Str,
    /// `None` for a name that holds the key.
    collection: Option<Expr>,
    pick: Pick,
    /// Unknown unless one element is meant.
    value: Value,
    /// A dynamic block's iterator has the element under `value`.
    is_iterator: bool,
    is_used: bool,
}

impl Bound {
    pub fn new(name: Str, collection: Option<&Expr>, pick: Pick, value: Value) -> Self {
        Self { name, collection: collection.cloned(), pick, value, is_iterator: false, is_used: false }
    }
}

impl Reading<'_, '_> {
    pub(super) fn comprehension(&mut self, expr: &Expr, clause: &For, mut part: &[Pick]) {
        let mut element = Element::any();
        if let Some(Pick::One(step)) = part.first()
            && let Some(origins) = self.origins(expr, clause)
        {
            let step = part[0].name().map_or_else(|| step.clone(), |name| PathStep::Key(name.clone()));
            match origins.get(&step) {
                Some(origin) => element = origin.clone(),
                None => part = &[Pick::Keys],
            }
        }
        let Element { pick, key, value } = element;
        self.bound.push(Bound::new(clause.value_name.clone(), Some(&clause.collection), pick, value));
        self.bound.extend(clause.key_name.clone().map(|name| Bound::new(name, None, Pick::Each, key)));
        if part.first() != Some(&Pick::Keys) {
            self.expr(&clause.value, if clause.group { &[] } else { part.get(1..).unwrap_or_default() });
        }
        clause.key.iter().chain(&clause.condition).for_each(|expr| self.expr(expr, &[]));
        clause.key_name.iter().for_each(|_| self.unbind());
        self.unbind();
    }

    fn origins(&mut self, expr: &Expr, clause: &For) -> Option<Rc<Origins>> {
        let id = (self.scope.frame.id, expr.kind() as ExprId);
        if let Some(known) = self.cache.origins.get(&id) {
            return known.clone();
        }
        let origins = self.find_origins(clause).map(Rc::new);
        if self.is_shared(expr) {
            self.cache.origins.insert(id, origins.clone());
        }
        origins
    }

    /// `None` if keys are grouped, or a key or condition is unknown or secret.
    fn find_origins(&mut self, clause: &For) -> Option<Origins> {
        if clause.group {
            return None;
        }
        let collection = self.value(&clause.collection)?;
        let length = collection.len()?;
        self.cache.allowance -= length as isize;
        let (outer, mut origins) = (self.bindings(), Origins::default());
        for position in 0..length {
            let element = Element::at(&collection, position)?;
            let scope = Bindings::new(&outer).with(clause.value_name.clone(), element.value.clone());
            let scope = clause.key_name.iter().fold(scope, |scope, name| scope.with(name.clone(), element.key.clone()));
            let plain = |expr, ty| convert(&evaluate(expr, &scope).ok()?, ty).ok().filter(|v| v.marks().is_empty());
            if clause.condition.as_ref().map_or(Some(true), |condition| plain(condition, &Type::Bool)?.as_bool())? {
                let step = match &clause.key {
                    Some(key) => PathStep::Key(plain(key, &Type::String)?.as_str()?.into()),
                    None => PathStep::Index(origins.len()),
                };
                origins.insert(step, element);
            }
        }
        Some(origins)
    }

    /// For the block at `position` among those that `dynamic` makes, or for all of them.
    pub(super) fn bind_iterator(&mut self, dynamic: &Dynamic, position: Option<usize>) {
        let element = position.and_then(|position| Element::at(&self.value(&dynamic.for_each)?, position));
        let Element { pick, key, value } = element.unwrap_or_else(Element::any);
        let value = Value::object([("key".into(), key), ("value".into(), value)]);
        let bound = Bound::new(dynamic.iterator.clone(), Some(&dynamic.for_each), pick, value);
        self.bound.push(Bound { is_iterator: true, ..bound });
    }

    pub(super) fn bindings(&self) -> Bindings<'_> {
        self.bound
            .iter()
            .fold(Bindings::new(&self.scope), |scope, bound| scope.with(bound.name.clone(), bound.value.clone()))
    }

    /// A collection whose elements were not read still decides how many results there are.
    pub(super) fn unbind(&mut self) {
        if let Some(Bound { collection: Some(collection), pick, is_used: false, .. }) = self.bound.pop() {
            self.collection(&collection, if pick == Pick::Each { vec![Pick::Keys] } else { pick.then(&[Pick::Keys]) });
        }
    }

    /// Reads a part of what a bound name stands for. False if the name is not bound.
    pub(super) fn element_of(&mut self, name: &str, part: &[Pick]) -> bool {
        let Some(position) = self.bound.iter().rposition(|bound| bound.name == name) else { return false };
        let mut inner = self.bound.split_off(position);
        let bound = &mut inner[0];
        let part = match part.first().and_then(Pick::name) {
            Some(name) if bound.is_iterator => (name == "value").then(|| &part[1..]),
            _ => Some(part),
        };
        if let Some((collection, part)) = bound.collection.as_ref().zip(part) {
            self.collection(collection, bound.pick.then(part));
            bound.is_used = true;
        }
        self.bound.append(&mut inner);
        true
    }

    fn collection(&mut self, collection: &Expr, part: Part) {
        if self.collections_read.insert((collection.kind(), part.clone())) {
            self.expr(collection, &part);
        }
    }
}
