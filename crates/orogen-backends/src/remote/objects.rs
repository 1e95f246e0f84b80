//! What object stores have in common, and the journals and lock files that are kept in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_state::{Error, LockInfo, RemoteJournals, Result, Revision, Stored};

use super::store::{Lock, holder_in};

/// How many batches of a journal are fetched or deleted at once.
const PARALLEL_REQUESTS: usize = 16;

/// What an object is for, which decides its tags and its encryption.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    State,
    Lock,
    Journal,
}

/// What must be there for a change to go ahead. Otherwise it fails with [`Error::Conflict`].
#[derive(Clone, Copy)]
pub enum Condition<'a> {
    Anything,
    Absent,
    At(&'a Revision),
}

impl<'a> From<Option<&'a Revision>> for Condition<'a> {
    fn from(expected: Option<&'a Revision>) -> Self {
        expected.map_or(Self::Absent, Self::At)
    }
}

/// A bucket or a container.
pub trait Objects: Send + Sync {
    fn get(&self, name: &str, role: Role) -> Result<Option<Stored>>;

    fn put(&self, name: &str, role: Role, bytes: &[u8], condition: Condition<'_>) -> Result<Revision>;

    /// Succeeds if the object is not there.
    fn delete(&self, name: &str, role: Role, condition: Condition<'_>) -> Result<()>;

    /// The names that start with `prefix`, from all pages.
    fn list(&self, prefix: &str) -> Result<Vec<String>>;
}

/// Journals as one object for each batch, named `NAME.SEQUENCE` under a prefix.
pub struct Journals {
    objects: Arc<dyn Objects>,
    prefix: String,
}

impl Journals {
    /// The journals in a folder whose name starts with `stem`.
    pub fn beside(objects: Arc<dyn Objects>, stem: &str) -> Self {
        Self { objects, prefix: format!("{stem}.orogen-journal/") }
    }

    /// Best effort: credentials that cannot reach the journals have not written any.
    pub fn discard(mut self) {
        for name in self.index().unwrap_or_default().keys() {
            let _ = self.remove(name);
        }
    }

    fn object(&self, name: &str, sequence: u64) -> String {
        format!("{}{name}.{sequence:08}", self.prefix)
    }

    /// The sequence numbers of each journal, in order.
    fn index(&self) -> Result<BTreeMap<String, Vec<u64>>> {
        let mut index = BTreeMap::<_, Vec<u64>>::new();
        for object in self.objects.list(&self.prefix)? {
            let parts = object.strip_prefix(&self.prefix).and_then(|rest| rest.split_once('.'));
            if let Some((name, Ok(sequence))) = parts.map(|(name, sequence)| (name, sequence.parse())) {
                index.entry(name.to_owned()).or_default().push(sequence);
            }
        }
        index.values_mut().for_each(|sequences| sequences.sort_unstable());
        Ok(index)
    }
}

impl RemoteJournals for Journals {
    fn append(&mut self, name: &str, sequence: u64, batch: &[u8]) -> Result<()> {
        self.objects.put(&self.object(name, sequence), Role::Journal, batch, Condition::Anything).map(drop)
    }

    fn read_all(&mut self) -> Result<Vec<(String, Vec<u8>)>> {
        let read = |(name, sequences): (String, Vec<u64>)| {
            let unbroken: Vec<_> =
                (0..).zip(sequences).map_while(|(due, found)| (due == found).then_some(due)).collect();
            let batches =
                in_parallel(&unbroken, |sequence| self.objects.get(&self.object(&name, sequence), Role::Journal))?;
            Ok((name, batches.into_iter().map_while(|batch| Some(batch?.bytes)).flatten().collect()))
        };
        self.index()?.into_iter().map(read).collect()
    }

    fn remove(&mut self, name: &str) -> Result<()> {
        let delete = |sequence| self.objects.delete(&self.object(name, sequence), Role::Journal, Condition::Anything);
        let sequences = self.index()?.remove(name).unwrap_or_default();
        let Some((first, rest)) = sequences.split_first() else { return Ok(()) };
        delete(*first)?;
        in_parallel(rest, delete).map(drop)
    }
}

/// The results, in the order of `sequences`.
fn in_parallel<T: Send>(sequences: &[u64], request: impl Fn(u64) -> Result<T> + Sync) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let shares = sequences.chunks(sequences.len().div_ceil(PARALLEL_REQUESTS).max(1));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().copied().map(&request).collect::<Result<Vec<_>>>()))
            .collect();
        let mut results = Vec::new();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}

/// A lock that is held by whoever creates an object.
pub struct LockFile {
    pub objects: Arc<dyn Objects>,
    pub name: String,
    /// The `Path` of its record.
    pub path: String,
    /// Whether users know the lock by the object's revision, and not by the ID in its record.
    pub is_named_by_revision: bool,
}

impl LockFile {
    fn find(&self) -> Result<Option<(LockInfo, Revision)>> {
        Ok(self.objects.get(&self.name, Role::Lock)?.map(|found| (holder_in(&found.bytes), found.revision)))
    }

    fn id(&self, record: &LockInfo, revision: &Revision) -> String {
        if self.is_named_by_revision { revision.0.clone() } else { record.id.clone() }
    }
}

impl Lock for LockFile {
    fn acquire(&mut self, info: &LockInfo) -> Result<Option<String>> {
        let revision =
            match self.objects.put(&self.name, Role::Lock, &info.for_path(&self.path).to_json(), Condition::Absent) {
                // It may be our own, from an attempt whose answer was lost.
                Err(Error::Conflict) => self.find()?.filter(|(record, _)| record.id == info.id).map(|found| found.1),
                written => Some(written?),
            };
        Ok(revision.map(|revision| self.id(info, &revision)))
    }

    fn holder(&mut self) -> Result<Option<LockInfo>> {
        Ok(self.find()?.map(|(record, revision)| LockInfo { id: self.id(&record, &revision), ..record }))
    }

    fn release(&mut self, id: &str) -> Result<()> {
        let Some((_, revision)) = self.find()?.filter(|(record, revision)| self.id(record, revision) == id) else {
            return Ok(());
        };
        match self.objects.delete(&self.name, Role::Lock, Condition::At(&revision)) {
            // It is the next holder's already.
            Err(Error::Conflict) => Ok(()),
            outcome => outcome,
        }
    }
}
