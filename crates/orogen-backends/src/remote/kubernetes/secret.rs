//! A compressed state in a secret. One that is too large continues in further secrets, as Terraform's does.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_state::{Error, Result, Revision, Stored};
use serde_json::{Value, json};

use super::Labels;
use super::cluster::{Cluster, SECRETS, name_of, version_of};
use crate::remote::encoding::{gunzip, gzip};
use crate::remote::failure;
use crate::remote::store::Slot;

/// The API server's limit on a secret's data.
const PART_SIZE: usize = 1024 * 1024;

pub struct Secret {
    pub cluster: Arc<Cluster>,
    pub name: String,
    /// Picks every part.
    pub selector: String,
    pub labels: Labels,
}

impl Secret {
    pub fn delete(&self) -> Result<()> {
        self.parts()?.values().try_for_each(|part| self.cluster.delete(&SECRETS, name_of(part)))
    }

    fn part_name(&self, number: usize) -> String {
        if number == 0 { self.name.clone() } else { format!("{}-part-{number}", self.name) }
    }

    /// The secrets that there are, by number.
    fn parts(&self) -> Result<BTreeMap<usize, Value>> {
        let number = |part: &Value| match name_of(part).strip_prefix(&self.name)? {
            "" => Some(0),
            rest => rest.strip_prefix("-part-")?.parse().ok(),
        };
        let listed = match self.cluster.list(&SECRETS, &self.selector) {
            // A role that is bound to secrets by name cannot list them.
            Err(Error::Denied(_)) => Vec::new(),
            listed => listed?,
        };
        let parts: BTreeMap<_, _> = listed.into_iter().filter_map(|part| Some((number(&part)?, part))).collect();
        // A secret that was restored by hand may lack its labels.
        if parts.is_empty() { self.parts_by_name() } else { Ok(parts) }
    }

    /// Only a full part can have another after it.
    fn parts_by_name(&self) -> Result<BTreeMap<usize, Value>> {
        let mut parts = BTreeMap::new();
        while let Some(part) = self.cluster.get(&SECRETS, &self.part_name(parts.len()))? {
            let is_full = data(&part).is_some_and(|text| base64::decoded_len_estimate(text.len()) >= PART_SIZE);
            parts.insert(parts.len(), part);
            if !is_full {
                break;
            }
        }
        Ok(parts)
    }
}

/// In Base64.
fn data(part: &Value) -> Option<&str> {
    part["data"]["tfstate"].as_str()
}

/// The first part's version, since that part is written first.
fn revision(parts: &BTreeMap<usize, Value>) -> Option<Revision> {
    parts.get(&0).and_then(version_of).map(|version| Revision(version.to_owned()))
}

impl Slot for Secret {
    fn read(&mut self) -> Result<Option<Stored>> {
        let parts = self.parts()?;
        let Some(revision) = revision(&parts) else { return Ok(None) };
        let damaged = |cause: String| failure("decode", self.cluster.locate(&SECRETS, &self.name), cause);
        let mut bytes = Vec::new();
        for text in parts.values().filter_map(data) {
            STANDARD.decode_vec(text, &mut bytes).map_err(|error| damaged(error.to_string()))?;
        }
        if !bytes.is_empty() {
            bytes = gunzip(&bytes).map_err(|error| damaged(error.to_string()))?;
        }
        Ok(Some(Stored { bytes, revision }))
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, _: Option<&str>) -> Result<Revision> {
        let mut old = self.parts()?;
        if revision(&old).as_ref() != expected {
            return Err(Error::Conflict);
        }
        let mut versions = Vec::new();
        for (number, data) in
            gzip(bytes).map_err(|error| Error::Encode(error.to_string()))?.chunks(PART_SIZE).enumerate()
        {
            let mut part =
                SECRETS.prepare(old.remove(&number), &self.part_name(number), &self.labels, ("encoding", Some("gzip")));
            part["data"] = json!({ "tfstate": STANDARD.encode(data) });
            versions.push(self.cluster.save(&SECRETS, &part)?);
        }
        old.values().try_for_each(|spare| self.cluster.delete(&SECRETS, name_of(spare)))?;
        Ok(Revision(versions.into_iter().next().unwrap_or_default()))
    }
}
