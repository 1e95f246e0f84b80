//! A value as three parallel trees: what is known, what is unknown, and what is sensitive.

use orogen_value::{Kind, Marks, Type, Value};

use super::Json;

impl Json {
    /// The value without its unknown fields. An unknown element keeps its place, as null.
    pub(super) fn known_part(&mut self, value: &Value) {
        match (value.items(), value.fields()) {
            _ if value.is_wholly_known() => self.value(value),
            (Some(items), _) => self.list(items, Self::known_part),
            (_, Some(fields)) => {
                let known = fields.iter().filter(|(_, field)| field.is_known());
                self.map(known.map(|(key, field)| (key, field)), Self::known_part);
            }
            _ => self.value(value),
        }
    }

    pub(super) fn unknown_mask(&mut self, value: &Value) {
        self.mask(value, |value| (!value.is_known()).then_some("true"));
    }

    pub(super) fn sensitive_mask(&mut self, value: &Value) {
        self.mask(value, |value| match value.kind() {
            _ if value.marks().contains(Marks::SENSITIVE) => Some("true"),
            Kind::Unknown(_) => match value.ty() {
                Type::List(_) | Type::Set(_) | Type::Tuple(_) => Some("[]"),
                Type::Map(_) | Type::Object(_) => Some("{}"),
                _ => None,
            },
            _ => None,
        });
    }

    /// The value's containers, with what `leaf` gives in place of a part. Other parts are `false` in an array,
    /// and left out of an object.
    fn mask(&mut self, value: &Value, leaf: fn(&Value) -> Option<&'static str>) {
        match (leaf(value), value.items(), value.fields()) {
            (Some(text), ..) => self.raw(text),
            (_, Some(items), _) => self.list(items, |json, item| json.mask(item, leaf)),
            (.., Some(fields)) => {
                let counts =
                    |field: &Value| leaf(field).is_some() || field.items().is_some() || field.fields().is_some();
                let counted = fields.iter().filter(|(_, field)| counts(field));
                self.map(counted.map(|(key, field)| (key, field)), |json, field| json.mask(field, leaf));
            }
            _ => self.bool(false),
        }
    }
}
