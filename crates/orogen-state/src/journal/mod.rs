//! The write-ahead journal: what a run has done since the state it started from.
//!
//! Every run that changes something has a journal of its own. `docs/journal.md` gives the format.

mod codec;
mod folders;
pub(crate) mod remote;
mod replay;
mod writer;

pub(crate) use codec::{Lines, encode_journal};
pub(crate) use folders::{Folders, Origin};
use jiff::Timestamp;
pub(crate) use replay::{Journal, Resume, left_behind, resume_points};
use serde::{Deserialize, Serialize};
pub(crate) use writer::JournalWriter;

use crate::{IntentId, Mutation, Pending, StateFile};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Record {
    /// The first, in a journal that continues a state.
    Start(Start),
    Begin(Pending),
    Change(Change),
    /// A snapshot of everything before this record is about to be written.
    Snapshot(Snapshot),
}

/// The state that a journal continues from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Start {
    pub lineage: String,
    /// `None` if no state was stored yet.
    pub serial: Option<u64>,
    /// That of [`Snapshot`]. Journals of release 0.1.0 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<u32>,
    /// The journals that release 0.1.0 had replayed on it. They are now stored in the state first.
    pub after: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Change {
    pub ends: Vec<IntentId>,
    pub mutations: Vec<Mutation>,
    /// The positions of the mutations that record a new object.
    pub creates: Vec<usize>,
    /// The checksums of older objects with the type and `id` of a new one, which are not to be taken for it.
    pub twins: Vec<u32>,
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

/// Ends the name of a journal that goes to the backend. Once it is gone from there, another run has folded it in.
pub(crate) const SENT_SUFFIX: &str = "-s";

/// A name that no other journal has, and that sorts by time.
pub(crate) fn new_name(now: Timestamp) -> String {
    format!("{}-{:08x}", now.strftime("%Y%m%dT%H%M%SZ"), fastrand::u32(..))
}

impl Record {
    pub fn replay(&self, file: &mut StateFile) {
        match self {
            Self::Start(_) | Self::Snapshot(_) => {}
            Self::Begin(pending) => {
                if file.pending.iter().all(|known| known.id != pending.id) {
                    file.pending.push(pending.clone());
                }
            }
            Self::Change(change) => {
                file.pending.retain(|pending| !change.ends.contains(&pending.id));
                change.mutations.iter().for_each(|mutation| file.state.apply(mutation.clone()));
            }
        }
    }
}
