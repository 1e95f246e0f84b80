use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{LockInfo, RemoteJournals, Revision, StateStore, Stored};
use crate::{Error, Result};

/// A store in memory that behaves as a remote one does. Clones are clients of the same service.
#[derive(Clone, Default)]
pub struct MemoryStore {
    service: Arc<Mutex<Service>>,
    lock_id: Option<String>,
}

#[derive(Default)]
struct Service {
    state: Option<Stored>,
    holder: Option<LockInfo>,
    journals: BTreeMap<String, BTreeMap<u64, Vec<u8>>>,
    refuses_journals: bool,
}

impl MemoryStore {
    /// Makes every later use of the journals fail, as under narrow credentials.
    pub fn refuse_journals(&self) {
        self.service().refuses_journals = true;
    }

    fn service(&self) -> MutexGuard<'_, Service> {
        self.service.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn journal_service(&self) -> Result<MutexGuard<'_, Service>> {
        Some(self.service())
            .filter(|service| !service.refuses_journals)
            .ok_or_else(|| Error::Backend("Access is denied.".into()))
    }
}

impl StateStore for MemoryStore {
    fn location(&self) -> String {
        "memory".into()
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        Ok(self.service().state.clone())
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        let mut service = self.service();
        if service.state.as_ref().map(|stored| &stored.revision) != expected {
            return Err(Error::Conflict);
        }
        Ok(service.state.insert(Stored::new(bytes.to_vec())).revision.clone())
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        let holder = self.service().holder.get_or_insert_with(|| info.clone()).clone();
        if holder.id != info.id {
            return Err(Error::Locked(Some(Box::new(holder))));
        }
        self.lock_id = Some(holder.id);
        Ok(())
    }

    fn unlock(&mut self) -> Result<()> {
        self.lock_id.take().map_or(Ok(()), |id| self.force_unlock(&id))
    }

    fn check_lock(&mut self) -> Result<()> {
        if self.lock_holder()?.map(|holder| holder.id) == self.lock_id {
            return Ok(());
        }
        Err(Error::LockLost("it was released by someone else".into()))
    }

    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        Ok(self.service().holder.clone())
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        let released = self.service().holder.take_if(|holder| holder.id == id);
        released.map(drop).ok_or_else(|| Error::Unlock(format!("No lock has the ID {id:?}.")))
    }

    fn journals(&mut self) -> Option<&mut dyn RemoteJournals> {
        Some(self)
    }
}

impl RemoteJournals for MemoryStore {
    fn append(&mut self, name: &str, sequence: u64, batch: &[u8]) -> Result<()> {
        self.journal_service()?.journals.entry(name.to_owned()).or_default().insert(sequence, batch.to_vec());
        Ok(())
    }

    fn read_all(&mut self) -> Result<Vec<(String, Vec<u8>)>> {
        let service = self.journal_service()?;
        let join = |batches: &BTreeMap<u64, Vec<u8>>| batches.values().flatten().copied().collect();
        Ok(service.journals.iter().map(|(name, batches)| (name.clone(), join(batches))).collect())
    }

    fn remove(&mut self, name: &str) -> Result<()> {
        self.journal_service()?.journals.remove(name);
        Ok(())
    }
}
