//! The lock and the digest of a state, each an item of a DynamoDB table.

use std::sync::Arc;

use orogen_state::{Error, LockInfo, Result};
use serde_json::{Value, json};

use crate::ErrorKind;
use crate::aws::Client;
use crate::remote::store::{Lock, holder_in};
use crate::remote::store_error;

pub struct Item {
    pub client: Arc<Client>,
    pub table: String,
    /// Its `LockID`.
    pub id: String,
}

impl Item {
    /// A condition that does not hold gives [`Error::Conflict`].
    fn call(&self, operation: &str, mut input: Value) -> Result<Value> {
        input["TableName"] = json!(self.table);
        self.client.call("dynamodb", "1.0", &format!("DynamoDB_20120810.{operation}"), &input).map_err(|error| {
            match error.kind() {
                ErrorKind::Conflict if !error.is_from_sign_in() => Error::Conflict,
                _ => store_error("use the DynamoDB table", &self.table, error),
            }
        })
    }

    fn key(&self) -> Value {
        json!({ "LockID": { "S": self.id } })
    }

    fn with(&self, attribute: &str, text: &str) -> Value {
        json!({ "LockID": { "S": self.id }, attribute: { "S": text } })
    }

    /// `None` if there is no item, and empty if it lacks the attribute.
    fn get(&self, attribute: &str) -> Result<Option<String>> {
        let answer = self.call("GetItem", json!({ "Key": self.key(), "ConsistentRead": true }))?;
        let item = answer.get("Item").filter(|item| item.get("LockID").is_some());
        Ok(item.map(|item| item[attribute]["S"].as_str().unwrap_or_default().to_owned()))
    }

    pub fn digest(&self) -> Result<Option<String>> {
        Ok(self.get("Digest")?.filter(|digest| !digest.is_empty()))
    }

    pub fn set_digest(&self, digest: &str) -> Result<()> {
        self.call("PutItem", json!({ "Item": self.with("Digest", digest) })).map(drop)
    }

    pub fn delete(&self) -> Result<()> {
        self.call("DeleteItem", json!({ "Key": self.key() })).map(drop)
    }
}

/// OpenTofu releases a lock only if the record has the very bytes that it would write itself.
fn record_of(info: &LockInfo) -> String {
    let mut record = String::from_utf8_lossy(&info.to_json()).into_owned();
    for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        record = record.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    record
}

impl Lock for Item {
    fn acquire(&mut self, info: &LockInfo) -> Result<Option<String>> {
        let item = self.with("Info", &record_of(&info.for_path(&self.id)));
        match self.call("PutItem", json!({ "Item": item, "ConditionExpression": "attribute_not_exists(LockID)" })) {
            Err(Error::Conflict) => Ok(None),
            written => written.map(|_| Some(info.id.clone())),
        }
    }

    fn holder(&mut self) -> Result<Option<LockInfo>> {
        Ok(self.get("Info")?.map(|record| holder_in(record.as_bytes())))
    }

    fn release(&mut self, id: &str) -> Result<()> {
        let Some(record) = self.get("Info")?.filter(|record| holder_in(record.as_bytes()).id == id) else {
            return Ok(());
        };
        let input = json!({
            "Key": self.key(),
            "ConditionExpression": "attribute_not_exists(Info) OR Info = :record",
            "ExpressionAttributeValues": { ":record": { "S": record } },
        });
        match self.call("DeleteItem", input) {
            // It is the next holder's already.
            Err(Error::Conflict) => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}
