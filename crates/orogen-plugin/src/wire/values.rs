//! Values, paths, diagnostics and times, and their conversion to and from Orogen's own.

use std::time::{Duration, SystemTime};

use orogen_value::{Path, PathError, PathStep, Type, Value, json, msgpack};
use prost::Message;

const ERROR: i32 = 1;
const WARNING: i32 = 2;

/// A string that may quote a service. One byte of it that is not UTF-8 must not spoil the whole answer.
pub type Text = Vec<u8>;

pub fn text(sent: &[u8]) -> String {
    String::from_utf8_lossy(sent).into_owned()
}

#[derive(Clone, PartialEq, Message)]
pub struct DynamicValue {
    #[prost(bytes = "vec", tag = "1")]
    pub msgpack: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Identity {
    #[prost(message, optional, tag = "1")]
    pub data: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Diagnostic {
    #[prost(int32, tag = "1")]
    pub severity: i32,
    #[prost(bytes = "vec", tag = "2")]
    pub summary: Text,
    #[prost(bytes = "vec", tag = "3")]
    pub detail: Text,
    #[prost(message, optional, tag = "4")]
    pub path: Option<AttributePath>,
}

#[derive(Clone, PartialEq, Message)]
pub struct AttributePath {
    #[prost(message, repeated, tag = "1")]
    pub steps: Vec<Step>,
}

/// Exactly one of its fields is set.
#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(bytes = "vec", optional, tag = "1")]
    pub attribute: Option<Text>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub key: Option<Text>,
    #[prost(int64, optional, tag = "3")]
    pub index: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Timestamp {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
    #[prost(int32, tag = "2")]
    pub nanos: i32,
}

impl DynamicValue {
    pub fn from_value(value: &Value, ty: &Type) -> Result<Self, PathError> {
        Ok(Self { msgpack: msgpack::encode(value, ty)?, json: Vec::new() })
    }

    /// The value, which is null if neither encoding is present.
    pub fn to_value(&self, ty: &Type) -> Result<Value, PathError> {
        match (self.msgpack.is_empty(), self.json.is_empty()) {
            (false, _) => msgpack::decode(&self.msgpack, ty),
            (true, false) => json::decode(&String::from_utf8_lossy(&self.json), ty),
            (true, true) => Ok(Value::null(ty.clone())),
        }
    }
}

impl From<AttributePath> for Path {
    fn from(path: AttributePath) -> Self {
        let step = |step: Step| {
            let index = step.index.and_then(|index| usize::try_from(index).ok()).map(PathStep::Index);
            step.attribute
                .map(|name| PathStep::Attr(text(&name).into()))
                .or(step.key.map(|key| PathStep::Key(text(&key).into())))
                .or(index)
        };
        path.steps.into_iter().map_while(step).collect()
    }
}

impl From<Path> for AttributePath {
    fn from(path: Path) -> Self {
        let step = |step| match step {
            PathStep::Attr(name) => Step { attribute: Some(name.as_bytes().into()), ..Step::default() },
            PathStep::Key(key) => Step { key: Some(key.as_bytes().into()), ..Step::default() },
            PathStep::Index(index) => Step { index: Some(index as i64), ..Step::default() },
        };
        Self { steps: path.into_iter().map(step).collect() }
    }
}

impl From<Diagnostic> for orogen_syntax::Diagnostic {
    fn from(sent: Diagnostic) -> Self {
        let (summary, detail) = (text(&sent.summary), text(&sent.detail));
        let mut diagnostic = match sent.severity {
            WARNING => Self::warning(summary, detail),
            _ => Self::error(summary, detail),
        };
        diagnostic.path = sent.path.map(Path::from).filter(|path| !path.is_empty());
        diagnostic
    }
}

impl From<orogen_syntax::Diagnostic> for Diagnostic {
    fn from(diagnostic: orogen_syntax::Diagnostic) -> Self {
        Self {
            severity: if diagnostic.is_error() { ERROR } else { WARNING },
            summary: diagnostic.summary.into(),
            detail: diagnostic.detail.into(),
            path: diagnostic.path.map(AttributePath::from),
        }
    }
}

impl Timestamp {
    pub fn from_time(time: SystemTime) -> Self {
        let elapsed = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { seconds: elapsed.as_secs() as i64, nanos: elapsed.subsec_nanos() as i32 }
    }

    /// The time, unless it is before 1970, as Go's "no time" is.
    pub fn to_time(&self) -> Option<SystemTime> {
        let elapsed = Duration::new(self.seconds.try_into().ok()?, self.nanos.try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(elapsed)
    }
}
