//! The storage of lists, sets, tuples, maps and objects.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::{Kind, Marks, PathError, Str, Type, Value, set_order, text};

/// Facts about a container's contents, gathered when it is built so that asking costs nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    pub has_unknown: bool,
    pub marks: Marks,
    pub nesting: u16,
    pub weight: u32,
}

impl Summary {
    fn of<'a>(children: impl Iterator<Item = &'a Value>) -> Summary {
        let mut summary = Summary { nesting: 1, ..Summary::default() };
        for child in children {
            let inner = child.summary();
            summary.has_unknown |= inner.has_unknown;
            summary.marks |= child.marks | inner.marks;
            summary.nesting = summary.nesting.max(inner.nesting.saturating_add(1));
            summary.weight = summary.weight.saturating_add(inner.weight).saturating_add(1);
        }
        summary
    }
}

/// The elements of a list, set or tuple.
pub struct Seq {
    items: Box<[Value]>,
    /// Set from the start for a list or set, and on first use for a tuple.
    ty: OnceLock<Type>,
    pub(crate) summary: Summary,
}

impl Seq {
    fn new(items: Vec<Value>, ty: OnceLock<Type>) -> Arc<Seq> {
        Arc::new(Seq { summary: Summary::of(items.iter()), items: items.into(), ty })
    }

    pub(crate) fn ty(&self) -> &Type {
        self.ty.get_or_init(|| Type::tuple(self.items.iter().map(Value::ty)))
    }
}

impl Deref for Seq {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

/// The entries of a map or object, sorted by key.
pub struct Fields {
    entries: Box<[(Str, Value)]>,
    /// Set from the start for a map, and on first use for an object.
    ty: OnceLock<Type>,
    pub(crate) summary: Summary,
}

impl Fields {
    fn new(entries: Vec<(Str, Value)>, ty: OnceLock<Type>) -> Arc<Fields> {
        Arc::new(Fields { summary: Summary::of(entries.iter().map(|(_, value)| value)), entries: entries.into(), ty })
    }

    pub(crate) fn ty(&self) -> &Type {
        self.ty.get_or_init(|| Type::object(self.entries.iter().map(|(name, value)| (name.clone(), value.ty()))))
    }

    /// The type, if having it takes no work.
    pub(crate) fn ready_type(&self) -> Option<&Type> {
        self.ty.get()
    }
}

impl Deref for Fields {
    type Target = [(Str, Value)];

    fn deref(&self) -> &[(Str, Value)] {
        &self.entries
    }
}

impl Value {
    /// A list of items that all have one type. Where `element` is `Dynamic`, the items decide.
    pub fn list(element: Type, items: Vec<Value>) -> Value {
        Value::sequence(&Type::list(element), items)
    }

    /// A set: the items are sorted, duplicates go, and their marks move to the set.
    pub fn set(element: Type, items: Vec<Value>) -> Value {
        Value::sequence(&Type::set(element), items)
    }

    /// A map. Of two entries with one key, the later wins.
    pub fn map(element: Type, entries: impl IntoIterator<Item = (Str, Value)>) -> Value {
        Value::sorted_map(&Type::map(element), normalized(entries))
    }

    pub fn tuple(items: Vec<Value>) -> Value {
        Kind::Tuple(Seq::new(items, OnceLock::new())).into()
    }

    /// An object. Of two attributes with one name, the later wins.
    pub fn object(attributes: impl IntoIterator<Item = (Str, Value)>) -> Value {
        Value::sorted_object(normalized(attributes))
    }

    /// A list, set or tuple, whichever `ty` is. It shares the type, which saves an allocation.
    pub fn sequence(ty: &Type, mut items: Vec<Value>) -> Value {
        if !matches!(ty, Type::List(_) | Type::Set(_)) {
            return Value::tuple(items);
        }
        let ty = settled_type(ty, items.iter());
        adopt_untyped(&ty, items.iter_mut());
        if let Type::List(_) = ty {
            return Kind::List(Seq::new(items, ty.into())).into();
        }
        let mut marks = Marks::NONE;
        for item in items.iter_mut().filter(|item| !item.deep_marks().is_empty()) {
            marks |= item.deep_marks();
            *item = item.unmarked_deep();
        }
        Value { kind: Kind::Set(Seq::new(set_order::arrange(items), ty.into())), marks }
    }

    pub(crate) fn sorted_map(ty: &Type, mut entries: Vec<(Str, Value)>) -> Value {
        let ty = settled_type(ty, entries.iter().map(|(_, value)| value));
        adopt_untyped(&ty, entries.iter_mut().map(|(_, value)| value));
        Kind::Map(Fields::new(entries, ty.into())).into()
    }

    pub(crate) fn sorted_object(attributes: Vec<(Str, Value)>) -> Value {
        Kind::Object(Fields::new(attributes, OnceLock::new())).into()
    }

    /// An object whose attributes are known to conform to `constraint`, which it shares if that is exact.
    pub(crate) fn conforming_object(constraint: &Type, attributes: Vec<(Str, Value)>) -> Value {
        let ty = if constraint.has_dynamic() { OnceLock::new() } else { constraint.without_optional().into() };
        Kind::Object(Fields::new(attributes, ty)).into()
    }
}

/// The exact type of a collection of these elements that conforms to `constraint`.
fn settled_type<'a>(constraint: &Type, mut elements: impl Iterator<Item = &'a Value>) -> Type {
    match constraint.has_dynamic().then(|| elements.find(|element| !element.is_untyped())).flatten() {
        Some(typed) => constraint.map_element(|_| typed.ty()),
        None => constraint.without_optional(),
    }
}

/// Gives the collection's element type to nulls and unknowns that have none.
fn adopt_untyped<'a>(collection: &Type, elements: impl Iterator<Item = &'a mut Value>) {
    let Some(ty) = collection.element() else { return };
    for element in elements.filter(|element| element.is_untyped()) {
        element.kind = if element.is_null() { Kind::Null(ty.clone()) } else { Value::unknown(ty.clone()).kind };
    }
}

/// Checks that elements which each conform to the `collection` constraint also agree with each other.
pub(crate) fn check_uniform<'a>(collection: &Type, elements: impl Iterator<Item = &'a Value>) -> Result<(), PathError> {
    if !collection.has_dynamic() {
        return Ok(());
    }
    let mut types = elements.filter(|element| !element.is_untyped()).map(Value::type_ref);
    match types.next() {
        Some(first) if types.any(|ty| ty != first) => Err(mixed_elements(collection)),
        _ => Ok(()),
    }
}

pub(crate) fn mixed_elements(collection: &Type) -> PathError {
    PathError::new(format!("all elements of a {} must have the same type", collection.keyword()))
}

pub(crate) fn normalized(entries: impl IntoIterator<Item = (Str, Value)>) -> Vec<(Str, Value)> {
    sorted_by_key(entries.into_iter().map(|(key, value)| (text::normalize(key), value)).collect())
}

/// Sorts entries, keeping the last of those that share a key.
pub(crate) fn sorted_by_key<T>(mut entries: Vec<(Str, T)>) -> Vec<(Str, T)> {
    if !entries.is_sorted_by(|a, b| a.0 < b.0) {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                std::mem::swap(later, kept);
            }
            same
        });
    }
    entries
}

pub(crate) fn position_of<T>(sorted: &[(Str, T)], key: &str) -> Option<usize> {
    sorted.binary_search_by(|(found, _)| found.as_str().cmp(key)).ok()
}
