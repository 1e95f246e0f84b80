//! Data keys from the transit engine of OpenBao or Vault. The file keeps the key as the engine wrapped it.

use orogen_provider::{Attribute, Block};
use orogen_state::encryption::{Base64, KeyProvider, NewKey};
use orogen_value::Type;
use reqwest::Certificate;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{decode_meta, encode_meta};
use crate::Arguments;
use crate::arguments::environment;
use crate::http::{self, Response, with_causes};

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

pub fn build(arguments: Arguments<'_>) -> Result<Box<dyn KeyProvider>, String> {
    let key_length = arguments.number("key_length")?.unwrap_or(32);
    if !matches!(key_length, 16 | 32 | 64) {
        return Err("key_length must be 16, 32 or 64".into());
    }
    let address = arguments.text_or("address", &["BAO_ADDR", "VAULT_ADDR"]);
    Ok(Box::new(Transit {
        address: address
            .as_deref()
            .unwrap_or(DEFAULT_ADDRESS)
            .parse()
            .map_err(|error| format!("address is not a URL ({error})"))?,
        token: arguments.text_or("token", &["BAO_TOKEN", "VAULT_TOKEN"]),
        mount: arguments.text("transit_engine_path").unwrap_or_else(|| "transit".into()),
        key_name: arguments.required("key_name")?,
        key_length,
        associated_data: arguments.text("associated_data"),
    }))
}

struct Transit {
    address: Url,
    token: Option<String>,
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
    fn call(&self, operation: &str, mut input: serde_json::Value) -> Result<DataKey, String> {
        if let Some(data) = &self.associated_data {
            input["associated_data"] = json!(data);
        }
        let mut url = self.address.clone();
        let steps = self.mount.split('/').chain(operation.split('/')).filter(|step| !step.is_empty());
        url.path_segments_mut()
            .map_err(|()| "address is not an HTTP URL")?
            .pop_if_empty()
            .push("v1")
            .extend(steps)
            .push(&self.key_name);
        let client = client()?;
        let headers = [
            ("x-vault-token", self.token.clone()),
            ("x-vault-namespace", environment(&["BAO_NAMESPACE", "VAULT_NAMESPACE"])),
        ];
        let response = http::send(RETRIES, Response::is_transient, || {
            let given = headers.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
            Ok(given.fold(client.post(url.clone()).json(&input), |request, (name, value)| request.header(name, value)))
        })?;
        let answer: Answer = serde_json::from_slice(&response.body).unwrap_or_default();
        let refusal = || {
            format!("the server answered {operation} with {} {}", response.status, answer.errors.join("; "))
                .trim()
                .to_owned()
        };
        answer.data.filter(|_| response.status.is_success()).ok_or_else(refusal)
    }
}

fn client() -> Result<reqwest::blocking::Client, String> {
    let mut builder = http::client();
    if let Some(path) = environment(&["BAO_CACERT", "VAULT_CACERT"]) {
        let pem = std::fs::read(&path).map_err(|error| format!("{path} cannot be read ({error})"))?;
        builder = builder.tls_certs_only(
            Certificate::from_pem_bundle(&pem).map_err(|_| format!("{path} holds no valid certificates"))?,
        );
    }
    builder.build().map_err(|error| with_causes(&error))
}

impl KeyProvider for Transit {
    fn generate(&self, _input: Option<&[u8]>) -> Result<NewKey, String> {
        let DataKey { plaintext, ciphertext } =
            self.call("datakey/plaintext", json!({ "bits": self.key_length * 8 }))?;
        let ciphertext = Base64(ciphertext.ok_or("the server returned a key without its wrapped form")?.into_bytes());
        Ok(NewKey { key: plaintext.0, meta: encode_meta(&Meta { ciphertext })? })
    }

    fn recover(&self, meta: &[u8], _input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let Meta { ciphertext } = decode_meta(meta)?;
        Ok(self.call("decrypt", json!({ "ciphertext": String::from_utf8_lossy(&ciphertext.0) }))?.plaintext.0)
    }
}
