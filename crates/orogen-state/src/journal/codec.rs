//! A journal is a header line, then one line for each batch: a CRC-32, a space, and a JSON array of records.

use std::sync::Arc;

use orogen_addr::{Dialect, ResourceInstance};
use orogen_value::Str;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::replay::Damage;
use super::{Change, Journal, Record, Snapshot, Start};
use crate::encryption::{Cipher, is_encrypted};
use crate::format::{Output, Reader, Writer, text_of};
use crate::{CheckResults, Error, IntentId, Mutation, Pending, Result};

const MAGIC: &str = "orogen journal ";
const VERSION: u32 = 1;

pub fn header() -> Vec<u8> {
    format!("{MAGIC}{VERSION}\n").into_bytes()
}

/// A whole journal of one batch.
pub fn encode_journal(records: &[Record], cipher: &Cipher) -> Result<Vec<u8>> {
    Ok([header(), encode_batch(records, cipher)?].concat())
}

pub fn encode_batch(records: &[Record], cipher: &Cipher) -> Result<Vec<u8>> {
    let mut writer = Writer::new(Dialect::OpenTofu);
    writer.json.raw("[");
    for record in records {
        writer.json.raw("{");
        match record {
            Record::Start(start) => writer.json.key("start").value(start)?,
            Record::Begin(pending) => writer.json.key("begin").value(pending)?,
            Record::Snapshot(snapshot) => writer.json.key("snapshot").value(snapshot)?,
            Record::Change(change) => encode_change(&mut writer, change)?,
        }
        writer.json.close(b'}');
    }
    writer.json.close(b']');
    let plain = writer.json.compact();
    let payload = cipher.encrypt(&plain)?;
    Ok([checksum(&payload).as_bytes(), &payload, b"\n"].concat())
}

fn checksum(payload: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(payload))
}

fn encode_change<'a>(writer: &mut Writer<'a>, change: &'a Change) -> Result<()> {
    writer.json.key("change").raw("{");
    writer.json.key("ends").value(&change.ends)?;
    writer.json.key("creates").value(&change.creates)?;
    if !change.twins.is_empty() {
        writer.json.key("twins").value(&change.twins)?;
    }
    writer.json.key("mutations").raw("[");
    for mutation in &change.mutations {
        writer.json.raw("{");
        encode_mutation(writer, mutation)?;
        writer.json.close(b'}');
    }
    writer.json.close(b']');
    writer.json.close(b'}');
    Ok(())
}

fn encode_mutation<'a>(writer: &mut Writer<'a>, mutation: &'a Mutation) -> Result<()> {
    match mutation {
        Mutation::Set { addr, deposed, provider, provider_key, object } => {
            let keyed = (!provider_key.is_none()).then(|| format!("{provider}{provider_key}"));
            writer.json.key("set");
            writer.open_resource(&addr.resource, Some(provider))?;
            writer.object(&addr.key, *deposed, keyed.as_deref(), object)?;
            writer.close_resource();
        }
        Mutation::Declare { resource, provider } => {
            writer.json.key("set");
            writer.open_resource(resource, Some(provider))?;
            writer.close_resource();
        }
        Mutation::Remove { addr, deposed } => {
            writer.json.key("remove").value(&(addr.to_string(), deposed.map(|key| key.to_string())))?;
        }
        Mutation::Depose { addr, key } => writer.json.key("depose").value(&(addr.to_string(), key.to_string()))?,
        Mutation::Restore { addr, key } => writer.json.key("restore").value(&(addr.to_string(), key.to_string()))?,
        Mutation::PruneEmpty => writer.json.key("prune").raw("null"),
        Mutation::SetChecks(checks) => writer.json.key("checks").value(checks)?,
        Mutation::SetOutput { name, output } => {
            writer.json.key("output").raw("[");
            writer.json.value(name)?;
            match output {
                Some(output) => writer.output(name, output)?,
                None => writer.json.raw("null"),
            }
            writer.json.close(b']');
        }
    }
    Ok(())
}

/// The batches of a journal, still encrypted. A line that fails its checksum is `None`, and none is last.
#[derive(Default)]
pub struct Lines(Vec<Option<Vec<u8>>>);

