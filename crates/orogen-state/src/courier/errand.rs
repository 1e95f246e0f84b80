//! What a session asks of its store.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::journal::remote;
use crate::{Error, LockInfo, RemoteJournals, Result, Revision, StateStore};

/// Slow but working: so long for each megabyte, and for each batch of a journal.
const TIME_PER_MEGABYTE: Duration = Duration::from_secs(1);
const TIME_PER_BATCH: Duration = Duration::from_millis(20);
/// For a request that may have to sign in first, or whose answer may be large.
const TIME_TO_OPEN: Duration = Duration::from_secs(8);

/// Any of these may be carried out again after [`Error::Unreachable`].
///
/// Those that read hold their answer afterwards.
pub(crate) enum Errand {
    Lock(Box<LockInfo>),
    ReadState(Option<Vec<u8>>),
    ListJournals(BTreeMap<String, Vec<u64>>),
    ReadJournal {
        journal: String,
        numbers: Vec<u64>,
        bytes: Vec<u8>,
    },
    Upload {
        journal: String,
        number: u64,
        batch: Vec<u8>,
    },
    CheckLock,
    BackUp(Vec<u8>),
    /// Checks the lock, and replaces the state.
    Write(Vec<u8>),
    Remove {
        journal: String,
        numbers: Vec<u64>,
    },
    Unlock,
}

impl Errand {
    /// How much longer than a small request it may take.
    pub fn allowance(&self) -> Duration {
        match self {
            Self::Lock(_) | Self::ReadState(_) | Self::ListJournals(_) | Self::ReadJournal { .. } => TIME_TO_OPEN,
            Self::Upload { batch: bytes, .. } | Self::BackUp(bytes) | Self::Write(bytes) => {
                TIME_PER_MEGABYTE.mul_f64(bytes.len() as f64 / 1e6)
            }
            Self::Remove { numbers, .. } => TIME_PER_BATCH.mul_f64(numbers.len() as f64),
            Self::CheckLock | Self::Unlock => Duration::ZERO,
        }
    }
}

/// A store, with what must be remembered from one errand to the next.
pub(crate) struct OpenStore {
    pub store: Box<dyn StateStore>,
    is_locked: bool,
    /// That of the state as it was last read or written.
    revision: Option<Revision>,
    /// The content of the writes that reported failure, and may have happened all the same.
    doubtful: Vec<Revision>,
    unlock_attempts: u32,
}

impl OpenStore {
    pub fn new(store: Box<dyn StateStore>) -> Self {
        Self { store, is_locked: false, revision: None, doubtful: Vec::new(), unlock_attempts: 0 }
    }

    pub fn carry_out(&mut self, errand: &mut Errand) -> Result<()> {
        match errand {
            Errand::Lock(info) => {
                self.store.lock(info)?;
                self.is_locked = true;
                Ok(())
            }
            Errand::ReadState(bytes) => {
                (*bytes, self.revision) = self.store.read()?.map(|stored| (stored.bytes, stored.revision)).unzip();
                Ok(())
            }
            Errand::ListJournals(index) => remote::unspent(self.journals()?).map(|found| *index = found),
            Errand::ReadJournal { journal, numbers, bytes } => {
                remote::read(self.journals()?, journal, numbers).map(|found| *bytes = found)
            }
            Errand::Upload { journal, number, batch } => self.journals()?.add_batch(journal, *number, batch),
            Errand::CheckLock => self.check_lock(),
            Errand::BackUp(bytes) => self.check_lock().and_then(|()| self.store.back_up(bytes)),
            Errand::Write(bytes) => self.check_lock().and_then(|()| self.write(bytes)),
            Errand::Remove { journal, numbers } => remote::remove(self.journals()?, journal, numbers),
            Errand::Unlock => self.unlock(),
        }
    }

    fn journals(&mut self) -> Result<&mut dyn RemoteJournals> {
        self.store.journals().ok_or_else(|| Error::Refused("This backend keeps no journals.".into()))
    }

    fn check_lock(&mut self) -> Result<()> {
        if self.is_locked { self.store.check_lock() } else { Ok(()) }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let revision = match self.store.write(bytes, self.revision.as_ref()) {
            Err(Error::Conflict) => self.write_after_conflict(bytes),
            // GitLab refuses the retry of a write whose answer was lost, since it has that serial already.
            Err(refusal @ Error::Backend(_)) => match self.store.read() {
                Ok(Some(stored)) if stored.bytes == bytes => Ok(stored.revision),
                _ => Err(refusal),
            },
            written => written,
        };
        match revision {
            Ok(revision) => {
                self.revision = Some(revision);
                self.doubtful.clear();
                Ok(())
            }
            Err(error) => {
                self.doubtful.push(Revision::of(bytes));
                Err(error)
            }
        }
    }

    /// The conflict may only be with a write of ours whose answer was lost.
    fn write_after_conflict(&mut self, bytes: &[u8]) -> Result<Revision> {
        match self.store.read()? {
            Some(stored) if stored.bytes == bytes => Ok(stored.revision),
            Some(stored) if self.doubtful.contains(&Revision::of(&stored.bytes)) => {
                self.store.write(bytes, Some(&stored.revision))
            }
            _ => Err(Error::Conflict),
        }
    }

    fn unlock(&mut self) -> Result<()> {
        self.unlock_attempts += 1;
        match self.store.unlock() {
            // An earlier attempt succeeded, and its answer was lost.
            Err(Error::LockLost(_)) if self.unlock_attempts > 1 => Ok(()),
            outcome => outcome,
        }
    }
}
