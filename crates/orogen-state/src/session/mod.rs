//! One command's use of one state.

mod background;
mod foreign;
mod found;
mod history;
mod lacking;
mod load;
mod migrate;
mod moves;
mod options;
mod pending;
mod record;
mod rekey;
mod rescue;
mod save;
mod versions;

use std::path::PathBuf;
use std::sync::Arc;

use background::{Background, RemoteCopy};
pub use foreign::ForeignJournal;
use found::Found;
pub use found::UnreadableJournal;
pub use history::HistoryEntry;
use lacking::Twins;
pub use migrate::Transfer;
pub use moves::Move;
pub use options::Options;
use orogen_syntax::Diagnostic;

use crate::courier::{Courier, Errand, OpenStore, Patience};
use crate::journal::{self, Folders, JournalWriter, Snapshot, Start};
use crate::{Error, IntentId, LockRequest, Pending, Result, State, StateFile, StateStore};

const LOCK_MAY_BE_HELD: &str = "The lock may be held: \"state lock-info\" shows it, for \"force-unlock\".";

/// Identifies what a session read. A saved plan is stale once this differs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    options: Options,
    courier: Courier,
    location: String,
    /// Only a local state has one.
    history_dir: Option<PathBuf>,
    locked: bool,

    /// The state as it is now, under the serial of the last write.
    file: StateFile,
    stamp: Stamp,
    /// What the store is known to hold.
    stored: Option<Snapshot>,
    /// What has been handed to the store, until it is acknowledged.
    unacknowledged: Option<Snapshot>,
    /// What was last read or handed to the store, from the first change on.
    baseline: Option<(State, Vec<Pending>)>,
    /// This session has handed a state to the store.
    has_written: bool,
    /// That state had other fingerprints.
    owes_fingerprints: bool,
    /// The stored state as it was found, until it has been backed up.
    original: Option<Original>,
    /// The stored state is encrypted with a fallback method.
    outdated: bool,
    /// The state was read from one file and is due in another.
    redirected: bool,

    folders: Folders,
    journal: JournalWriter,
    remote_copy: RemoteCopy,
    background: Background,
    /// The journals of other runs.
    found: Found,
    /// The pending updates and deletions that earlier runs began.
    inherited: Vec<IntentId>,
    next_intent: u64,
    twins: Twins,
    warnings: Vec<Diagnostic>,
}

struct Original {
    text: Arc<String>,
    lineage: String,
    serial: u64,
}

/// A state that is locked, and not read yet. Dropping it releases the lock.
pub struct Claim(Session);

impl Claim {
    pub fn read(self) -> Result<Session> {
        let Claim(mut session) = self;
        match session.load() {
            Err(Error::Unreachable(cause)) if session.locked => {
                session.release_lock(Patience::OneAttempt).map_err(|_| warn_of_lock(&cause))?;
                return Err(Error::Unreachable(cause));
            }
            loaded => loaded?,
        }
        let shortest = session.courier.store()?.store.shortest_snapshot_interval();
        session.options.snapshot_interval = session.options.snapshot_interval.max(shortest);
        session.start_journal();
        Ok(session)
    }
}

impl Session {
    /// Takes the lock if asked to, and reads the state.
    pub fn open(store: Box<dyn StateStore>, options: Options, lock: Option<&LockRequest<'_>>) -> Result<Self> {
        Self::claim(store, options, lock)?.read()
    }

    /// The first half of [`Self::open`], for a caller that takes several locks in turn and then reads side by side.
    pub fn claim(mut store: Box<dyn StateStore>, options: Options, lock: Option<&LockRequest<'_>>) -> Result<Claim> {
        let (location, history_dir) = (store.location(), store.companion_dir());
        let folders = Folders::of(store.as_ref(), &options);
        let mut session = Self {
            location,
            history_dir,
            locked: false,
            file: StateFile::new(State::default()),
            stamp: Stamp::default(),
            stored: None,
            unacknowledged: None,
            baseline: None,
            has_written: false,
            owes_fingerprints: false,
            original: None,
            outdated: false,
            redirected: store.is_redirected(),
            folders,
            journal: JournalWriter::new(String::new(), Start::default()),
            remote_copy: if store.journals().is_some() { RemoteCopy::On } else { RemoteCopy::NoPlace },
            background: Background::new(options.runtime.now()),
            found: Found::default(),
            inherited: Vec::new(),
            // Random, so that runs that do not see each other do not share numbers; exact in any JSON parser.
            next_intent: fastrand::u64(..1 << 52),
            twins: Twins::default(),
            warnings: Vec::new(),
            courier: Courier::new(OpenStore::new(store), options.clone()),
            options,
        };
        if let Some(request) = lock {
            session.take_lock(request)?;
        }
        Ok(Claim(session))
    }

