use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2;
use serde::{Deserialize, Serialize};

use super::{Base64, KeyProvider, NewKey};

const MIN_PASSPHRASE: usize = 16;
const MIN_ITERATIONS: u32 = 200_000;
/// These bound what a damaged or hostile file can make us compute.
const MAX_ITERATIONS: u32 = 100_000_000;
const MAX_LENGTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HashFunction {
    Sha256,
    Sha512,
}

/// The arguments of a `pbkdf2` key provider, with their defaults.
#[derive(Clone)]
pub struct Pbkdf2Settings {
    /// `None` if the passphrase is the key of a chained provider.
    pub passphrase: Option<String>,
    pub key_length: usize,
    pub iterations: u32,
    pub salt_length: usize,
    pub hash_function: HashFunction,
}

impl Default for Pbkdf2Settings {
    fn default() -> Self {
        Self {
            passphrase: None,
            key_length: 32,
            iterations: 600_000,
            salt_length: 32,
            hash_function: HashFunction::Sha512,
        }
    }
}

/// Derives keys from a passphrase and a random salt.
pub struct Pbkdf2(Pbkdf2Settings);

#[derive(Serialize, Deserialize)]
struct Meta {
    salt: Base64,
    iterations: u32,
    hash_function: HashFunction,
    key_length: usize,
}

impl Pbkdf2 {
    /// Refuses weak settings, with a clause that says why.
    pub fn new(settings: Pbkdf2Settings) -> Result<Self, String> {
        if settings.passphrase.as_ref().is_some_and(|passphrase| passphrase.len() < MIN_PASSPHRASE) {
            return Err(format!("the passphrase must have at least {MIN_PASSPHRASE} characters"));
        }
        if !(MIN_ITERATIONS..=MAX_ITERATIONS).contains(&settings.iterations) {
            return Err(format!("iterations must be between {MIN_ITERATIONS} and {MAX_ITERATIONS}"));
        }
        if ![settings.key_length, settings.salt_length].iter().all(|length| (1..=MAX_LENGTH).contains(length)) {
            return Err(format!("key_length and salt_length must be between 1 and {MAX_LENGTH}"));
        }
        Ok(Self(settings))
    }

    fn derive(&self, meta: &Meta, input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let passphrase = self.0.passphrase.as_deref().map(str::as_bytes).or(input).ok_or("it has no passphrase")?;
        if passphrase.len() < MIN_PASSPHRASE {
            return Err(format!("the chained key must have at least {MIN_PASSPHRASE} bytes"));
        }
        let iterations = NonZeroU32::new(meta.iterations)
            .filter(|count| count.get() <= MAX_ITERATIONS && (1..=MAX_LENGTH).contains(&meta.key_length))
            .ok_or("the stored iterations or key length are out of range")?;
        let algorithm = match meta.hash_function {
            HashFunction::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            HashFunction::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let mut key = vec![0; meta.key_length];
        pbkdf2::derive(algorithm, iterations, &meta.salt.0, passphrase, &mut key);
        Ok(key)
    }
}

impl KeyProvider for Pbkdf2 {
    fn generate(&self, input: Option<&[u8]>) -> Result<NewKey, String> {
        let Pbkdf2Settings { key_length, iterations, salt_length, hash_function, .. } = self.0;
        let mut salt = vec![0; salt_length];
        getrandom::fill(&mut salt).map_err(|_| "the system has no random numbers")?;
        let meta = Meta { salt: Base64(salt), iterations, hash_function, key_length };
        Ok(NewKey {
            key: self.derive(&meta, input)?,
            meta: serde_json::to_vec(&meta).map_err(|error| error.to_string())?,
        })
    }

    fn recover(&self, meta: &[u8], input: Option<&[u8]>) -> Result<Vec<u8>, String> {
        self.derive(&serde_json::from_slice(meta).map_err(|error| format!("its metadata is damaged ({error})"))?, input)
    }
}
