//! A service principal's certificate and private key, from a PKCS#12 archive.

use aws_lc_rs::signature::{KeyPair, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jiff::Timestamp;
use p12_keystore::Pkcs12Archive;
use p12_keystore::error::Error;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Settings;
use crate::error::{BackendError, invalid};
use crate::files::read_bytes;
use crate::signin::jwt::{self, Algorithm};

const ASSERTION_SECONDS: i64 = 600;

pub struct Certificate {
    key: RsaKeyPair,
    thumbprint: String,
}

impl Certificate {
    pub fn find(settings: Settings<'_>) -> Result<Option<Self>, BackendError> {
        let archive = match (settings.text("client_certificate"), settings.text("client_certificate_path")) {
            (Some(text), _) => STANDARD
                .decode(text.split_whitespace().collect::<String>())
                .map_err(|_| invalid("client_certificate is not a PKCS#12 archive in Base64"))?,
            (None, Some(path)) => {
                read_bytes(settings.arguments.env, &path).map_err(|error| error.context("client_certificate_path"))?
            }
            (None, None) => return Ok(None),
        };
        Self::open(&archive, &settings.text("client_certificate_password").unwrap_or_default()).map(Some)
    }

    fn open(archive: &[u8], password: &str) -> Result<Self, BackendError> {
        let archive = Pkcs12Archive::from_pkcs12(archive, password).map_err(|error| match error {
            Error::MacError(_) => invalid("client_certificate_password does not open the client certificate"),
            _ => invalid(format!("the client certificate cannot be read as a PKCS#12 archive ({error})")),
        })?;
        let key = archive.keys.iter().find_map(|bag| RsaKeyPair::from_pkcs8(bag.key.as_der()).ok());
        let key = key.ok_or_else(|| invalid("the client certificate's archive has no RSA key of 2048 bits or more"))?;
        // The issuers' certificates may be there too, in any order.
        let public = key.public_key().as_ref();
        let mut certificates = archive.certs.iter().map(|bag| bag.cert.as_der());
        let own = certificates.find(|der| der.windows(public.len()).any(|part| part == public));
        let own = own.ok_or_else(|| invalid("the client certificate's archive has no certificate for its key"))?;
        Ok(Self { thumbprint: URL_SAFE_NO_PAD.encode(Sha256::digest(own)), key })
    }

    pub fn assertion(&self, client_id: &str, token_url: &str) -> Result<String, BackendError> {
        let now = Timestamp::now().as_second();
        let claims = json!({
            "aud": token_url,
            "iss": client_id,
            "sub": client_id,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now,
            "exp": now + ASSERTION_SECONDS,
        });
        jwt::sign(&self.key, Algorithm::Ps256, Some(("x5t#S256", &self.thumbprint)), &claims)
    }
}
