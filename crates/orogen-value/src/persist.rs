//! The lossless serde form of a value, for saved plans. It needs a self-describing format.
//!
//! Bools, strings, counts and objects are themselves. Anything else is a sequence led by a tag. Plans of
//! every format hold this form, so it must not change.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::container::check_uniform;
use crate::type_serde::next;
use crate::{Bound, Kind, Marks, Number, Str, Type, Unknown, Value};

const MARKED: u8 = 0;
const NULL: u8 = 1;
const UNKNOWN: u8 = 2;
const REFINED: u8 = 3;
const LITERAL: u8 = 4;
const NUMBER: u8 = 5;
/// An empty list, set or map, with its type. Any other takes its type from its elements.
const EMPTY: u8 = 6;
const LIST: u8 = 7;
const SET: u8 = 8;
const TUPLE: u8 = 9;
const MAP: u8 = 10;

#[derive(Serialize, Deserialize)]
struct StoredUnknown {
    ty: Type,
    not_null: bool,
    prefix: Str,
    min: Option<StoredBound>,
    max: Option<StoredBound>,
    min_len: usize,
    max_len: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct StoredBound {
    value: Number,
    inclusive: bool,
}

impl From<&Unknown> for StoredUnknown {
    fn from(unknown: &Unknown) -> Self {
        let Unknown { ty, not_null, prefix, min, max, min_len, max_len } = unknown.clone();
        let [min, max] =
            [min, max].map(|bound| bound.map(|Bound { value, inclusive }| StoredBound { value, inclusive }));
        Self { ty, not_null, prefix, min, max, min_len, max_len }
    }
}

impl From<StoredUnknown> for Unknown {
    fn from(StoredUnknown { ty, not_null, prefix, min, max, min_len, max_len }: StoredUnknown) -> Self {
        let [min, max] =
            [min, max].map(|bound| bound.map(|StoredBound { value, inclusive }| Bound { value, inclusive }));
        Self { ty, not_null, prefix, min, max, min_len, max_len }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.kind() {
            _ if !self.marks().is_empty() => (MARKED, self.marks(), self.unmarked()).serialize(serializer),
            Kind::Null(ty) => (NULL, ty).serialize(serializer),
            Kind::Unknown(unknown) if unknown.is_refined() => {
                (REFINED, StoredUnknown::from(&**unknown)).serialize(serializer)
            }
            Kind::Unknown(unknown) => (UNKNOWN, &unknown.ty).serialize(serializer),
            Kind::Bool(value) => serializer.serialize_bool(*value),
            Kind::String(text) => serializer.serialize_str(text),
            Kind::Number(number) => serialize_number(number, serializer),
            Kind::Object(fields) => serializer.collect_map(fields.iter().map(|(name, value)| (name, value))),
            Kind::Tuple(items) => serialize_items(TUPLE, items, serializer),
            _ if self.is_empty() => (EMPTY, self.type_ref()).serialize(serializer),
            Kind::List(items) => serialize_items(LIST, items, serializer),
            Kind::Set(items) => serialize_items(SET, items, serializer),
            Kind::Map(fields) => {
                let mut seq = serializer.serialize_seq(Some(2 * fields.len() + 1))?;
                seq.serialize_element(&MAP)?;
                for (key, value) in fields.iter() {
                    seq.serialize_element(key)?;
                    seq.serialize_element(value)?;
                }
                seq.end()
            }
        }
    }
}

fn serialize_number<S: Serializer>(number: &Number, serializer: S) -> Result<S::Ok, S::Error> {
    // A saved plan has no negative zero in the peers either, which shows in its JSON.
    match number.as_small().or(number.sign().is_eq().then_some(0)) {
        Some(value) if number.precision() == Number::from(value).precision() => serializer.serialize_i64(value),
        Some(value) if number.precision() == Number::literal(value).precision() => {
            (LITERAL, value).serialize(serializer)
        }
        _ => (NUMBER, number).serialize(serializer),
    }
}

fn serialize_items<S: Serializer>(tag: u8, items: &[Value], serializer: S) -> Result<S::Ok, S::Error> {
    let mut seq = serializer.serialize_seq(Some(items.len() + 1))?;
    seq.serialize_element(&tag)?;
    items.iter().try_for_each(|item| seq.serialize_element(item))?;
    seq.end()
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved value")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::number(value.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::string(text))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<Vec<(Str, Value)>, _>>().map(Value::object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let seq = &mut seq;
        Ok(match next(seq)? {
            MARKED => {
                let marks: Marks = next(seq)?;
                next::<Value, _>(seq)?.into_marked(marks)
            }
            NULL => Value::null(next(seq)?),
            UNKNOWN => Value::unknown(next(seq)?),
            REFINED => Kind::Unknown(Arc::new(next::<StoredUnknown, _>(seq)?.into())).into(),
            LITERAL => Value::number(Number::literal(next(seq)?)),
            NUMBER => Value::number(next(seq)?),
            EMPTY => match next(seq)? {
                ty @ Type::Map(_) => Value::sorted_map(&ty, Vec::new()),
                ty => Value::sequence(&ty, Vec::new()),
            },
            LIST => collection(Type::list(Type::Dynamic), seq)?,
            SET => collection(Type::set(Type::Dynamic), seq)?,
            TUPLE => Value::tuple(rest(seq)?),
            MAP => {
                let mut entries: Vec<(Str, Value)> = Vec::new();
                while let Some(key) = seq.next_element()? {
                    entries.push((key, next(seq)?));
                }
                let values = entries.iter().map(|(_, value)| value);
                check_uniform(&Type::map(Type::Dynamic), values).map_err(de::Error::custom)?;
                Value::map(Type::Dynamic, entries)
            }
            tag => return Err(de::Error::invalid_value(de::Unexpected::Unsigned(tag.into()), &self)),
        })
    }
}

fn rest<'de, A: SeqAccess<'de>>(seq: &mut A) -> Result<Vec<Value>, A::Error> {
    std::iter::from_fn(|| seq.next_element().transpose()).collect()
}

fn collection<'de, A: SeqAccess<'de>>(ty: Type, seq: &mut A) -> Result<Value, A::Error> {
    let items = rest(seq)?;
    check_uniform(&ty, items.iter()).map_err(de::Error::custom)?;
    Ok(Value::sequence(&ty, items))
}
