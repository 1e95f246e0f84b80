//! Data keys from AWS KMS. The file keeps the key as KMS wrapped it.

use std::collections::BTreeMap;

use orogen_provider::{Attribute, Block, Nesting};
use orogen_state::encryption::{Base64, KeyProvider, NewKey};
use orogen_value::Type;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{decode_meta, encode_meta};
use crate::error::{BackendError, invalid};
use crate::{Arguments, aws};

pub fn schema() -> Block {
    let endpoints = Block::of(["iam", "sts", "kms"].map(|name| (name, Attribute::optional(Type::String))));
    aws::schema()
        .with_attribute("kms_key_id", Attribute::required(Type::String))
        .with_attribute("key_spec", Attribute::required(Type::String))
        .with_attribute("encryption_context", Attribute::optional(Type::map(Type::String)))
        .with_block("endpoints", Nesting::Single, endpoints)
}

pub fn build(arguments: Arguments<'_>) -> Result<Box<dyn KeyProvider>, BackendError> {
    let key_spec = arguments.required("key_spec")?;
    if !matches!(key_spec.as_str(), "AES_128" | "AES_256") {
        return Err(invalid("key_spec must be \"AES_128\" or \"AES_256\""));
    }
    Ok(Box::new(Kms {
        client: aws::Client::new(aws::Settings::read(arguments)?),
        key_id: arguments.required("kms_key_id")?,
        key_spec,
        context: Some(arguments.pairs("encryption_context")).filter(|context| !context.is_empty()),
    }))
}

type Context = BTreeMap<String, String>;

struct Kms {
    client: aws::Client,
    key_id: String,
    key_spec: String,
    context: Option<Context>,
}

#[derive(Serialize, Deserialize)]
struct Meta {
    ciphertext_blob: Base64,
    /// The one that the key was made with, so that the argument can change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encryption_context: Option<Context>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DataKey {
    plaintext: Base64,
    #[serde(default)]
    ciphertext_blob: Base64,
}

impl Kms {
    fn call(
        &self,
        operation: &str,
        context: Option<&Context>,
        mut input: serde_json::Value,
    ) -> Result<DataKey, BackendError> {
        input["KeyId"] = json!(self.key_id);
        if let Some(context) = context {
            input["EncryptionContext"] = json!(context);
        }
        let answer = self.client.call("kms", "1.1", &format!("TrentService.{operation}"), &input);
        answer.map_err(|error| error.context(format!("KMS {operation} failed")))
    }
}

impl KeyProvider for Kms {
    fn generate(&self, _input: Option<&[u8]>) -> Result<NewKey, String> {
        let answer = self.call("GenerateDataKey", self.context.as_ref(), json!({ "KeySpec": self.key_spec }));
        let DataKey { plaintext, ciphertext_blob } = answer.map_err(|error| error.to_string())?;
        if ciphertext_blob.0.is_empty() {
            return Err("KMS returned a key without its wrapped form".into());
        }
        Ok(NewKey {
            key: plaintext.0,
            meta: encode_meta(&Meta { ciphertext_blob, encryption_context: self.context.clone() })?,
        })
    }

    fn recover(&self, meta: &[u8], _input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let Meta { ciphertext_blob, encryption_context: stored } = decode_meta(meta)?;
        let decrypt = |context| self.call("Decrypt", context, json!({ "CiphertextBlob": ciphertext_blob }));
        let mut answer = decrypt(stored.as_ref());
        // Earlier releases used the argument without storing it.
        if answer.is_err() && stored.is_none() && self.context.is_some() {
            answer = decrypt(self.context.as_ref());
        }
        Ok(answer.map_err(|error| error.to_string())?.plaintext.0)
    }
}
