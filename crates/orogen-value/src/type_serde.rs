//! Types in the notation of states and plugins: `"string"`, `["list", "number"]`, `["object", {..}, [optional]]`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{ObjectType, Str, Type};

impl Type {
    /// The word that stands for this type, or leads it, in the notation.
    pub fn keyword(&self) -> &'static str {
        match self {
            Type::Dynamic => "dynamic",
            Type::Bool => "bool",
            Type::Number => "number",
            Type::String => "string",
            Type::List(_) => "list",
            Type::Set(_) => "set",
            Type::Map(_) => "map",
            Type::Tuple(_) => "tuple",
            Type::Object(_) => "object",
        }
    }

    pub(crate) fn from_keyword(keyword: &str) -> Option<Type> {
        [Type::String, Type::Number, Type::Bool, Type::Dynamic].into_iter().find(|ty| ty.keyword() == keyword)
    }
}

struct Attributes<'a>(&'a ObjectType);

impl Serialize for Attributes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, ty)| (name, ty)))
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let keyword = self.keyword();
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => serializer.serialize_str(keyword),
            Type::List(element) | Type::Set(element) | Type::Map(element) => (keyword, element).serialize(serializer),
            Type::Tuple(elements) => (keyword, elements).serialize(serializer),
            Type::Object(object) if object.optional().is_empty() => (keyword, Attributes(object)).serialize(serializer),
            Type::Object(object) => (keyword, Attributes(object), object.optional()).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        deserializer.deserialize_any(TypeVisitor)
    }
}

struct TypeVisitor;

impl<'de> Visitor<'de> for TypeVisitor {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a type")
    }

    fn visit_str<E: de::Error>(self, keyword: &str) -> Result<Type, E> {
        Type::from_keyword(keyword).ok_or_else(|| E::invalid_value(de::Unexpected::Str(keyword), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Type, A::Error> {
        Ok(match next::<Str, _>(&mut seq)?.as_str() {
            "list" => Type::list(next(&mut seq)?),
            "set" => Type::set(next(&mut seq)?),
            "map" => Type::map(next(&mut seq)?),
            "tuple" => Type::tuple(next::<Vec<Type>, _>(&mut seq)?),
            "object" => {
                let attributes: BTreeMap<Str, Type> = next(&mut seq)?;
                Type::object_with_optional(attributes, seq.next_element::<Vec<Str>>()?.unwrap_or_default())
            }
            other => return Err(de::Error::invalid_value(de::Unexpected::Str(other), &self)),
        })
    }
}

/// The next element of a sequence, which must have one.
pub(crate) fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(seq: &mut A) -> Result<T, A::Error> {
    seq.next_element()?.ok_or_else(|| de::Error::custom("the sequence ends too early"))
}
