//! How an apply reports what it is about to do, and what it did.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use orogen_addr::{DeposedKey, ProviderSource, ResourceInstance};
use orogen_value::Str;
use serde::{Deserialize, Serialize};

use crate::{Mutation, Object, Result, State};

/// The one owner of the state during an apply.
///
/// After any error the caller starts nothing new, but still records what is under way.
pub trait Ledger: Send {
    fn state(&self) -> &State;

    /// Continues from `state`: the plan's refreshed and moved one.
    fn rebase(&mut self, state: State) -> Result<()>;

    /// The object at `addr` was imported, which ends a pending creation there.
    fn imported(&mut self, addr: &ResourceInstance) -> Result<()>;

    /// Notes an operation. It may start once a later [`Self::sync`] is durable.
    /// If no record ever ends it, it stays pending.
    fn begin(&mut self, intent: Intent) -> Result<IntentId>;

    /// Applies `mutations` and ends an operation, all or nothing. The state changes even on `Err`.
    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> Result<()>;

    /// Makes everything so far survive the death of this process.
    fn flush(&mut self) -> Result<()>;

    /// Makes everything so far survive a power cut, and starts sending it to the backend.
    fn sync(&mut self) -> Result<Mark>;

    /// Whether the backend has all that came before `mark`, and the lock is still ours.
    fn is_durable(&self, mark: Mark) -> bool;

    /// Moves syncs, uploads and snapshots along without waiting for the backend, and reports their failures.
    /// Call it several times a second, and when this thread is unparked.
    fn tick(&mut self) -> Result<()>;
}

/// The point in a ledger that a sync had reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub(crate) u64);

/// An operation that is about to change something outside Orogen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub operation: Operation,
    pub provider: ProviderSource,
    /// Attributes that are known beforehand and are not secret, as HCL text.
    pub known: Vec<(Str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct IntentId(pub u64);

/// An operation that began and has no recorded end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    pub id: IntentId,
    pub intent: Intent,
    pub began: Timestamp,
    /// The journal that is set aside with it, if the state does not have it yet.
    pub journal: Option<String>,
}

impl Pending {
    /// Whether the doubt is over once its object has gone from `before` to `after`.
    pub(crate) fn is_settled_by(&self, before: Option<&Object>, after: Option<&Object>) -> bool {
        match self.intent.operation {
            // Another object at the address says nothing of the one that this operation may have made.
            Operation::Create => false,
            Operation::Update => before != after,
            Operation::Delete => after.is_none(),
        }
    }
}

/// A ledger that stores nothing, for states that live only as long as the command.
#[derive(Clone, Debug, Default)]
pub struct MemoryLedger {
    state: State,
    open: BTreeMap<IntentId, Intent>,
    begun: u64,
}

impl MemoryLedger {
    pub fn new(state: State) -> Self {
        Self { state, ..Self::default() }
    }

    pub fn into_state(self) -> State {
        self.state
    }

    /// The operations that began and did not end.
    pub fn pending(&self) -> impl Iterator<Item = &Intent> {
        self.open.values()
    }
}

impl Ledger for MemoryLedger {
    fn state(&self) -> &State {
        &self.state
    }

    fn rebase(&mut self, state: State) -> Result<()> {
        self.state = state;
        Ok(())
    }

    fn imported(&mut self, _: &ResourceInstance) -> Result<()> {
        Ok(())
    }

    fn begin(&mut self, intent: Intent) -> Result<IntentId> {
        self.begun += 1;
        self.open.insert(IntentId(self.begun), intent);
        Ok(IntentId(self.begun))
    }

    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> Result<()> {
        if let Some(id) = ends {
            self.open.remove(&id);
        }
        mutations.into_iter().for_each(|mutation| self.state.apply(mutation));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn sync(&mut self) -> Result<Mark> {
        Ok(Mark::default())
    }

    fn is_durable(&self, _: Mark) -> bool {
        true
    }

    fn tick(&mut self) -> Result<()> {
        Ok(())
    }
}
