//! JSON to values and types.

use super::reader::{Reader, Token};
use crate::container::{check_uniform, normalized};
use crate::{MAX_NESTING, Number, ObjectType, PathError, PathStep, Str, Type, Value, convert};

/// Reads a value of the given type. Attributes that the JSON lacks are null.
pub fn decode(text: &str, ty: &Type) -> Result<Value, PathError> {
    Reader::document(text, |reader| typed(reader, ty, 0))
}

/// Reads any JSON: arrays become tuples, and objects become objects.
pub fn decode_implied(text: &str) -> Result<Value, PathError> {
    Reader::document(text, |reader| implied(reader, 0))
}

/// Reads a type in its JSON notation.
pub fn decode_type(text: &str) -> Result<Type, PathError> {
    Reader::document(text, |reader| read_type(reader, 0))
}

fn deeper(depth: usize) -> Result<usize, PathError> {
    // Resources and outputs wrap a few levels of their own around the deepest value.
    if depth < MAX_NESTING + 16 { Ok(depth + 1) } else { Err(PathError::too_deep()) }
}

fn number(text: &str) -> Result<Value, PathError> {
    Number::parse(text).map(Value::number).map_err(|error| PathError::new(error.to_string()))
}

fn elements<T>(
    reader: &mut Reader,
    mut read: impl FnMut(&mut Reader, usize) -> Result<T, PathError>,
) -> Result<Vec<T>, PathError> {
    let mut items = Vec::new();
    while reader.next_element(items.len())? {
        items.push(read(reader, items.len())?);
    }
    Ok(items)
}

fn entries<T>(
    reader: &mut Reader,
    mut read: impl FnMut(&mut Reader, &Str) -> Result<T, PathError>,
) -> Result<Vec<(Str, T)>, PathError> {
    let mut entries = Vec::new();
    while let Some(key) = reader.next_key(entries.len())? {
        let key = Str::from(key.as_ref());
        let value = read(reader, &key)?;
        entries.push((key, value));
    }
    Ok(entries)
}

fn implied(reader: &mut Reader, depth: usize) -> Result<Value, PathError> {
    let depth = deeper(depth)?;
    Ok(match reader.token()? {
        Token::Null => Value::null(Type::Dynamic),
        Token::Bool(value) => Value::bool(value),
        Token::Number(text) => number(text)?,
        Token::String(text) => Value::string(text.as_ref()),
        Token::Array => Value::tuple(elements(reader, |reader, _| implied(reader, depth))?),
        Token::Object => {
            let mut entries = entries(reader, |reader, _| implied(reader, depth))?;
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            if entries.array_windows().any(|[a, b]| a.0 == b.0 && a.1.type_ref() != b.1.type_ref()) {
                return Err(PathError::new("a JSON object has the same key twice, with values of different types"));
            }
            Value::object(entries)
        }
    })
}

fn typed(reader: &mut Reader, ty: &Type, depth: usize) -> Result<Value, PathError> {
    let depth = deeper(depth)?;
    let element_at = |reader: &mut Reader, ty: &Type, index| {
        typed(reader, ty, depth).map_err(|error| error.under(PathStep::Index(index)))
    };
    match (reader.token()?, ty) {
        (Token::Null, _) => Ok(Value::null(ty.clone())),
        (Token::String(text), Type::String) => Ok(Value::string(text.as_ref())),
        (Token::Number(text), Type::Number) => number(text),
        (Token::Number(text), Type::String) => Ok(Value::string(text)),
        (Token::Bool(value), Type::Bool | Type::String) => convert(&Value::bool(value), ty),
        (Token::String(text), Type::Number | Type::Bool) => convert(&Value::string(text.as_ref()), ty),
        (Token::Array, Type::List(element) | Type::Set(element)) => {
            let items = elements(reader, |reader, index| element_at(reader, element, index))?;
            check_uniform(ty, items.iter())?;
            Ok(Value::sequence(ty, items))
        }
        (Token::Array, Type::Tuple(types)) => {
            let wrong_length = || PathError::new(format!("a tuple of length {} is required", types.len()));
            let items = elements(reader, |reader, index| {
                element_at(reader, types.get(index).ok_or_else(wrong_length)?, index)
            })?;
            if items.len() == types.len() { Ok(Value::tuple(items)) } else { Err(wrong_length()) }
        }
        (Token::Object, Type::Map(element)) => {
            let entries = entries(reader, |reader, key| {
                typed(reader, element, depth).map_err(|error| error.under(PathStep::Key(key.clone())))
            })?;
            check_uniform(ty, entries.iter().map(|(_, value)| value))?;
            Ok(Value::sorted_map(ty, normalized(entries)))
        }
        (Token::Object, Type::Object(object)) => Ok(Value::conforming_object(ty, attributes(reader, object, depth)?)),
        (Token::Object, Type::Dynamic) => with_own_type(reader, depth),
        (_, Type::Dynamic) => Err(untyped()),
        _ => Err(PathError::new(format!("{} is required", ty.with_article()))),
    }
}

