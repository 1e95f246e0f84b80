//! Writes the state, and clears away the journals that it has made needless.

use std::borrow::Cow;

use super::found::Copies;
use super::rekey::Rekey;
use super::{ForeignJournal, Session, Stamp};
use crate::courier::{Errand, Patience};
use crate::journal::{Journal, Origin, Record, Snapshot};
use crate::{Error, Ledger, Result, StateFile};

impl Session {
    /// Writes the state if it has changed or none is stored, and then removes the journal.
    ///
    /// If that fails, the error says where the result is.
    pub fn save(&mut self) -> Result<()> {
        self.check_journals_are_readable()?;
        self.store().map_err(|cause| self.rescue(cause))
    }

    /// Stores another state under its own lineage, as `state push` and migrations do. It keeps its serial too, if that
    /// is higher than the stored one: GitLab and HCP Terraform take each serial once, and give back the highest.
    ///
    /// Unless forced, it must be this state's successor. The pending operations of both are kept, and a journal
    /// that was replayed on this state is set aside if the other does not know of it.
    pub fn overwrite(&mut self, file: StateFile, force: bool) -> Result<()> {
        self.check_journals_are_readable()?;
        if !force {
            self.check_successor(&file)?;
        }
        self.keep_baseline();
        (self.file.state, self.file.fingerprints) = (file.state, file.fingerprints);
        if !file.lineage.is_empty() {
            self.file.lineage = file.lineage;
        }
        file.pending.into_iter().for_each(|pending| Record::Begin(pending).replay(&mut self.file));
        self.file.folded.add_all(&file.folded);

        let is_unknown = |journal: &mut Journal| file.folded.lines_of(&journal.name) < journal.intact_lines();
        let unknown: Vec<_> = self.found.replayed.extract_if(.., is_unknown).collect();
        unknown.into_iter().for_each(|journal| self.take_back_replay(journal));
        let is_stored = self.stored.is_some_and(|stored| stored.serial == file.serial)
            && self.stamp.lineage.as_ref() == Some(&self.file.lineage);
        let lowest = self.stored.map_or(0, |_| self.file.serial.saturating_add(1));
        self.store_as((!is_stored).then_some(file.serial.max(lowest)))
    }

    /// Stores a local file again under the present key, which alone does not raise its serial.
    pub fn rewrite(&mut self) -> Result<()> {
        self.store_as(Some(self.next_serial()))
    }

    /// The state has been replaced by one that lacks this journal's results.
    fn take_back_replay(&mut self, journal: Journal) {
        let stored_pending = self.baseline.as_ref().map(|(_, pending)| pending.clone()).unwrap_or_default();
        stored_pending.into_iter().for_each(|pending| Record::Begin(pending).replay(&mut self.file));
        // A damaged journal has been judged already, against the other state.
        self.found.spent.retain(|(name, _)| *name != journal.name);
        self.found.foreign.retain(|foreign| foreign.name != journal.name);
        let known = self.found.foreign.len();
        self.set_aside(journal);
        self.warnings.extend(self.found.foreign[known..].iter().map(ForeignJournal::warning));
    }

    fn check_successor(&self, new: &StateFile) -> Result<()> {
        let serial = self.next_serial();
        let problem = if self.file.state.is_empty() {
            return Ok(());
        } else if !new.lineage.is_empty() && !self.file.lineage.is_empty() && new.lineage != self.file.lineage {
            format!("has the lineage {:?}, so it is unrelated to the current one, {:?}", new.lineage, self.file.lineage)
        } else if new.serial < serial {
            format!("has serial {}, so it is older than the current one, {serial}", new.serial)
        } else if new.serial == serial && new.state != self.file.state {
            format!("differs from the current one but has the same serial, {serial}")
        } else {
            return Ok(());
        };
        Err(Error::Refused(format!("The new state {problem}. Use -force to overwrite the current state anyway.")))
    }

    /// Stores what was replayed, and a change of encryption, before anything else changes.
    ///
    /// So every journal continues a stored state, and needs no other journal and no older key.
    pub(super) fn prepare_to_change(&mut self) -> Result<()> {
        self.check_journals_are_readable()?;
        if self.found.replayed.is_empty() && !self.outdated { Ok(()) } else { self.store() }
    }

    pub(super) fn store(&mut self) -> Result<()> {
        self.store_as(None)
    }

