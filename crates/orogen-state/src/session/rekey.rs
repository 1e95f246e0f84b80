//! Brings the earlier copies of local states, in histories and backups, up to the state's encryption.

use std::path::{Path, PathBuf};

use super::Session;
use crate::disk::{companion, parent};
use crate::encryption::is_encrypted;
use crate::format::text_of;
use crate::{Error, Result, StateFile};

/// Which encrypted copies to bring up to the current key. Plain ones always are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rekey {
    /// Deriving the key of each copy can take long, so one is tried first.
    IfOldestIsOutdated,
    All,
}

impl Session {
    pub(super) fn encrypt_histories(&self, rekey: Rekey) -> Result<()> {
        let Some(others) = &self.options.histories_to_encrypt else { return Ok(()) };
        if self.options.cipher.is_none() {
            return Ok(());
        }
        let mut outcome = self.history_dir.as_ref().map_or(Ok(()), |dir| self.encrypt_history(dir, rekey));
        for dir in others.iter().filter(|dir| Some(*dir) != self.history_dir.as_ref()) {
            outcome = outcome.and(self.encrypt_history(dir, Rekey::IfOldestIsOutdated));
        }
        outcome
    }

    fn encrypt_history(&self, dir: &Path, rekey: Rekey) -> Result<()> {
        let (cipher, disk) = (&self.options.cipher, &self.options.disk);
        let history = self.history_in(dir)?;
        let tries_old_keys = match (rekey, history.first()) {
            (Rekey::IfOldestIsOutdated, Some(oldest)) if cipher.has_older_key() => {
                let bytes = disk.read_if_present(&oldest.path)?.unwrap_or_default();
                cipher.decrypt(bytes, "").is_ok_and(|plain| plain.outdated)
            }
            _ => rekey == Rekey::All,
        };
        for backup in self.backups_beside(dir)? {
            match self.encrypt_copy(&backup, tries_old_keys) {
                // It is the user's file, whatever it is.
                Err(Error::Invalid { .. }) => {}
                outcome => outcome?,
            }
        }
        // The oldest goes last, so that a pass that is cut short is made again.
        for entry in history.iter().rev() {
            match self.encrypt_copy(&entry.path, tries_old_keys) {
                // A power cut has spoilt it, and what is left may be a secret.
                Err(Error::Invalid { .. }) => disk.remove(&entry.path).map_err(Error::io("remove", &entry.path))?,
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// `NAME.backup` and `NAME.TIME.backup`, for the state whose history is in `dir`.
    fn backups_beside(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let Some(state) = companion::state_of(dir) else { return Ok(Vec::new()) };
        let stem = state.file_name().unwrap_or_default().to_string_lossy();
        let is_backup = |name: &&String| {
            let middle = name.strip_prefix(&*stem).and_then(|rest| rest.strip_suffix(".backup"));
            middle.is_some_and(|middle| middle.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit()))
        };
        let names = self.options.disk.names_in(parent(&state))?;
        Ok(names.iter().filter(is_backup).map(|name| state.with_file_name(name)).collect())
    }

    /// A copy that no method reads is under a still older key, and stays so.
    fn encrypt_copy(&self, path: &Path, tries_old_keys: bool) -> Result<()> {
        let (cipher, disk) = (&self.options.cipher, &self.options.disk);
        let Some(bytes) = disk.read_if_present(path)? else { return Ok(()) };
        if !tries_old_keys && is_encrypted(&bytes) {
            return Ok(());
        }
        let text = match cipher.with_plain_fallback().decrypt(bytes, "") {
            Ok(plain) if plain.outdated => text_of(plain.bytes, "")?,
            _ => return Ok(()),
        };
        let file = StateFile::parse(&text, "")?;
        disk.discard_temporaries(path);
        disk.write_atomically(path, &cipher.encrypt_state(text.as_bytes(), &file.lineage, file.serial)?)
    }
}