    pub fn state(&self) -> &State {
        &self.file.state
    }

    pub fn fingerprints(&self) -> &str {
        &self.file.fingerprints
    }

    /// They go along with the next write. They ask for one only if this session has written already, since that
    /// snapshot may hold all the results, and would then keep the older fingerprints.
    pub fn keep_fingerprints(&mut self, fingerprints: &str) {
        if self.file.fingerprints != fingerprints {
            fingerprints.clone_into(&mut self.file.fingerprints);
            self.owes_fingerprints = self.has_written;
        }
    }

    /// Whether there is a state at all, stored or in a journal.
    pub fn exists(&self) -> bool {
        self.stamp.lineage.is_some() || self.stamp.replayed > 0
    }

    pub fn location(&self) -> String {
        self.location.clone()
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp.clone()
    }

    /// The state under the serial that saving would give it.
    pub fn to_file(&self) -> StateFile {
        let mut file = StateFile { serial: self.next_serial(), ..self.file.clone() };
        if self.has_changes() {
            self.found.fold_into(&mut file.folded);
        }
        file
    }

    /// The unencrypted state, as `state pull` prints it. What is set aside goes along as pending operations.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        let mut file = self.to_file();
        file.pending
            .extend(self.pending_in_foreign_journals().into_iter().map(|entry| Pending { journal: None, ..entry }));
        file.write(self.options.dialect)
    }

    /// Warnings that have arisen since the last call.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    /// Releases the lock and keeps the state readable.
    pub fn unlock(&mut self) -> Result<()> {
        self.release_lock(Patience::WaitOutOutage)
    }

    /// Releases the lock, reporting a failure to do so.
    pub fn close(mut self) -> Result<()> {
        self.unlock()
    }

    /// Ends the session and keeps its state.
    pub fn into_state(mut self) -> State {
        std::mem::take(&mut self.file.state)
    }

    fn take_lock(&mut self, request: &LockRequest<'_>) -> Result<()> {
        let attempt = |info| self.courier.run(Errand::Lock(Box::new(info)), Patience::Brief).map(drop);
        match request.acquire(&self.options.env, self.options.dialect, attempt) {
            Ok(()) => self.locked = true,
            Err(Error::Unreachable(cause)) => return Err(warn_of_lock(&cause)),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// For a request while the state is being opened. A command that takes no lock fails at once.
    fn fetch(&mut self, errand: Errand) -> Result<Errand> {
        self.courier.run(errand, if self.locked { Patience::Brief } else { Patience::OneAttempt })
    }

    fn release_lock(&mut self, patience: Patience) -> Result<()> {
        if std::mem::take(&mut self.locked) {
            self.courier.run(Errand::Unlock, patience)?;
        }
        Ok(())
    }

    /// Begins a journal that continues the stored state.
    fn start_journal(&mut self) {
        let start = Start {
            lineage: self.file.lineage.clone(),
            serial: self.stored.map(|stored| stored.serial),
            checksum: self.stored.map(|stored| stored.checksum),
            after: Vec::new(),
        };
        let mut name = journal::new_name(self.options.runtime.wall_clock());
        if self.remote_copy.is_on() {
            name += journal::SENT_SUFFIX;
        }
        self.journal = JournalWriter::new(name, start);
        self.background.restart();
        self.twins = Twins::default();
        self.inherit_pending();
    }

    /// Call before changing `file`.
    fn keep_baseline(&mut self) {
        self.baseline.get_or_insert_with(|| (self.file.state.clone(), self.file.pending.clone()));
    }

    fn has_changes(&self) -> bool {
        let differs =
            |(state, pending): &(State, Vec<Pending>)| *pending != self.file.pending || *state != self.file.state;
        self.unacknowledged.is_some() || self.owes_fingerprints || self.baseline.as_ref().is_some_and(differs)
    }

    fn next_serial(&self) -> u64 {
        self.file.serial.saturating_add(u64::from(self.has_changes() || self.stored.is_none()))
    }

    fn warn(&mut self, summary: &str, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.warnings.push(Diagnostic::warning(summary, error.to_string()));
        }
    }
}

fn warn_of_lock(cause: &str) -> Error {
    Error::Unreachable(format!("{cause}\n\n{LOCK_MAY_BE_HELD}"))
}

impl Drop for Session {
    fn drop(&mut self) {
        // The command is failing for another reason, and its advice may need the lock.
        match self.release_lock(Patience::OneAttempt) {
            Ok(()) | Err(Error::LockLost(_)) => {}
            Err(error) => (self.options.notify)(&format!("The state's lock was not released. {error}")),
        }
    }
}
