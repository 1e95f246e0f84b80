//! The journals of other runs: where their copies are, and how they are read, stored and removed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use orogen_syntax::Diagnostic;

use super::background::RemoteCopy;
use super::pending::is_pending_list;
use super::{ForeignJournal, Session};
use crate::courier::{Errand, Patience};
use crate::journal::{Journal, Lines, Origin, SENT_SUFFIX};
use crate::{Error, Folded, Result};

#[derive(Default)]
pub(super) struct Found {
    pub copies: BTreeMap<String, Copies>,
    /// Those whose records are in the session's state, and not yet in the store.
    pub replayed: Vec<Journal>,
    /// Those that hold nothing new, each with its number of lines.
    pub spent: Vec<(String, usize)>,
    pub foreign: Vec<ForeignJournal>,
    pub unreadable: Vec<UnreadableJournal>,
    /// The lists of pending creations that are not encrypted as the state is.
    pub outdated_lists: Vec<Journal>,
    /// Why this user cannot see into the folder where the journals belong.
    pub folder_denial: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct Copies {
    pub path: Option<PathBuf>,
    pub origin: Origin,
    /// The numbers of its batches in the backend.
    pub batches: Vec<u64>,
}

/// A journal that is there, and that these credentials or keys do not open.
#[derive(Clone, Debug)]
pub struct UnreadableJournal {
    pub name: String,
    pub problem: String,
}

impl UnreadableJournal {
    fn explain(&self) -> String {
        format!(
            "{} It may hold objects that the state lacks, so the state is not written until it can be read. \
             Use the credentials or the key of the run that left it (as a fallback method, if the key has changed), \
             or delete it with \"state pending -discard={}\".",
            self.problem, self.name
        )
    }
}

impl Found {
    /// Notes in a state that is about to be stored which journals it has taken in.
    pub fn fold_into(&self, folded: &mut Folded) {
        for journal in &self.replayed {
            folded.add(&journal.name, journal.intact_lines());
        }
        for (name, lines) in &self.spent {
            folded.add(name, *lines);
        }
    }
}

impl Session {
    pub fn unreadable_journals(&self) -> &[UnreadableJournal] {
        &self.found.unreadable
    }

    pub(super) fn check_journals_are_readable(&self) -> Result<()> {
        self.found.unreadable.first().map_or(Ok(()), |journal| Err(Error::UnreadableJournal(journal.explain())))
    }

