//! Reads the stored state and replays the journals that continue it.

use std::sync::Arc;

use super::{ForeignJournal, Original, Session, Stamp};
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
        if let Some(stored) = self.store.read()? {
            self.revision = Some(stored.revision);
            match self.decode_stored(stored.bytes) {
                Ok(Some(loaded)) => self.adopt(loaded),
                Ok(None) => {}
                Err(Error::Invalid { .. }) if self.options.accept_damaged => {}
                Err(error) => return Err(error),
            }
        }
        let journals = self.shelf.read_all(self.store.as_mut(), &self.options.cipher)?;
        if !journals.is_empty() {
            self.replay(journals);
        }
        self.inherited = self.file.pending.iter().map(|pending| pending.id).collect();
        Ok(())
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
    fn decode_stored(&self, bytes: Vec<u8>) -> Result<Option<Loaded>> {
        let location = self.store.location();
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
    fn advice(&self) -> Option<String> {
        let describe =
            |file: &StateFile| format!("serial {}, {} resource instances", file.serial, file.state.instance_count());
        let backup = self.store.backup().and_then(|(path, bytes)| {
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

    fn adopt(&mut self, Loaded { file, text, outdated }: Loaded) {
        self.stamp = Stamp { lineage: Some(file.lineage.clone()), serial: file.serial, replayed: 0 };
        self.original = Some(Original { text, lineage: file.lineage.clone(), serial: file.serial });
        self.file = file;
        self.outdated = outdated;
    }

    fn replay(&mut self, journals: Vec<Journal>) {
        let base = self
            .original
            .as_ref()
            .map(|found| (found.lineage.as_str(), Snapshot::of(found.serial, found.text.as_bytes())));
        let mut set_aside = Vec::new();
        for (journal, verdict) in resume_points(journals, base) {
            if let Resume::From(position) = verdict {
                self.keep_baseline();
                if let Some(start) = journal.start().filter(|_| self.stamp.lineage.is_none()) {
                    self.file.lineage.clone_from(&start.lineage);
                }
                for record in &journal.intact()[position..] {
                    record.replay(&mut self.file);
                    self.stamp.replayed += 1;
                }
            }
            if verdict == Resume::Foreign || journal.is_damaged() {
                set_aside.push(journal);
            } else {
                self.absorbed.push(journal.name);
            }
        }
        self.foreign = set_aside.iter().filter_map(|journal| ForeignJournal::of(journal, &self.file)).collect();
        self.warnings.extend(self.foreign.iter().map(ForeignJournal::warning));
    }
}
