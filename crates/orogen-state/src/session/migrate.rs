//! Moves a state to another backend, with its pending operations and the journals that are set aside.

use super::foreign::NAME_KEPT;
use super::{ForeignJournal, Session};
use crate::{Ledger, Pending, Result, State};

/// What a destination needs from a source. Only content decides: a name does not tell whether two places are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Nothing,
    /// Its state stays, and gains the source's pending operations and journals.
    Records,
    /// Its state is replaced too.
    State,
    /// That would replace a later serial of the same lineage.
    OlderState,
}

impl Session {
    /// Whether there is nothing to migrate.
    pub fn is_vacant(&self) -> bool {
        self.state().is_empty() && !self.has_unsettled_records()
    }

    pub fn transfer_from(&self, source: &Self) -> Result<Transfer> {
        source.check_journals_are_readable()?;
        let (theirs, ours) = (source.state(), self.state());
        let is_related = self.exists() && source.file.lineage == self.file.lineage;
        let is_emptied = theirs.is_empty() || (!theirs.has_managed_objects() && ours.has_managed_objects());
        if is_emptied || (is_related && theirs == ours) {
            // Places that look alike share their local journals, so what was replayed here may be the source's.
            let lacks_records = self.has_changes()
                || !self.missing_pending(source).is_empty()
                || !self.missing_journals(source).is_empty();
            return Ok(if lacks_records { Transfer::Records } else { Transfer::Nothing });
        }
        let is_older = is_related && ours.has_managed_objects() && source.next_serial() < self.next_serial();
        Ok(if is_older { Transfer::OlderState } else { Transfer::State })
    }

    /// Whether both could be reading one stored state, whose lock cannot be taken twice.
    pub fn may_be_same_place(&self, other: &Self) -> bool {
        self.stored == other.stored && self.keeps_history() == other.keeps_history()
    }

    /// Carries out [`Self::transfer_from`].
    pub fn receive(&mut self, source: &Self) -> Result<()> {
        match self.transfer_from(source)? {
            Transfer::Nothing => return Ok(()),
            Transfer::Records => {
                self.replace_pending([self.file.pending.clone(), self.missing_pending(source)].concat())?;
                self.store()?;
            }
            Transfer::State | Transfer::OlderState => self.overwrite(source.to_file(), true)?,
        }
        for foreign in self.missing_journals(source) {
            self.set_aside_copy(&foreign.name, &foreign.journal().records)?;
        }
        Ok(())
    }

    /// Empties a state that another backend has received, so that it is not mistaken for the current one.
    pub fn vacate(&mut self) -> Result<()> {
        self.rebase(State::default())?;
        self.replace_pending(Vec::new())?;
        for foreign in std::mem::take(&mut self.found.foreign) {
            self.found.spent.push((foreign.name.clone(), foreign.journal().lines));
        }
        self.store()
    }

    fn missing_pending(&self, source: &Self) -> Vec<Pending> {
        let is_missing = |theirs: &&Pending| self.file.pending.iter().all(|ours| ours.id != theirs.id);
        source.file.pending.iter().filter(is_missing).cloned().collect()
    }

    fn missing_journals<'a>(&self, source: &'a Self) -> Vec<&'a ForeignJournal> {
        let is_missing = |theirs: &&ForeignJournal| {
            let here = ForeignJournal::of(theirs.journal().clone(), &self.file);
            let is_copy = |ours: &ForeignJournal| {
                ours.name.get(..NAME_KEPT) == theirs.name.get(..NAME_KEPT)
                    && self.is_in_place(&ours.name)
                    && ours.contents().eq(here.contents())
            };
            here.has_news() && !self.found.foreign.iter().any(is_copy)
        };
        source.found.foreign.iter().filter(is_missing).collect()
    }
}
