//! `.terraform/terraform.tfstate`: the backend that `init` chose, in the form that the peers read and write.

use std::path::PathBuf;

use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_state::disk::{Disk, OsDisk};
use orogen_value::{Str, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::fingerprint::{PEERS, for_the_record, hash};
use super::{CLOUD, Settings, tags};
use crate::error::{Fallible, OrError, error};
use crate::layout::{data_dir, read_text};

pub const INIT_REQUIRED: &str = "Backend initialization required, please run \"init\"";
pub const CHOICE: &str =
    "Run \"init -migrate-state\" to move the state to its new place, or \"init -reconfigure\" to leave it.";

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

/// What `init` recorded in this directory, if anything.
pub fn recorded_settings(env: &Env) -> Fallible<Option<Settings>> {
    Record::read(env)?.map(|record| record.settings(env)).transpose()
}

/// The recorded settings, provided that the `backend` block, or its absence, still agrees with them.
pub fn current_settings(env: &Env, declared: Option<Settings>) -> Fallible<Settings> {
    let reason = match (declared, Record::read(env)?) {
        (None, None) => return Settings::implicit(),
        (Some(declared), Some(record)) if record.came_from(env, &declared) => return record.settings(env),
        (Some(declared), None) => format!("The {:?} backend has not been set up here. Run \"init\".", declared.kind),
        (None, Some(record)) => format!("The {:?} backend is no longer declared. {CHOICE}", record.kind),
        (Some(declared), Some(_)) if declared.kind == CLOUD => "The cloud block has changed. Run \"init\".".into(),
        (Some(_), Some(_)) => format!("The backend block has changed. {CHOICE}"),
    };
    Err(error(INIT_REQUIRED, reason))
}

fn path(env: &Env) -> PathBuf {
    data_dir(env).join("terraform.tfstate")
}

fn summary(env: &Env) -> String {
    format!("Cannot read the backend settings in {}", path(env).display())
}

impl Record {
    pub fn read(env: &Env) -> Fallible<Option<Record>> {
        if !env.path(path(env)).exists() {
            return Ok(None);
        }
        let text = read_text(env, &path(env))?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let document: Document = serde_json::from_str(&text).or_error(summary(env))?;
        if document.version != VERSION {
            return Err(error(
                summary(env),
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
    pub fn write(env: &Env, backend: Option<Record>, dialect: Dialect) -> Fallible<()> {
        let document = Document { version: VERSION, terraform_version: Some(dialect.release().to_string()), backend };
        let bytes = serde_json::to_vec_pretty(&document).or_error("Cannot encode the backend settings")?;
        std::fs::create_dir_all(env.path(data_dir(env)))
            .or_error(format!("Cannot create {}", data_dir(env).display()))?;
        Ok((&OsDisk::new(env) as &dyn Disk).write_atomically(&path(env), &bytes)?)
    }

    pub fn settings(&self, env: &Env) -> Fallible<Settings> {
        let config = json::decode_implied(self.config.get()).or_error(summary(env))?;
        Settings::from_value(&self.kind, &tags::from_the_record(&config))
    }

    /// Whether `init` saw this very block.
    pub fn came_from(&self, env: &Env, declared: &Settings) -> bool {
        self.kind == declared.kind
            && (PEERS.iter().any(|peer| self.hash == hash(*peer, declared))
                || self.settings(env).is_ok_and(|settings| settings == *declared))
    }
}
