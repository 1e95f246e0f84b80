//! MessagePack to values.

use std::borrow::Cow;

use rmp::{Marker, decode as get};

use super::{IS_NULL, MAX, MAX_LEN, MIN, MIN_LEN, PREFIX, REFINED_UNKNOWN};
use crate::container::{check_uniform, normalized};
use crate::{Bound, MAX_NESTING, Number, ObjectType, PathError, PathStep, Str, Type, Unknown, Value, json};

/// Reads a value of the given type.
pub fn decode(mut bytes: &[u8], ty: &Type) -> Result<Value, PathError> {
    read(&mut bytes, ty, 0)
}

fn truncated() -> PathError {
    PathError::new("the MessagePack data ends too early")
}

fn required<E>(what: &str) -> impl Fn(E) -> PathError {
    move |_| PathError::new(format!("{what} is required"))
}

fn peek(input: &[u8]) -> Result<Marker, PathError> {
    input.first().map(|byte| Marker::from_u8(*byte)).ok_or_else(truncated)
}

fn take<'a>(input: &mut &'a [u8], length: u32) -> Result<&'a [u8], PathError> {
    input.split_off(..length as usize).ok_or_else(truncated)
}

/// The announced number of elements, each of which takes at least a byte.
fn plausible(length: u32, input: &[u8]) -> Result<usize, PathError> {
    Some(length as usize).filter(|length| *length <= input.len()).ok_or_else(truncated)
}

fn read(input: &mut &[u8], ty: &Type, depth: usize) -> Result<Value, PathError> {
    use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
    // Resources wrap a few levels of their own around the deepest value. What is read here is stored as JSON,
    // whose decoder has the same limit.
    if depth >= MAX_NESTING + 16 {
        return Err(PathError::too_deep());
    }
    match peek(input)? {
        Marker::Null => return take(input, 1).map(|_| Value::null(ty.clone())),
        FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => return read_unknown(input, ty),
        _ => {}
    }
    match ty {
        Type::Bool => read_bool(input).map(Value::bool),
        Type::Number => read_number(input).map(Value::number),
        Type::String => read_text(input).map(|text| Value::string(&*text)),
        Type::List(element) | Type::Set(element) => {
            let length = get::read_array_len(input).map_err(required("an array"))?;
            let items = read_items(input, std::iter::repeat_n(&**element, plausible(length, input)?), depth)?;
            check_uniform(ty, items.iter())?;
            Ok(Value::sequence(ty, items))
        }
        Type::Tuple(types) => {
            expect_array(input, types.len())?;
            read_items(input, types.iter(), depth).map(Value::tuple)
        }
        Type::Map(element) => {
            let length = get::read_map_len(input).map_err(required("a map"))?;
            let mut entries = Vec::new();
            for _ in 0..length {
                let key = Str::from(&*read_text(input)?);
                let value = read(input, element, depth + 1).map_err(|error| error.under(PathStep::Key(key.clone())))?;
                entries.push((key, value));
            }
            check_uniform(ty, entries.iter().map(|(_, value)| value))?;
            Ok(Value::sorted_map(ty, normalized(entries)))
        }
        Type::Object(object) => Ok(Value::conforming_object(ty, read_attributes(input, object, depth)?)),
        Type::Dynamic => {
            expect_array(input, 2)?;
            let ty = json::decode_type(&read_text(input)?)?;
            read(input, &ty, depth + 1)
        }
    }
}

fn expect_array(input: &mut &[u8], length: usize) -> Result<(), PathError> {
    match get::read_array_len(input) {
        Ok(found) if found as usize == length => Ok(()),
        _ => Err(PathError::new(format!("an array of length {length} is required"))),
    }
}

fn read_items<'a>(
    input: &mut &[u8],
    types: impl Iterator<Item = &'a Type>,
    depth: usize,
) -> Result<Vec<Value>, PathError> {
    let read_item = |(index, ty)| read(input, ty, depth + 1).map_err(|error| error.under(PathStep::Index(index)));
    types.enumerate().map(read_item).collect()
}

