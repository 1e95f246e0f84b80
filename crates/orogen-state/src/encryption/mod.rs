//! State and plan encryption in OpenTofu's format.
//!
//! A [`KeyProvider`] yields a key, and metadata from which it can yield that key again. A [`Method`]
//! encrypts with a [`Key`]. A [`Cipher`] wraps the result and the metadata in a JSON envelope.

mod cipher;
mod external;
mod key;
mod method;
mod pbkdf2;

use std::collections::BTreeMap;

pub use cipher::{Cipher, Decrypted, is_encrypted};
pub use external::{ExternalCommand, ExternalKeys};
pub use key::{Key, KeyProvider, NewKey};
pub use method::Method;
pub use pbkdf2::{HashFunction, Pbkdf2, Pbkdf2Settings};

/// What an `encryption` block asks for. The default encrypts nothing.
#[derive(Clone, Default)]
pub struct Encryption {
    pub state: Cipher,
    pub plan: Cipher,
    /// For the `terraform_remote_state` data sources that `remote_states` does not name.
    pub remote_default: Cipher,
    pub remote_states: BTreeMap<String, Cipher>,
}

/// Bytes that JSON holds as base64, as Go writes them.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Base64(pub Vec<u8>);

impl serde::Serialize for Base64 {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &self.0))
    }
}

impl<'de> serde::Deserialize<'de> for Base64 {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text)
            .map(Self)
            .map_err(|_| serde::de::Error::custom("invalid base64"))
    }
}
