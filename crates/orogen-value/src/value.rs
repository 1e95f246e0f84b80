//! The value itself: its kinds, scalar constructors and accessors.

use std::fmt;
use std::sync::Arc;

use crate::container::{Summary, position_of};
use crate::{Fields, Marks, Number, Seq, Str, Type, Unknown, text};

/// An immutable value that is cheap to clone.
///
/// `==` is structural: it compares types and marks, and two unknowns of one type are equal.
/// The language's own `==` is [`Value::equals`]. Accessors see through marks.
#[derive(Clone)]
pub struct Value {
    pub(crate) kind: Kind,
    pub(crate) marks: Marks,
}

const _: () = assert!(size_of::<Value>() <= 32);

#[derive(Clone)]
pub enum Kind {
    Null(Type),
    Unknown(Arc<Unknown>),
    Bool(bool),
    Number(Number),
    String(Str),
    List(Arc<Seq>),
    Set(Arc<Seq>),
    Tuple(Arc<Seq>),
    Map(Arc<Fields>),
    Object(Arc<Fields>),
}

impl From<Kind> for Value {
    #[inline]
    fn from(kind: Kind) -> Value {
        Value { kind, marks: Marks::NONE }
    }
}

impl Value {
    pub fn null(ty: Type) -> Value {
        Kind::Null(if ty.has_optional() { ty.without_optional() } else { ty }).into()
    }

    #[inline]
    pub fn bool(value: bool) -> Value {
        Kind::Bool(value).into()
    }

    /// A whole number with the 64-bit precision of counts and indexes.
    #[inline]
    pub fn int(value: i64) -> Value {
        Value::number(Number::from(value))
    }

    #[inline]
    pub fn number(value: Number) -> Value {
        Kind::Number(value).into()
    }

    /// A string, normalised to NFC.
    pub fn string(value: impl Into<Str>) -> Value {
        Kind::String(text::normalize(value.into())).into()
    }

    #[inline]
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn ty(&self) -> Type {
        self.type_ref().clone()
    }

    /// As [`Value::ty`], borrowed. The type of a tuple or object is worked out on first use.
    pub fn type_ref(&self) -> &Type {
        match &self.kind {
            Kind::Null(ty) => ty,
            Kind::Unknown(unknown) => &unknown.ty,
            Kind::Bool(_) => &Type::Bool,
            Kind::Number(_) => &Type::Number,
            Kind::String(_) => &Type::String,
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => seq.ty(),
            Kind::Map(fields) | Kind::Object(fields) => fields.ty(),
        }
    }

    /// Whether the type is `Dynamic`, which only a null or an unknown can have.
    #[inline]
    pub fn is_untyped(&self) -> bool {
        match &self.kind {
            Kind::Null(ty) => ty.is_dynamic(),
            Kind::Unknown(unknown) => unknown.ty.is_dynamic(),
            _ => false,
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    /// Whether the value itself is known. Its elements may not be.
    #[inline]
    pub fn is_known(&self) -> bool {
        !matches!(self.kind, Kind::Unknown(_))
    }

    #[inline]
    pub fn is_wholly_known(&self) -> bool {
        !self.summary().has_unknown
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_string().map(Str::as_str)
    }

    /// The string in its shareable form.
    #[inline]
    pub fn as_string(&self) -> Option<&Str> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn as_number(&self) -> Option<&Number> {
        match &self.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The number, if it is whole and in range.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    #[inline]
    pub fn as_unknown(&self) -> Option<&Unknown> {
        match &self.kind {
            Kind::Unknown(unknown) => Some(unknown),
            _ => None,
        }
    }

    /// The elements of a list, set or tuple.
    #[inline]
    pub fn items(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => Some(seq),
            _ => None,
        }
    }

    /// The entries of a map or object, sorted by key.
    #[inline]
    pub fn fields(&self) -> Option<&[(Str, Value)]> {
        match &self.kind {
            Kind::Map(fields) | Kind::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// The elements of any container, without their keys. Other values have none.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        let fields = self.fields().unwrap_or_default().iter().map(|(_, value)| value);
        self.items().unwrap_or_default().iter().chain(fields)
    }

    /// A map's element or an object's attribute. It does not inherit the container's marks.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let fields = self.fields()?;
        Some(&fields[position_of(fields, key)?].1)
    }

    /// The number of elements that a container stores.
    pub fn len(&self) -> Option<usize> {
        self.items().map(<[_]>::len).or_else(|| self.fields().map(<[_]>::len))
    }

    /// Whether this is a container without elements.
    pub fn is_empty(&self) -> bool {
        self.len() == Some(0)
    }

    /// Whether it is the very same value. A container is not looked into, so an equal copy of one does not count.
    pub fn is_identical(&self, other: &Value) -> bool {
        self.marks() == other.marks()
            && match (self.kind(), other.kind()) {
                (Kind::List(a) | Kind::Set(a) | Kind::Tuple(a), Kind::List(b) | Kind::Set(b) | Kind::Tuple(b)) => {
                    Arc::ptr_eq(a, b)
                }
                (Kind::Map(a) | Kind::Object(a), Kind::Map(b) | Kind::Object(b)) => Arc::ptr_eq(a, b),
                _ => self.len().is_none() && self == other && self.type_ref() == other.type_ref(),
            }
    }

    /// Null, or the empty value of its type, which some providers store in its place.
    pub fn is_blank(&self) -> bool {
        self.is_null()
            || self.is_empty()
            || self.as_str() == Some("")
            || self.as_bool() == Some(false)
            || self.as_i64() == Some(0)
    }

    /// False for a set whose unknown elements may turn out to be duplicates, and for an unknown.
    pub fn has_known_length(&self) -> bool {
        match &self.kind {
            Kind::Set(seq) => seq.len() < 2 || !seq.summary.has_unknown,
            _ => self.is_known(),
        }
    }

    /// How many containers deep the value goes, in constant time.
    #[inline]
    pub fn nesting(&self) -> usize {
        usize::from(self.summary().nesting)
    }

    /// How many elements it holds at all depths, a shared one counting each time, in constant time.
    #[inline]
    pub fn weight(&self) -> usize {
        self.summary().weight as usize
    }

    #[inline]
    pub(crate) fn summary(&self) -> Summary {
        match &self.kind {
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => seq.summary,
            Kind::Map(fields) | Kind::Object(fields) => fields.summary,
            _ => Summary { has_unknown: !self.is_known(), ..Summary::default() },
        }
    }
}

/// For tests and debugging. It shows marked values, so it must never reach a user.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (mark, name) in
            [(Marks::SENSITIVE, "sensitive "), (Marks::EPHEMERAL, "ephemeral "), (Marks::CONCEALED, "concealed ")]
        {
            if self.marks.contains(mark) {
                f.write_str(name)?;
            }
        }
        self.kind.fmt(f)
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kind::Null(ty) => write!(f, "null({ty:?})"),
            Kind::Unknown(unknown) => write!(f, "unknown({:?})", unknown.ty),
            Kind::Bool(value) => value.fmt(f),
            Kind::Number(number) => number.fmt(f),
            Kind::String(text) => text.fmt(f),
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => {
                write!(f, "{} ", seq.ty())?;
                f.debug_list().entries(seq.iter()).finish()
            }
            Kind::Map(fields) | Kind::Object(fields) => {
                write!(f, "{} ", fields.ty())?;
                f.debug_map().entries(fields.iter().map(|(key, value)| (key, value))).finish()
            }
        }
    }
}
