//! Types, which also serve as type constraints.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use crate::Str;

/// The type of a value. In a constraint, `Dynamic` accepts anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<ObjectType>),
}

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(elements.into_iter().collect())
    }

    pub fn object(attributes: impl IntoIterator<Item = (Str, Type)>) -> Type {
        Type::object_with_optional(attributes, [])
    }

    /// An object constraint whose `optional` attributes become null when a converted value lacks them.
    pub fn object_with_optional(
        attributes: impl IntoIterator<Item = (Str, Type)>,
        optional: impl IntoIterator<Item = Str>,
    ) -> Type {
        let attributes = crate::container::sorted_by_key(attributes.into_iter().collect());
        let mut optional: Vec<Str> = optional.into_iter().collect();
        optional.sort();
        optional.dedup();
        Type::Object(Arc::new(ObjectType {
            has_dynamic: attributes.iter().any(|(_, ty)| ty.has_dynamic()),
            has_optional: !optional.is_empty() || attributes.iter().any(|(_, ty)| ty.has_optional()),
            attributes: attributes.into(),
            optional: optional.into(),
            without_optional: OnceLock::new(),
        }))
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self, Type::Dynamic)
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// Whether this is a list, set or map type.
    pub fn is_collection(&self) -> bool {
        self.element().is_some()
    }

    /// The element type of a list, set or map type.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&ObjectType> {
        match self {
            Type::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The type of an object type's attribute.
    pub fn attribute(&self, name: &str) -> Option<&Type> {
        self.as_object()?.get(name)
    }

    /// Whether `Dynamic` occurs anywhere in this type.
    pub fn has_dynamic(&self) -> bool {
        match self {
            Type::Dynamic => true,
            Type::Bool | Type::Number | Type::String => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_dynamic(),
            Type::Tuple(elements) => elements.iter().any(Type::has_dynamic),
            Type::Object(object) => object.has_dynamic,
        }
    }

    /// Whether an optional attribute occurs anywhere in this type.
    pub fn has_optional(&self) -> bool {
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_optional(),
            Type::Tuple(elements) => elements.iter().any(Type::has_optional),
            Type::Object(object) => object.has_optional,
        }
    }

    /// The type that values have once converted to this constraint.
    pub fn without_optional(&self) -> Type {
        match self {
            _ if !self.has_optional() => self.clone(),
            Type::Tuple(elements) => Type::tuple(elements.iter().map(Type::without_optional)),
            Type::Object(object) => {
                let strip = || Type::object(object.iter().map(|(name, ty)| (name.clone(), ty.without_optional())));
                object.without_optional.get_or_init(strip).clone()
            }
            _ => self.map_element(Type::without_optional),
        }
    }

    /// The same kind of collection with another element type. Other types are returned as they are.
    pub fn map_element(&self, change: impl FnOnce(&Type) -> Type) -> Type {
        match self {
            Type::List(element) => Type::list(change(element)),
            Type::Set(element) => Type::set(change(element)),
            Type::Map(element) => Type::map(change(element)),
            _ => self.clone(),
        }
    }

    /// Whether this type equals the constraint wherever the constraint is not `Dynamic`.
    pub fn conforms_to(&self, constraint: &Type) -> bool {
        match (self, constraint) {
            (_, Type::Dynamic) => true,
            (Type::List(a), Type::List(b)) | (Type::Set(a), Type::Set(b)) | (Type::Map(a), Type::Map(b)) => {
                a.conforms_to(b)
            }
            (Type::Tuple(a), Type::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.conforms_to(b))
            }
            (Type::Object(a), Type::Object(b)) => {
                Arc::ptr_eq(a, b)
                    || a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && a.1.conforms_to(&b.1))
            }
            _ => self == constraint,
        }
    }

    /// The friendly name with its article, such as "an object".
    pub fn with_article(&self) -> String {
        match self {
            Type::Dynamic => "a value of any type".to_owned(),
            Type::Object(_) => "an object".to_owned(),
            _ => format!("a {self}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Dynamic => f.write_str("dynamic"),
            Type::Bool => f.write_str("bool"),
            Type::Number => f.write_str("number"),
            Type::String => f.write_str("string"),
            Type::List(element) => write!(f, "list of {element}"),
            Type::Set(element) => write!(f, "set of {element}"),
            Type::Map(element) => write!(f, "map of {element}"),
            Type::Tuple(_) => f.write_str("tuple"),
            Type::Object(_) => f.write_str("object"),
        }
    }
}

/// The attributes of an object type. Dereferences to its `(name, type)` pairs, sorted by name.
pub struct ObjectType {
    attributes: Box<[(Str, Type)]>,
    optional: Box<[Str]>,
    has_dynamic: bool,
    has_optional: bool,
    without_optional: OnceLock<Type>,
}

impl ObjectType {
    pub fn attributes(&self) -> &[(Str, Type)] {
        &self.attributes
    }

    pub fn get(&self, name: &str) -> Option<&Type> {
        Some(&self.attributes[self.position(name)?].1)
    }

    /// The names of the optional attributes, sorted.
    pub fn optional(&self) -> &[Str] {
        &self.optional
    }

    pub fn is_optional(&self, name: &str) -> bool {
        self.optional.binary_search_by(|optional| optional.as_str().cmp(name)).is_ok()
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        crate::container::position_of(&self.attributes, name)
    }

    /// As `position`, but instant when the attribute is the `expected` one, as it is in sorted input.
    pub(crate) fn position_near(&self, expected: usize, name: &str) -> Option<usize> {
        match self.attributes.get(expected) {
            Some((found, _)) if found == name => Some(expected),
            _ => self.position(name),
        }
    }
}

impl std::ops::Deref for ObjectType {
    type Target = [(Str, Type)];

    fn deref(&self) -> &[(Str, Type)] {
        &self.attributes
    }
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &ObjectType) -> bool {
        self.attributes == other.attributes && self.optional == other.optional
    }
}

impl Eq for ObjectType {}

impl Hash for ObjectType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.attributes.hash(state);
    }
}

impl fmt::Debug for ObjectType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = |name: &Str| if self.is_optional(name) { format!("{name}?") } else { name.to_string() };
        f.debug_map().entries(self.iter().map(|(name, ty)| (label(name), ty))).finish()
    }
}
