use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use orogen_addr::ConfigResource;
use orogen_value::{Marks, Path, Str, Value};
use serde::{Deserialize, Serialize};

use super::same_items;
use crate::format::same_json;

/// A real object as its provider last described it.
#[derive(Clone, Debug, Default)]
pub struct Object {
    /// JSON in the schema of `schema_version`. Empty if the object has only `flat_attributes`.
    pub attributes: RawJson,
    /// The form that releases before Terraform 0.12 stored. Only its provider can read it.
    pub flat_attributes: Option<BTreeMap<String, String>>,
    pub schema_version: u64,
    pub tainted: bool,
    pub private: Vec<u8>,
    pub sensitive_paths: Vec<Path>,
    /// The version of the identity schema, and the identity as JSON.
    pub identity: Option<(u64, Str)>,
    /// Every block that this object depended on, directly or not. Objects share equal lists.
    pub dependencies: Arc<[ConfigResource]>,
    pub create_before_destroy: bool,
    pub skip_destroy: bool,
    pub memo: Memo,
}

impl Object {
    /// The object's decoded attributes, with the marks that the state records for them.
    pub fn mark(&self, attributes: &Value) -> Value {
        attributes.mark_paths(&self.sensitive_paths, Marks::SENSITIVE).conceal(&self.memo.concealed_paths)
    }

    /// The `id` attribute, which most resource types have.
    pub fn id(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Identified {
            id: String,
        }
        match &self.flat_attributes {
            Some(flat) => flat.get("id").cloned(),
            None => serde_json::from_str(&self.attributes).ok().map(|found: Identified| found.id),
        }
    }
}

/// Ignores the layout of the JSON and the order of the lists.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        let scalars = |o: &Self| (o.schema_version, o.tainted, o.create_before_destroy, o.skip_destroy);
        let same_identity = match (&self.identity, &other.identity) {
            (Some(left), Some(right)) => left.0 == right.0 && same_json(&left.1, &right.1),
            (left, right) => left == right,
        };
        scalars(self) == scalars(other)
            && same_identity
            && self.memo == other.memo
            && self.attributes == other.attributes
            && self.flat_attributes == other.flat_attributes
            && self.private == other.private
            && same_items(&self.sensitive_paths, &other.sensitive_paths)
            && same_items(&self.dependencies, &other.dependencies)
    }
}

impl Eq for Object {}

/// What an object's block said, kept for the day that the block is deleted. Other tools drop it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memo {
    pub destroy_provisioners: bool,
    pub prevent_destroy: bool,
    /// The attributes that are [`Marks::CONCEALED`]. Among `sensitive_paths` they would make the peers plan an update.
    pub concealed_paths: Vec<Path>,
    /// The arguments of a `state mv` to another root that has begun, and has not taken the object out yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moving: Option<Box<Moving>>,
}

/// Each is written `ROOT:ADDRESS`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moving {
    pub from: String,
    pub to: String,
}

impl Memo {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// JSON text that is not parsed until it is needed. It shares the buffer of the file it came from.
#[derive(Clone, Default)]
pub struct RawJson {
    source: Arc<String>,
    range: Range<usize>,
}

impl RawJson {
    pub fn as_str(&self) -> &str {
        &self.source[self.range.clone()]
    }

    /// Shares `part` if it is a slice of `source`, and copies it otherwise.
    pub(crate) fn within(source: &Arc<String>, part: &str) -> Self {
        match part.as_ptr().addr().checked_sub(source.as_ptr().addr()) {
            Some(start) if start + part.len() <= source.len() => {
                Self { source: Arc::clone(source), range: start..start + part.len() }
            }
            _ => part.into(),
        }
    }
}

impl Deref for RawJson {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<String> for RawJson {
    fn from(text: String) -> Self {
        Self { range: 0..text.len(), source: Arc::new(text) }
    }
}

impl From<&str> for RawJson {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Str> for RawJson {
    fn from(text: Str) -> Self {
        text.as_str().into()
    }
}

/// Ignores layout.
impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        same_json(self, other)
    }
}

impl Eq for RawJson {}

impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
