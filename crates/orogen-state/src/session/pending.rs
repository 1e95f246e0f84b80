//! Operations that began and never ended.
//!
//! The state lists them, but other tools drop that list when they write. So the pending creations are also kept
//! beside the journals, in a *list*. A state that names the list among its folded journals overrules it.

use std::collections::BTreeMap;

use orogen_addr::{Quoted, ResourceInstance};

use super::Session;
use crate::journal::{Change, Journal, Record, encode_journal};
use crate::{Intent, IntentId, Operation, Pending, Result};

const LIST_PREFIX: &str = "pending-";

pub(super) fn is_pending_list(name: &str) -> bool {
    name.starts_with(LIST_PREFIX)
}

impl Session {
    /// Oldest first.
    pub fn pending(&self) -> &[Pending] {
        &self.file.pending
    }

    /// Whether any operation is pending, or any journal is set aside or unreadable.
    pub fn has_unsettled_records(&self) -> bool {
        !self.file.pending.is_empty() || !self.found.foreign.is_empty() || !self.found.unreadable.is_empty()
    }

    /// Takes pending operations off the record.
    pub fn dismiss(&mut self, ids: Vec<IntentId>) -> Result<()> {
        self.prepare_to_change()?;
        self.keep_baseline();
        self.commit(Change { ends: ids, ..Change::default() });
        Ok(())
    }

    /// Makes these the pending operations, as when their addresses change.
    pub fn replace_pending(&mut self, pending: Vec<Pending>) -> Result<()> {
        let mut new: BTreeMap<IntentId, &Pending> = pending.iter().map(|entry| (entry.id, entry)).collect();
        let mut gone = Vec::new();
        for old in &self.file.pending {
            if new.get(&old.id) == Some(&old) {
                new.remove(&old.id);
            } else {
                gone.push(old.id);
            }
        }
        self.dismiss(gone)?;
        for entry in &pending {
            if new.remove(&entry.id).is_some() {
                self.file.pending.push(entry.clone());
                self.journal.push(Record::Begin(entry.clone()));
            }
        }
        Ok(())
    }

    pub(super) fn new_pending(&mut self, intent: Intent) -> Pending {
        self.next_intent += 1;
        Pending { id: IntentId(self.next_intent), intent, began: self.options.runtime.wall_clock(), journal: None }
    }

    pub(super) fn inherit_pending(&mut self) {
        let others = self.file.pending.iter().filter(|pending| pending.intent.operation != Operation::Create);
        self.inherited = others.map(|pending| pending.id).collect();
    }

    /// The one creation that an import at `addr` accounts for. One that knows another ID is not it.
    pub(super) fn creation_ended_by_import(&self, addr: &ResourceInstance) -> Option<IntentId> {
        let imported_id = self.file.state.object(addr, None)?.id().map(|id| Quoted(&id).to_string());
        let with_id = |wanted: Option<&String>| {
            self.creations().find(|Pending { intent, .. }| {
                let known_id = intent.known.iter().find(|(name, _)| name == "id").map(|(_, id)| id);
                intent.addr == *addr && known_id == wanted
            })
        };
        with_id(imported_id.as_ref()).or_else(|| with_id(None)).map(|pending| pending.id)
    }

    fn creations(&self) -> impl Iterator<Item = &Pending> {
        self.file.pending.iter().filter(|pending| pending.intent.operation == Operation::Create)
    }

    /// Brings back what another tool has dropped. A list that the state has folded in has no records here.
    pub(super) fn merge_pending_list(&mut self, list: Journal) {
        if list.lines == 0 {
            // Its writer died.
            self.found.spent.push((list.name.clone(), 0));
        } else if !list.records.is_empty() {
            self.keep_baseline();
            list.records.iter().for_each(|record| record.replay(&mut self.file));
            self.file.folded.add(&list.name, list.lines);
            if list.is_outdated {
                self.found.outdated_lists.push(list);
            }
        }
    }

    /// Sees to it that there is a list of the present creations. True if it is a new one, which the state must name.
    pub(super) fn keep_pending_list(&mut self) -> Result<bool> {
        let records: Vec<Record> = self.creations().cloned().map(Record::Begin).collect();
        if records.is_empty() {
            return Ok(false);
        }
        let is_spent = |name: &String| self.found.spent.iter().any(|(spent, _)| spent == name);
        let (name, is_new) = match self.current_list() {
            Some(name) if !self.outdated && !is_spent(&name) => (name, false),
            _ => (format!("{}{:08x}", self.list_prefix(), fastrand::u32(..)), true),
        };
        if !self.is_in_place(&name) {
            self.store_journal(&name, encode_journal(&records, &self.options.cipher)?)?;
        }
        self.file.folded.add(&name, 1);
        Ok(is_new)
    }

    /// Call once the store has the state: the lists that it overrules can go.
    pub(super) fn retire_old_lists(&mut self) {
        let current = self.current_list();
        let is_overruled = |name: &&String| {
            is_pending_list(name) && Some(*name) != current.as_ref() && self.file.folded.lines_of(name) > 0
        };
        let old: Vec<_> = self.found.copies.keys().filter(is_overruled).map(|name| (name.clone(), 0)).collect();
        self.found.spent.extend(old);
    }

    /// The newest list that the state names, if it is that of the present creations.
    fn current_list(&self) -> Option<String> {
        let newest = self.file.folded.names().rfind(|name| is_pending_list(name))?;
        newest.starts_with(&self.list_prefix()).then(|| newest.to_owned())
    }

    /// A list's name tells what it holds, so that it need not be downloaded.
    fn list_prefix(&self) -> String {
        let mut lines: Vec<_> =
            self.creations().map(|pending| format!("{} {}\n", pending.id.0, pending.intent.addr)).collect();
        lines.sort_unstable();
        format!("{LIST_PREFIX}{:08x}-", crc32fast::hash(lines.concat().as_bytes()))
    }
}
