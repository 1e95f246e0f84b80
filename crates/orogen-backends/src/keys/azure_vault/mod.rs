//! Random data keys that Azure Key Vault or a Managed HSM wraps. The file keeps the wrapped key, and how it was wrapped.

mod vault;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use orogen_provider::{Attribute, Block};
use orogen_state::encryption::{Base64, KeyProvider, NewKey};
use orogen_value::Type;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::vault::Vault;
use super::{decode_meta, encode_meta, key_length, random_key};
use crate::error::{BackendError, invalid, unexpected};
use crate::{Arguments, azure};

pub fn schema() -> Block {
    Block::of(azure::attributes())
        .with_attribute("vault_uri", Attribute::required(Type::String))
        .with_attribute("vault_key_name", Attribute::required(Type::String))
        .with_attribute("key_length", Attribute::required(Type::Number))
        .with_attribute("symmetric", Attribute::optional(Type::Bool))
        .with_attribute("symmetric_key_size", Attribute::optional(Type::Number))
}

pub fn build(arguments: Arguments<'_>) -> Result<Box<dyn KeyProvider>, BackendError> {
    let key_name = arguments.required("vault_key_name")?;
    if !is_name(&key_name) {
        return Err(invalid("vault_key_name can hold only letters, digits and dashes"));
    }
    let algorithm = match (arguments.flag("symmetric"), arguments.number::<u32>("symmetric_key_size")?) {
        (Some(true), Some(bits @ (128 | 192 | 256))) => format!("A{bits}GCM"),
        (Some(true), _) => return Err(invalid("symmetric_key_size must be 128, 192 or 256")),
        _ => "RSA-OAEP-256".into(),
    };
    Ok(Box::new(Wrapper { vault: Vault::new(arguments)?, key_name, algorithm, key_length: key_length(arguments)? }))
}

/// Of a key, or of one of its versions.
fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

struct Wrapper {
    vault: Vault,
    key_name: String,
    algorithm: String,
    key_length: usize,
}

#[derive(Serialize, Deserialize)]
struct Meta {
    ciphertext: Base64,
    iv: Option<Base64>,
    authentication_tag: Option<Base64>,
    additional_authenticated_data: Option<Base64>,
    key_version: String,
    algo: String,
}

impl Wrapper {
    fn wrap(&self, key: &[u8]) -> Result<Meta, BackendError> {
        let input = json!({ "alg": self.algorithm, "value": URL_SAFE_NO_PAD.encode(key) });
        let answer = self.vault.call(&format!("keys/{}/encrypt", self.key_name), &input)?;
        let optional = |pointer| answer.find(pointer).map(decode).transpose();
        Ok(Meta {
            ciphertext: decode(&answer.text("/value")?)?,
            iv: optional("/iv")?,
            authentication_tag: optional("/tag")?,
            additional_authenticated_data: optional("/aad")?,
            key_version: answer.text("/kid")?.rsplit('/').next().unwrap_or_default().to_owned(),
            algo: self.algorithm.clone(),
        })
    }

    /// Uses the version and the algorithm of that time, since the key may have been rotated.
    fn open(&self, meta: Meta) -> Result<Vec<u8>, BackendError> {
        if !is_name(&meta.key_version) {
            return Err(invalid("its metadata is damaged (key_version is not a version)"));
        }
        let mut input = json!({ "alg": meta.algo, "value": URL_SAFE_NO_PAD.encode(meta.ciphertext.0) });
        let parts = [("iv", meta.iv), ("tag", meta.authentication_tag), ("aad", meta.additional_authenticated_data)];
        for (name, bytes) in parts {
            if let Some(Base64(bytes)) = bytes {
                input[name] = json!(URL_SAFE_NO_PAD.encode(bytes));
            }
        }
        let answer = self.vault.call(&format!("keys/{}/{}/decrypt", self.key_name, meta.key_version), &input)?;
        Ok(decode(&answer.text("/value")?)?.0)
    }
}

fn decode(text: &str) -> Result<Base64, BackendError> {
    let bytes = URL_SAFE_NO_PAD.decode(text.trim_end_matches('='));
    bytes.map(Base64).map_err(|_| unexpected("the answer of Key Vault is not Base64"))
}

impl KeyProvider for Wrapper {
    fn generate(&self, _input: Option<&[u8]>) -> Result<NewKey, String> {
        let key = random_key(self.key_length)?;
        let meta = self.wrap(&key).map_err(|error| error.to_string())?;
        Ok(NewKey { key, meta: encode_meta(&meta)? })
    }

    fn recover(&self, meta: &[u8], _input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        self.open(decode_meta(meta)?).map_err(|error| error.to_string())
    }
}
