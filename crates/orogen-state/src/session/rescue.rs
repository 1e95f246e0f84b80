//! Keeps the result safe when the state cannot be written.

use std::path::{Path, PathBuf};

use super::{LOCK_MAY_BE_HELD, Session};
use crate::courier::Patience;
use crate::disk::parent;
use crate::journal;
use crate::{Error, Result, StateFile};

const RESCUE_NAMES: usize = 100;

impl Session {
    pub(super) fn rescue(&mut self, cause: Error) -> Error {
        let journalled = self.sync_journal().is_ok() && self.journal.is_started();
        let overtaken = matches!(cause, Error::Conflict | Error::LockLost(_));
        let rescue_file = self.write_rescue_file();
        // The local copies are safe by now, and they are all that the advice counts on.
        if overtaken && self.remote_copy.is_on() && self.journal.is_started() {
            let _ = self.upload_under_new_name();
        } else if !self.courier.has_outage() {
            let _ = self.upload_rest(Patience::OneAttempt);
        }

        let mut advice = Vec::new();
        if journalled && !overtaken {
            advice.push(
                "Nothing is lost: the results are in the journal, and the next command here will read them.".to_owned(),
            );
        }
        if journalled && overtaken {
            advice.push(
                "The results are in the journal: \"state pending\" shows how to add them to the state.".to_owned(),
            );
        }
        match rescue_file.as_deref().map(Path::display) {
            Some(path) if overtaken => advice.push(format!(
                "This run's own state is in {path}, for comparison. Pushing it would drop the other run's changes."
            )),
            Some(path) => advice.push(format!(
                "The resulting state is in {path}. If need be, store it with \"state push {path}\"."
            )),
            None if journalled => {}
            None if self.journal.path().is_none() => {
                advice.push("No journal or copy of the state could be written either.".to_owned());
            }
            None => advice.push(
                "The result could not be written anywhere else either. The journal has every operation that began, and the next plan will name those whose result is missing."
                    .to_owned(),
            ),
        }
        if self.locked && matches!(cause, Error::Unreachable(_)) {
            advice.push(LOCK_MAY_BE_HELD.to_owned());
        }
        Error::Unsaved { cause: Box::new(cause), advice: advice.join(" ") }
    }

    /// Whoever overtook this run has folded in the beginning of its journal, and removes that from the backend.
    fn upload_under_new_name(&mut self) -> Result<()> {
        self.stop_background(Patience::WaitOutOutage)?;
        let bytes = self.journal.read_back()?;
        self.store_journal(&journal::new_name(self.options.runtime.wall_clock()), bytes)?;
        let own = self.list_own_journal();
        self.start_journal();
        self.remove_journal(&own)
    }

    /// Never overwrites what an earlier failure left.
    fn write_rescue_file(&self) -> Option<PathBuf> {
        // One past what the journal leads to, so that it can be pushed over that.
        let file = StateFile { serial: self.file.serial.max(self.stamp.serial.saturating_add(2)), ..self.to_file() };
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
