//! Converting a value to a type constraint.

use crate::container::{check_uniform, mixed_elements};
use crate::unify::{members, unify_all};
use crate::{Kind, Number, NumberError, ObjectType, PathError, PathStep, Type, Unknown, Value};

/// Converts a value so that it conforms to the constraint. Marks stay where they are.
pub fn convert(value: &Value, to: &Type) -> Result<Value, PathError> {
    let converted = match (value.kind(), to) {
        (_, Type::Dynamic)
        | (Kind::String(_), Type::String)
        | (Kind::Number(_), Type::Number)
        | (Kind::Bool(_), Type::Bool) => return Ok(value.clone()),
        (Kind::Null(from), _) => Value::null(resolve(from, to)?),
        (Kind::Unknown(unknown), _) if unknown.ty == *to => return Ok(value.clone()),
        (Kind::Unknown(unknown), _) => convert_unknown(value, resolve(&unknown.ty, to)?),
        (Kind::Number(number), Type::String) => Value::string(number.to_string()),
        (Kind::Bool(true), Type::String) => Value::string(arcstr::literal!("true")),
        (Kind::Bool(false), Type::String) => Value::string(arcstr::literal!("false")),
        (Kind::String(text), Type::Number) => Value::number(parse_number(text)?),
        (Kind::String(text), Type::Bool) => Value::bool(parse_bool(text)?),
        (Kind::List(_) | Kind::Set(_) | Kind::Map(_), _) if satisfies(value.type_ref(), to) => return Ok(value.clone()),
        (Kind::Object(fields), _) if fields.ready_type() == Some(to) => return Ok(value.clone()),
        (Kind::Set(_), Type::List(_)) if !value.has_known_length() => Value::unknown(resolve(value.type_ref(), to)?),
        (Kind::List(_) | Kind::Set(_) | Kind::Tuple(_), Type::List(element) | Type::Set(element)) => {
            Value::sequence(to, convert_elements(value, to, element)?)
        }
        (Kind::Map(fields) | Kind::Object(fields), Type::Map(element)) => {
            let keys = fields.iter().map(|(key, _)| key.clone());
            Value::sorted_map(to, keys.zip(convert_elements(value, to, element)?).collect())
        }
        (Kind::Map(_) | Kind::Object(_), Type::Object(object)) => convert_attributes(value, to, object)?,
        (Kind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            Value::tuple(convert_children(value, types.iter())?)
        }
        _ => return Err(mismatch(value.type_ref(), to)),
    };
    if converted.is_empty() && to.is_collection() && value.is_known() && value.type_ref().is_collection() {
        return empty_collection(value, to);
    }
    Ok(converted.into_marked(value.marks()))
}

/// Whether a collection of this type needs no change.
fn satisfies(from: &Type, to: &Type) -> bool {
    from == to || from.keyword() == to.keyword() && to.element() == Some(&Type::Dynamic)
}

/// An empty collection has no elements to try, so its type must be checked.
fn empty_collection(value: &Value, to: &Type) -> Result<Value, PathError> {
    let resolved = resolve(value.type_ref(), to)?;
    let ty = if to.element() == Some(&Type::Dynamic) { &resolved } else { to };
    let empty = if let Type::Map(_) = ty { Value::sorted_map(ty, Vec::new()) } else { Value::sequence(ty, Vec::new()) };
    Ok(empty.into_marked(value.marks()))
}

fn parse_number(text: &str) -> Result<Number, PathError> {
    text.parse().map_err(|error| match error {
        NumberError::Syntax => PathError::new("a number is required, and this string does not hold one"),
        _ => PathError::new(error.to_string()),
    })
}

fn parse_bool(text: &str) -> Result<bool, PathError> {
    match text {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(PathError::new(r#"a bool is required, and only the strings "true" and "false" convert to one"#)),
    }
}

fn convert_unknown(value: &Value, ty: Type) -> Value {
    let mut unknown = Unknown { not_null: !value.may_be_null(), ..Unknown::new(ty) };
    if unknown.ty.is_collection() {
        (unknown.min_len, unknown.max_len) = value.length_range();
    }
    if let Type::Set(_) = unknown.ty {
        unknown.min_len = unknown.min_len.min(1);
    }
    Value::refined(unknown)
}

fn convert_children<'a>(value: &Value, types: impl Iterator<Item = &'a Type>) -> Result<Vec<Value>, PathError> {
    let mut converted = Vec::with_capacity(value.len().unwrap_or(0));
    for (position, (child, ty)) in value.children().zip(types).enumerate() {
        converted.push(convert(child, ty).map_err(|error| locate(error, value, position))?);
    }
    Ok(converted)
}

/// Adds the step to a child, unless the keys on the way are part of a marked value.
fn locate(error: PathError, container: &Value, position: usize) -> PathError {
    match container.step_to(position) {
        PathStep::Attr(_) | PathStep::Key(_) if !container.marks().is_empty() => PathError::new(error.message),
        step => error.under(step),
    }
}

fn convert_elements(value: &Value, collection: &Type, element: &Type) -> Result<Vec<Value>, PathError> {
    if value.is_empty() {
        return Ok(Vec::new());
    }
    let common = |elements: &mut dyn Iterator<Item = &Value>| {
        common_element(elements.map(Value::type_ref), collection).ok_or_else(|| mixed_elements(collection))
    };
    let target = if element.is_dynamic() { common(&mut value.children())? } else { element.clone() };
    let mut elements = convert_children(value, std::iter::repeat(&target))?;
    if let Err(error) = check_uniform(collection, elements.iter()) {
        // Where `Dynamic` lies deeper in the element type, the peers unify for lists and maps only.
        if let Type::Set(_) = collection {
            return Err(error);
        }
        let target = common(&mut elements.iter())?;
        for (position, element) in elements.iter_mut().enumerate() {
            *element = convert(element, &target).map_err(|error| locate(error, value, position))?;
        }
        check_uniform(collection, elements.iter())?;
    }
    Ok(elements)
}

/// The element type that members of these types take in a collection of `Dynamic`.
fn common_element<'a>(types: impl Iterator<Item = &'a Type>, collection: &Type) -> Option<Type> {
    let mut all_untyped = true;
    let unified = unify_all(types.inspect(|ty| all_untyped &= ty.is_dynamic()))?;
    (!unified.is_dynamic() || all_untyped || matches!(collection, Type::Map(_))).then_some(unified)
}

