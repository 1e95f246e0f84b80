//! One command's use of one state.

mod foreign;
mod history;
mod load;
mod record;
mod save;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use foreign::ForeignJournal;
pub use history::HistoryEntry;
use orogen_addr::Dialect;
use orogen_syntax::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::disk::{Disk, OsDisk};
use crate::encryption::Cipher;
use crate::journal::{JournalWriter, Shelf, Snapshot, Start};
use crate::{IntentId, LockRequest, Pending, Result, Revision, State, StateFile, StateStore};

#[derive(Clone)]
pub struct Options {
    pub dialect: Dialect,
    /// Encrypts the state, and its journal, backup and history.
    pub cipher: Cipher,
    /// The working directory's `.terraform`. It holds the local journal of a remote state.
    pub data_dir: PathBuf,
    /// Where to leave the result if it cannot be saved, in order of preference.
    pub rescue_dirs: Vec<PathBuf>,
    /// How long an apply runs between full snapshots.
    pub snapshot_interval: Duration,
    /// How many snapshots of a local state to keep.
    pub history_length: usize,
    /// Takes a damaged state for none, for commands that are about to replace it.
    pub accept_damaged: bool,
    pub disk: Arc<dyn Disk>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dialect: Dialect::default(),
            cipher: Cipher::default(),
            data_dir: ".terraform".into(),
            rescue_dirs: vec![PathBuf::new(), std::env::temp_dir()],
            snapshot_interval: Duration::from_secs(20),
            history_length: 10,
            accept_damaged: false,
            disk: Arc::new(OsDisk),
        }
    }
}

/// Identifies what a session read. A saved plan is stale once this differs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// `None` if no state was stored.
    pub lineage: Option<String>,
    pub serial: u64,
    /// How many journal records were replayed on the stored state.
    pub replayed: usize,
}

/// A state that has been read, with whatever an interrupted run left in its journal.
///
/// Changes go through [`crate::Ledger`] and are stored by [`Self::save`]. Dropping a session
/// releases its lock and saves nothing, but leaves what was flushed in the journal.
pub struct Session {
    store: Box<dyn StateStore>,
    options: Options,
    locked: bool,
    /// The state as it is now, under the serial of the last write.
    file: StateFile,
    stamp: Stamp,
    revision: Option<Revision>,
    /// What the store holds, from the first change on.
    baseline: Option<(State, Vec<Pending>)>,
    /// The stored state as it was found, until it has been backed up.
    original: Option<Original>,
    /// The stored state is encrypted with a fallback method.
    outdated: bool,
    /// Writes that reported failure, and may have happened all the same.
    doubtful: Vec<Snapshot>,

    shelf: Shelf,
    journal: JournalWriter,
    /// Earlier runs' journals, whose content is in `file`.
    absorbed: Vec<String>,
    foreign: Vec<ForeignJournal>,
    /// The pending operations that earlier runs began.
    inherited: Vec<IntentId>,
    next_intent: u64,

    last_snapshot: Instant,
    last_sync: Instant,
    /// `None` after a failed check.
    lock_confirmed: Option<Instant>,
    warnings: Vec<Diagnostic>,
}

struct Original {
    text: Arc<String>,
    lineage: String,
    serial: u64,
}

impl Session {
    /// Takes the lock if asked to, and reads the state.
    pub fn open(mut store: Box<dyn StateStore>, options: Options, lock: Option<&LockRequest<'_>>) -> Result<Self> {
        if let Some(request) = lock {
            request.acquire(store.as_mut(), options.dialect)?;
        }
        let dir = store.companion_dir().unwrap_or_else(|| {
            options.data_dir.join("orogen").join(format!("state-{}", Revision::of(store.location().as_bytes()).0))
        });
        let now = Instant::now();
        let mut session = Self {
            shelf: Shelf::new(Arc::clone(&options.disk), dir),
            store,
            options,
            locked: lock.is_some(),
            file: StateFile::new(State::default()),
            stamp: Stamp::default(),
            revision: None,
            baseline: None,
            original: None,
            outdated: false,
            doubtful: Vec::new(),
            journal: JournalWriter::new(Start { lineage: String::new(), serial: None, after: Vec::new() }),
            absorbed: Vec::new(),
            foreign: Vec::new(),
            inherited: Vec::new(),
            // Random, so that runs that do not see each other do not share numbers; exact in any JSON parser.
            next_intent: fastrand::u64(..1 << 52),
            last_snapshot: now,
            last_sync: now,
            lock_confirmed: Some(now),
            warnings: Vec::new(),
        };
        session.load()?;
        session.start_journal();
        Ok(session)
    }

    pub fn state(&self) -> &State {
        &self.file.state
    }

    /// Whether there is a state at all, stored or in a journal.
    pub fn exists(&self) -> bool {
        self.stamp.lineage.is_some() || self.stamp.replayed > 0
    }

    pub fn location(&self) -> String {
        self.store.location()
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp.clone()
    }

    /// Operations that began and never ended, oldest first.
    pub fn pending(&self) -> &[Pending] {
        &self.file.pending
    }

    /// The state under the serial that saving would give it.
    pub fn to_file(&self) -> StateFile {
        StateFile { serial: self.next_serial(), ..self.file.clone() }
    }

    /// The unencrypted state, as `state pull` prints it.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        self.to_file().write(self.options.dialect)
    }

    /// Warnings that have arisen since the last call.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.warnings.extend(self.shelf.warning.take());
        std::mem::take(&mut self.warnings)
    }

    /// Releases the lock and keeps the state readable.
    pub fn unlock(&mut self) -> Result<()> {
        if std::mem::take(&mut self.locked) { self.store.unlock() } else { Ok(()) }
    }

    /// Releases the lock, reporting a failure to do so.
    pub fn close(mut self) -> Result<()> {
        self.unlock()
    }

    /// Ends the session and keeps its state.
    pub fn into_state(mut self) -> State {
        std::mem::take(&mut self.file.state)
    }

    fn start_journal(&mut self) {
        self.journal = JournalWriter::new(Start {
            lineage: self.file.lineage.clone(),
            serial: self.stamp.lineage.as_ref().map(|_| self.stamp.serial),
            after: self.absorbed.clone(),
        });
    }

    /// Call before changing `file`.
    fn keep_baseline(&mut self) {
        self.baseline.get_or_insert_with(|| (self.file.state.clone(), self.file.pending.clone()));
    }

    fn has_changes(&self) -> bool {
        self.baseline
            .as_ref()
            .is_some_and(|(state, pending)| *pending != self.file.pending || *state != self.file.state)
    }

    fn next_serial(&self) -> u64 {
        self.file.serial.saturating_add(u64::from(self.has_changes() || self.stamp.lineage.is_none()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // `close` is for callers that want to hear of a failure.
        let _ = self.unlock();
    }
}
