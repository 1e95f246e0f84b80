//! Decides which journals continue the stored state, and from where.

use std::collections::BTreeSet;

use super::{Record, Snapshot, Start, codec};
use crate::encryption::Cipher;
use crate::{Mutation, Result, State, StateFile};

pub(crate) struct Journal {
    pub name: String,
    pub records: Vec<Record>,
    damaged_at: Option<usize>,
}

/// The stored state, as journals identify it.
type Base<'a> = Option<(&'a str, Snapshot)>;

/// How a journal relates to the stored state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resume {
    /// The state lacks the records from this position on.
    From(usize),
    /// The state holds all of it.
    Spent,
    /// It continues some other state.
    Foreign,
}

impl Journal {
    pub fn decode(name: String, bytes: &[u8], cipher: &Cipher, location: &str) -> Result<Self> {
        let codec::Decoded { records, damaged_at } = codec::decode(bytes, cipher, location)?;
        Ok(Self { name, records, damaged_at })
    }

    pub fn start(&self) -> Option<&Start> {
        match self.intact().first() {
            Some(Record::Start(start)) => Some(start),
            _ => None,
        }
    }

    /// The records that precede any damage.
    pub fn intact(&self) -> &[Record] {
        &self.records[..self.damaged_at.unwrap_or(self.records.len())]
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged_at.is_some()
    }

    /// The objects that the run created and did not destroy, and its operations that never ended.
    pub fn leavings(&self) -> StateFile {
        let mut file = StateFile::new(State::default());
        for record in &self.records {
            let Record::Change(change) = record else {
                record.replay(&mut file);
                continue;
            };
            file.pending.retain(|pending| !change.ends.contains(&pending.id));
            for (position, mutation) in change.mutations.iter().enumerate() {
                let is_older = matches!(mutation, Mutation::Set { addr, deposed, .. }
                    if change.creates.binary_search(&position).is_err() && file.state.object(addr, *deposed).is_none());
                if !is_older {
                    file.state.apply(mutation.clone());
                }
            }
        }
        file
    }

    /// The position after the record that describes the stored state.
    fn position_of(&self, base: Base<'_>) -> Option<usize> {
        let start = self.start()?;
        let Some((lineage, snapshot)) = base else { return start.serial.is_none().then_some(1) };
        match self.intact().iter().rposition(|record| *record == Record::Snapshot(snapshot)) {
            Some(position) => Some(position + 1),
            None => (start.lineage == lineage && start.serial == Some(snapshot.serial)).then_some(1),
        }
    }
}

/// Pairs each journal with its verdict, in the order in which to replay them.
pub(crate) fn resume_points(mut journals: Vec<Journal>, base: Base<'_>) -> Vec<(Journal, Resume)> {
    // Clocks differ between machines, so names only break ties.
    journals.sort_by_cached_key(|journal| (journal.start().map(|start| start.after.len()), journal.name.clone()));
    let positions: Vec<_> = journals.iter().map(|journal| journal.position_of(base)).collect();
    let in_snapshot: BTreeSet<String> = (journals.iter().zip(&positions))
        .filter(|(_, position)| position.is_some_and(|position| position > 1))
        .filter_map(|(journal, _)| journal.start())
        .flat_map(|start| start.after.iter().cloned())
        .collect();
    let judge = |(journal, position): (Journal, Option<usize>)| {
        let verdict = if journal.records.is_empty() || in_snapshot.contains(&journal.name) {
            Resume::Spent
        } else {
            position.map_or(Resume::Foreign, Resume::From)
        };
        (journal, verdict)
    };
    journals.into_iter().zip(positions).map(judge).collect()
}
