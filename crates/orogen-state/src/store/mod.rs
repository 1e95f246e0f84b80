//! Where the bytes of a state live. A store knows nothing of their format or encryption.

mod lock;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

pub use lock::{LockInfo, LockRequest};

use crate::{Error, Result};

/// The workspace that always exists.
pub const DEFAULT_WORKSPACE: &str = "default";

/// Identifies one version of a stored state: an ETag, a generation number or a digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision(pub String);

impl Revision {
    /// A revision for stores whose service offers none.
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_checksum(bytes.len(), crc32fast::hash(bytes))
    }

    pub(crate) fn of_checksum(length: usize, checksum: u32) -> Self {
        Self(format!("{length}-{checksum:08x}"))
    }
}

/// A state as it was written.
#[derive(Clone, Debug)]
pub struct Stored {
    pub bytes: Vec<u8>,
    pub revision: Revision,
}

/// The state of one workspace, and its lock.
///
/// Calls block, and retry briefly. One that fails with [`Error::Unreachable`] may have had its effect, and may be
/// made again.
pub trait StateStore: Send {
    /// Names the state in messages and holds no secret: a path or a URL.
    fn location(&self) -> String;

    /// The location in a form that is the same however the settings spell it, and from whichever directory.
    fn place(&self) -> String {
        self.location()
    }

    /// Whatever else may select the state at that location, such as a user's name. It is never shown.
    fn login(&self) -> String {
        String::new()
    }

    /// The exact bytes last written, or `None` if there are none. Empty bytes count as no state.
    fn read(&mut self) -> Result<Option<Stored>>;

    /// From now on reads a state even if it does not match a digest that is kept apart from it.
    fn skip_checks(&mut self) {}

    /// The CRC-32 of what was last read, if the store had to compute it.
    fn last_checksum(&self) -> Option<u32> {
        None
    }

    /// Replaces the state atomically, provided that it is still at `expected` (`None`: absent).
    /// Otherwise fails with [`Error::Conflict`]. Without conditional writes, call [`ensure_unchanged`] first.
    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision>;

    /// Tries once to take the lock, failing with [`Error::Locked`] if it is held.
    /// A store that is configured without locking succeeds.
    fn lock(&mut self, info: &LockInfo) -> Result<()>;

    /// Releases the lock that [`Self::lock`] took.
    fn unlock(&mut self) -> Result<()>;

    /// Fails with [`Error::LockLost`] if the lock that was taken is no longer ours.
    /// It is asked before every write, and at most once a second besides.
    fn check_lock(&mut self) -> Result<()>;

    /// Who holds the lock, if anyone.
    fn lock_holder(&mut self) -> Result<Option<LockInfo>>;

    /// Releases someone else's lock if its ID is `id`, and fails with [`Error::Unlock`] otherwise.
    fn force_unlock(&mut self, id: &str) -> Result<()>;

    /// Where another machine will find the journals, if the service has such a place.
    fn journals(&mut self) -> Option<&mut dyn RemoteJournals> {
        None
    }

    /// The states that were written before, if the service may keep them.
    fn versions(&mut self) -> Option<&mut dyn Versions> {
        None
    }

    /// The least time between the snapshots of an apply that the service allows, as of the last read.
    fn shortest_snapshot_interval(&self) -> Duration {
        Duration::ZERO
    }

    /// How much longer than a small request a write, or the release of the lock after it, may take.
    fn processing_time(&self) -> Duration {
        Duration::ZERO
    }

    /// A directory for the journals and the history, if the state itself is on this machine.
    fn companion_dir(&self) -> Option<PathBuf> {
        None
    }

    /// Whether the next write goes somewhere else than the state was read from, so that it is due even without a change.
    fn is_redirected(&self) -> bool {
        false
    }

    /// Keeps the state that this command is about to replace.
    fn back_up(&mut self, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    /// The path and bytes of the last backup, to offer when the state is damaged.
    fn backup(&self) -> Option<(PathBuf, Vec<u8>)> {
        None
    }
}

/// Reads the state again and fails with [`Error::Conflict`] unless it is at `expected`.
pub fn ensure_unchanged(store: &mut dyn StateStore, expected: Option<&Revision>) -> Result<()> {
    let found = store.read()?.map(|stored| stored.revision);
    if found.as_ref() == expected { Ok(()) } else { Err(Error::Conflict) }
}

/// The journals of one state, kept by its service where no tool takes them for a workspace.
///
/// A journal is a series of numbered batches. Its name consists of ASCII letters, digits and dashes.
pub trait RemoteJournals {
    /// The numbers of each journal's batches, in order.
    fn index(&mut self) -> Result<BTreeMap<String, Vec<u64>>>;

    /// These batches joined in order, up to the first that is not there.
    fn read_batches(&mut self, name: &str, numbers: &[u64]) -> Result<Vec<u8>>;

    /// Stores a batch durably. Storing the same one twice must be harmless.
    fn add_batch(&mut self, name: &str, number: u64, batch: &[u8]) -> Result<()>;

    /// Deletes those of these batches that are there, in any order.
    fn delete_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()>;

    /// Replaces the content of these batches with nothing, in any order.
    fn empty_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()>;
}

/// One write of a state, as its service kept it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// The service's name for it.
    pub id: String,
    pub written: Timestamp,
}

/// The writes of one state that its service has kept.
pub trait Versions {
    /// Newest first, the current one included, and at most `limit`.
    fn list(&mut self, limit: usize) -> Result<Vec<Version>>;

    /// The exact bytes of a version, or `None` if it has expired since it was listed.
    fn read(&mut self, id: &str) -> Result<Option<Vec<u8>>>;
}

/// All the states of one backend configuration.
pub trait Workspaces: Send + Sync {
    /// [`DEFAULT_WORKSPACE`], then the other names in order.
    fn list(&self) -> Result<Vec<String>>;

    /// False if these credentials may not list the workspaces, so that [`Self::list`] gives only the default.
    fn may_list(&self) -> Result<bool> {
        Ok(true)
    }

    /// Whether a workspace exists. Credentials that may not list them all may still find their own.
    fn contains(&self, name: &str) -> Result<bool> {
        Ok(self.list()?.iter().any(|found| found == name))
    }

    /// The store of a workspace. Nothing is created by opening it.
    fn open(&self, name: &str) -> Result<Box<dyn StateStore>>;

    /// Deletes a workspace other than the default, with its journals.
    fn delete(&self, name: &str) -> Result<()>;

    /// Makes a workspace exist without a state, and returns true, if the backend can.
    /// Otherwise the caller writes an empty state to it.
    fn reserve(&self, _name: &str) -> Result<bool> {
        Ok(false)
    }
}

/// Whether `name` is safe as one segment of a path or a URL, which a workspace's name must be.
pub fn is_workspace_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.~$&+:=@".contains(&b))
}
