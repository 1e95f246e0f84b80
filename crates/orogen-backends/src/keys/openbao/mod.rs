//! Data keys from the transit engine of OpenBao or Vault. The file keeps the key as the engine wrapped it.

mod server;

use orogen_provider::{Attribute, Block};
use orogen_state::encryption::{Base64, KeyProvider, NewKey};
use orogen_value::Type;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::server::Server;
use super::{decode_meta, encode_meta};
use crate::error::{BackendError, ErrorKind, invalid};
use crate::{Arguments, http};

pub fn schema() -> Block {
    Block::of(
        ["token", "address", "transit_engine_path", "associated_data"]
            .map(|name| (name, Attribute::optional(Type::String))),
    )
    .with_attribute("key_name", Attribute::required(Type::String))
    .with_attribute("key_length", Attribute::optional(Type::Number))
}

pub fn build(arguments: Arguments<'_>) -> Result<Box<dyn KeyProvider>, BackendError> {
    let key_length = arguments.number("key_length")?.unwrap_or(32);
    if !matches!(key_length, 16 | 32 | 64) {
        return Err(invalid("key_length must be 16, 32 or 64"));
    }
    Ok(Box::new(Transit {
        server: Server::new(arguments)?,
        mount: arguments.text("transit_engine_path").unwrap_or_else(|| "transit".into()),
        key_name: arguments.required("key_name")?,
        key_length,
        associated_data: arguments.text("associated_data"),
    }))
}

struct Transit {
    server: Server,
    mount: String,
    key_name: String,
    key_length: u32,
    associated_data: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Meta {
    /// Text such as `vault:v1:...`.
    ciphertext: Base64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    data: Option<DataKey>,
    errors: Vec<String>,
}

#[derive(Deserialize)]
struct DataKey {
    plaintext: Base64,
    ciphertext: Option<String>,
}

impl Transit {
    fn call(&self, operation: &str, mut input: serde_json::Value) -> Result<DataKey, BackendError> {
        if let Some(data) = &self.associated_data {
            input["associated_data"] = json!(data);
        }
        let steps = self.mount.split('/').chain(operation.split('/')).filter(|step| !step.is_empty());
        let response = self.server.put(steps.chain([self.key_name.as_str()]), &input)?;
        match http::json(&response).unwrap_or_default() {
            Answer { data: Some(key), .. } if response.status.is_success() => Ok(key),
            Answer { errors, .. } => {
                let clause = format!("the server answered {operation} with {} {}", response.status, errors.join("; "));
                Err(BackendError::new(ErrorKind::of(response.status), clause.trim()))
            }
        }
    }
}

impl KeyProvider for Transit {
    fn generate(&self, _input: Option<&[u8]>) -> Result<NewKey, String> {
        let answer = self.call("datakey/plaintext", json!({ "bits": self.key_length * 8 }));
        let DataKey { plaintext, ciphertext } = answer.map_err(|error| error.to_string())?;
        let ciphertext = Base64(ciphertext.ok_or("the server returned a key without its wrapped form")?.into_bytes());
        Ok(NewKey { key: plaintext.0, meta: encode_meta(&Meta { ciphertext })? })
    }

    fn recover(&self, meta: &[u8], _input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let Meta { ciphertext } = decode_meta(meta)?;
        let answer = self.call("decrypt", json!({ "ciphertext": String::from_utf8_lossy(&ciphertext.0) }));
        Ok(answer.map_err(|error| error.to_string())?.plaintext.0)
    }
}
