//! Finding one type that several types can all convert to.

use std::collections::HashSet;

use crate::{Type, convertible};

/// The type that values of all these types can be converted to, if there is one.
pub fn unify(types: &[Type]) -> Option<Type> {
    unify_all(types)
}

pub(crate) fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    let types = distinct(types);
    match types[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ => unify_distinct(&types),
    }
}

fn distinct<'a>(types: impl IntoIterator<Item = &'a Type>) -> Vec<&'a Type> {
    const FEW: usize = 4;
    let mut distinct: Vec<&Type> = Vec::new();
    let mut beyond_few = HashSet::new();
    for ty in types {
        let is_among_few = distinct.iter().take(FEW).any(|seen| *seen == ty);
        if !is_among_few && (distinct.len() < FEW || beyond_few.insert(ty)) {
            distinct.push(ty);
        }
    }
    distinct
}

fn unify_distinct(types: &[&Type]) -> Option<Type> {
    let typed = || types.iter().filter(|ty| !ty.is_dynamic());
    let first = typed().next()?;
    if !first.is_primitive() && typed().all(|ty| ty.keyword() == first.keyword()) {
        return match first {
            _ if typed().count() < types.len() => Some(Type::Dynamic),
            Type::Object(_) => unify_objects(types).or_else(|| as_collection(types, Type::map)),
            Type::Tuple(_) => unify_tuples(types).or_else(|| as_collection(types, Type::list)),
            _ => as_collection(types, |element| first.map_element(|_| element)),
        };
    }
    let promoted = if typed().all(|ty| matches!(ty, Type::Map(_) | Type::Object(_))) {
        promote_structures(types, Type::map)
    } else if typed().all(|ty| matches!(ty, Type::List(_) | Type::Tuple(_))) {
        promote_structures(types, Type::list)
    } else {
        None
    };
    promoted.or_else(|| most_preferred(types))
}

/// Unifies objects that have the same attribute names, attribute by attribute.
fn unify_objects(types: &[&Type]) -> Option<Type> {
    let objects: Vec<_> = types.iter().filter_map(|ty| ty.as_object()).collect();
    let first = objects.first()?;
    if !objects.iter().all(|object| object.iter().map(|(name, _)| name).eq(first.iter().map(|(name, _)| name))) {
        return None;
    }
    let attributes = first.iter().enumerate().map(|(position, (name, _))| {
        Some((name.clone(), unify_all(objects.iter().map(|object| &object[position].1))?))
    });
    Some(Type::object(attributes.collect::<Option<Vec<_>>>()?))
}

/// Unifies tuples of one length, position by position.
fn unify_tuples(types: &[&Type]) -> Option<Type> {
    let tuples: Vec<Vec<&Type>> = types.iter().map(|ty| members(ty).collect()).collect();
    let length = tuples.first()?.len();
    if tuples.iter().any(|tuple| tuple.len() != length) {
        return None;
    }
    let elements = (0..length).map(|position| unify_all(tuples.iter().map(|tuple| tuple[position])));
    Some(Type::Tuple(elements.collect::<Option<_>>()?))
}

/// The collection whose element type unifies every member of every type.
fn as_collection(types: &[&Type], collection: impl FnOnce(Type) -> Type) -> Option<Type> {
    let unified = collection(unify_all(types.iter().flat_map(|ty| members(ty)))?);
    types.iter().all(|ty| convertible(ty, &unified)).then_some(unified)
}

/// Turns the objects among maps into one map, or the tuples among lists into one list, and unifies the result.
fn promote_structures(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let (structures, others): (Vec<&Type>, Vec<&Type>) =
        types.iter().partition(|ty| matches!(ty, Type::Object(_) | Type::Tuple(_)));
    let promoted = as_collection(&structures, collection)?;
    unify_all(others.into_iter().chain([&promoted])).filter(Type::is_collection)
}

/// The given type that all the others convert to, favouring the one that loses least.
fn most_preferred(types: &[&Type]) -> Option<Type> {
    let mut candidates = types.to_vec();
    candidates.sort_by_cached_key(|ty| preference(ty));
    candidates.into_iter().find(|candidate| types.iter().all(|ty| convertible(ty, candidate))).cloned()
}

fn preference(ty: &Type) -> Vec<u8> {
    let rank = match ty {
        Type::String => 0,
        Type::Bool | Type::Number => 1,
        Type::List(_) | Type::Map(_) => 2,
        Type::Tuple(_) | Type::Object(_) => 3,
        Type::Set(_) => 4,
        Type::Dynamic => 5,
    };
    std::iter::once(rank).chain(members(ty).flat_map(preference)).collect()
}

/// The types directly inside a type.
pub(crate) fn members(ty: &Type) -> impl Iterator<Item = &Type> {
    let (elements, attributes): (&[Type], &[_]) = match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => (std::slice::from_ref(element), &[]),
        Type::Tuple(elements) => (elements, &[]),
        Type::Object(object) => (&[], object.attributes()),
        _ => (&[], &[]),
    };
    elements.iter().chain(attributes.iter().map(|(_, ty)| ty))
}
