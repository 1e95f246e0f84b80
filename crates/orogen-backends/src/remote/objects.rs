//! What object stores have in common, and the journals and lock files that are kept in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_state::{Error, LockInfo, RemoteJournals, Result, Revision, Stored, Version, Versions};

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

    /// Deletes those of these batches of a journal that are there, in as few requests as the service allows.
    fn delete_many(&self, names: &[String]) -> Result<()>;

    /// The same with a request for each, whose errors say more than those of a batch.
    fn delete_each(&self, names: &[String]) -> Result<()> {
        in_parallel(names, |name| self.delete(name, Role::Journal, Condition::Anything)).map(drop)
    }

    /// The versions of exactly this object, newest first, and at most `limit`. Without versioning, that is the current one.
    fn versions(&self, name: &str, limit: usize) -> Result<Vec<Version>>;

    /// One version of a state's object, or `None` if it is not there.
    fn get_version(&self, name: &str, id: &str) -> Result<Option<Vec<u8>>>;
}

/// The versions of a state's object.
pub struct ObjectVersions {
    pub objects: Arc<dyn Objects>,
    pub name: String,
}

impl Versions for ObjectVersions {
    fn list(&mut self, limit: usize) -> Result<Vec<Version>> {
        self.objects.versions(&self.name, limit)
    }

    fn read(&mut self, id: &str) -> Result<Option<Vec<u8>>> {
        self.objects.get_version(&self.name, id)
    }
}

/// Journals as one object for each batch, named `NAME.NUMBER` under a prefix.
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
        for (name, numbers) in self.index().unwrap_or_default() {
            let _ = self.delete_batches(&name, &numbers);
        }
    }

    fn object(&self, name: &str, number: u64) -> String {
        format!("{}{name}.{number:08}", self.prefix)
    }

    fn put(&self, name: &str, number: u64, batch: &[u8]) -> Result<()> {
        self.objects.put(&self.object(name, number), Role::Journal, batch, Condition::Anything).map(drop)
    }
}

impl RemoteJournals for Journals {
    fn index(&mut self) -> Result<BTreeMap<String, Vec<u64>>> {
        let mut index = BTreeMap::<_, Vec<u64>>::new();
        for object in self.objects.list(&self.prefix)? {
            let parts = object.strip_prefix(&self.prefix).and_then(|rest| rest.split_once('.'));
            if let Some((name, Ok(number))) = parts.map(|(name, number)| (name, number.parse())) {
                index.entry(name.to_owned()).or_default().push(number);
            }
        }
        index.values_mut().for_each(|numbers| numbers.sort_unstable());
        Ok(index)
    }

    fn read_batches(&mut self, name: &str, numbers: &[u64]) -> Result<Vec<u8>> {
        let batches = in_parallel(numbers, |number| self.objects.get(&self.object(name, *number), Role::Journal))?;
        Ok(batches.into_iter().map_while(|batch| Some(batch?.bytes)).flatten().collect())
    }

    fn add_batch(&mut self, name: &str, number: u64, batch: &[u8]) -> Result<()> {
        self.put(name, number, batch)
    }

    fn delete_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()> {
        let names: Vec<_> = numbers.iter().map(|number| self.object(name, *number)).collect();
        match &names[..] {
            [] => Ok(()),
            [name] => self.objects.delete(name, Role::Journal, Condition::Anything),
            _ => self.objects.delete_many(&names),
        }
    }

    fn empty_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()> {
        in_parallel(numbers, |number| self.put(name, *number, &[])).map(drop)
    }
}

/// The results, in the order of `items`.
fn in_parallel<I: Sync, T: Send>(items: &[I], request: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(PARALLEL_REQUESTS).max(1));
        let workers: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().map(&request).collect::<Result<Vec<_>>>())).collect();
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
    /// The revision that was last seen with its holder.
    pub seen: Option<Revision>,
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
        let found = self.find()?;
        self.seen = found.as_ref().map(|(_, revision)| revision.clone());
        Ok(found.map(|(record, revision)| LockInfo { id: self.id(&record, &revision), ..record }))
    }

    fn release(&mut self, _: &str) -> Result<()> {
        let Some(revision) = self.seen.take() else { return Ok(()) };
        match self.objects.delete(&self.name, Role::Lock, Condition::At(&revision)) {
            // It is the next holder's already.
            Err(Error::Conflict) => Ok(()),
            outcome => outcome,
        }
    }
}
