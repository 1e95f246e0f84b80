//! The states of the file under test, kept where another thread can read them in the middle of an apply.

use std::collections::BTreeMap;
use std::sync::Mutex;

use orogen_addr::{Mode, ResourceInstance};
use orogen_state::{Intent, IntentId, Ledger, MemoryLedger, Mutation, State};
use orogen_value::Str;

use crate::locked;

/// By state key.
#[derive(Default)]
pub struct States(Mutex<BTreeMap<Str, Held>>);

#[derive(Default)]
struct Held {
    file: String,
    run: Str,
    ledger: MemoryLedger,
}

/// A state whose objects have not all been destroyed.
pub struct Leftover {
    pub file: String,
    /// The last run that was applied to the state.
    pub run: Str,
    pub state: State,
    /// The instances with an operation that began and did not end, which may or may not exist.
    pub uncertain: Vec<ResourceInstance>,
}

impl Leftover {
    /// Each object's address, and its key if it is deposed.
    pub fn objects(&self) -> impl Iterator<Item = (ResourceInstance, Option<String>)> {
        let managed = self.state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed);
        managed.flat_map(|(addr, _, instance)| {
            instance.objects().map(move |(deposed, _)| (addr.clone(), deposed.map(|key| key.to_string())))
        })
    }
}

impl Held {
    fn leftover(&self) -> Option<Leftover> {
        let state = self.ledger.state();
        let uncertain: Vec<_> = self.ledger.pending().map(|intent| intent.addr.clone()).collect();
        (state.has_managed_objects() || !uncertain.is_empty()).then(|| Leftover {
            file: self.file.clone(),
            run: self.run.clone(),
            state: state.clone(),
            uncertain,
        })
    }
}

impl States {
    /// What would be left if the process ended now.
    pub fn leftovers(&self) -> Vec<Leftover> {
        locked(&self.0).values().filter_map(Held::leftover).collect()
    }

    pub(crate) fn get(&self, key: &str) -> State {
        locked(&self.0).get(key).map(|held| held.ledger.state().clone()).unwrap_or_default()
    }

    /// The ledger through which `run` of `file` changes a state.
    pub(crate) fn open<'s>(&'s self, key: &'s Str, file: &str, run: &Str) -> impl Ledger + use<'s> {
        let mut all = locked(&self.0);
        let held = all.entry(key.clone()).or_default();
        (held.file, held.run) = (file.to_owned(), run.clone());
        Mirror { state: held.ledger.state().clone(), states: self, key }
    }

    pub(crate) fn close(&self, key: &str) -> Option<Leftover> {
        locked(&self.0).remove(key)?.leftover()
    }
}

/// The engine reads its own copy of the state, and every change goes to both.
struct Mirror<'s> {
    state: State,
    states: &'s States,
    key: &'s Str,
}

impl Mirror<'_> {
    fn shared<T>(&self, change: impl FnOnce(&mut MemoryLedger) -> T) -> T {
        change(&mut locked(&self.states.0).entry(self.key.clone()).or_default().ledger)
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

    fn begin(&mut self, intent: Intent) -> orogen_state::Result<IntentId> {
        self.shared(|ledger| ledger.begin(intent))
    }

    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> orogen_state::Result<()> {
        mutations.iter().for_each(|mutation| self.state.apply(mutation.clone()));
        self.shared(|ledger| ledger.record(ends, mutations))
    }

    fn flush(&mut self) -> orogen_state::Result<()> {
        Ok(())
    }

    fn sync(&mut self) -> orogen_state::Result<()> {
        Ok(())
    }

    fn tick(&mut self) -> orogen_state::Result<()> {
        Ok(())
    }
}
