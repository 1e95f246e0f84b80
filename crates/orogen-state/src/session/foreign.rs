//! Journals that are set aside, because they do not continue the stored state.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use orogen_addr::{Quoted, ResourceInstance};
use orogen_syntax::Diagnostic;
use orogen_value::{PathStep, Str};

use super::Session;
use super::lacking::{Lacking, Placed, lacking};
use crate::journal::{Change, Journal, Record, encode_journal, left_behind};
use crate::{Error, Intent, IntentId, Ledger, Mutation, Operation, Pending, Result, StateFile};

const LISTED_IN_WARNING: usize = 50;
/// The length of the name that a run gives its journal.
pub(super) const NAME_KEPT: usize = 25;

/// What such a journal knows and the state does not.
#[derive(Clone, Debug)]
pub struct ForeignJournal {
    pub name: String,
    /// Objects that its run created.
    created: Vec<Lacking>,
    /// Operations that its run did not finish.
    pub pending: Vec<Pending>,
    journal: Journal,
}

impl ForeignJournal {
    pub(super) fn of(journal: Journal, current: &StateFile) -> Self {
        let StateFile { state, mut pending, .. } = left_behind(&journal.records);
        let known: BTreeSet<IntentId> = current.pending.iter().map(|pending| pending.id).collect();
        pending.retain(|own| !known.contains(&own.id));
        let twins = changes(&journal).flat_map(|change| change.twins.iter().copied()).collect();
        Self { name: journal.name.clone(), created: lacking(&state, &twins, &current.state), pending, journal }
    }

    pub(super) fn journal(&self) -> &Journal {
        &self.journal
    }

    pub(super) fn has_news(&self) -> bool {
        !self.created.is_empty() || !self.pending.is_empty()
    }

    /// One line for each object and operation.
    pub fn contents(&self) -> impl Iterator<Item = String> {
        let created = self.created.iter().map(|lacking| format!("{} was created", lacking.placed.addr));
        let begun =
            self.pending.iter().map(|Pending { intent, .. }| format!("{}: {} began", intent.addr, intent.operation));
        created.chain(begun)
    }

    pub(super) fn warning(&self) -> Diagnostic {
        let name = &self.name;
        let why = if self.journal.damage.is_some() {
            "is damaged"
        } else if self.journal.is_untrusted {
            "was left with another backend, login or encryption, so it may not be this state's"
        } else {
            "belongs to an earlier state, which something else has changed since"
        };
        let mut detail = format!("The journal {name} of an interrupted run {why}. The state lacks this from it:\n");
        let mut contents = self.contents();
        for line in contents.by_ref().take(LISTED_IN_WARNING) {
            let _ = write!(detail, "\n  {line}");
        }
        if let more @ 1.. = contents.count() {
            let _ = write!(detail, "\n  and {more} more, which \"state pending\" lists");
        }
        let _ = write!(
            detail,
            "\n\nAdd it to the state with \"state pending -recover={name}\", or delete the journal with \"state pending -discard={name}\"."
        );
        Diagnostic::warning("A journal was not replayed", detail)
    }

    /// The operations whose result is a new object in this journal.
    fn finished_creations(&self) -> BTreeSet<IntentId> {
        let creations = changes(&self.journal).filter(|change| !change.creates.is_empty());
        creations.flat_map(|change| change.ends.iter().copied()).collect()
    }

    /// The operation that made each object. A state's `pending` may have the earlier ones.
    fn creations(&self, pending: &[Pending]) -> BTreeMap<ResourceInstance, Pending> {
        let mut begun: BTreeMap<IntentId, &Pending> = pending.iter().map(|entry| (entry.id, entry)).collect();
        for record in &self.journal.records {
            if let Record::Begin(entry) = record {
                begun.insert(entry.id, entry);
            }
        }
        let mut creations = BTreeMap::new();
        for change in changes(&self.journal) {
            let Some(entry) = change.ends.first().and_then(|id| begun.get(id)) else { continue };
            for position in &change.creates {
                if let Some(Mutation::Set { addr, .. }) = change.mutations.get(*position) {
                    creations.insert(addr.clone(), (*entry).clone());
                }
            }
        }
        creations
    }
}

fn changes(journal: &Journal) -> impl Iterator<Item = &Change> {
    journal.records.iter().filter_map(|record| match record {
        Record::Change(change) => Some(change),
        _ => None,
    })
}

/// The creation of an object that cannot go into the state, with what helps to find it.
fn creation_of(placed: &Placed, mut known: Vec<(Str, String)>) -> Intent {
    let hides_id = |path: &orogen_value::Path| path.first().is_none_or(|step| *step == PathStep::Attr("id".into()));
    if let Some(id) = placed.object.id()
        && !placed.object.sensitive_paths.iter().chain(&placed.object.memo.concealed_paths).any(hides_id)
    {
        known.retain(|(name, _)| name != "id");
        known.insert(0, ("id".into(), Quoted(&id).to_string()));
    }
    let (addr, provider) = (placed.addr.clone(), placed.provider.source.clone());
    Intent { addr, deposed: None, operation: Operation::Create, provider, known }
}

impl Session {
    pub fn foreign_journals(&self) -> &[ForeignJournal] {
        &self.found.foreign
    }