    /// What the stored state has not folded in of each journal.
    pub(super) fn read_journals(&mut self) -> Result<Vec<Journal>> {
        self.list_journals()?;
        let mut journals = Vec::new();
        for (name, copies) in self.found.copies.clone() {
            match self.read_journal(&name, &copies) {
                Ok(journal) if copies.origin == Origin::Own || !copies.batches.is_empty() => journals.push(journal),
                Ok(journal) => journals.extend(self.adopt_journal(journal, copies.origin)),
                Err(_) if copies.origin == Origin::OtherLogin => {
                    self.found.copies.remove(&name);
                }
                // It can hold nothing new, unless its run outlived the lock.
                Err(error) if error.is_denial() && self.file.folded.lines_of(&name) > 0 => {}
                // Another tool has dropped the state's note of it, and changed the key.
                Err(Error::Encryption(_)) if self.has_left_the_backend(&name, &copies) => {}
                // Credentials that are meant only to read the state need not open its journals.
                Err(error) if error.is_denial() => {
                    self.found.unreadable.push(UnreadableJournal { name, problem: error.to_string() });
                }
                Err(error @ (Error::Encryption(_) | Error::Invalid { .. })) => {
                    let journal = UnreadableJournal { name, problem: error.to_string() };
                    self.warnings.push(Diagnostic::warning("A journal cannot be read", journal.explain()));
                    self.found.unreadable.push(journal);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(journals)
    }

    fn has_left_the_backend(&self, name: &str, copies: &Copies) -> bool {
        name.ends_with(SENT_SUFFIX) && self.remote_copy.is_on() && copies.batches.is_empty()
    }

    /// Decides on a journal from a folder that is not the state's own.
    fn adopt_journal(&mut self, journal: Journal, origin: Origin) -> Option<Journal> {
        let start = journal.start();
        let is_of_this_state = self.file.folded.lines_of(&journal.name) > 0
            || start.is_some_and(|start| Some(&start.lineage) == self.stamp.lineage.as_ref());
        let may_be = start.is_some_and(|start| start.serial.is_none()) && self.stored.is_none();
        match origin {
            Origin::OtherLogin if is_of_this_state => Some(journal),
            Origin::OtherLogin if !may_be => {
                self.found.copies.remove(&journal.name);
                None
            }
            _ => Some(Journal { is_untrusted: true, ..journal }),
        }
    }

    fn list_journals(&mut self) -> Result<()> {
        if self.remote_copy.is_on() {
            match self.fetch(Errand::ListJournals(BTreeMap::new())) {
                Ok(Errand::ListJournals(index)) => {
                    for (name, batches) in index {
                        self.found.copies.entry(name).or_default().batches = batches;
                    }
                }
                Err(Error::Denied(cause)) => self.remote_copy = RemoteCopy::Denied { unreported: Some(cause) },
                Err(error) => return Err(error),
                Ok(_) => {}
            }
        }
        let listing = self.folders.list()?;
        self.found.folder_denial = listing.denial.map(|error| error.to_string());
        for (name, (path, origin)) in listing.paths {
            let copies = self.found.copies.entry(name).or_default();
            (copies.path, copies.origin) = (Some(path), origin);
        }
        Ok(())
    }

    /// Where both places have a copy, the longer one counts.
    fn read_journal(&mut self, name: &str, copies: &Copies) -> Result<Journal> {
        let folded = self.file.folded.lines_of(name);
        let location = format!("The journal {name} of {}", self.location);
        let mut lines = Lines::default();
        if let Some(path) = &copies.path {
            lines = Lines::split(&self.options.disk.read_if_present(path)?.unwrap_or_default(), &location)?;
        }
        if !copies.batches.is_empty() {
            // A list of pending creations never grows, and is there for as long as they are.
            if is_pending_list(name) && folded > 0 {
                return Ok(Journal { name: name.to_owned(), lines: folded, ..Journal::default() });
            }
            let (journal, numbers) = (name.to_owned(), copies.batches.clone());
            match self.fetch(Errand::ReadJournal { journal, numbers, bytes: Vec::new() }) {
                Ok(Errand::ReadJournal { bytes, .. }) => {
                    let uploaded = Lines::split(&bytes, &location)?;
                    if uploaded.intact() > lines.intact() {
                        lines = uploaded;
                    }
                }
                // Each line was written here before it was uploaded.
                Err(Error::Denied(_)) if lines.count() > 0 => {}
                Err(error) => return Err(error),
                Ok(_) => {}
            }
        }
        lines.decode(name.to_owned(), folded, &self.options.cipher, &location)
    }

    /// Whether a journal is where [`Self::store_journal`] would put it.
    pub(super) fn is_in_place(&self, name: &str) -> bool {
        let Some(copies) = self.found.copies.get(name) else { return false };
        !copies.batches.is_empty() || (copies.origin == Origin::Own && !self.remote_copy.is_on())
    }

    /// Stores a whole journal: in the backend if that takes it, and otherwise on this machine.
    pub(super) fn store_journal(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        if self.remote_copy.is_on() {
            let upload = Errand::Upload { journal: name.to_owned(), number: 0, batch: bytes.clone() };
            match self.courier.run(upload, Patience::WaitOutOutage) {
                Ok(_) => {
                    self.found.copies.entry(name.to_owned()).or_default().batches = vec![0];
                    return Ok(());
                }
                Err(Error::Denied(cause)) => self.remote_copy = RemoteCopy::Denied { unreported: Some(cause) },
                Err(error) => return Err(error),
            }
        }
        if !self.is_in_place(name) {
            let path = self.folders.store(name, &bytes)?;
            self.found.copies.insert(name.to_owned(), Copies { path: Some(path), ..Copies::default() });
        }
        Ok(())
    }

    /// The local copy goes first: one that stayed behind would be out of sight of the machine that writes next.
    pub(super) fn remove_journal(&mut self, name: &str) -> Result<()> {
        let local = self.remove_local_copy(name);
        self.remove_remote_copy(name).and(local)
    }

    fn remove_local_copy(&mut self, name: &str) -> Result<()> {
        let path = self.found.copies.get(name).and_then(|copies| copies.path.as_ref());
        path.map_or(Ok(()), |path| self.folders.remove(path))
    }

    fn remove_remote_copy(&mut self, name: &str) -> Result<()> {
        let Some(copies) = self.found.copies.get_mut(name) else { return Ok(()) };
        if !copies.batches.is_empty() {
            let errand = Errand::Remove { journal: name.to_owned(), numbers: copies.batches.clone() };
            self.courier.run(errand, Patience::Brief)?;
            copies.batches.clear();
        }
        Ok(())
    }

    /// Reports the first failure. Credentials that may not write journals are not expected to remove them.
    pub(super) fn remove_spent_journals(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        let mut is_reachable = true;
        for (name, _) in self.found.spent.clone() {
            let removed = if is_reachable { self.remove_journal(&name) } else { self.remove_local_copy(&name) };
            is_reachable &= !matches!(removed, Err(Error::Unreachable(_)));
            if !matches!(removed, Err(Error::Denied(_))) {
                outcome = outcome.and(removed);
            }
        }
        outcome
    }
}
