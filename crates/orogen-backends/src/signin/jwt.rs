//! JSON Web Tokens.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RSA_PSS_SHA256, RsaEncoding, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::error::{BackendError, invalid};

pub enum Algorithm {
    Rs256,
    Ps256,
}

/// `key_name` is the header's entry by which the service finds the public key.
pub fn sign(
    key: &RsaKeyPair,
    algorithm: Algorithm,
    key_name: Option<(&str, &str)>,
    claims: &Value,
) -> Result<String, BackendError> {
    let (name, padding): (_, &'static dyn RsaEncoding) = match algorithm {
        Algorithm::Rs256 => ("RS256", &RSA_PKCS1_SHA256),
        Algorithm::Ps256 => ("PS256", &RSA_PSS_SHA256),
    };
    let mut header = json!({ "alg": name, "typ": "JWT" });
    if let Some((entry, value)) = key_name {
        header[entry] = json!(value);
    }
    let message = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(padding, &SystemRandom::new(), message.as_bytes(), &mut signature)
        .map_err(|_| invalid("the private key cannot sign"))?;
    Ok(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

/// When a token says that it expires. Its signature is not checked.
pub fn expiry(token: &str) -> Option<Timestamp> {
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}
