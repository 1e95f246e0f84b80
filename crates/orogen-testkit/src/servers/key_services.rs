//! Stand-ins for Cloud KMS and Key Vault, written from their APIs' documentation. They wrap a key by reversing it.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use prost::Message;
use serde_json::{Value, json};

use super::Certificates;
use super::web::{Answer, Call, Web};

const KMS_KEY: &str = "projects/p/locations/global/keyRings/r/cryptoKeys/k";
/// A flag and a length come before a gRPC message.
const FRAME_HEADER: usize = 5;

/// A request to encrypt or to decrypt has the key's name, then the input. The answer to the first has the key's
/// name, then the ciphertext, and the answer to the second has the plaintext first.
#[derive(Message)]
struct Pair {
    #[prost(bytes = "vec", tag = "1")]
    first: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    second: Vec<u8>,
}

/// Has the key `projects/p/locations/global/keyRings/r/cryptoKeys/k`, for the token `good`. OpenTofu speaks gRPC to it.
pub fn cloud_kms() -> Web {
    let mut tls = Certificates::get().server_config(false);
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Web::start(Some(tls), |call| {
        let error = |status, message: &str| Answer::json(status, &json!({ "error": { "message": message } }));
        if call.header("authorization") != "Bearer good" {
            return error(403, "Permission denied on the key.");
        }
        let answer = if call.header("content-type") == "application/grpc" { kms_grpc(&call) } else { kms_rest(&call) };
        answer.unwrap_or_else(|| error(400, "The request is invalid."))
    })
}

fn reversed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().rev().copied().collect()
}

fn kms_grpc(call: &Call) -> Option<Answer> {
    let request = Pair::decode(call.body.get(FRAME_HEADER..)?).ok().filter(|pair| pair.first == KMS_KEY.as_bytes())?;
    let output = reversed(&request.second);
    let message = match call.uri.path().rsplit('/').next()? {
        "Encrypt" => Pair { first: request.first, second: output },
        _ => Pair { first: output, second: Vec::new() },
    };
    let length = u32::try_from(message.encoded_len()).ok()?.to_be_bytes();
    let frame = [&[0], &length[..], &message.encode_to_vec()].concat();
    Some(Answer::new(200, frame).header("content-type", "application/grpc"))
}

/// The associated data becomes the start of the ciphertext.
fn kms_rest(call: &Call) -> Option<Answer> {
    let request: Value = serde_json::from_slice(&call.body).ok()?;
    let bytes = |name: &str| STANDARD.decode(request[name].as_str().unwrap_or_default()).ok();
    let associated = bytes("additionalAuthenticatedData")?;
    let (name, output) = match call.uri.path().strip_prefix("/v1/")?.strip_prefix(KMS_KEY)? {
        ":encrypt" => ("ciphertext", [associated, reversed(&bytes("plaintext")?)].concat()),
        ":decrypt" => ("plaintext", reversed(bytes("ciphertext")?.strip_prefix(&associated[..])?)),
        _ => return None,
    };
    Some(Answer::json(200, &json!({ name: STANDARD.encode(output) })))
}

/// Has the key `key`, for the token `good`, under any host in `vault.azure.test`. Each use rotates the key.
pub fn key_vault() -> Web {
    let mut algorithms = Vec::new();
    Web::start(Some(Certificates::get().server_config(false)), move |call| {
        if call.header("authorization") != "Bearer good" {
            let challenge =
                r#"Bearer authorization="https://login.azure.test/tenant", resource="https://vault.azure.test""#;
            return Answer::new(401, "").header("www-authenticate", challenge);
        }
        match vault_operation(&call, &mut algorithms) {
            Some(document) => Answer::json(200, &document),
            None => Answer::json(400, &json!({ "error": { "message": "The parameter is incorrect." } })),
        }
    })
}

/// `algorithms` has that of each version of the key.
fn vault_operation(call: &Call, algorithms: &mut Vec<Value>) -> Option<Value> {
    let request: Value = serde_json::from_slice(&call.body).ok()?;
    let value = URL_SAFE_NO_PAD.encode(reversed(&URL_SAFE_NO_PAD.decode(request["value"].as_str()?).ok()?));
    let is_symmetric = request["alg"].as_str()?.ends_with("GCM");
    let (iv, tag) = if is_symmetric { (json!("-_-_"), json!("dGFn")) } else { (Value::Null, Value::Null) };
    let operation = call.uri.path().strip_prefix("/keys/key/")?;
    if operation == "encrypt" {
        let id = format!("https://{}/keys/key/{}", call.header("host"), algorithms.len());
        algorithms.push(request["alg"].clone());
        return Some(json!({ "kid": id, "value": value, "iv": iv, "tag": tag }));
    }
    let version: usize = operation.strip_suffix("/decrypt")?.parse().ok()?;
    let is_right = algorithms.get(version) == Some(&request["alg"]) && request["iv"] == iv && request["tag"] == tag;
    is_right.then(|| json!({ "value": value }))
}
