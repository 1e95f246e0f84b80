//! Values that are decided only during apply, and what is already certain about them.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use crate::{Kind, Number, Str, Type, Value};

/// Longer lists of known length stay unknown, so that a claimed length cannot exhaust memory.
const MAX_SPELLED_OUT_LENGTH: usize = 1 << 16;

/// One end of the range of an unknown number.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub value: Number,
    pub inclusive: bool,
}

impl Bound {
    pub fn inclusive(value: Number) -> Bound {
        Bound { value, inclusive: true }
    }

    /// Whether `number` lies on the permitted side, which is where it compares as `side`.
    fn admits(&self, number: &Number, side: Ordering) -> bool {
        if *number == self.value { self.inclusive } else { number.compare(&self.value) == side }
    }
}

/// The type of an unknown value and its refinements. All but `not_null` hold only if it is not null.
#[derive(Clone, Debug, PartialEq)]
pub struct Unknown {
    pub ty: Type,
    pub not_null: bool,
    /// What a string starts with.
    pub prefix: Str,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// The inclusive range of a collection's length.
    pub min_len: usize,
    pub max_len: Option<usize>,
}

impl Unknown {
    /// An unknown without refinements.
    pub fn new(ty: Type) -> Unknown {
        let ty = ty.without_optional();
        Unknown { ty, not_null: false, prefix: Str::new(), min: None, max: None, min_len: 0, max_len: None }
    }

    /// An unknown that will not be null.
    pub fn not_null(ty: Type) -> Unknown {
        Unknown { not_null: true, ..Unknown::new(ty) }
    }

    pub fn is_refined(&self) -> bool {
        self.not_null
            || !self.prefix.is_empty()
            || self.min.is_some()
            || self.max.is_some()
            || self.min_len > 0
            || self.max_len.is_some()
    }

    /// False if this unknown cannot turn out to be `value`.
    pub fn may_be(&self, value: &Value) -> bool {
        match value.kind() {
            Kind::Null(_) => !self.not_null,
            _ if value.is_untyped() => true,
            _ if !value.type_ref().conforms_to(&self.ty) && value.has_wholly_known_type() => false,
            Kind::String(text) => text.starts_with(self.prefix.as_str()),
            Kind::Number(number) => {
                self.min.as_ref().is_none_or(|min| min.admits(number, Ordering::Greater))
                    && self.max.as_ref().is_none_or(|max| max.admits(number, Ordering::Less))
            }
            _ => {
                let (least, most) = value.length_range();
                most.is_none_or(|most| most >= self.min_len) && self.max_len.is_none_or(|max| least <= max)
            }
        }
    }

    /// The value that the refinements leave as the only possible one, at least in its shape.
    fn determined(&self) -> Option<Value> {
        if !self.not_null {
            return None;
        }
        if let (Some(min), Some(max)) = (&self.min, &self.max) {
            return (min == max && min.inclusive).then(|| Value::number(min.value.clone()));
        }
        match (&self.ty, self.max_len.filter(|max| *max == self.min_len)?) {
            (Type::Map(_), 0) => Some(Value::sorted_map(&self.ty, Vec::new())),
            (Type::List(element), length @ ..=MAX_SPELLED_OUT_LENGTH) | (Type::Set(element), length @ ..=1) => {
                Some(Value::sequence(&self.ty, vec![Value::unknown(Type::clone(element)); length]))
            }
            _ => None,
        }
    }
}

impl Value {
    pub fn unknown(ty: Type) -> Value {
        static STRING: LazyLock<Arc<Unknown>> = LazyLock::new(|| Arc::new(Unknown::new(Type::String)));
        // Most unknowns in a plan are strings.
        Kind::Unknown(if ty == Type::String { STRING.clone() } else { Arc::new(Unknown::new(ty)) }).into()
    }

    /// An unknown whose type is unknown too.
    pub fn dynamic() -> Value {
        Value::unknown(Type::Dynamic)
    }

    pub fn unknown_not_null(ty: Type) -> Value {
        Value::refined(Unknown::not_null(ty))
    }

    /// An unknown with refinements, or a known value if they leave only one. `Dynamic` takes no refinements.
    pub fn refined(unknown: Unknown) -> Value {
        if unknown.ty.is_dynamic() || !unknown.is_refined() {
            return Value::unknown(unknown.ty);
        }
        unknown.determined().unwrap_or_else(|| Kind::Unknown(Arc::new(unknown)).into())
    }

    /// This value, promised not to be null if it is unknown.
    pub fn refined_not_null(self) -> Value {
        match self.as_unknown() {
            Some(unknown) if !unknown.not_null => {
                Value::refined(Unknown { not_null: true, ..unknown.clone() }).into_marked(self.marks)
            }
            _ => self,
        }
    }

    /// Whether this is null or may turn out to be.
    pub fn may_be_null(&self) -> bool {
        self.as_unknown().map_or(self.is_null(), |unknown| !unknown.not_null)
    }

    /// The least and the greatest number that this value can end up as.
    pub fn number_range(&self) -> (Option<Bound>, Option<Bound>) {
        let exact = self.as_number().cloned().map(Bound::inclusive);
        self.as_unknown().map_or((exact.clone(), exact), |unknown| (unknown.min.clone(), unknown.max.clone()))
    }

    /// The least and the most elements that this container can end up with.
    pub fn length_range(&self) -> (usize, Option<usize>) {
        match self.as_unknown() {
            Some(Unknown { ty: Type::Tuple(elements), .. }) => (elements.len(), Some(elements.len())),
            Some(Unknown { ty: Type::Object(object), .. }) => (object.len(), Some(object.len())),
            Some(unknown) => (unknown.min_len, unknown.max_len),
            None if self.has_known_length() => (self.len().unwrap_or(0), self.len()),
            None => (1, self.len()),
        }
    }

    /// This value with a null of the same type in place of each unknown.
    pub fn unknown_as_null(&self) -> Value {
        match &self.kind {
            Kind::Unknown(unknown) => Value::null(unknown.ty.clone()).into_marked(self.marks),
            _ if self.is_wholly_known() => self.clone(),
            _ => self.map_children(|_, child| child.unknown_as_null()),
        }
    }
}