impl Lines {
    /// Drops a torn last line. A journal without its header has no lines.
    pub fn split(bytes: &[u8], location: &str) -> Result<Self> {
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b"\n"));
        let Some(version) = lines.next().and_then(|line| line.strip_prefix(MAGIC.as_bytes())) else {
            return Ok(Self::default());
        };
        let found = String::from_utf8_lossy(version).into_owned();
        if found != VERSION.to_string() {
            let advice = "Finish the interrupted run with the release that began it.";
            return Err(Error::Version { location: location.into(), found, supported: VERSION, advice });
        }
        let payload_of = |line: &[u8]| {
            let (sum, payload) = line.split_at_checked(9)?;
            (sum == checksum(payload).as_bytes()).then(|| payload.to_vec())
        };
        let mut payloads: Vec<_> = lines.map(payload_of).collect();
        while payloads.pop_if(|last| last.is_none()).is_some() {}
        Ok(Self(payloads))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// How many lines precede any damage.
    pub fn intact(&self) -> usize {
        self.0.iter().take_while(|line| line.is_some()).count()
    }

    /// Reads all but the first `skipped` lines, which are not decrypted either.
    pub fn decode(self, name: String, skipped: usize, cipher: &Cipher, location: &str) -> Result<Journal> {
        let mut journal = Journal { name, lines: self.count(), ..Journal::default() };
        for (number, line) in self.0.into_iter().enumerate().skip(skipped) {
            let Some(payload) = line else {
                journal.damage.get_or_insert(Damage { line: number, record: journal.records.len() });
                continue;
            };
            let plain = if cipher.accepts_plain() || is_encrypted(&payload) {
                cipher.decrypt(payload, location)?
            } else {
                // Anyone could have written it.
                journal.is_untrusted = true;
                cipher.with_plain_fallback().decrypt(payload, location)?
            };
            journal.is_outdated |= plain.outdated;
            journal.records.extend(decode_batch(&text_of(plain.bytes, location)?).map_err(|problem| {
                Error::Invalid { location: location.into(), problem: problem.to_string(), advice: None }
            })?);
        }
        Ok(journal)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", bound(deserialize = "'de: 'a"))]
enum StoredRecord<'a> {
    Start(Start),
    Begin(Pending),
    Snapshot(Snapshot),
    Change {
        ends: Vec<IntentId>,
        creates: Vec<usize>,
        #[serde(default)]
        twins: Vec<u32>,
        mutations: Vec<StoredMutation<'a>>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", bound(deserialize = "'de: 'a"))]
enum StoredMutation<'a> {
    Set(&'a RawValue),
    Remove(String, Option<String>),
    Depose(String, String),
    Restore(String, String),
    Prune(()),
    Output(Str, Option<Output<'a>>),
    Checks(Vec<CheckResults>),
}

type Problem = Box<dyn std::error::Error>;

fn decode_batch(text: &Arc<String>) -> Result<Vec<Record>, Problem> {
    let mut reader = Reader::new(text);
    let convert = |record| {
        Ok(match record {
            StoredRecord::Start(start) => Record::Start(start),
            StoredRecord::Begin(pending) => Record::Begin(pending),
            StoredRecord::Snapshot(snapshot) => Record::Snapshot(snapshot),
            StoredRecord::Change { ends, creates, twins, mutations } => {
                let mutations = mutations.into_iter().map(|stored| decode_mutation(&mut reader, stored));
                Record::Change(Change { ends, creates, twins, mutations: mutations.collect::<Result<_, _>>()? })
            }
        })
    };
    serde_json::from_str::<Vec<StoredRecord>>(text)?.into_iter().map(convert).collect()
}

fn decode_mutation<'a>(reader: &mut Reader<'a>, stored: StoredMutation<'a>) -> Result<Mutation, Problem> {
    Ok(match stored {
        StoredMutation::Set(json) => {
            let (resource, mut state) = reader.resource(json.get())?;
            let Some((key, instance)) = state.instances.pop_first() else {
                return Ok(Mutation::Declare { resource, provider: state.provider });
            };
            let (deposed, object) = instance.objects().next().ok_or("an instance has no object")?;
            Mutation::Set {
                addr: ResourceInstance { resource, key },
                deposed,
                provider: state.provider,
                provider_key: instance.provider_key.clone(),
                object: Arc::clone(object),
            }
        }
        StoredMutation::Remove(addr, key) => {
            Mutation::Remove { addr: addr.parse()?, deposed: key.map(|key| key.parse()).transpose()? }
        }
        StoredMutation::Depose(addr, key) => Mutation::Depose { addr: addr.parse()?, key: key.parse()? },
        StoredMutation::Restore(addr, key) => Mutation::Restore { addr: addr.parse()?, key: key.parse()? },
        StoredMutation::Prune(()) => Mutation::PruneEmpty,
        StoredMutation::Checks(checks) => Mutation::SetChecks(checks),
        StoredMutation::Output(name, output) => {
            Mutation::SetOutput { output: output.map(|output| output.decode(&name)).transpose()?, name }
        }
    })
}
