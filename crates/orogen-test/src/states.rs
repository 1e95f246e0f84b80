//! The states of the file under test, kept where another thread can read them in the middle of an apply.
//!
//! A state lives in memory while it holds only mocked objects. Before any other is made it moves into a session, whose
//! file and journal outlive a killed process.

use std::collections::BTreeMap;
use std::sync::Mutex;

use orogen_addr::{Mode, ResourceInstance};
use orogen_state::{Intent, IntentId, Ledger, Mark, MemoryLedger, Mutation, Session, State};
use orogen_syntax::Diagnostics;
use orogen_value::Str;

use crate::locked;

/// Where the states of tests are stored.
pub trait Records: Send + Sync {
    /// A locked session on a new, empty state, for the test file at `path`.
    fn create(&self, path: &str) -> Result<Session, Diagnostics>;

    /// Ends a session in which nothing is left, and removes its files.
    fn erase(&self, session: Session) -> Result<(), Diagnostics>;
}

pub struct States {
    records: Box<dyn Records>,
    /// By state key.
    held: Mutex<BTreeMap<Str, Held>>,
}

#[derive(Default)]
struct Held {
    file: String,
    run: Str,
    memory: MemoryLedger,
    /// Takes the place of `memory`.
    record: Option<Session>,
}

/// A state whose objects have not all been destroyed.
pub struct Leftover {
    pub file: String,
    /// The last run that was applied to the state.
    pub run: Str,
    pub remains: Remains,
    /// Where the state is stored.
    pub saved: Result<String, Diagnostics>,
}

/// What a state still holds.
pub struct Remains {
    /// Each object's address, and its key if it is deposed.
    pub objects: Vec<(ResourceInstance, Option<String>)>,
    /// The instances with an operation that began and did not end, which may or may not exist.
    pub uncertain: Vec<ResourceInstance>,
}

impl Remains {
    pub fn in_session(session: &Session) -> Option<Remains> {
        Remains::of(session.state(), session.pending().iter().map(|pending| &pending.intent))
    }

    fn of<'i>(state: &State, pending: impl Iterator<Item = &'i Intent>) -> Option<Remains> {
        let mut objects = Vec::new();
        for (addr, _, instance) in state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed) {
            objects.extend(instance.objects().map(|(deposed, _)| (addr.clone(), deposed.map(|key| key.to_string()))));
        }
        let uncertain: Vec<_> = pending.map(|intent| intent.addr.clone()).collect();
        (!objects.is_empty() || !uncertain.is_empty()).then_some(Remains { objects, uncertain })
    }
}

impl Held {
    fn ledger(&mut self) -> &mut dyn Ledger {
        match &mut self.record {
            Some(session) => session,
            None => &mut self.memory,
        }
    }

    fn session(&mut self, records: &dyn Records) -> Result<&mut Session, Diagnostics> {
        let session = match self.record.take() {
            Some(session) => session,
            None => {
                let mut session = records.create(&self.file)?;
                session.rebase(self.memory.state().clone())?;
                session
            }
        };
        Ok(self.record.insert(session))
    }

    /// Saves the state if anything is left in it, and otherwise removes its record.
    fn close(mut self, records: &dyn Records) -> Result<Option<Leftover>, Diagnostics> {
        let remains = match &self.record {
            Some(session) => Remains::in_session(session),
            None => Remains::of(self.memory.state(), self.memory.pending()),
        };
        let Some(remains) = remains else {
            return self.record.map_or(Ok(()), |session| records.erase(session)).map(|()| None);
        };
        let saved = self.session(records).and_then(|session| {
            session.save()?;
            Ok(session.location())
        });
        Ok(Some(Leftover { file: self.file, run: self.run, remains, saved }))
    }
}

impl States {
    pub fn new(records: Box<dyn Records>) -> States {
        States { records, held: Mutex::default() }
    }

    /// Saves what is left, for a process that is about to exit. No run gets past its next change.
    pub fn abandon(&self) -> Vec<Leftover> {
        let mut guard = locked(&self.held);
        let held = std::mem::take(&mut *guard);
        std::mem::forget(guard);
        held.into_values().filter_map(|held| held.close(&*self.records).ok().flatten()).collect()
    }

    pub(crate) fn get(&self, key: &str) -> State {
        locked(&self.held).get_mut(key).map(|held| held.ledger().state().clone()).unwrap_or_default()
    }

    /// The ledger through which `run` of `file` changes a state. If `is_real`, the changes outlive the process.
    pub(crate) fn open<'s>(
        &'s self,
        key: &'s Str,
        file: &str,
        run: &Str,
        is_real: bool,
    ) -> Result<Mirror<'s>, Diagnostics> {
        let mut all = locked(&self.held);
        let held = all.entry(key.clone()).or_default();
        (held.file, held.run) = (file.to_owned(), run.clone());
        if is_real {
            held.session(&*self.records)?;
        }
        Ok(Mirror { state: held.ledger().state().clone(), states: self, key, synced: false })
    }

    pub(crate) fn close(&self, key: &str) -> Result<Option<Leftover>, Diagnostics> {
        let mut all = locked(&self.held);
        all.remove(key).map_or(Ok(None), |held| held.close(&*self.records))
    }
}

/// The engine reads its own copy of the state, and every change goes to both.
pub(crate) struct Mirror<'s> {
    state: State,
    states: &'s States,
    key: &'s Str,
    /// The engine syncs before anything that has an outside effect.
    synced: bool,
}

impl Mirror<'_> {
    /// Brings the record's file up to date after an outside effect, for the tools that do not read its journal.
    pub fn finish(self) -> orogen_state::Result<()> {
        let mut all = locked(&self.states.held);
        match all.get_mut(self.key).and_then(|held| held.record.as_mut()) {
            Some(session) if self.synced => session.save(),
            Some(session) => session.flush(),
            None => Ok(()),
        }
    }

    fn shared<T>(&self, change: impl FnOnce(&mut dyn Ledger) -> T) -> T {
        change(locked(&self.states.held).entry(self.key.clone()).or_default().ledger())
    }
}

impl Ledger for Mirror<'_> {
    fn state(&self) -> &State {
        &self.state
    }

    fn rebase(&mut self, state: State) -> orogen_state::Result<()> {
        self.state = state.clone();
        self.shared(|ledger| ledger.rebase(state))
    }

    fn imported(&mut self, addr: &ResourceInstance) -> orogen_state::Result<()> {
        self.shared(|ledger| ledger.imported(addr))
    }

    fn begin(&mut self, intent: Intent) -> orogen_state::Result<IntentId> {
        self.shared(|ledger| ledger.begin(intent))
    }

    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> orogen_state::Result<()> {
        mutations.iter().for_each(|mutation| self.state.apply(mutation.clone()));
        self.shared(|ledger| ledger.record(ends, mutations))
    }

    fn flush(&mut self) -> orogen_state::Result<()> {
        self.shared(|ledger| ledger.flush())
    }

    fn sync(&mut self) -> orogen_state::Result<Mark> {
        self.synced = true;
        self.shared(|ledger| ledger.sync())
    }

    fn is_durable(&self, mark: Mark) -> bool {
        self.shared(|ledger| ledger.is_durable(mark))
    }

    fn tick(&mut self) -> orogen_state::Result<()> {
        self.shared(|ledger| ledger.tick())
    }
}
