//! A pending operation as the state file and the journal hold it.

use orogen_addr::{Dialect, ProviderSource};
use orogen_value::Str;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Intent, IntentId, Operation, Pending};

#[derive(Serialize, Deserialize)]
struct Stored {
    id: IntentId,
    operation: Operation,
    address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deposed: Option<String>,
    provider: String,
    began: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    known: Vec<(Str, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    journal: Option<String>,
}

impl Serialize for Pending {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = Stored {
            id: self.id,
            operation: self.intent.operation,
            address: self.intent.addr.to_string(),
            deposed: self.intent.deposed.map(|key| key.to_string()),
            provider: self.intent.provider.to_string(),
            began: self.began.to_string(),
            known: self.intent.known.clone(),
            journal: self.journal.clone(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pending {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let intent = Intent {
            addr: stored.address.parse().map_err(de::Error::custom)?,
            deposed: stored.deposed.map(|key| key.parse()).transpose().map_err(de::Error::custom)?,
            operation: stored.operation,
            provider: ProviderSource::parse(&stored.provider, Dialect::default()).map_err(de::Error::custom)?,
            known: stored.known,
        };
        Ok(Self {
            id: stored.id,
            journal: stored.journal,
            intent,
            began: stored.began.parse().map_err(de::Error::custom)?,
        })
    }
}
