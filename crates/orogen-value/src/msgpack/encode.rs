//! Values to MessagePack.

use rmp::encode::{self as put, ByteBuf};

use super::{IS_NULL, MAX, MAX_LEN, MIN, MIN_LEN, PREFIX, REFINED_UNKNOWN, UNKNOWN};
use crate::conformance::member_types;
use crate::{Kind, Number, PathError, Type, Unknown, Value, convert, json};

/// Plugins refuse refinements of more than 1 KiB, so long prefixes are cut and long bounds left out.
const MAX_REFINEMENT_BYTES: usize = 255;

/// The encoding of a value, converted to the type if it does not conform.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, PathError> {
    let mut out = ByteBuf::new();
    write(&mut out, value, ty)?;
    Ok(out.into_vec())
}

// Writing to a `ByteBuf` cannot fail, so those results are dropped.
fn write(out: &mut ByteBuf, value: &Value, ty: &Type) -> Result<(), PathError> {
    if ty.is_dynamic() && !value.is_untyped() {
        let mut notation = Vec::new();
        json::write_type(&mut notation, value.type_ref());
        _ = put::write_array_len(out, 2);
        _ = put::write_bin(out, &notation);
        return write(out, value, value.type_ref());
    }
    let Some(type_at) = member_types(value, ty) else { return write(out, &convert(value, ty)?, ty) };
    let write_child = |out: &mut ByteBuf, position, child| {
        write(out, child, type_at(position)).map_err(|error| error.under(value.step_to(position)))
    };
    match value.kind() {
        Kind::Null(_) => _ = put::write_nil(out),
        Kind::Unknown(unknown) if unknown.is_refined() && unknown.ty.conforms_to(ty) => write_refined(out, unknown),
        Kind::Unknown(_) => write_extension(out, UNKNOWN, &[0]),
        Kind::Bool(value) => _ = put::write_bool(out, *value),
        Kind::Number(number) => write_number(out, number),
        Kind::String(text) => _ = put::write_str(out, text),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            _ = put::write_array_len(out, items.len() as u32);
            for (position, item) in items.iter().enumerate() {
                write_child(out, position, item)?;
            }
        }
        Kind::Map(fields) | Kind::Object(fields) => {
            _ = put::write_map_len(out, fields.len() as u32);
            for (position, (key, child)) in fields.iter().enumerate() {
                _ = put::write_str(out, key);
                write_child(out, position, child)?;
            }
        }
    }
    Ok(())
}

fn write_number(out: &mut ByteBuf, number: &Number) {
    if let Some(value) = number.as_i64() {
        _ = put::write_sint(out, value);
        return;
    }
    let float = number.to_f64();
    if !number.is_integer() && Number::from_f64(float).is_some_and(|nearest| nearest.compare(number).is_eq()) {
        _ = put::write_f64(out, float);
    } else {
        _ = put::write_str(out, &number.to_string());
    }
}

fn write_extension(out: &mut ByteBuf, code: i8, payload: &[u8]) {
    _ = put::write_ext_meta(out, payload.len() as u32, code);
    out.as_mut_vec().extend_from_slice(payload);
}

fn write_refined(out: &mut ByteBuf, unknown: &Unknown) {
    let (mut entries, mut count) = (ByteBuf::new(), 0);
    let mut add = |key: u8, write_value: &dyn Fn(&mut ByteBuf)| {
        _ = put::write_pfix(&mut entries, key);
        write_value(&mut entries);
        count += 1;
    };
    if unknown.not_null {
        add(IS_NULL, &|out| _ = put::write_bool(out, false));
    }
    if !unknown.prefix.is_empty() {
        let prefix = &unknown.prefix[..unknown.prefix.floor_char_boundary(MAX_REFINEMENT_BYTES)];
        add(PREFIX, &|out| _ = put::write_str(out, prefix));
    }
    for (key, bound) in [(MIN, &unknown.min), (MAX, &unknown.max)] {
        if let Some(bound) = bound.as_ref().filter(|bound| bound.value.to_string().len() <= MAX_REFINEMENT_BYTES) {
            add(key, &|out| {
                _ = put::write_array_len(out, 2);
                write_number(out, &bound.value);
                _ = put::write_bool(out, bound.inclusive);
            });
        }
    }
    for (key, length) in [(MIN_LEN, Some(unknown.min_len).filter(|min| *min > 0)), (MAX_LEN, unknown.max_len)] {
        if let Some(length) = length {
            add(key, &|out| _ = put::write_uint(out, length as u64));
        }
    }
    let mut payload = ByteBuf::new();
    _ = put::write_map_len(&mut payload, count);
    payload.as_mut_vec().extend_from_slice(entries.as_slice());
    write_extension(out, REFINED_UNKNOWN, payload.as_slice());
}
