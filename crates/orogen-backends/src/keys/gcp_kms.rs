//! Random data keys that Google's Cloud KMS wraps. The file keeps the wrapped key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::http::{Client, Settings};
use orogen_provider::{Attribute, Block};
use orogen_state::encryption::{Base64, KeyProvider, NewKey};
use orogen_value::Type;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{decode_meta, encode_meta, key_length, random_key};
use crate::error::{BackendError, invalid, unexpected};
use crate::remote::encoding::{check_path, escape_path};
use crate::signin::oauth::Answer;
use crate::{Arguments, google};

pub fn schema() -> Block {
    Block::of(google::attributes())
        .with_attribute("kms_encryption_key", Attribute::required(Type::String))
        .with_attribute("key_length", Attribute::required(Type::Number))
        .with_attribute("additional_authenticated_data", Attribute::optional(Type::String))
}

pub fn build(arguments: Arguments<'_>) -> Result<Box<dyn KeyProvider>, BackendError> {
    let key_name = arguments.required("kms_encryption_key")?;
    check_path("kms_encryption_key", &key_name)?;
    let associated_data = arguments.text("additional_authenticated_data");
    if associated_data.as_ref().is_some_and(|text| STANDARD.decode(text).is_err()) {
        return Err(invalid("additional_authenticated_data is not Base64"));
    }
    Ok(Box::new(Kms {
        client: Client::new(arguments.env, Settings::default())?,
        // As in OpenTofu, GOOGLE_BACKEND_CREDENTIALS is for the backend alone.
        sign_in: google::SignIn::new(arguments, &["GOOGLE_CREDENTIALS"])?,
        key_name,
        key_length: key_length(arguments)?,
        associated_data,
    }))
}

struct Kms {
    client: Client,
    sign_in: google::SignIn,
    key_name: String,
    key_length: usize,
    /// In Base64.
    associated_data: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Meta {
    ciphertext: Base64,
}

impl Kms {
    /// Gives the bytes at `pointer` in the answer.
    fn call(
        &self,
        key_name: &str,
        operation: &str,
        mut input: serde_json::Value,
        pointer: &str,
    ) -> Result<Vec<u8>, BackendError> {
        if let Some(data) = &self.associated_data {
            input["additionalAuthenticatedData"] = json!(data);
        }
        let url = format!("https://cloudkms.{}/v1/{}:{operation}", self.sign_in.universe, escape_path(key_name));
        let answer = Answer::of("Cloud KMS", self.sign_in.send(|| self.client.post(&url).json(&input)))?;
        STANDARD.decode(answer.text(pointer)?).map_err(|_| unexpected("the answer of Cloud KMS is not Base64"))
    }
}

impl KeyProvider for Kms {
    fn generate(&self, _input: Option<&[u8]>) -> Result<NewKey, String> {
        let key = random_key(self.key_length)?;
        let wrapped =
            self.call(&self.key_name, "encrypt", json!({ "plaintext": STANDARD.encode(&key) }), "/ciphertext");
        let ciphertext = Base64(wrapped.map_err(|error| error.to_string())?);
        Ok(NewKey { key, meta: encode_meta(&Meta { ciphertext })? })
    }

    fn recover(&self, meta: &[u8], _input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let Meta { ciphertext } = decode_meta(meta)?;
        // One version of a key can be named to encrypt, but not to decrypt.
        let key_name = self.key_name.split_once("/cryptoKeyVersions/").map_or(self.key_name.as_str(), |(key, _)| key);
        let key = self.call(key_name, "decrypt", json!({ "ciphertext": ciphertext }), "/plaintext");
        key.map_err(|error| error.to_string())
    }
}
