//! A state under one key: plain or compressed, and in chunks if it is too large for Consul.

use std::sync::Arc;

use orogen_state::{Error, Result, Revision, Stored};
use serde::{Deserialize, Serialize};

use super::agent::{Agent, Pair};
use super::below;
use crate::remote::encoding::{gunzip, gzip, md5_hex};
use crate::remote::failure;
use crate::remote::store::Slot;

/// Consul's default limit on a value.
const CHUNK_SIZE: usize = 512 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct Entry {
    pub agent: Arc<Agent>,
    pub key: String,
    pub compresses: bool,
}

/// What the key holds in place of a large state.
#[derive(Serialize, Deserialize)]
struct Index {
    chunks: Vec<String>,
    /// The MD5 of the uncompressed state.
    #[serde(rename = "current-hash")]
    hash: String,
}

impl Index {
    fn in_value(value: &[u8]) -> Option<Self> {
        serde_json::from_slice(value).ok()
    }
}

/// A write does not tell its modify index, so a revision is made of the value.
fn revision(pair: &Pair) -> Revision {
    Revision(md5_hex(&pair.value))
}

impl Entry {
    pub fn delete(&self) -> Result<()> {
        self.agent.delete(&self.key, &[])?;
        self.agent.delete(&below(&self.key, "tfstate."), &[("recurse", "")])
    }

    fn folder(&self, hash: &str) -> String {
        below(&self.key, &format!("tfstate.{hash}/"))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        failure("read", self.agent.locate(&self.key), cause)
    }

    fn write_chunks(&self, payload: &[u8], hash: &str) -> Result<Vec<u8>> {
        let mut index = Index { chunks: Vec::new(), hash: hash.to_owned() };
        for (number, chunk) in payload.chunks(CHUNK_SIZE).enumerate() {
            let key = format!("{}{number}", self.folder(hash));
            self.agent.put(&key, &[], chunk)?;
            index.chunks.push(key);
        }
        serde_json::to_vec(&index).map_err(|error| Error::Encode(error.to_string()))
    }
}

impl Slot for Entry {
    fn read(&mut self) -> Result<Option<Stored>> {
        let Some(pair) = self.agent.get(&self.key)? else { return Ok(None) };
        let (revision, index) = (revision(&pair), Index::in_value(&pair.value));
        let mut bytes = if index.is_some() { Vec::new() } else { pair.value };
        for key in index.iter().flat_map(|index| &index.chunks) {
            bytes.extend(
                self.agent.get(key)?.ok_or_else(|| self.damaged(format!("its chunk {key:?} is missing")))?.value,
            );
        }
        if bytes.starts_with(&GZIP_MAGIC) {
            bytes = gunzip(&bytes).map_err(|cause| self.damaged(cause))?;
        }
        if index.is_some_and(|index| index.hash != md5_hex(&bytes)) {
            return Err(self.damaged("its chunks do not have the recorded hash"));
        }
        Ok(Some(Stored { bytes, revision }))
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, _: Option<&str>) -> Result<Revision> {
        let current = self.agent.get(&self.key)?;
        if current.as_ref().map(revision).as_ref() != expected {
            return Err(Error::Conflict);
        }
        let hash = md5_hex(bytes);
        let mut value = if self.compresses {
            gzip(bytes).map_err(|error| Error::Encode(error.to_string()))?
        } else {
            bytes.to_vec()
        };
        if value.len() > CHUNK_SIZE {
            value = self.write_chunks(&value, &hash)?;
        }
        let modify_index = current.as_ref().map_or(0, |pair| pair.modify_index).to_string();
        if !self.agent.put(&self.key, &[("cas", &modify_index)], &value)? {
            return Err(Error::Conflict);
        }
        if let Some(old) = current.and_then(|pair| Index::in_value(&pair.value)).filter(|old| old.hash != hash) {
            // The state is safe, and chunks that stay behind do no harm.
            let _ = self.agent.delete(&self.folder(&old.hash), &[("recurse", "")]);
        }
        Ok(Revision(md5_hex(&value)))
    }
}