fn convert_attributes(value: &Value, to: &Type, object: &ObjectType) -> Result<Value, PathError> {
    let mut attributes = Vec::with_capacity(object.len());
    for (name, ty) in object.iter() {
        let attribute = match value.get(name) {
            Some(found) => convert(found, ty).map_err(|error| error.under(PathStep::Attr(name.clone())))?,
            None if object.is_optional(name) => Value::null(ty.clone()),
            None => return Err(missing_attributes(object, |name| value.get(name).is_some())),
        };
        attributes.push((name.clone(), attribute));
    }
    Ok(Value::conforming_object(to, attributes))
}

fn missing_attributes(object: &ObjectType, is_present: impl Fn(&str) -> bool) -> PathError {
    let missing = object.iter().filter(|(name, _)| !is_present(name) && !object.is_optional(name));
    let names: Vec<String> = missing.map(|(name, _)| crate::quote(name)).collect();
    PathError::new(match &names[..] {
        [others @ .., last] if !others.is_empty() => {
            format!("the attributes {} and {last} are required", others.join(", "))
        }
        _ => format!("the attribute {} is required", names.concat()),
    })
}

pub(crate) fn mismatch(from: &Type, to: &Type) -> PathError {
    let wanted = match to.element() {
        Some(Type::Dynamic) => format!("a {}", to.keyword()),
        _ => to.with_article(),
    };
    PathError::new(match (from, to) {
        (Type::Tuple(from), Type::Tuple(to)) => {
            format!("a tuple of length {} is required, but this one has length {}", to.len(), from.len())
        }
        _ => format!("{wanted} is required, but this is {}", from.with_article()),
    })
}

/// Whether some values of one type convert to the other.
pub fn convertible(from: &Type, to: &Type) -> bool {
    from == to || resolve(from, to).is_ok()
}

/// The type that a conversion gives, with `Dynamic` filled in from the source where possible.
fn resolve(from: &Type, to: &Type) -> Result<Type, PathError> {
    match (from, to) {
        (_, Type::Dynamic) => Ok(from.clone()),
        (Type::Dynamic, _) | (Type::Number | Type::Bool, Type::String) | (Type::String, Type::Number | Type::Bool) => {
            Ok(to.clone())
        }
        _ if from == to => Ok(to.clone()),
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::List(element) | Type::Set(element))
        | (Type::Map(_) | Type::Object(_), Type::Map(element)) => {
            let resolved: Vec<Type> = members(from).map(|member| resolve(member, element)).collect::<Result<_, _>>()?;
            if resolved.is_empty() || !element.has_dynamic() {
                return Ok(to.clone());
            }
            let common = common_element(resolved.iter(), to).ok_or_else(|| mixed_elements(to))?;
            Ok(to.map_element(|_| common))
        }
        (Type::Tuple(sources), Type::Tuple(targets)) if sources.len() == targets.len() => {
            let resolved = sources.iter().zip(targets.iter()).enumerate().map(|(index, (source, target))| {
                resolve(source, target).map_err(|error| error.under(PathStep::Index(index)))
            });
            Ok(Type::Tuple(resolved.collect::<Result<_, _>>()?))
        }
        (Type::Map(_) | Type::Object(_), Type::Object(object)) => resolve_attributes(from, object),
        _ => Err(mismatch(from, to)),
    }
}

fn resolve_attributes(from: &Type, object: &ObjectType) -> Result<Type, PathError> {
    let resolved = object.iter().map(|(name, target)| {
        let ty = match from.element().or_else(|| from.attribute(name)).map(|source| resolve(source, target)) {
            Some(Ok(ty)) => ty,
            // A map need not hold the key whose type it could not supply.
            Some(Err(_)) if from.is_collection() && object.is_optional(name) => target.clone(),
            Some(Err(error)) => return Err(error.under(PathStep::Attr(name.clone()))),
            None if object.is_optional(name) => target.clone(),
            None => return Err(missing_attributes(object, |name| from.attribute(name).is_some())),
        };
        Ok((name.clone(), ty))
    });
    Ok(Type::object(resolved.collect::<Result<Vec<_>, _>>()?))
}