    /// What those journals know of, as operations that are not in [`Self::pending`].
    pub fn pending_in_foreign_journals(&self) -> Vec<Pending> {
        let mut listed: BTreeSet<IntentId> = self.file.pending.iter().map(|entry| entry.id).collect();
        let mut all = Vec::new();
        for foreign in &self.found.foreign {
            let mut creations = foreign.creations(&[]);
            let finished = foreign.created.iter().filter_map(|Lacking { placed, .. }| {
                let entry = creations.remove(&placed.addr)?;
                Some(Pending { intent: creation_of(placed, entry.intent.known.clone()), ..entry })
            });
            for entry in finished.chain(foreign.pending.iter().cloned()) {
                if listed.insert(entry.id) {
                    all.push(Pending { journal: Some(foreign.name.clone()), ..entry });
                }
            }
        }
        all
    }

    /// Keeps a journal that is not replayed, unless it holds nothing new.
    pub(super) fn set_aside(&mut self, journal: Journal) {
        let foreign = ForeignJournal::of(journal, &self.file);
        if foreign.has_news() {
            self.found.foreign.push(foreign);
        } else {
            self.found.spent.push((foreign.name, foreign.journal.lines));
        }
    }

    /// Stores records under this session's encryption, without ties to any state. The name continues `original`.
    fn store_copy(&mut self, original: &str, records: &[Record]) -> Result<Journal> {
        let mut records = records.to_vec();
        records.retain(|record| matches!(record, Record::Begin(_) | Record::Change(_)));
        // However often it is copied, a name stays short enough for a file.
        let name = format!("{original:.NAME_KEPT$}-{:08x}", fastrand::u32(..));
        self.store_journal(&name, encode_journal(&records, &self.options.cipher)?)?;
        Ok(Journal { name, records, lines: 1, ..Journal::default() })
    }

    pub(super) fn set_aside_copy(&mut self, original: &str, records: &[Record]) -> Result<()> {
        let copy = self.store_copy(original, records)?;
        self.set_aside(copy);
        Ok(())
    }

    /// Replaces the journals and lists that must stay, and are under an older encryption or none.
    pub(super) fn rekey_journals(&mut self) -> Result<()> {
        while let Some(position) = self.found.foreign.iter().position(|foreign| foreign.journal.is_outdated) {
            let original = self.found.foreign[position].journal.clone();
            self.set_aside_copy(&original.name, &original.records)?;
            self.found.foreign.remove(position);
            self.found.spent.push((original.name, original.lines));
        }
        while let Some(original) = self.found.outdated_lists.last().cloned() {
            let copy = self.store_copy(&original.name, &original.records)?;
            self.file.folded.add(&copy.name, copy.lines);
            self.found.outdated_lists.pop();
            self.found.spent.push((original.name, 0));
        }
        Ok(())
    }

    /// Saves a foreign journal's objects and pending operations in the state, and deletes it.
    ///
    /// An object whose address is taken, or that the state may have under another, becomes a pending creation
    /// instead. Those addresses are returned.
    pub fn recover_journal(&mut self, name: &str) -> Result<Vec<ResourceInstance>> {
        let foreign = self.take_foreign(name)?;
        self.prepare_to_change()?;
        let finished = foreign.finished_creations();
        let mut pending = self.file.pending.clone();
        pending.retain(|pending| !finished.contains(&pending.id));
        pending.extend(foreign.pending.iter().cloned());

        let creations = foreign.creations(&self.file.pending);
        let (mut mutations, mut displaced) = (Vec::new(), Vec::new());
        for Lacking { placed, may_be_tracked } in &foreign.created {
            match self.place_for(placed) {
                Some(mutation) if !may_be_tracked => mutations.push(mutation),
                _ => {
                    let known = creations.get(&placed.addr).map(|entry| entry.intent.known.clone()).unwrap_or_default();
                    pending.push(self.new_pending(creation_of(placed, known)));
                    displaced.push(placed.addr.clone());
                }
            }
        }
        self.record(None, mutations)?;
        self.replace_pending(pending)?;
        self.found.spent.push((foreign.name.clone(), foreign.journal.lines));
        self.store()?;
        Ok(displaced)
    }

    /// `None` if the address is taken, or its resource has gone to another provider configuration.
    fn place_for(&self, placed: &Placed) -> Option<Mutation> {
        let Placed { addr, deposed, mut provider, provider_key, object } = placed.clone();
        if let Some(resource) = self.file.state.resources.get(&addr.resource) {
            provider.source = resource.provider.source.clone();
            if resource.instances.contains_key(&addr.key) || provider != resource.provider {
                return None;
            }
        }
        Some(Mutation::Set { addr, deposed, provider, provider_key, object })
    }

    /// Deletes a journal that is foreign or unreadable.
    pub fn discard_journal(&mut self, name: &str) -> Result<()> {
        if self.found.unreadable.iter().any(|journal| journal.name == name) {
            self.found.unreadable.retain(|journal| journal.name != name);
        } else {
            self.take_foreign(name)?;
        }
        if self.found.replayed.iter().any(|journal| journal.name == name) {
            // The part before its damage is in no other place.
            self.store()?;
        }
        self.remove_journal(name)
    }

    fn take_foreign(&mut self, name: &str) -> Result<ForeignJournal> {
        match self.found.foreign.iter().position(|journal| journal.name == name) {
            Some(position) => Ok(self.found.foreign.remove(position)),
            None => {
                self.check_journals_are_readable()?;
                Err(Error::Refused(format!(
                    "No journal named {name:?} is set aside; \"state pending\" lists those that are."
                )))
            }
        }
    }
}
