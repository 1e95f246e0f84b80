//! Takes pending operations, and journals that are set aside, along when `state mv` changes addresses.

use std::collections::BTreeSet;

use orogen_addr::{InstanceKey, ResourceInstance, Target};

use super::Session;
use crate::journal::{Change, Record};
use crate::{Ledger, Mutation, Result, State};

/// The arguments of `state mv`.
#[derive(Clone, Copy)]
pub struct Move<'a> {
    pub from: &'a Target,
    pub to: &'a Target,
}

impl Move<'_> {
    /// Changes an address that the move applies to, and says whether it does.
    fn apply(self, addr: &mut ResourceInstance) -> bool {
        match (self.from, self.to) {
            (Target::Module(from), Target::Module(to)) if addr.module().starts_with(from) => {
                addr.resource.module = addr.module().after_move(from, to);
            }
            (Target::Resource(from), Target::Resource(to)) if addr.resource == *from => addr.resource = to.clone(),
            (Target::Resource(from), Target::Instance(to)) if addr.resource == *from && addr.key.is_none() => {
                *addr = to.clone();
            }
            (Target::Instance(from), Target::Resource(to)) if addr == from => *addr = to.instance(InstanceKey::None),
            (Target::Instance(from), Target::Instance(to)) if addr == from => *addr = to.clone(),
            _ => return false,
        }
        true
    }

    /// Gives each record its new address. With `wanted`, keeps only what has moved, or only what has not.
    fn rewrite(self, records: &[Record], wanted: Option<bool>) -> Vec<Record> {
        let is_kept = |addr: &mut ResourceInstance| {
            let has_moved = self.apply(addr);
            wanted.is_none_or(|wanted| wanted == has_moved)
        };
        let mut rewritten = Vec::new();
        for record in records.iter().cloned() {
            match record {
                Record::Begin(mut pending) => {
                    if is_kept(&mut pending.intent.addr) {
                        rewritten.push(Record::Begin(pending));
                    }
                }
                Record::Change(Change { ends, mutations, creates, twins }) => {
                    let mut kept = Change { ends, twins, ..Change::default() };
                    for (position, mut mutation) in mutations.into_iter().enumerate() {
                        if address_of(&mut mutation).map_or(wanted != Some(true), is_kept) {
                            kept.creates
                                .extend(creates.binary_search(&position).is_ok().then_some(kept.mutations.len()));
                            kept.mutations.push(mutation);
                        }
                    }
                    rewritten.push(Record::Change(kept));
                }
                other => rewritten.push(other),
            }
        }
        rewritten
    }
}

fn address_of(mutation: &mut Mutation) -> Option<&mut ResourceInstance> {
    match mutation {
        Mutation::Set { addr, .. }
        | Mutation::Remove { addr, .. }
        | Mutation::Depose { addr, .. }
        | Mutation::Restore { addr, .. } => Some(addr),
        _ => None,
    }
}

fn addresses_in(records: &[Record]) -> BTreeSet<ResourceInstance> {
    let mut addresses = BTreeSet::new();
    for record in records {
        if let Record::Change(change) = record {
            addresses.extend(change.mutations.clone().iter_mut().filter_map(address_of).map(|addr| addr.clone()));
        }
    }
    addresses
}

impl Session {
    /// Continues from `state`, in which the move has been made.
    pub fn move_within(&mut self, state: State, step: Move<'_>) -> Result<()> {
        let mut pending = self.file.pending.clone();
        for entry in &mut pending {
            step.apply(&mut entry.intent.addr);
        }
        self.rebase(state)?;
        self.replace_pending(pending)?;
        self.rewrite_foreign_journals(step, None)
    }

    /// Continues from `state`, which has received objects from `source`.
    pub fn move_in(&mut self, state: State, step: Move<'_>, source: &Self) -> Result<()> {
        source.check_journals_are_readable()?;
        let mut arriving = source.file.pending.clone();
        arriving.retain_mut(|entry| step.apply(&mut entry.intent.addr));
        let pending = [self.file.pending.clone(), arriving].concat();
        self.rebase(state)?;
        self.replace_pending(pending)?;
        for foreign in &source.found.foreign {
            let records = &foreign.journal().records;
            if step.rewrite(records, None) != *records {
                self.set_aside_copy(&foreign.name, &step.rewrite(records, Some(true)))?;
            }
        }
        Ok(())
    }

    /// Continues from `state`, which has given objects to another.
    pub fn move_out(&mut self, state: State, step: Move<'_>) -> Result<()> {
        let mut pending = self.file.pending.clone();
        pending.retain_mut(|entry| !step.apply(&mut entry.intent.addr));
        self.rebase(state)?;
        self.replace_pending(pending)?;
        self.rewrite_foreign_journals(step, Some(false))
    }

    fn rewrite_foreign_journals(&mut self, step: Move<'_>, wanted: Option<bool>) -> Result<()> {
        for foreign in self.found.foreign.clone() {
            let original = foreign.journal();
            let records = step.rewrite(&original.records, wanted);
            // The journal may have another object at the new address, and then both stay where they are.
            let is_clash = wanted.is_none() && addresses_in(&records).len() < addresses_in(&original.records).len();
            if records != original.records && !is_clash {
                self.set_aside_copy(&original.name, &records)?;
                self.found.foreign.retain(|other| other.name != original.name);
                self.found.spent.push((original.name.clone(), original.lines));
            }
        }
        Ok(())
    }
}