    /// With a serial, writes the state under it whether or not it has changed.
    fn store_as(&mut self, serial: Option<u64>) -> Result<()> {
        self.check_journals_are_readable()?;
        // The results reach this machine's disk before anything waits for the backend.
        let journalled = !self.keeps_history() && self.journal.is_started() && self.sync_journal().is_ok();
        self.stop_background(Patience::WaitOutOutage)?;
        if journalled {
            self.try_to_upload_rest();
        }

        self.rekey_journals()?;
        let has_new_list = self.keep_pending_list()?;
        let rekey = if self.outdated { Rekey::All } else { Rekey::IfOldestIsOutdated };
        let is_new_content = self.has_changes() || self.stored.is_none() || self.outdated || has_new_list;
        if serial.is_some() || is_new_content || self.redirected {
            self.write_state(serial.unwrap_or(self.file.serial.saturating_add(u64::from(is_new_content))))?;
        }
        self.warn("The state's history was not encrypted", self.encrypt_histories(rekey));
        self.clear_journals();
        self.baseline = None;
        self.stamp.replayed = 0;
        self.start_journal();
        Ok(())
    }

    /// The state is about to hold it all, so a backend that does not take the journal must not hold that up.
    fn try_to_upload_rest(&mut self) {
        if !self.courier.has_outage() {
            let _ = self.upload_rest(Patience::OneAttempt);
        }
    }

    fn write_state(&mut self, serial: u64) -> Result<()> {
        let errands = self.errands_to_write(serial)?;
        // A journal that cannot be written is all the more reason to write the state.
        if self.journal.is_started() && self.sync_journal().is_ok() {
            self.try_to_upload_rest();
        }
        for errand in errands {
            let is_backup = matches!(errand, Errand::BackUp(_));
            match self.run_errand(errand, Patience::WaitOutOutage) {
                Ok(Errand::Write(stored)) => {
                    self.acknowledge_write();
                    let kept = self.add_to_history(&self.file.lineage, serial, &stored);
                    self.warn("The state's history was not updated", kept.and_then(|()| self.trim_history()));
                }
                outcome if is_backup => self.warn("The previous state was not backed up", outcome.map(drop)),
                Err(error) => return Err(error),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Encodes the state, and notes in the journal that it is about to be written.
    pub(super) fn errands_to_write(&mut self, serial: u64) -> Result<Vec<Errand>> {
        let mut errands = Vec::from_iter(self.backup_errand());
        self.file.serial = serial;
        self.found.fold_into(&mut self.file.folded);
        if self.is_remote_copy_cut_short() {
            // That part would look like a run that never ended. The line is counted even if the disk refuses it.
            let _ = self.flush();
            self.file.folded.add(&self.journal.name, self.journal.lines());
        }
        let plain = self.file.write(self.options.dialect)?;
        let snapshot = Snapshot::of(serial, &plain);
        let stored = match self.options.cipher.encrypt_state(&plain, &self.file.lineage, serial)? {
            Cow::Borrowed(_) => plain,
            Cow::Owned(encrypted) => encrypted,
        };
        self.journal.push(Record::Snapshot(snapshot));
        (self.unacknowledged, self.baseline) = (Some(snapshot), None);
        (self.has_written, self.owes_fingerprints) = (true, false);
        errands.push(Errand::Write(stored));
        Ok(errands)
    }

    pub(super) fn acknowledge_write(&mut self) {
        if let Some(snapshot) = self.unacknowledged.take() {
            self.stored = Some(snapshot);
            self.stamp = Stamp { lineage: Some(self.file.lineage.clone()), serial: snapshot.serial, replayed: 0 };
            (self.outdated, self.redirected) = (false, false);
        }
    }

    /// Keeps the local state that was found, encrypted as the new one will be. A failure does not hold up the write.
    fn backup_errand(&mut self) -> Option<Errand> {
        let found = self.original.take()?;
        if !self.keeps_history() {
            return None;
        }
        match self.options.cipher.encrypt_state(found.text.as_bytes(), &found.lineage, found.serial) {
            Ok(bytes) => {
                let kept = self.add_to_history(&found.lineage, found.serial, &bytes);
                self.warn("The state's history was not updated", kept);
                Some(Errand::BackUp(bytes.into_owned()))
            }
            Err(error) => {
                self.warn("The previous state was not backed up", Err(error));
                None
            }
        }
    }

    /// Removes the journals whose content the store now has. The damaged part of one stays set aside.
    fn clear_journals(&mut self) {
        for journal in std::mem::take(&mut self.found.replayed) {
            if journal.damage.is_none() {
                self.found.spent.push((journal.name, journal.lines));
            }
        }
        self.retire_old_lists();
        let own = self.list_own_journal();
        self.found.spent.push((own, 0));
        let removed = self.remove_spent_journals();
        for (name, _) in std::mem::take(&mut self.found.spent) {
            self.found.copies.remove(&name);
        }
        self.warn("The state was saved, but its journal was not removed", removed);
    }

    /// Enters this run's journal among the others, so that it can be removed as they are, and gives its name.
    pub(super) fn list_own_journal(&mut self) -> String {
        let copies = Copies {
            path: self.journal.path().map(Into::into),
            batches: self.background.batch_numbers(),
            origin: Origin::Own,
        };
        self.found.copies.insert(self.journal.name.clone(), copies);
        self.journal.name.clone()
    }
}
