//! Reads the stored state and replays the journals that continue it.

use std::sync::Arc;

use super::pending::is_pending_list;
use super::rekey::Rekey;
use super::{ForeignJournal, Original, Session, Stamp};
use crate::courier::Errand;
use crate::encryption::Decrypted;
use crate::format::text_of;
use crate::journal::{Journal, Resume, Snapshot, resume_points};
use crate::{Error, Result, StateFile};

pub(super) struct Loaded {
    pub file: StateFile,
    pub text: Arc<String>,
    pub outdated: bool,
}

impl Session {
    pub(super) fn load(&mut self) -> Result<()> {
        let store = &mut self.courier.store()?.store;
        let has_way_back = self.options.is_for_history && store.versions().is_some();
        if has_way_back {
            store.skip_checks();
        }
        if let Errand::ReadState(Some(bytes)) = self.fetch(Errand::ReadState(None))? {
            // Decrypting, or dropping a byte order mark, gives a text with another checksum.
            let is_plain_text = self.options.cipher.is_none() && bytes.starts_with(b"{");
            let checksum = if is_plain_text { self.courier.store()?.store.last_checksum() } else { None };
            match self.decode_stored(bytes) {
                Ok(Some(loaded)) => self.adopt(loaded, checksum),
                Ok(None) => {}
                Err(Error::Invalid { .. }) if self.options.accept_damaged => {}
                Err(Error::Encryption(_)) if has_way_back => {}
                Err(error) => return Err(error),
            }
        }
        let journals = self.read_journals()?;
        self.courier.is_open = true;
        let has_outdated_journal = journals.iter().any(|journal| journal.is_outdated);
        let (lists, runs): (Vec<_>, _) = journals.into_iter().partition(|journal| is_pending_list(&journal.name));
        lists.into_iter().for_each(|list| self.merge_pending_list(list));
        self.replay(runs);

        // Another tool may have turned encryption on, or changed the key. Saving reports what fails here.
        let cipher = &self.options.cipher;
        if cipher.encrypts() && !self.outdated && (self.stored.is_some() || !cipher.accepts_plain()) {
            let _ = self.encrypt_histories(Rekey::IfOldestIsOutdated);
            if self.locked && has_outdated_journal {
                let _ = self.clear_outdated_journals();
            }
        }
        self.warnings.extend(self.found.foreign.iter().map(ForeignJournal::warning));
        Ok(())
    }

    fn clear_outdated_journals(&mut self) -> Result<()> {
        self.rekey_journals()?;
        self.keep_pending_list()?;
        self.remove_spent_journals()
    }

    /// Whether the stored state can only be Terraform's: it is indented, and of a release that OpenTofu has not had.
    pub fn was_written_by_terraform(&self) -> bool {
        const START: &str = "{\n  \"version\": 4,\n  \"terraform_version\": \"1.";
        const FIRST_OF_TERRAFORM_ALONE: u32 = 14;
        let rest = self.original.as_ref().and_then(|found| found.text.strip_prefix(START));
        let minor = rest.and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
        minor.is_some_and(|minor| minor >= FIRST_OF_TERRAFORM_ALONE)
    }

    /// Decrypts and parses a state file.
    pub(super) fn decode(&self, bytes: Vec<u8>, location: &str) -> Result<Loaded> {
        // Without a cipher the parser recognises encrypted data, which saves a pass over a large file.
        let plain = match &self.options.cipher {
            cipher if cipher.is_none() => Decrypted { bytes, outdated: false },
            cipher => cipher.decrypt(bytes, location)?,
        };
        let text = text_of(plain.bytes, location)?;
        Ok(Loaded { file: StateFile::parse(&text, location)?, text, outdated: plain.outdated })
    }

    /// Empty bytes are no state, unless a backup shows that there was one.
    fn decode_stored(&mut self, bytes: Vec<u8>) -> Result<Option<Loaded>> {
        let location = self.location();
        if bytes.is_empty() {
            return match self.advice() {
                None => Ok(None),
                advice => Err(Error::Invalid { location, problem: "it is empty".into(), advice }),
            };
        }
        let is_cut_short =
            |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_err_and(|error| error.is_eof());
        if !self.options.cipher.is_none() && is_cut_short(&bytes) {
            return Err(Error::Invalid { location, problem: "it is cut short".into(), advice: self.advice() });
        }
        self.decode(bytes, &location).map(Some).map_err(|error| match error {
            Error::Invalid { location, problem, .. } => Error::Invalid { location, problem, advice: self.advice() },
            other => other,
        })
    }

    /// How to get a damaged state back, if its backup or history holds something.
    fn advice(&mut self) -> Option<String> {
        let describe =
            |file: &StateFile| format!("serial {}, {} resource instances", file.serial, file.state.instance_count());
        let backup = self.courier.store().ok()?.store.backup().and_then(|(path, bytes)| {
            let file = self.decode(bytes, "").ok().filter(|loaded| !loaded.file.state.is_empty())?.file;
            let path = path.display();
            Some(format!("The backup {path} is intact ({}): \"state push {path}\" brings it back.", describe(&file)))
        });
        let history = self.newest_in_history().filter(|file| !file.state.is_empty()).map(|file| {
            format!(
                "The history has a snapshot ({}): \"state restore {}\" brings it back.",
                describe(&file),
                file.serial
            )
        });
        let ways: Vec<String> = history.into_iter().chain(backup).collect();
        (!ways.is_empty()).then(|| format!("{} To start again with no state, delete the file.", ways.join(" ")))
    }

    fn adopt(&mut self, Loaded { file, text, outdated }: Loaded, checksum: Option<u32>) {
        self.stamp = Stamp { lineage: Some(file.lineage.clone()), serial: file.serial, replayed: 0 };
        self.stored = Some(match checksum {
            Some(checksum) => Snapshot { serial: file.serial, checksum },
            None => Snapshot::of(file.serial, text.as_bytes()),
        });
        self.original = Some(Original { text, lineage: file.lineage.clone(), serial: file.serial });
        self.file = file;
        self.outdated = outdated;
    }

    fn replay(&mut self, journals: Vec<Journal>) {
        let base = self.stamp.lineage.as_deref().zip(self.stored);
        let mut to_judge = Vec::new();
        for (journal, verdict) in resume_points(journals, base) {
            match verdict {
                Resume::Spent => self.found.spent.push((journal.name, journal.lines)),
                Resume::Foreign => to_judge.push(journal),
                Resume::From(position) => {
                    self.keep_baseline();
                    if let (Some(start), None) = (journal.start(), self.stored) {
                        self.file.lineage.clone_from(&start.lineage);
                    }
                    for record in &journal.intact()[position..] {
                        record.replay(&mut self.file);
                        self.stamp.replayed += 1;
                    }
                    if journal.damage.is_some() {
                        to_judge.push(journal.clone());
                    }
                    self.found.replayed.push(journal);
                }
            }
        }
        to_judge.into_iter().for_each(|journal| self.set_aside(journal));
    }
}
