//! Structural equality and hashing, and the language's `==`.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Kind, Type, Value};

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.marks == other.marks && self.kind == other.kind
    }
}

impl Eq for Value {}

impl PartialEq for Kind {
    fn eq(&self, other: &Kind) -> bool {
        // Equal elements imply equal types, so only empty collections need theirs compared.
        match (self, other) {
            (Kind::Null(a), Kind::Null(b)) => a == b,
            (Kind::Unknown(a), Kind::Unknown(b)) => a.ty == b.ty,
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Number(a), Kind::Number(b)) => a == b,
            (Kind::String(a), Kind::String(b)) => a == b,
            (Kind::List(a), Kind::List(b)) | (Kind::Set(a), Kind::Set(b)) | (Kind::Tuple(a), Kind::Tuple(b)) => {
                Arc::ptr_eq(a, b) || a[..] == b[..] && (!a.is_empty() || a.ty() == b.ty())
            }
            (Kind::Map(a), Kind::Map(b)) | (Kind::Object(a), Kind::Object(b)) => {
                Arc::ptr_eq(a, b) || a[..] == b[..] && (!a.is_empty() || a.ty() == b.ty())
            }
            _ => false,
        }
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.kind).hash(state);
        match &self.kind {
            Kind::Null(_) | Kind::Unknown(_) => {}
            Kind::Bool(value) => value.hash(state),
            Kind::Number(number) => number.hash(state),
            Kind::String(text) => text.hash(state),
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => seq[..].hash(state),
            Kind::Map(fields) | Kind::Object(fields) => fields[..].hash(state),
        }
    }
}

impl Value {
    /// The language's `==`: a bool that may be unknown, and carries every mark of both sides.
    pub fn equals(&self, other: &Value) -> Value {
        let result = self.known_equality(other).map_or_else(|| Value::unknown_not_null(Type::Bool), Value::bool);
        result.into_marked(self.deep_marks() | other.deep_marks())
    }

    /// The language's `==` without marks, or `None` while unknowns leave it open.
    pub fn known_equality(&self, other: &Value) -> Option<bool> {
        match (&self.kind, &other.kind) {
            (Kind::Unknown(_), Kind::Unknown(_)) => None,
            (Kind::Unknown(unknown), _) => (!unknown.may_be(other)).then_some(false),
            (_, Kind::Unknown(unknown)) => (!unknown.may_be(self)).then_some(false),
            (Kind::Null(_), _) | (_, Kind::Null(_)) => Some(self.is_null() && other.is_null()),
            _ if self.is_wholly_known() && other.is_wholly_known() => Some(self.same_ignoring_marks(other)),
            _ => self.partly_known_equality(other),
        }
    }

    fn same_ignoring_marks(&self, other: &Value) -> bool {
        if (self.summary().marks | other.summary().marks).is_empty() {
            self.kind == other.kind
        } else {
            self.unmarked_deep() == other.unmarked_deep()
        }
    }

    fn partly_known_equality(&self, other: &Value) -> Option<bool> {
        let (a, b) = (self.type_ref(), other.type_ref());
        if !self.has_wholly_known_type() || !other.has_wholly_known_type() {
            return (!a.conforms_to(b) && !b.conforms_to(a)).then_some(false);
        }
        if a != b {
            return Some(false);
        }
        if let Type::Set(_) = a {
            return None;
        }
        if self.len() != other.len() {
            return Some(false);
        }
        // The first pair that is not plainly equal decides, even if a later one plainly differs.
        for (position, (a, b)) in self.children().zip(other.children()).enumerate() {
            if self.step_to(position) != other.step_to(position) || !a.known_equality(b)? {
                return Some(false);
            }
        }
        Some(true)
    }

    pub(crate) fn has_wholly_known_type(&self) -> bool {
        match &self.kind {
            Kind::Unknown(unknown) => !unknown.ty.has_dynamic(),
            _ => self.is_wholly_known() || self.children().all(Value::has_wholly_known_type),
        }
    }
}
