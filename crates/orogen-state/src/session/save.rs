//! Writes snapshots, and keeps the result safe when that fails.

use std::path::PathBuf;

use orogen_syntax::Diagnostic;

use super::{Session, Stamp};
use crate::disk::parent;
use crate::journal::{Record, Snapshot};
use crate::{Error, Ledger, Result, StateFile};

const RESCUE_NAMES: usize = 100;

impl Session {
    /// Writes the state if it has changed or none is stored, and then removes the journal.
    ///
    /// If that fails, the error says where the result is.
    pub fn save(&mut self) -> Result<()> {
        let due = self.stamp.lineage.is_none() || self.outdated || self.store.is_redirected() || self.has_changes();
        self.finish(due.then(|| self.next_serial())).map_err(|cause| self.rescue(cause))
    }

    /// Stores another state under its own lineage and serial, as `state push` and migrations do.
    ///
    /// Unless forced, it must be this state's successor.
    pub fn overwrite(&mut self, mut file: StateFile, force: bool) -> Result<()> {
        if !force {
            self.check_successor(&file)?;
        }
        if self.has_changes() {
            // What a journal held reaches the history before it is replaced.
            self.save()?;
        }
        if file.lineage.is_empty() {
            file.lineage.clone_from(&self.file.lineage);
        }
        self.rebase(file.state)?;
        self.file.pending = file.pending;
        self.file.lineage = file.lineage;
        self.finish(Some(file.serial))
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

    /// Writes a last snapshot under `serial`, if one is due, and clears up.
    fn finish(&mut self, serial: Option<u64>) -> Result<()> {
        let reencrypt = self.outdated;
        if let Some(serial) = serial {
            let stored = self.write_snapshot(serial)?;
            let kept =
                self.add_to_history(&self.file.lineage, serial, &stored).and_then(|()| self.trim_history(reencrypt));
            self.warn("The state's history was not updated", kept);
        }
        // This run's journal goes last: it is the proof that the others are spent.
        let own = self.journal.is_started().then(|| self.journal.name.clone());
        let mut spent = std::mem::take(&mut self.absorbed).into_iter().chain(own);
        let removed = spent.try_for_each(|name| self.shelf.remove(self.store.as_mut(), &name));
        self.warn("The state was saved, but its journal was not removed", removed);
        self.baseline = None;
        self.stamp.replayed = 0;
        self.start_journal();
        Ok(())
    }

    /// Returns the bytes that were stored.
    pub(super) fn write_snapshot(&mut self, serial: u64) -> Result<Vec<u8>> {
        self.check_lock()?;
        self.back_up();
        self.file.serial = serial;
        let plain = self.file.write(self.options.dialect)?;
        let snapshot = Snapshot::of(serial, &plain);
        let stored = match self.options.cipher.encrypt_state(&plain, &self.file.lineage, serial)? {
            std::borrow::Cow::Borrowed(_) => plain,
            std::borrow::Cow::Owned(encrypted) => encrypted,
        };
        self.journal.push(Record::Snapshot(snapshot));
        if self.journal.is_started() || !self.absorbed.is_empty() {
            // A journal that cannot be written is all the more reason to write the snapshot.
            let _ = self.sync_journal();
        }
        self.doubtful.push(snapshot);
        let mut written = self.store.write(&stored, self.revision.as_ref());
        if matches!(written, Err(Error::Conflict)) && self.holds_own_write()? {
            written = self.store.write(&stored, self.revision.as_ref());
        }
        self.revision = Some(written?);
        self.doubtful.clear();
        self.baseline = None;
        self.outdated = false;
        self.stamp = Stamp { lineage: Some(self.file.lineage.clone()), serial, replayed: 0 };
        Ok(stored)
    }

    /// Whether a conflict is only with a write of ours whose answer was lost. If so, continues from it.
    fn holds_own_write(&mut self) -> Result<bool> {
        let Some(stored) = self.store.read()? else { return Ok(false) };
        let found =
            self.decode(stored.bytes, "").map(|loaded| Snapshot::of(loaded.file.serial, loaded.text.as_bytes()));
        let ours = found.is_ok_and(|snapshot| self.doubtful.contains(&snapshot));
        if ours {
            self.revision = Some(stored.revision);
        }
        Ok(ours)
    }

    /// Keeps the state that was found, encrypted as the new one will be. A failure does not hold up the snapshot.
    fn back_up(&mut self) {
        let Some(found) = self.original.take().filter(|_| self.store.companion_dir().is_some()) else { return };
        let kept =
            self.options.cipher.encrypt_state(found.text.as_bytes(), &found.lineage, found.serial).and_then(|bytes| {
                self.store.back_up(&bytes)?;
                self.add_to_history(&found.lineage, found.serial, &bytes)
            });
        self.warn("The previous state was not backed up", kept);
    }

    fn warn(&mut self, summary: &str, outcome: Result<()>) {
        self.warnings.extend(outcome.err().map(|error| Diagnostic::warning(summary, error.to_string())));
    }

    fn rescue(&mut self, cause: Error) -> Error {
        let journalled = self.sync_journal().is_ok() && self.journal.is_started();
        let overtaken = matches!(cause, Error::Conflict | Error::LockLost(_));
        let mut advice = Vec::new();
        if journalled && !overtaken {
            advice.push(
                "Nothing is lost: the results are in the journal, and the next command here will read them.".to_owned(),
            );
        }
        if let Some(path) = self.write_rescue_file() {
            let caution = if overtaken { "Compare it with the current state, and then" } else { "If need be," };
            let path = path.display();
            advice.push(format!("The resulting state is in {path}. {caution} store it with \"state push {path}\"."));
        } else if journalled && overtaken {
            advice.push("The results are in the journal; \"state pending\" shows how to recover them.".to_owned());
        } else if !journalled {
            advice.push(
                "The result could not be written anywhere else either. The journal has every operation that began, and the next plan will name those whose result is missing."
                    .to_owned(),
            );
        }
        Error::Unsaved { cause: Box::new(cause), advice: advice.join(" ") }
    }

    /// Never overwrites what an earlier failure left.
    fn write_rescue_file(&self) -> Option<PathBuf> {
        // One past what the journal leads to, so that it can be pushed over that.
        let file = StateFile { serial: self.file.serial.max(self.stamp.serial.saturating_add(2)), ..self.file.clone() };
        let plain = file.write(self.options.dialect).ok()?;
        let bytes = self.options.cipher.encrypt_state(&plain, &file.lineage, file.serial).ok()?;
        let disk = &self.options.disk;
        self.options.rescue_dirs.iter().find_map(|dir| {
            let numbered = (2..RESCUE_NAMES).map(|number| format!("errored-{number}.tfstate"));
            let mut paths = std::iter::once("errored.tfstate".to_owned()).chain(numbered).map(|name| dir.join(name));
            let path = paths.find(|path| disk.write_new(path, &bytes).is_ok())?;
            // The file is worth naming even if its directory cannot be synced.
            let _ = disk.sync_dir(parent(&path));
            Some(path)
        })
    }
}
