//! Apply's side of the ledger: an intent is durable before its call, and a result is written before it is reported.

use std::cell::{Cell, Ref, RefCell};
use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use orogen_addr::{AbsResource, ProviderConfig, ResourceInstance};
use orogen_state::{Intent, IntentId, Ledger, Mark, Mutation, State};
use orogen_syntax::Diagnostic;

use super::pace::Pace;
use crate::walk::{Failed, Outcome, Run};

/// An intent that was sent ahead is withdrawn if its operation has no slot so long after it became durable.
const PATIENCE_FOR_A_SLOT: Duration = Duration::from_millis(500);

pub struct Journal<'a, 'r> {
    run: &'a Run<'r>,
    ledger: RefCell<&'a mut dyn Ledger>,
    /// How often the ledger has been brought up to date.
    rounds: Cell<u64>,
    sync_wanted: Cell<bool>,
    last_sync: Cell<Mark>,
    broken: Cell<Option<Failed>>,
    pace: RefCell<Pace>,
}

impl<'a, 'r> Journal<'a, 'r> {
    pub fn start(run: &'a Run<'r>, ledger: &'a mut dyn Ledger, state: State) -> Outcome<Self> {
        let (rounds, sync_wanted, last_sync, broken, pace) = Default::default();
        let journal = Self { run, ledger: RefCell::new(ledger), rounds, sync_wanted, last_sync, broken, pace };
        journal.attempt(|ledger| ledger.rebase(state))?;
        Ok(journal)
    }

    pub fn state(&self) -> Ref<'_, State> {
        Ref::map(self.ledger.borrow(), |ledger| ledger.state())
    }

    /// Waits until the intent is durable. All work that reaches this point together shares one sync.
    pub async fn begin(&self, intent: Intent) -> Outcome<IntentId> {
        if self.run.slots.step_aside()
            && let Some(id) = self.begin_ahead(intent.clone()).await?
        {
            return Ok(id);
        }
        let (id, waited) = self.store_intent(intent).await?;
        self.pace.borrow_mut().began(id, waited);
        Ok(id)
    }

    /// For work that has lent its slot out, and has one again afterwards. `None` if the intent was withdrawn.
    async fn begin_ahead(&self, intent: Intent) -> Outcome<Option<IntentId>> {
        let stored = self.store_intent(intent).await;
        let has_slot = self.wait_for_slot(PATIENCE_FOR_A_SLOT).await;
        let outcome = match stored {
            Ok((id, waited)) if has_slot && self.run.may_continue().is_ok() => {
                self.pace.borrow_mut().began(id, waited);
                Ok(Some(id))
            }
            Ok((id, _)) => self.record(Some(id), Vec::new()).map(|()| None),
            Err(failed) => Err(failed),
        };
        if !has_slot {
            self.wait_for_slot(Duration::MAX).await;
        }
        outcome
    }

    async fn wait_for_slot(&self, patience: Duration) -> bool {
        let since = Instant::now();
        poll_fn(|_| match self.run.slots.come_back() {
            false if since.elapsed() < patience => Poll::Pending,
            is_back => Poll::Ready(is_back),
        })
        .await
    }

    /// Also gives how long the backend took.
    async fn store_intent(&self, intent: Intent) -> Outcome<(IntentId, Duration)> {
        self.run.may_continue()?;
        let id = self.attempt(|ledger| ledger.begin(intent))?;
        match self.make_durable().await {
            Ok(waited) => Ok((id, waited)),
            Err(failed) => self.record(Some(id), Vec::new()).and(Err(failed)),
        }
    }

    /// Waits until everything recorded so far is durable, and fails if nothing new may start by then.
    /// Gives how long the backend took.
    pub async fn make_durable(&self) -> Outcome<Duration> {
        self.sync_wanted.set(true);
        self.make_written().await?;
        let (mark, synced) = (self.last_sync.get(), Instant::now());
        poll_fn(|_| match self.run.may_continue() {
            Ok(()) if !self.ledger.borrow().is_durable(mark) => Poll::Pending,
            outcome => Poll::Ready(outcome.map(|()| synced.elapsed())),
        })
        .await
    }

    /// Waits until everything recorded so far would outlive this process.
    pub async fn make_written(&self) -> Outcome {
        let round = self.rounds.get();
        // No worker will wake the walk for this, and it may have just passed the point where it catches up.
        std::thread::current().unpark();
        poll_fn(|_| if self.rounds.get() > round { Poll::Ready(()) } else { Poll::Pending }).await;
        self.broken.get().map_or(Ok(()), Err)
    }

    pub fn record(&self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> Outcome {
        if ends.is_none() && mutations.is_empty() {
            return Ok(());
        }
        if let Some(id) = ends {
            let mut pace = self.pace.borrow_mut();
            pace.ended(id);
            self.run.slots.set_room_aside(pace.intents_ahead());
        }
        self.attempt(|ledger| ledger.record(ends, mutations))
    }

    pub fn imported(&self, addr: &ResourceInstance) -> Outcome {
        self.attempt(|ledger| ledger.imported(addr))
    }

    /// Gives a resource its entry in the state before it has objects, as the peers do.
    pub fn declare(&self, resource: AbsResource, provider: &ProviderConfig) -> Outcome {
        if self.state().resources.contains_key(&resource) {
            return Ok(());
        }
        self.attempt(|ledger| ledger.record(None, vec![Mutation::Declare { resource, provider: provider.clone() }]))
    }

    /// Everything under way is waiting: the time to write and sync for all of it at once.
    pub fn catch_up(&self) {
        self.rounds.set(self.rounds.get() + 1);
        if !self.sync_wanted.take() {
            let _ = self.attempt(|ledger| ledger.flush());
        } else if let Ok(mark) = self.attempt(|ledger| ledger.sync()) {
            self.last_sync.set(mark);
        }
        let _ = self.attempt(|ledger| ledger.tick());
    }

    /// After the first failure nothing new starts. Results still go to the ledger, which keeps them in memory.
    fn attempt<T>(&self, action: impl FnOnce(&mut dyn Ledger) -> orogen_state::Result<T>) -> Outcome<T> {
        let result = action(&mut **self.ledger.borrow_mut());
        result.map_err(|error| {
            let detail = format!("{error}\n\nNo more operations were started.");
            let report = || self.run.fail(Diagnostic::error("Failed to record progress", detail));
            let failed = self.broken.get().unwrap_or_else(report);
            self.broken.set(Some(failed));
            self.run.halt(failed)
        })
    }
}
