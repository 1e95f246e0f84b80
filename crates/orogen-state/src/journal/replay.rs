//! Decides which journals continue the stored state, and from where.

use std::collections::BTreeSet;

use super::{Record, Snapshot, Start};
use crate::{Mutation, State, StateFile};

/// The part of a journal that the state has not folded in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    pub name: String,
    pub records: Vec<Record>,
    /// The lines of the whole journal.
    pub lines: usize,
    pub damage: Option<Damage>,
    /// Some of it is not encrypted as the state is now.
    pub is_outdated: bool,
    /// It may be another state's, or some of it is plain where plain data is refused. It is not replayed.
    pub is_untrusted: bool,
}

/// The first bad line that a good line follows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Damage {
    pub line: usize,
    /// How many records precede it.
    pub record: usize,
}

/// The lineage and identity of the stored state, if there is one.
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
    pub fn start(&self) -> Option<&Start> {
        match self.intact().first() {
            Some(Record::Start(start)) => Some(start),
            _ => None,
        }
    }

    /// The records that precede any damage.
    pub fn intact(&self) -> &[Record] {
        &self.records[..self.damage.map_or(self.records.len(), |damage| damage.record)]
    }

    pub fn intact_lines(&self) -> usize {
        self.damage.map_or(self.lines, |damage| damage.line)
    }

    fn replayed_before(&self) -> &[String] {
        self.start().map_or(&[], |start| &start.after)
    }

    /// The position after the last snapshot that is the stored state.
    fn after_snapshot(&self, base: Base<'_>) -> Option<usize> {
        let stored = Record::Snapshot(base?.1);
        self.intact().iter().rposition(|record| *record == stored).map(|position| position + 1)
    }

    fn starts_from(&self, base: Base<'_>) -> bool {
        match (self.start(), base) {
            (None, _) => false,
            (Some(start), None) => start.serial.is_none(),
            (Some(start), Some((lineage, stored))) => {
                start.lineage == lineage
                    && start.serial == Some(stored.serial)
                    && start.checksum.is_none_or(|checksum| checksum == stored.checksum)
            }
        }
    }
}

/// Pairs each journal with its verdict, in the order in which to replay them.
///
/// Of runs that continued the same state without knowing of each other, only one is replayed: the other's objects
/// might take the same addresses.
pub(crate) fn resume_points(mut journals: Vec<Journal>, base: Base<'_>) -> Vec<(Journal, Resume)> {
    // Clocks differ between machines, so names only break ties.
    journals.sort_by_cached_key(|journal| (journal.replayed_before().len(), journal.name.clone()));
    let in_snapshot: BTreeSet<String> = journals
        .iter()
        .filter(|journal| journal.after_snapshot(base).is_some())
        .flat_map(|journal| journal.replayed_before().iter().cloned())
        .collect();
    let mut replayed: Vec<String> = Vec::new();
    let mut verdicts = Vec::new();
    for journal in journals {
        let position = journal.after_snapshot(base).or(journal.starts_from(base).then_some(1));
        let knew_the_others = replayed.iter().all(|name| journal.replayed_before().contains(name));
        let is_change = |record: &Record| matches!(record, Record::Begin(_) | Record::Change(_));
        let verdict = match position {
            _ if in_snapshot.contains(&journal.name) => Resume::Spent,
            Some(position) if !journal.records[position..].iter().any(is_change) => Resume::Spent,
            Some(position) if knew_the_others && !journal.is_untrusted => {
                replayed.push(journal.name.clone());
                Resume::From(position)
            }
            _ => Resume::Foreign,
        };
        verdicts.push((journal, verdict));
    }
    verdicts
}

/// The objects that these records created and did not destroy, and their operations that never ended.
pub(crate) fn left_behind(records: &[Record]) -> StateFile {
    let mut file = StateFile::new(State::default());
    for record in records {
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
