use std::sync::Arc;

use aws_lc_rs::aead::{self, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::key::Metadata;
use super::{ExternalCommand, Key};

/// A `method` block.
#[derive(Clone)]
pub enum Method {
    /// Reads and writes plain data, to migrate to or from encryption.
    Unencrypted,
    /// A random nonce, then the ciphertext and its tag. `aad` is authenticated but not stored.
    AesGcm {
        key: Arc<Key>,
        aad: Vec<u8>,
    },
    External {
        encrypt: ExternalCommand,
        decrypt: ExternalCommand,
        key: Option<Arc<Key>>,
    },
}

impl Method {
    pub fn is_unencrypted(&self) -> bool {
        matches!(self, Self::Unencrypted)
    }

    pub(super) fn encrypt(&self, plain: &[u8], metadata: &mut Metadata) -> Result<Vec<u8>, String> {
        match self {
            Self::Unencrypted => Ok(plain.to_vec()),
            Self::AesGcm { key, aad } => {
                let key = aes_key(&key.for_encryption(metadata)?)?;
                let mut nonce = [0; NONCE_LEN];
                getrandom::fill(&mut nonce).map_err(|_| "the system has no random numbers")?;
                let mut sealed = [&nonce, plain].concat();
                let tag = key
                    .seal_in_place_separate_tag(
                        Nonce::assume_unique_for_key(nonce),
                        Aad::from(aad),
                        &mut sealed[NONCE_LEN..],
                    )
                    .map_err(|_| "AES-GCM refused the data")?;
                sealed.extend_from_slice(tag.as_ref());
                Ok(sealed)
            }
            Self::External { encrypt, key, .. } => {
                encrypt.transform(plain, key.as_ref().map(|key| key.for_encryption(metadata)).transpose()?)
            }
        }
    }

    pub(super) fn decrypt(&self, sealed: &[u8], metadata: &Metadata) -> Result<Vec<u8>, String> {
        match self {
            Self::Unencrypted => Err("the data is encrypted, and this method is \"unencrypted\"".into()),
            Self::AesGcm { key, aad } => {
                let key = aes_key(&key.for_decryption(metadata)?)?;
                let (nonce, ciphertext) = sealed.split_first_chunk().ok_or("the data is cut short")?;
                let mut plain = ciphertext.to_vec();
                let opened = key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(aad), &mut plain);
                let length = opened.map_err(|_| "the key or passphrase is wrong, or the data was altered")?.len();
                plain.truncate(length);
                Ok(plain)
            }
            Self::External { decrypt, key, .. } => {
                decrypt.transform(sealed, key.as_ref().map(|key| key.for_decryption(metadata)).transpose()?)
            }
        }
    }
}

fn aes_key(key: &[u8]) -> Result<LessSafeKey, String> {
    let algorithm = match key.len() {
        16 => &aead::AES_128_GCM,
        24 => &aead::AES_192_GCM,
        _ => &aead::AES_256_GCM,
    };
    UnboundKey::new(algorithm, key)
        .map(LessSafeKey::new)
        .map_err(|_| format!("AES-GCM needs a key of 16, 24 or 32 bytes, and this one has {}", key.len()))
}