fn attributes(reader: &mut Reader, object: &ObjectType, depth: usize) -> Result<Vec<(Str, Value)>, PathError> {
    let mut attributes: Vec<_> = object.iter().map(|(name, ty)| (name.clone(), Value::null(ty.clone()))).collect();
    let mut count = 0;
    while let Some(key) = reader.next_key(count)? {
        let Some(position) = object.position_near(count, &key) else {
            return Err(PathError::new(format!("the attribute {key:?} is not expected here")));
        };
        let (name, ty) = &object[position];
        attributes[position].1 = typed(reader, ty, depth).map_err(|error| error.under(PathStep::Attr(name.clone())))?;
        count += 1;
    }
    Ok(attributes)
}

fn untyped() -> PathError {
    PathError::new(r#"an object with exactly the keys "value" and "type" is required"#)
}

fn with_own_type(reader: &mut Reader, depth: usize) -> Result<Value, PathError> {
    let (mut ty, mut value_reader, mut count) = (None, None, 0);
    while let Some(key) = reader.next_key(count)? {
        match key.as_ref() {
            "type" => ty = Some(read_type(reader, 0)?),
            // The value is usually written first, so it is read on a second pass.
            "value" => {
                value_reader = Some(reader.clone());
                reader.skip_value()?;
            }
            _ => return Err(untyped()),
        }
        count += 1;
    }
    let (ty, mut value_reader) = ty.zip(value_reader).ok_or_else(untyped)?;
    typed(&mut value_reader, &ty, depth)
}

fn read_type(reader: &mut Reader, depth: usize) -> Result<Type, PathError> {
    let depth = deeper(depth)?;
    let invalid = |reader: &Reader| reader.expected("a type");
    let keyword = match reader.token()? {
        Token::String(keyword) => return Type::from_keyword(&keyword).ok_or_else(|| invalid(reader)),
        Token::Array => reader.string()?,
        _ => return Err(invalid(reader)),
    };
    if !reader.next_element(1)? {
        return Err(invalid(reader));
    }
    let ty = match keyword.as_ref() {
        "list" => Type::list(read_type(reader, depth)?),
        "set" => Type::set(read_type(reader, depth)?),
        "map" => Type::map(read_type(reader, depth)?),
        "tuple" if matches!(reader.token()?, Token::Array) => {
            Type::tuple(elements(reader, |reader, _| read_type(reader, depth))?)
        }
        "object" if matches!(reader.token()?, Token::Object) => {
            let attributes = entries(reader, |reader, _| read_type(reader, depth))?;
            if !reader.next_element(2)? {
                return Ok(Type::object(attributes));
            }
            let Token::Array = reader.token()? else { return Err(invalid(reader)) };
            Type::object_with_optional(attributes, elements(reader, |reader, _| Ok(reader.string()?.as_ref().into()))?)
        }
        _ => return Err(invalid(reader)),
    };
    if reader.next_element(2)? { Err(invalid(reader)) } else { Ok(ty) }
}
