use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Base64;

/// The metadata of every key that a file needs, by the keys' names.
pub(super) type Metadata = BTreeMap<String, Base64>;

/// A source of keys. Its errors are clauses that quote no key.
///
/// `input` is the key of the provider that this one is chained to, if any.
pub trait KeyProvider: Send + Sync {
    /// Makes a key to encrypt with.
    fn generate(&self, input: Option<&[u8]>) -> Result<NewKey, String>;

    /// Finds the key that [`Self::generate`] returned along with `meta`.
    fn recover(&self, meta: &[u8], input: Option<&[u8]>) -> Result<Vec<u8>, String>;
}

#[derive(Clone)]
pub struct NewKey {
    pub key: Vec<u8>,
    /// JSON that is stored unencrypted beside the data.
    pub meta: Vec<u8>,
}

/// A configured key provider. It is asked only when a key is needed, and once for each key.
pub struct Key {
    name: String,
    provider: Box<dyn KeyProvider>,
    chained_to: Option<Arc<Key>>,
    generated: Mutex<Option<NewKey>>,
    /// By metadata and input.
    recovered: Mutex<BTreeMap<KeyOrigin, Vec<u8>>>,
}

type KeyOrigin = (Vec<u8>, Option<Vec<u8>>);

impl Key {
    /// `name` labels the metadata in the file: `key_provider.TYPE.NAME`, or an alias.
    pub fn new(name: impl Into<String>, provider: Box<dyn KeyProvider>, chained_to: Option<Arc<Key>>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            provider,
            chained_to,
            generated: Mutex::default(),
            recovered: Mutex::default(),
        })
    }

    /// The key of this run. Adds what will be needed to recover it to `metadata`.
    pub(super) fn for_encryption(&self, metadata: &mut Metadata) -> Result<Vec<u8>, String> {
        let input = self.chained_to.as_ref().map(|key| key.for_encryption(metadata)).transpose()?;
        let mut generated = self.generated.lock().unwrap_or_else(PoisonError::into_inner);
        let new = match &*generated {
            Some(new) => new,
            None => generated.insert(self.provider.generate(input.as_deref()).map_err(|error| self.blame(&error))?),
        };
        metadata.insert(self.name.clone(), Base64(new.meta.clone()));
        Ok(new.key.clone())
    }

    pub(super) fn for_decryption(&self, metadata: &Metadata) -> Result<Vec<u8>, String> {
        let input = self.chained_to.as_ref().map(|key| key.for_decryption(metadata)).transpose()?;
        let meta = metadata.get(&self.name).ok_or_else(|| {
            format!("the data was encrypted with {:?}, and not with {:?}", Vec::from_iter(metadata.keys()), self.name)
        })?;
        let origin = (meta.0.clone(), input);
        let mut recovered = self.recovered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(key) = recovered.get(&origin) {
            return Ok(key.clone());
        }
        let key = self.provider.recover(&origin.0, origin.1.as_deref()).map_err(|error| self.blame(&error))?;
        recovered.insert(origin, key.clone());
        Ok(key)
    }

    fn blame(&self, error: &str) -> String {
        format!("{} gave no key: {error}", self.name)
    }
}
