use serde::{Deserialize, Serialize};

/// How the conditions of one block fared in the last run. The field names are those of format 4.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckResults {
    #[serde(rename = "object_kind")]
    pub kind: CheckKind,
    pub config_addr: String,
    pub status: CheckStatus,
    #[serde(default, with = "null_if_empty")]
    pub objects: Vec<CheckObject>,
}

/// How the conditions of one instance of a block fared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckObject {
    #[serde(rename = "object_addr")]
    pub addr: String,
    pub status: CheckStatus,
    #[serde(rename = "failure_messages", default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    Resource,
    Output,
    Check,
    #[serde(rename = "var")]
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Pass,
    Fail,
    Error,
    #[serde(other)]
    Unknown,
}

impl CheckStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Unknown => "unknown",
        }
    }
}

mod null_if_empty {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::CheckObject;

    pub fn serialize<S: Serializer>(objects: &[CheckObject], serializer: S) -> Result<S::Ok, S::Error> {
        (!objects.is_empty()).then_some(objects).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<CheckObject>, D::Error> {
        Option::deserialize(deserializer).map(Option::unwrap_or_default)
    }
}
