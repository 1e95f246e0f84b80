use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::key::Metadata;
use super::{Base64, Method};
use crate::{Error, Result};

const VERSION: &str = "v0";

/// How one kind of file is encrypted: the first method writes, and each in turn may read.
/// The default has no method, and leaves data as it is.
#[derive(Clone, Default)]
pub struct Cipher {
    methods: Arc<[Method]>,
}

/// Data that a [`Cipher`] has read.
pub struct Decrypted {
    pub bytes: Vec<u8>,
    /// A fallback method read it, so it should be written again.
    pub outdated: bool,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    /// Services that order states read these two.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    lineage: Option<&'a str>,
    meta: Option<Metadata>,
    encrypted_data: Base64,
    encryption_version: String,
}

/// Whether `bytes` are an encrypted state or plan.
pub fn is_encrypted(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Probe {
        encryption_version: String,
    }
    serde_json::from_slice(bytes).is_ok_and(|probe: Probe| !probe.encryption_version.is_empty())
}

impl Cipher {
    pub fn new(methods: Vec<Method>) -> Self {
        Self { methods: methods.into() }
    }

    /// Whether no method is configured.
    pub fn is_none(&self) -> bool {
        self.methods.is_empty()
    }

    /// Whether what it writes is encrypted.
    pub fn encrypts(&self) -> bool {
        self.methods.first().is_some_and(|method| !method.is_unencrypted())
    }

    /// Whether a fallback method reads encrypted data.
    pub(crate) fn has_older_key(&self) -> bool {
        self.methods.iter().skip(1).any(|method| !method.is_unencrypted())
    }

    /// This cipher with a fallback that reads plain data, so that such data can be encrypted. Do not trust it.
    pub fn with_plain_fallback(&self) -> Self {
        if self.accepts_plain() {
            return self.clone();
        }
        Self { methods: self.methods.iter().cloned().chain([Method::Unencrypted]).collect() }
    }

    /// Whether it reads anything that it would not write.
    pub fn has_fallback(&self) -> bool {
        self.methods.len() > 1
    }

    /// Whether it reads plain data.
    pub(crate) fn accepts_plain(&self) -> bool {
        self.is_none() || self.methods.iter().any(Method::is_unencrypted)
    }

    pub fn encrypt<'a>(&self, plain: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        self.seal(plain, None, None)
    }

    /// Leaves the serial and lineage readable, as OpenTofu does.
    pub(crate) fn encrypt_state<'a>(&self, plain: &'a [u8], lineage: &str, serial: u64) -> Result<Cow<'a, [u8]>> {
        self.seal(plain, Some(lineage), Some(serial))
    }

    fn seal<'a>(&self, plain: &'a [u8], lineage: Option<&str>, serial: Option<u64>) -> Result<Cow<'a, [u8]>> {
        let Some(method) = self.methods.first().filter(|method| !method.is_unencrypted()) else {
            return Ok(Cow::Borrowed(plain));
        };
        let failed = |problem: String| Error::Encryption(format!("Encryption failed: {problem}."));
        let mut meta = Metadata::new();
        let encrypted_data = Base64(method.encrypt(plain, &mut meta).map_err(failed)?);
        let envelope =
            Envelope { serial, lineage, meta: Some(meta), encrypted_data, encryption_version: VERSION.into() };
        serde_json::to_vec(&envelope).map(Cow::Owned).map_err(|error| failed(error.to_string()))
    }

    /// Plain data is refused unless a method allows it, since anyone could have written it.
    /// `location` names the data in errors.
    pub fn decrypt(&self, bytes: Vec<u8>, location: &str) -> Result<Decrypted> {
        let refuse = |problem: &str| Error::Encryption(format!("{location} {problem}."));
        if !is_encrypted(&bytes) {
            return match self.methods.iter().position(Method::is_unencrypted) {
                None if !self.is_none() => Err(refuse(
                    "is not encrypted, or is damaged. To encrypt existing data, add a fallback block whose method is \"unencrypted\" for one apply",
                )),
                position => Ok(Decrypted { bytes, outdated: position.is_some_and(|position| position > 0) }),
            };
        }
        if self.is_none() {
            return Err(refuse("is encrypted, and no encryption is configured to read it"));
        }
        let envelope: Envelope =
            serde_json::from_slice(&bytes).map_err(|error| refuse(&format!("is damaged: {error}")))?;
        if envelope.encryption_version != VERSION {
            return Err(refuse(&format!("has the unknown encryption version {:?}", envelope.encryption_version)));
        }
        let metadata = envelope.meta.unwrap_or_default();
        let mut problems = Vec::new();
        for method in self.methods.iter() {
            match method.decrypt(&envelope.encrypted_data.0, &metadata) {
                Ok(bytes) => return Ok(Decrypted { bytes, outdated: !problems.is_empty() }),
                Err(problem) => problems.push(problem),
            }
        }
        Err(refuse(&format!("could not be decrypted: {}", problems.join("; with the fallback, "))))
    }
}
