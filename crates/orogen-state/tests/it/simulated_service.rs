//! A backend in memory that fails, denies and loses answers when told to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use orogen_state::{Error, LockInfo, RemoteJournals, Result, Revision, StateStore, Stored};

use crate::simulated_clock::Clock;
use crate::simulated_disk::SimulatedDisk;

#[derive(Clone, Default)]
pub struct Contents {
    pub location: String,
    pub has_no_place_for_journals: bool,
    pub state: Option<Vec<u8>>,
    /// How often the state has been written.
    pub version: u64,
    pub holder: Option<LockInfo>,
    pub batches: BTreeMap<(String, u64), Vec<u8>>,
    pub batches_read: usize,
    /// Until this time nothing is answered.
    pub down_until: Duration,
    /// Until this time nothing about journals is answered.
    pub journals_down_until: Duration,
    /// One request in this many fails, before or after its effect. Zero means none.
    pub failure_odds: u32,
    /// A client replaced a state that it had neither started from nor written.
    pub was_overwritten_blindly: bool,
}

#[derive(Clone, Default)]
pub struct Service {
    contents: Arc<Mutex<Contents>>,
    pub clock: Clock,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Full,
    MayNotDelete,
    MayNotWriteJournals,
    MayOnlyListJournals,
    MayNotSeeJournals,
}

impl Service {
    pub fn new(clock: &Clock, contents: Contents) -> Self {
        Self { contents: Arc::new(Mutex::new(contents)), clock: clock.clone() }
    }

    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    /// Replaces the state, as another tool would.
    pub fn put(&self, bytes: Vec<u8>) {
        let mut contents = self.contents();
        contents.state = Some(bytes);
        contents.version += 1;
    }

    /// A client that dies with the machine's disk, and whose requests bring an injected death nearer.
    pub fn client(&self, machine: &SimulatedDisk, role: Role) -> Box<dyn StateStore> {
        let (service, machine) = (self.clone(), machine.clone());
        Box::new(Client { service, machine, role, lock_id: None, known_states: Vec::new() })
    }
}

struct Client {
    service: Service,
    machine: SimulatedDisk,
    role: Role,
    lock_id: Option<String>,
    /// The state that it first read, and those that it has tried to write.
    known_states: Vec<Option<Vec<u8>>>,
}

fn unreachable<T>() -> Result<T> {
    Err(Error::Unreachable("The service is down.".into()))
}

impl Client {
    fn request<T>(&self, effect: impl FnOnce(&mut Contents) -> Result<T>) -> Result<T> {
        if !self.machine.survives_a_request() {
            return Err(Error::Backend("The process is dead.".into()));
        }
        let mut contents = self.service.contents();
        let fails = contents.failure_odds > 0 && fastrand::u32(..contents.failure_odds) == 0;
        if self.service.clock.elapsed() < contents.down_until || (fails && fastrand::bool()) {
            return unreachable();
        }
        let answer = effect(&mut contents);
        if fails { unreachable() } else { answer }
    }

    fn journal_request<T>(&self, denied_to: &[Role], effect: impl FnOnce(&mut Contents) -> T) -> Result<T> {
        self.request(|contents| {
            if self.service.clock.elapsed() < contents.journals_down_until {
                return unreachable();
            }
            if self.role == Role::MayNotSeeJournals || denied_to.contains(&self.role) {
                return Err(Error::Denied("Access is denied.".into()));
            }
            Ok(effect(contents))
        })
    }
}

fn revision(contents: &Contents) -> Option<Revision> {
    contents.state.as_ref().map(|_| Revision(contents.version.to_string()))
}

fn is_held_as(contents: &Contents, id: &Option<String>) -> Result<()> {
    if contents.holder.as_ref().map(|holder| &holder.id) == id.as_ref() {
        return Ok(());
    }
    Err(Error::LockLost("it was released by force".into()))
}

impl StateStore for Client {
    fn location(&self) -> String {
        self.service.contents().location.clone()
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        let (bytes, revision) = self.request(|contents| Ok((contents.state.clone(), revision(contents))))?;
        if self.known_states.is_empty() {
            self.known_states.push(bytes.clone());
        }
        Ok(bytes.zip(revision).map(|(bytes, revision)| Stored { bytes, revision }))
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        self.known_states.push(Some(bytes.to_vec()));
        self.request(|contents| {
            if revision(contents).as_ref() != expected {
                return Err(Error::Conflict);
            }
            contents.was_overwritten_blindly |= !self.known_states.contains(&contents.state);
            contents.state = Some(bytes.to_vec());
            contents.version += 1;
            Ok(Revision(contents.version.to_string()))
        })
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        self.request(|contents| match contents.holder.get_or_insert_with(|| info.clone()) {
            holder if holder.id == info.id => Ok(()),
            holder => Err(Error::Locked(Some(Box::new(holder.clone())))),
        })?;
        self.lock_id = Some(info.id.clone());
        Ok(())
    }

    fn unlock(&mut self) -> Result<()> {
        self.request(|contents| is_held_as(contents, &self.lock_id).map(|()| contents.holder = None))
    }

    fn check_lock(&mut self) -> Result<()> {
        self.request(|contents| is_held_as(contents, &self.lock_id))
    }

    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        self.request(|contents| Ok(contents.holder.clone()))
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        self.request(|contents| is_held_as(contents, &Some(id.to_owned())).map(|()| contents.holder = None))
    }

    fn journals(&mut self) -> Option<&mut dyn RemoteJournals> {
        let has_place = !self.service.contents().has_no_place_for_journals;
        if has_place { Some(self) } else { None }
    }
}

const READ_ONLY: [Role; 2] = [Role::MayNotWriteJournals, Role::MayOnlyListJournals];

impl RemoteJournals for Client {
    fn index(&mut self) -> Result<BTreeMap<String, Vec<u64>>> {
        self.journal_request(&[], |contents| {
            let mut index = BTreeMap::<String, Vec<u64>>::new();
            for (name, number) in contents.batches.keys() {
                index.entry(name.clone()).or_default().push(*number);
            }
            index
        })
    }

    fn read_batches(&mut self, name: &str, numbers: &[u64]) -> Result<Vec<u8>> {
        self.journal_request(&[Role::MayOnlyListJournals], |contents| {
            contents.batches_read += numbers.len();
            let batches = numbers.iter().map_while(|number| contents.batches.get(&(name.to_owned(), *number)));
            batches.flatten().copied().collect()
        })
    }

    fn add_batch(&mut self, name: &str, number: u64, batch: &[u8]) -> Result<()> {
        self.journal_request(&READ_ONLY, |contents| {
            contents.batches.entry((name.to_owned(), number)).or_insert_with(|| batch.to_vec());
        })
    }

    fn delete_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()> {
        let denied_to = [READ_ONLY.as_slice(), &[Role::MayNotDelete]].concat();
        for number in numbers.iter().rev() {
            self.journal_request(&denied_to, |contents| contents.batches.remove(&(name.to_owned(), *number)))?;
        }
        Ok(())
    }

    fn empty_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()> {
        for number in numbers.iter().rev() {
            self.journal_request(&READ_ONLY, |contents| contents.batches.insert((name.to_owned(), *number), vec![]))?;
        }
        Ok(())
    }
}
