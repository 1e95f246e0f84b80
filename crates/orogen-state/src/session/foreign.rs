//! Journals that cannot be replayed, because something else has written the state since.

use std::fmt::Write;
use std::sync::Arc;

use orogen_addr::{Quoted, ResourceInstance};
use orogen_syntax::Diagnostic;
use orogen_value::PathStep;

use super::Session;
use crate::journal::Journal;
use crate::{Error, Intent, Ledger, Mutation, Object, Operation, Pending, Result, State, StateFile};

const LISTED_IN_WARNING: usize = 50;

/// What such a journal knows and the state does not.
#[derive(Clone, Debug)]
pub struct ForeignJournal {
    pub name: String,
    /// Objects that its run created.
    pub created: State,
    /// Operations that its run did not finish.
    pub pending: Vec<Pending>,
    damaged: bool,
}

impl ForeignJournal {
    /// `None` if the journal has nothing to add to `current`.
    pub(super) fn of(journal: &Journal, current: &StateFile) -> Option<Self> {
        let StateFile { state, mut pending, .. } = journal.leavings();
        pending.retain(|own| current.pending.iter().all(|known| known.id != own.id));
        let mut created = State::default();
        for (addr, resource, instance) in state.instances() {
            let is_tracked = |object: &Object| {
                current
                    .state
                    .instance(&addr)
                    .is_some_and(|found| found.objects().any(|(_, other)| is_same(object, other)))
            };
            if !instance.objects().all(|(_, object)| is_tracked(object)) {
                created.insert_instance(addr, resource.provider.clone(), instance.clone());
            }
        }
        let journal = Self { name: journal.name.clone(), created, pending, damaged: journal.is_damaged() };
        (!journal.created.is_empty() || !journal.pending.is_empty()).then_some(journal)
    }

    /// One line for each object and operation.
    pub fn contents(&self) -> impl Iterator<Item = String> {
        let created = self.created.instances().map(|(addr, ..)| format!("{addr} was created"));
        let begun =
            self.pending.iter().map(|Pending { intent, .. }| format!("{}: {} began", intent.addr, intent.operation));
        created.chain(begun)
    }

    pub(super) fn warning(&self) -> Diagnostic {
        let name = &self.name;
        let why = if self.damaged {
            "is damaged"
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
}

fn is_same(left: &Object, right: &Object) -> bool {
    left.attributes == right.attributes || left.id().is_some_and(|id| Some(id) == right.id())
}

impl Session {
    pub fn foreign_journals(&self) -> &[ForeignJournal] {
        &self.foreign
    }

    /// Saves a foreign journal's objects and pending operations in the state, and deletes it.
    ///
    /// An object whose address is taken becomes a pending creation instead; those addresses are returned.
    pub fn recover_journal(&mut self, name: &str) -> Result<Vec<ResourceInstance>> {
        let journal = self.find_foreign(name)?.clone();
        let mut displaced = Vec::new();
        for (addr, resource, instance) in journal.created.instances() {
            let taken = self.file.state.instance(&addr).is_some();
            for (deposed, object) in instance.objects() {
                let (addr, provider) = (addr.clone(), resource.provider.clone());
                if taken {
                    let is_secret = object
                        .sensitive_paths
                        .iter()
                        .any(|path| path.first().is_none_or(|step| *step == PathStep::Attr("id".into())));
                    let id = object.id().filter(|_| !is_secret).map(|id| ("id".into(), Quoted(&id).to_string()));
                    let known = Vec::from_iter(id);
                    self.begin(Intent {
                        addr,
                        deposed,
                        operation: Operation::Create,
                        provider: provider.source,
                        known,
                    })?;
                } else {
                    let (provider_key, object) = (instance.provider_key.clone(), Arc::clone(object));
                    self.record(None, vec![Mutation::Set { addr, deposed, provider, provider_key, object }])?;
                }
            }
            displaced.extend(taken.then_some(addr));
        }
        for pending in journal.pending {
            self.begin(pending.intent)?;
        }
        self.save()?;
        self.discard_journal(name)?;
        Ok(displaced)
    }

    /// Deletes a foreign journal.
    pub fn discard_journal(&mut self, name: &str) -> Result<()> {
        self.find_foreign(name)?;
        self.shelf.remove(self.store.as_mut(), name)?;
        self.foreign.retain(|journal| journal.name != name);
        Ok(())
    }

    fn find_foreign(&self, name: &str) -> Result<&ForeignJournal> {
        self.foreign.iter().find(|journal| journal.name == name).ok_or_else(|| {
            Error::Refused(format!("No journal named {name:?} is set aside; \"state pending\" lists those that are."))
        })
    }
}
