//! Checking, without converting, that a value has the type a schema asks for.

use crate::{Kind, Path, PathError, PathStep, Type, Value};

/// Every place where the value's type departs from the constraint.
pub fn conformance(value: &Value, constraint: &Type) -> Vec<PathError> {
    let mut errors = Vec::new();
    if !conforms(value, constraint) {
        compare(value.type_ref(), constraint, &mut Path::new(), &mut errors);
    }
    errors
}

/// Spares an object the work of building its type.
fn conforms(value: &Value, constraint: &Type) -> bool {
    match value.kind() {
        _ if constraint.is_dynamic() => true,
        Kind::Object(fields) if fields.ready_type().is_none() => {
            member_types(value, constraint).is_some_and(|type_at| {
                fields.iter().enumerate().all(|(position, (_, field))| conforms(field, type_at(position)))
            })
        }
        _ => value.type_ref().conforms_to(constraint),
    }
}

fn compare(given: &Type, wanted: &Type, path: &mut Path, errors: &mut Vec<PathError>) {
    if given.conforms_to(wanted) {
        return;
    }
    let mut report = |message| errors.push(PathError { path: path.clone(), message });
    match (given, wanted) {
        (Type::Object(given), Type::Object(wanted)) => {
            for (name, _) in given.iter().filter(|(name, _)| wanted.get(name).is_none()) {
                report(format!("the attribute {name:?} is not expected here"));
            }
            for (name, _) in wanted.iter().filter(|(name, _)| given.get(name).is_none()) {
                report(format!("the attribute {name:?} is required"));
            }
            for (name, wanted) in wanted.iter() {
                if let Some(given) = given.get(name) {
                    path.push(PathStep::Attr(name.clone()));
                    compare(given, wanted, path, errors);
                    path.pop();
                }
            }
        }
        (Type::Tuple(given), Type::Tuple(wanted)) if given.len() == wanted.len() => {
            for (index, (given, wanted)) in given.iter().zip(wanted.iter()).enumerate() {
                path.push(PathStep::Index(index));
                compare(given, wanted, path, errors);
                path.pop();
            }
        }
        (Type::List(given), Type::List(wanted))
        | (Type::Set(given), Type::Set(wanted))
        | (Type::Map(given), Type::Map(wanted)) => {
            let mut inner = Vec::new();
            compare(given, wanted, &mut Path::new(), &mut inner);
            inner.iter().for_each(|error| report(format!("in each element, {error}")));
        }
        _ => errors.push(PathError { path: path.clone(), ..crate::convert::mismatch(given, wanted) }),
    }
}

/// If the top level of the value has the constraint's shape, the constraint on its child at each position.
pub(crate) fn member_types<'a>(value: &Value, constraint: &'a Type) -> Option<impl Fn(usize) -> &'a Type + use<'a>> {
    let has_shape = match (value.kind(), constraint) {
        (Kind::Null(_) | Kind::Unknown(_), _)
        | (Kind::Bool(_), Type::Bool)
        | (Kind::Number(_), Type::Number)
        | (Kind::String(_), Type::String)
        | (Kind::List(_), Type::List(_))
        | (Kind::Set(_), Type::Set(_))
        | (Kind::Map(_), Type::Map(_)) => true,
        (Kind::Tuple(items), Type::Tuple(types)) => items.len() == types.len(),
        (Kind::Object(fields), Type::Object(object)) => {
            fields.iter().map(|(name, _)| name).eq(object.iter().map(|(name, _)| name))
        }
        _ => false,
    };
    has_shape.then_some(move |position: usize| match constraint {
        Type::Tuple(types) => &types[position],
        Type::Object(object) => &object[position].1,
        _ => constraint.element().unwrap_or(constraint),
    })
}
