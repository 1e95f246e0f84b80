//! What a session promises on any store that is shared between machines.

use std::path::Path;
use std::time::Duration;

use orogen_state::disk::Disk;
use orogen_state::{
    Error, Ledger, LockInfo, LockRequest, MemoryStore, Operation, Options, RemoteJournals, Result, Revision, Session,
    StateFile, StateStore, Stored,
};

use crate::simulated_disk::SimulatedDisk;
use crate::support::{create, ids, leave_in_flight, lock, pending_names};

const RESCUED: &str = "/project/errored.tfstate";

fn machine() -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    disk.create_dir(Path::new("/project"), false).unwrap();
    disk
}

fn open(store: &MemoryStore, machine: &SimulatedDisk) -> Session {
    Session::open(Box::new(store.clone()), machine.options(), Some(&lock())).unwrap()
}

#[test]
fn another_machine_recovers_a_killed_apply() {
    let (mut store, first) = (MemoryStore::default(), machine());
    let mut killed = open(&store, &first);
    create(&mut killed, "a", "a");
    leave_in_flight(&mut killed, "b", Operation::Create);
    std::mem::forget(killed);

    let second = machine();
    let Err(Error::Locked(Some(holder))) = Session::open(Box::new(store.clone()), second.options(), Some(&lock()))
    else {
        panic!("the lock must outlive its holder");
    };
    store.force_unlock(&holder.id).unwrap();
    let mut session = open(&store, &second);
    assert_eq!((ids(session.state()), pending_names(&session)), (vec!["a".into()], vec!["b".into()]));
    session.save().unwrap();
    session.close().unwrap();
    assert!(store.read_all().unwrap().is_empty());
    assert!(second.files().is_empty(), "a remote state leaves nothing on the machine");
    assert!(open(&store, &first).take_warnings().is_empty(), "the first machine's copy holds nothing new");
}

#[test]
fn a_refused_remote_journal_warns_once_and_the_local_one_serves() {
    let (store, disk) = (MemoryStore::default(), machine());
    let mut session = open(&store, &disk);
    store.refuse_journals();
    create(&mut session, "a", "a");
    create(&mut session, "b", "b");
    assert_eq!(session.take_warnings().len(), 1);
    drop(session);
    assert_eq!(ids(open(&store, &disk).state()), ["a", "b"]);
}

#[test]
fn a_state_that_someone_else_wrote_is_not_overwritten() {
    let (store, disk) = (MemoryStore::default(), machine());
    let mut session = open(&store, &disk);
    create(&mut session, "mine", "mine");
    let theirs = StateFile::new(Default::default()).write(Default::default()).unwrap();
    store.clone().write(&theirs, None).unwrap();

    let Err(Error::Unsaved { cause, advice }) = session.save() else { panic!("the save must fail") };
    assert!(matches!(*cause, Error::Conflict) && advice.contains(&format!("state push {RESCUED}")), "{advice}");
    assert_eq!(store.clone().read().unwrap().unwrap().bytes, theirs);
    assert_eq!(ids(&StateFile::read(disk.read(Path::new(RESCUED)).unwrap(), "").unwrap().state), ["mine"]);
    assert!(session.save().unwrap_err().to_string().contains("errored-2.tfstate"));
}

#[test]
fn a_lost_lock_stops_the_writes() {
    let (mut store, disk) = (MemoryStore::default(), machine());
    let mut session = Session::open(
        Box::new(store.clone()),
        Options { snapshot_interval: Duration::ZERO, ..disk.options() },
        Some(&lock()),
    )
    .unwrap();
    create(&mut session, "a", "a");
    let id = store.lock_holder().unwrap().unwrap().id;
    store.force_unlock(&id).unwrap();
    assert!(matches!(session.tick(), Err(Error::LockLost(_))));
    assert!(matches!(session.sync(), Err(Error::LockLost(_))));
    assert!(session.save().is_err() && store.read().unwrap().is_none());
}

#[test]
fn a_waiter_gets_the_lock_once_it_is_free() {
    let (store, disk) = (MemoryStore::default(), machine());
    let holder = std::cell::Cell::new(Some(open(&store, &disk)));
    let patient = |keep_waiting| LockRequest { operation: "wait", timeout: Duration::from_secs(600), keep_waiting };
    let attempt = |request| Session::open(Box::new(store.clone()), disk.options(), Some(&request));
    assert!(matches!(attempt(patient(&|| false)), Err(Error::Locked(_))));
    let release = || holder.take().is_some();
    assert!(attempt(patient(&release)).is_ok());
}

/// Stores its first write and then reports a failure, as when a connection breaks.
struct LosesAnAnswer(MemoryStore, bool);

impl StateStore for LosesAnAnswer {
    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        let revision = self.0.write(bytes, expected)?;
        if std::mem::take(&mut self.1) { Err(Error::Backend("The connection broke.".into())) } else { Ok(revision) }
    }
    fn location(&self) -> String {
        self.0.location()
    }
    fn read(&mut self) -> Result<Option<Stored>> {
        self.0.read()
    }
    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        self.0.lock(info)
    }
    fn unlock(&mut self) -> Result<()> {
        self.0.unlock()
    }
    fn check_lock(&mut self) -> Result<()> {
        self.0.check_lock()
    }
    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        self.0.lock_holder()
    }
    fn force_unlock(&mut self, id: &str) -> Result<()> {
        self.0.force_unlock(id)
    }
}

#[test]
fn a_write_whose_answer_was_lost_is_no_conflict() {
    let (store, disk) = (MemoryStore::default(), machine());
    let options = Options { snapshot_interval: Duration::ZERO, ..disk.options() };
    let mut session = Session::open(Box::new(LosesAnAnswer(store.clone(), true)), options, None).unwrap();
    create(&mut session, "a", "a");
    assert!(session.tick().is_err());
    create(&mut session, "b", "b");
    session.save().unwrap();
    assert_eq!(ids(open(&store, &machine()).state()), ["a", "b"]);
}
