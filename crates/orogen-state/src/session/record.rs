//! The session as a ledger: every change goes to the state in memory and to the journal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use orogen_addr::Mode;

use super::Session;
use crate::journal::{Change, Record};
use crate::{Intent, IntentId, Ledger, Mutation, Object, Pending, Result, State};

/// How long a reported result may wait for a sync.
const SYNC_DELAY: Duration = Duration::from_millis(200);
const LOCK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

impl Ledger for Session {
    fn state(&self) -> &State {
        &self.file.state
    }

    fn rebase(&mut self, state: State) -> Result<()> {
        let mutations = self.file.state.changes_to(&state);
        let old = std::mem::replace(&mut self.file.state, state);
        let ends = self.settled(|pending| {
            let Intent { addr, deposed, .. } = &pending.intent;
            let [before, after] = [&old, &self.file.state].map(|state| state.object(addr, *deposed).map(Arc::as_ref));
            pending.is_settled_by(before, after)
        });
        self.baseline.get_or_insert_with(|| (old, self.file.pending.clone()));
        self.commit(Change { ends, mutations, creates: Vec::new() });
        Ok(())
    }

    fn begin(&mut self, intent: Intent) -> Result<IntentId> {
        self.keep_baseline();
        self.next_intent += 1;
        let pending = Pending { id: IntentId(self.next_intent), intent, began: Timestamp::now() };
        self.file.pending.push(pending.clone());
        self.journal.push(Record::Begin(pending));
        Ok(IntentId(self.next_intent))
    }

    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> Result<()> {
        self.keep_baseline();
        let mut change = Change { ends: Vec::from_iter(ends), ..Change::default() };
        for (position, mutation) in mutations.iter().enumerate() {
            let touched: Option<(_, _, Option<&Object>)> = match mutation {
                Mutation::Set { addr, deposed, object, .. } => Some((addr, *deposed, Some(object))),
                Mutation::Remove { addr, deposed } => Some((addr, *deposed, None)),
                _ => None,
            };
            if let Some((addr, deposed, after)) = touched {
                let before = self.file.state.object(addr, deposed).map(Arc::as_ref);
                change.ends.extend(self.settled(|pending| {
                    pending.intent.addr == *addr
                        && pending.intent.deposed == deposed
                        && pending.is_settled_by(before, after)
                }));
                if before.is_none() && after.is_some() && addr.mode() == Mode::Managed {
                    change.creates.push(position);
                }
            }
            self.file.state.apply(mutation.clone());
        }
        self.commit(Change { mutations, ..change });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.journal.flush(&mut self.shelf, self.store.as_mut(), &self.options.cipher)
    }

    fn sync(&mut self) -> Result<()> {
        self.sync_journal()?;
        if self.lock_confirmed.is_none_or(|time| time.elapsed() >= LOCK_CHECK_INTERVAL) {
            self.check_lock()?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        if self.last_snapshot.elapsed() >= self.options.snapshot_interval {
            let outcome = if self.has_changes() { self.write_snapshot(self.next_serial()).map(drop) } else { Ok(()) };
            self.last_snapshot = Instant::now();
            outcome?;
        }
        if self.last_sync.elapsed() >= SYNC_DELAY { self.sync() } else { Ok(()) }
    }
}

impl Session {
    /// Takes pending operations off the record.
    pub fn dismiss(&mut self, ids: Vec<IntentId>) {
        self.keep_baseline();
        self.commit(Change { ends: ids, ..Change::default() });
    }

    pub(super) fn sync_journal(&mut self) -> Result<()> {
        self.last_sync = Instant::now();
        self.journal.sync(&mut self.shelf, self.store.as_mut(), &self.options.cipher)
    }

    pub(super) fn check_lock(&mut self) -> Result<()> {
        self.lock_confirmed = None;
        if self.locked {
            self.store.check_lock()?;
        }
        self.lock_confirmed = Some(Instant::now());
        Ok(())
    }

    /// The earlier runs' pending operations that pass `test`.
    fn settled(&self, test: impl Fn(&Pending) -> bool) -> Vec<IntentId> {
        let inherited = self.file.pending.iter().take_while(|pending| self.inherited.contains(&pending.id));
        inherited.filter(|pending| test(pending)).map(|pending| pending.id).collect()
    }

    /// Journals a change whose mutations have been applied.
    fn commit(&mut self, change: Change) {
        if change != Change::default() {
            self.file.pending.retain(|pending| !change.ends.contains(&pending.id));
            self.journal.push(Record::Change(change));
        }
    }
}
