//! The write-ahead journal: what a run has done since the state it started from.
//!
//! Every run that changes something has a journal of its own. `docs/state.md` gives the format.

mod codec;
mod replay;
mod shelf;
mod writer;

pub(crate) use replay::{Journal, Resume, resume_points};
use serde::{Deserialize, Serialize};
pub(crate) use shelf::Shelf;
pub(crate) use writer::JournalWriter;

use crate::{IntentId, Mutation, Pending, StateFile};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Record {
    /// Always the first.
    Start(Start),
    Begin(Pending),
    Change(Change),
    /// A snapshot of everything before this record is about to be written.
    Snapshot(Snapshot),
}

/// The state that a journal continues from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Start {
    pub lineage: String,
    /// `None` if no state was stored yet.
    pub serial: Option<u64>,
    /// The journals that had been replayed on it.
    pub after: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Change {
    pub ends: Vec<IntentId>,
    pub mutations: Vec<Mutation>,
    /// The positions of the mutations that record a new object.
    pub creates: Vec<usize>,
}

/// Identifies a state file exactly, which a serial does not: another tool would write the same one next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub serial: u64,
    /// The CRC-32 of the unencrypted file.
    pub checksum: u32,
}

impl Snapshot {
    pub fn of(serial: u64, plain: &[u8]) -> Self {
        Self { serial, checksum: crc32fast::hash(plain) }
    }
}

impl Record {
    pub fn replay(&self, file: &mut StateFile) {
        match self {
            Self::Start(_) | Self::Snapshot(_) => {}
            Self::Begin(pending) => file.pending.push(pending.clone()),
            Self::Change(change) => {
                file.pending.retain(|pending| !change.ends.contains(&pending.id));
                change.mutations.iter().for_each(|mutation| file.state.apply(mutation.clone()));
            }
        }
    }
}
