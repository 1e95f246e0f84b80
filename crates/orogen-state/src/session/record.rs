//! The session as a ledger: every change goes to the state in memory and to the journal.

use std::sync::Arc;

use orogen_addr::{Mode, ResourceInstance};

use super::Session;
use crate::journal::{Change, Record};
use crate::{Intent, IntentId, Ledger, Mark, Mutation, Object, Pending, Result, State};

impl Ledger for Session {
    fn state(&self) -> &State {
        &self.file.state
    }

    fn rebase(&mut self, state: State) -> Result<()> {
        self.prepare_to_change()?;
        let mutations = self.file.state.changes_to(&state);
        let old = std::mem::replace(&mut self.file.state, state);
        let ends = self.settled(|pending| {
            let Intent { addr, deposed, .. } = &pending.intent;
            let [before, after] = [&old, &self.file.state].map(|state| state.object(addr, *deposed).map(Arc::as_ref));
            pending.is_settled_by(before, after)
        });
        self.baseline.get_or_insert_with(|| (old, self.file.pending.clone()));
        self.commit(Change { ends, mutations, ..Change::default() });
        Ok(())
    }

    fn imported(&mut self, addr: &ResourceInstance) -> Result<()> {
        self.dismiss(Vec::from_iter(self.creation_ended_by_import(addr)))
    }

    fn begin(&mut self, intent: Intent) -> Result<IntentId> {
        self.prepare_to_change()?;
        self.keep_baseline();
        let pending = self.new_pending(intent);
        let id = pending.id;
        self.file.pending.push(pending.clone());
        self.journal.push(Record::Begin(pending));
        Ok(id)
    }

    fn record(&mut self, ends: Option<IntentId>, mutations: Vec<Mutation>) -> Result<()> {
        self.prepare_to_change()?;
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
                if let (None, Some(new), Mode::Managed) = (before, after, addr.mode()) {
                    change.creates.push(position);
                    // Without an operation, the object exists nowhere but in the state.
                    if ends.is_some() {
                        change.twins.extend(self.twins.take(addr.type_name(), new, &self.file.state));
                    }
                }
            }
            self.file.state.apply(mutation.clone());
        }
        self.commit(Change { mutations, ..change });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.journal.flush(&self.folders, &self.options.cipher)
    }

    fn sync(&mut self) -> Result<Mark> {
        self.sync_journal()
    }

    fn is_durable(&self, mark: Mark) -> bool {
        self.background.is_durable(mark)
    }

    fn tick(&mut self) -> Result<()> {
        // A full disk must not keep the results from the backend.
        let local = self.do_what_is_due();
        self.advance().and(local)
    }
}

impl Session {
    /// The earlier runs' pending updates and deletions that pass `test`.
    fn settled(&self, test: impl Fn(&Pending) -> bool) -> Vec<IntentId> {
        if self.inherited.is_empty() {
            return Vec::new();
        }
        let inherited = self.file.pending.iter().filter(|pending| self.inherited.contains(&pending.id));
        inherited.filter(|pending| test(pending)).map(|pending| pending.id).collect()
    }

    /// Journals a change whose mutations have been applied.
    pub(super) fn commit(&mut self, change: Change) {
        if change != Change::default() {
            self.file.pending.retain(|pending| !change.ends.contains(&pending.id));
            self.journal.push(Record::Change(change));
        }
    }
}
