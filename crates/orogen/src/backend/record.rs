//! `.terraform/terraform.tfstate`: the backend that `init` chose, in the form that the peers read and write.

use std::path::PathBuf;

use orogen_addr::Dialect;
use orogen_state::disk::{Disk, OsDisk};
use orogen_value::{Str, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Settings;
use super::fingerprint::{PEERS, for_the_record, hash};
use crate::outcome::{Fallible, OrError, error};
use crate::workdir::{data_dir, read_text};

const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Document {
    version: u32,
    terraform_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    backend: Option<Record>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "type")]
    pub kind: Str,
    /// The block's arguments together with those of `-backend-config`.
    config: Box<RawValue>,
    /// Of the block alone, to notice when it is edited.
    hash: u64,
}

fn path() -> PathBuf {
    data_dir().join("terraform.tfstate")
}

fn summary() -> String {
    format!("Cannot read the backend settings in {}", path().display())
}

impl Record {
    pub fn read() -> Fallible<Option<Record>> {
        let text = if path().exists() { read_text(&path())? } else { String::new() };
        if text.trim().is_empty() {
            return Ok(None);
        }
        let document: Document = serde_json::from_str(&text).or_error(summary())?;
        if document.version != VERSION {
            return Err(error(
                summary(),
                format!("They have format version {}, and this release reads {VERSION}.", document.version),
            ));
        }
        Ok(document.backend.filter(|record| !record.kind.is_empty()))
    }

    /// `declared` is the block, and `complete` what it became with `-backend-config`.
    pub fn new(declared: &Settings, complete: &Settings, dialect: Dialect) -> Fallible<Record> {
        let mut bytes = Vec::new();
        json::write_plain(&mut bytes, &for_the_record(dialect, complete));
        let config = serde_json::from_slice(&bytes).or_error("Cannot encode the backend settings")?;
        Ok(Record { kind: complete.kind.clone(), config, hash: hash(dialect, declared) })
    }

    /// `None` records that there is no backend.
    pub fn write(backend: Option<Record>, dialect: Dialect) -> Fallible<()> {
        let document = Document { version: VERSION, terraform_version: Some(dialect.release().to_string()), backend };
        let bytes = serde_json::to_vec_pretty(&document).or_error("Cannot encode the backend settings")?;
        std::fs::create_dir_all(data_dir()).or_error(format!("Cannot create {}", data_dir().display()))?;
        Ok((&OsDisk::new(&crate::context::process_env()) as &dyn Disk).write_atomically(&path(), &bytes)?)
    }

    pub fn settings(&self) -> Fallible<Settings> {
        Settings::from_value(&self.kind, &json::decode_implied(self.config.get()).or_error(summary())?)
    }

    /// Whether `init` saw this very block.
    pub fn came_from(&self, declared: &Settings) -> bool {
        self.kind == declared.kind
            && (PEERS.iter().any(|peer| self.hash == hash(*peer, declared))
                || self.settings().is_ok_and(|settings| settings == *declared))
    }
}