fn read_attributes(input: &mut &[u8], object: &ObjectType, depth: usize) -> Result<Vec<(Str, Value)>, PathError> {
    let length = get::read_map_len(input).map_err(required("an object"))?;
    let mut attributes = Vec::with_capacity(object.len());
    for count in 0..length as usize {
        let key = read_text(input)?;
        let Some(position) = object.position_near(count, &key) else {
            return Err(PathError::new(format!("the attribute {key:?} is not expected here")));
        };
        let (name, ty) = &object[position];
        let value = read(input, ty, depth + 1).map_err(|error| error.under(PathStep::Attr(name.clone())))?;
        attributes.push((name.clone(), value));
    }
    let attributes = crate::container::sorted_by_key(attributes);
    if attributes.len() < object.len() {
        return Err(PathError::new(format!("an object with {} attributes is required", object.len())));
    }
    Ok(attributes)
}

fn read_bool(input: &mut &[u8]) -> Result<bool, PathError> {
    get::read_bool(input).map_err(required("a bool"))
}

/// Reads a string or binary, which Go's encoder and decoder treat alike.
fn read_text<'a>(input: &mut &'a [u8]) -> Result<Cow<'a, str>, PathError> {
    let length = match peek(input)? {
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => get::read_bin_len(input),
        _ => get::read_str_len(input),
    };
    take(input, length.map_err(required("a string"))?).map(repaired)
}

/// A Go string holds any bytes. The peers store U+FFFD for each one that is not UTF-8, where `from_utf8_lossy` gives
/// one for several.
fn repaired(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Cow::Owned(text)
}

fn read_number(input: &mut &[u8]) -> Result<Number, PathError> {
    let number = match peek(input)? {
        Marker::F32 => get::read_f32(input).ok().and_then(|value| Number::from_f64(value.into())),
        Marker::F64 => get::read_f64(input).ok().and_then(Number::from_f64),
        Marker::U64 => get::read_u64(input).ok().map(Number::from),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => read_text(input)?.parse().ok(),
        _ => get::read_int::<i64, _>(input).ok().map(Number::from),
    };
    number.ok_or_else(|| PathError::new("a number is required"))
}

fn read_unknown(input: &mut &[u8], ty: &Type) -> Result<Value, PathError> {
    let extension = get::read_ext_meta(input).map_err(|_| truncated())?;
    let payload = &mut take(input, extension.size)?;
    if extension.typeid != REFINED_UNKNOWN {
        return Ok(Value::unknown(ty.clone()));
    }
    let mut unknown = Unknown::new(ty.clone());
    let read_length = |payload: &mut &[u8]| get::read_int::<usize, _>(payload).map_err(required("a length"));
    for _ in 0..get::read_map_len(payload).map_err(required("a map of refinements"))? {
        match (get::read_int::<u8, _>(payload).ok(), ty) {
            (Some(IS_NULL), _) if read_bool(payload)? => return Ok(Value::null(ty.clone())),
            (Some(IS_NULL), _) => unknown.not_null = true,
            (Some(PREFIX), Type::String) => unknown.prefix = Str::from(&*read_text(payload)?),
            (Some(MIN), Type::Number) => unknown.min = Some(read_bound(payload)?),
            (Some(MAX), Type::Number) => unknown.max = Some(read_bound(payload)?),
            (Some(MIN_LEN), _) if ty.is_collection() => unknown.min_len = read_length(payload)?,
            (Some(MAX_LEN), _) if ty.is_collection() => unknown.max_len = Some(read_length(payload)?),
            // Refinements are optional, so one from a newer protocol, and what follows it, can be left unread.
            _ => break,
        }
    }
    Ok(Value::refined(unknown))
}

fn read_bound(input: &mut &[u8]) -> Result<Bound, PathError> {
    expect_array(input, 2)?;
    Ok(Bound { value: read_number(input)?, inclusive: read_bool(input)? })
}
