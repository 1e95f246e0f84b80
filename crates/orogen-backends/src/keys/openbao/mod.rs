//! Data keys from the transit engine of OpenBao or Vault. The file keeps the key as the engine wrapped it.

use orogen_host::http::{Client, Settings};
use orogen_host::tls::Tls;
use orogen_host::{Env, Retry};
use orogen_provider::{Attribute, Block};
use orogen_state::encryption::{Base64, KeyProvider, NewKey};
use orogen_value::Type;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{decode_meta, encode_meta};
use crate::Arguments;
use crate::error::{BackendError, ErrorKind, invalid};
use crate::files::read_certificates;
use crate::http;

const DEFAULT_ADDRESS: &str = "https://127.0.0.1:8200";
const RETRIES: u32 = 2;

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
    let address = arguments.text_or("address", &["BAO_ADDR", "VAULT_ADDR"]);
    Ok(Box::new(Transit {
        address: address
            .as_deref()
            .unwrap_or(DEFAULT_ADDRESS)
            .parse()
            .map_err(|error| invalid(format!("address is not a URL ({error})")))?,
        token: arguments.text_or("token", &["BAO_TOKEN", "VAULT_TOKEN"]),
        namespace: arguments.variable(&["BAO_NAMESPACE", "VAULT_NAMESPACE"]),
        authorities_file: arguments.variable(&["BAO_CACERT", "VAULT_CACERT"]),
        env: arguments.env.clone(),
        mount: arguments.text("transit_engine_path").unwrap_or_else(|| "transit".into()),
        key_name: arguments.required("key_name")?,
        key_length,
        associated_data: arguments.text("associated_data"),
    }))
}

struct Transit {
    address: Url,
    token: Option<String>,
    namespace: Option<String>,
    authorities_file: Option<String>,
    env: Env,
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
        let mut url = self.address.clone();
        let steps = self.mount.split('/').chain(operation.split('/')).filter(|step| !step.is_empty());
        url.path_segments_mut()
            .map_err(|()| invalid("address is not an HTTP URL"))?
            .pop_if_empty()
            .push("v1")
            .extend(steps)
            .push(&self.key_name);
        let client = self.client()?;
        let response = Retry::times(RETRIES).send::<BackendError>(|| {
            let mut request = client.post(url.clone()).json(&input);
            if let Some(token) = &self.token {
                request = request.header("x-vault-token", token);
            }
            if let Some(namespace) = &self.namespace {
                request = request.header("x-vault-namespace", namespace);
            }
            Ok(request)
        })?;
        match http::json(&response).unwrap_or_default() {
            Answer { data: Some(key), .. } if response.status.is_success() => Ok(key),
            Answer { errors, .. } => {
                let clause = format!("the server answered {operation} with {} {}", response.status, errors.join("; "));
                Err(BackendError::new(ErrorKind::of(response.status), clause.trim()))
            }
        }
    }

    fn client(&self) -> Result<Client, BackendError> {
        let authorities = self.authorities_file.as_ref().map(|path| read_certificates(&self.env, path)).transpose()?;
        Ok(Client::new(&self.env, Settings { tls: Tls { authorities, ..Tls::default() }, ..Settings::default() })?)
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
