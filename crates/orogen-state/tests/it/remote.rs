//! What a session promises on any store that is shared between machines.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use orogen_addr::Dialect;
use orogen_state::disk::Disk;
use orogen_state::encryption::{Cipher, Method};
use orogen_state::{Error, Ledger, LockRequest, Operation, Options, Result, Session, State, StateFile, Transfer};

use crate::simulated_clock::SimulatedRuntime;
use crate::simulated_disk::SimulatedDisk;
use crate::simulated_service::{Role, Service};
use crate::support::{aes, create, ids, intent, leave_in_flight, lock, make_durable, pending_names, set};

const RESCUED: &str = "/project/errored.tfstate";
const SECOND: Duration = Duration::from_secs(1);

fn machine() -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    disk.create_dir(Path::new("/project"), false).unwrap();
    disk
}

fn options(service: &Service, machine: &SimulatedDisk) -> Options {
    Options { runtime: SimulatedRuntime::immediate(&service.clock), ..machine.options() }
}

fn open_with(service: &Service, machine: &SimulatedDisk, role: Role, options: Options) -> Result<Session> {
    Session::open(service.client(machine, role), options, Some(&lock()))
}

fn open_as(service: &Service, machine: &SimulatedDisk, role: Role) -> Session {
    open_with(service, machine, role, options(service, machine)).unwrap()
}

fn open(service: &Service, machine: &SimulatedDisk) -> Session {
    open_as(service, machine, Role::Full)
}

/// An apply that made `a`, and died while making `b`.
fn kill_an_apply(service: &Service, machine: &SimulatedDisk) {
    let mut killed = open(service, machine);
    create(&mut killed, "a", "a");
    leave_in_flight(&mut killed, "b", Operation::Create);
}

fn write_as_peer(service: &Service, state: State) {
    service.put(StateFile { serial: 9, ..StateFile::new(state) }.write(Dialect::OpenTofu).unwrap());
}

#[test]
fn another_machine_recovers_a_killed_apply() {
    let (service, first, second) = (Service::default(), machine(), machine());
    kill_an_apply(&service, &first);

    let mut session = open(&service, &second);
    assert_eq!((ids(session.state()), pending_names(&session)), (vec!["a".into()], vec!["b".into()]));
    session.dismiss(vec![session.pending()[0].id]).unwrap();
    session.rebase(State::default()).unwrap();
    session.save().unwrap();
    session.close().unwrap();
    assert!(service.contents().batches.is_empty());
    assert!(second.journals().is_empty());
    assert!(open(&service, &first).take_warnings().is_empty(), "the first machine's copy is known to be spent");
}

#[test]
fn a_denied_journal_warns_an_apply_once_and_a_reader_never() {
    for role in [Role::MayNotSeeJournals, Role::MayNotWriteJournals] {
        let (service, disk) = (Service::default(), machine());
        let mut session = open_as(&service, &disk, role);
        assert!(session.take_warnings().is_empty());
        session.begin_apply(true).unwrap();
        assert_eq!(session.take_warnings().len(), 1);
        create(&mut session, "a", "a");
        drop(session);

        disk.remove_where(|path| path.starts_with("/data"));
        let mut session = open_as(&service, &disk, role);
        assert_eq!(ids(session.state()), ["a"]);
        session.save().unwrap();
        assert!(session.take_warnings().is_empty());
    }
}

#[test]
fn a_journal_that_cannot_be_read_is_not_taken_for_none() {
    let service = Service::default();
    kill_an_apply(&service, &machine());
    let disk = machine();

    let mut denied = open_as(&service, &disk, Role::MayOnlyListJournals);
    assert!(denied.take_warnings().is_empty());
    assert!(matches!(denied.begin_apply(true), Err(Error::UnreadableJournal(_))));
    assert!(matches!(denied.save(), Err(Error::UnreadableJournal(_))));
    drop(denied);

    service.contents().journals_down_until = Duration::MAX;
    assert!(matches!(open_with(&service, &disk, Role::Full, options(&service, &disk)), Err(Error::Unreachable(_))));
}

#[test]
fn a_finished_journal_that_may_not_be_deleted_is_emptied_and_never_read() {
    let service = Service::default();
    let mut session = open_as(&service, &machine(), Role::MayNotDelete);
    create(&mut session, "a", "a");
    session.save().unwrap();
    assert!(session.take_warnings().is_empty());
    drop(session);
    write_as_peer(&service, State::default());

    assert!(open(&service, &machine()).take_warnings().is_empty());
    let contents = service.contents();
    assert!(contents.batches.len() > 1 && contents.batches.values().all(Vec::is_empty));
    assert_eq!(contents.batches_read, 0);
}

#[test]
fn an_outage_holds_operations_back_says_so_and_is_waited_out() {
    let (service, disk) = (Service::default(), machine());
    let notices = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&notices);
    let notify = Arc::new(move |notice: &str| heard.lock().unwrap().push(notice.to_owned()));
    let mut session = open_with(&service, &disk, Role::Full, Options { notify, ..options(&service, &disk) }).unwrap();
    let first = session.begin(intent("a", Operation::Create)).unwrap();

    service.contents().down_until = 200 * SECOND;
    session.record(Some(first), vec![set("a", "a")]).unwrap();
    session.begin(intent("b", Operation::Create)).unwrap();
    let mark = session.sync().unwrap();
    while !session.is_durable(mark) {
        session.tick().unwrap();
        service.clock.advance(SECOND);
        assert!(service.clock.elapsed() < 3 * SECOND || !notices.lock().unwrap().is_empty());
    }
    assert!(service.clock.elapsed() >= 200 * SECOND);
    assert_eq!(notices.lock().unwrap().len(), 2);
    drop(session);

    let session = open(&service, &machine());
    assert_eq!((ids(session.state()), pending_names(&session)), (vec!["a".into()], vec!["b".into()]));
}

#[test]
fn a_short_outage_at_the_start_or_during_the_removal_of_the_journal_is_waited_out() {
    let (service, disk) = (Service::default(), machine());
    service.contents().down_until = 8 * SECOND;
    let mut session = open(&service, &disk);
    create(&mut session, "a", "a");
    service.contents().journals_down_until = service.clock.elapsed() + 8 * SECOND;
    session.save().unwrap();
    assert!(session.take_warnings().is_empty() && service.contents().batches.is_empty());
}

#[test]
fn a_stalled_backend_is_given_up_on_at_the_limit_or_soon_after_an_interrupt() {
    for (is_interrupted, expected) in [(false, 300), (true, 10)] {
        let (service, disk) = (Service::default(), machine());
        let clock = service.clock.clone();
        let runtime = SimulatedRuntime::new(&service.clock, move || 9999 * clock.elapsed());
        let stalling = Options { runtime, ..disk.options() };
        if is_interrupted {
            stalling.cancel.raise();
        }
        let mut session = open_with(&service, &disk, Role::Full, stalling).unwrap();
        service.clock.advance(SECOND);
        session.record(None, vec![set("a", "a")]).unwrap();
        let Err(Error::Unsaved { cause, advice }) = session.save() else { panic!("the save must fail") };
        assert!(matches!(*cause, Error::Unreachable(_)) && advice.contains("Nothing is lost"), "{advice}");
        drop(session);
        assert_eq!(service.clock.elapsed().as_secs(), 1 + expected);

        service.contents().holder = None;
        assert_eq!(ids(open(&service, &disk).state()), ["a"]);
    }
}

#[test]
fn a_state_that_someone_else_wrote_is_not_overwritten() {
    let (service, disk) = (Service::default(), machine());
    let mut session = open(&service, &disk);
    create(&mut session, "mine", "mine");
    write_as_peer(&service, State::default());

    let Err(Error::Unsaved { cause, advice }) = session.save() else { panic!("the save must fail") };
    assert!(matches!(*cause, Error::Conflict) && advice.contains("\"state pending\""), "{advice}");
    assert_eq!(service.contents().version, 1);
    assert_eq!(ids(&StateFile::read(disk.read(Path::new(RESCUED)).unwrap(), "").unwrap().state), ["mine"]);
    assert!(session.save().unwrap_err().to_string().contains("errored-2.tfstate"));
    drop(session);
    assert_eq!(open(&service, &machine()).foreign_journals().len(), 1);
}

#[test]
fn a_lost_lock_stops_the_writes() {
    let (service, disk) = (Service::default(), machine());
    let mut session = open(&service, &disk);
    create(&mut session, "a", "a");
    service.contents().holder = None;
    service.clock.advance(SECOND);

    session.begin(intent("b", Operation::Create)).unwrap();
    let mark = session.sync().unwrap();
    let failure = (0..9).find_map(|_| session.tick().err());
    assert!(matches!(failure, Some(Error::LockLost(_))) && !session.is_durable(mark));
    assert!(session.save().is_err() && service.contents().state.is_none());
}

#[test]
fn a_waiter_gets_the_lock_once_it_is_free() {
    let (service, disk) = (Service::default(), machine());
    let holder = std::cell::Cell::new(Some(open(&service, &disk)));
    let patient = |keep_waiting| LockRequest { operation: "wait", timeout: Duration::from_secs(600), keep_waiting };
    let attempt = |request| Session::open(service.client(&disk, Role::Full), disk.options(), Some(&request));
    assert!(matches!(attempt(patient(&|| false)), Err(Error::Locked(_))));
    let release = || holder.take().is_some();
    assert!(attempt(patient(&release)).is_ok());
}

#[test]
fn a_write_whose_answer_was_lost_is_no_conflict_and_is_not_repeated() {
    fastrand::seed(1);
    let (service, disk) = (Service::default(), machine());
    let mut session = open(&service, &disk);
    service.contents().failure_odds = 2;
    for round in 1..=30 {
        session.record(None, vec![set("a", &round.to_string())]).unwrap();
        session.save().unwrap();
        assert_eq!(service.contents().version, round);
    }
}

#[test]
fn a_spent_journal_on_another_machine_does_not_block_a_change_of_key() {
    let (service, first, second) = (Service::default(), machine(), machine());
    let open = |disk: &SimulatedDisk, methods: Vec<Method>| {
        open_with(&service, disk, Role::Full, Options { cipher: Cipher::new(methods), ..options(&service, disk) })
    };
    leave_in_flight(&mut open(&first, vec![aes(1)]).unwrap(), "a", Operation::Create);
    open(&second, vec![aes(2), aes(1)]).unwrap().save().unwrap();

    let mut session = open(&first, vec![aes(2)]).unwrap();
    session.save().unwrap();
    assert!(session.take_warnings().is_empty() && first.journals().is_empty());
    assert_eq!(pending_names(&session), ["a"]);
}

#[test]
fn nor_does_it_when_a_peer_changes_the_key() {
    let (service, first) = (Service::default(), machine());
    let open = |disk: &SimulatedDisk, key| {
        let options = Options { cipher: Cipher::new(vec![aes(key)]), ..options(&service, disk) };
        open_with(&service, disk, Role::Full, options).unwrap()
    };
    let mut killed = open(&first, 1);
    create(&mut killed, "a", "a");
    make_durable(&mut killed).unwrap();
    drop(killed);
    open(&machine(), 1).save().unwrap();
    let plain = StateFile::new(open(&machine(), 1).into_state()).write(Dialect::OpenTofu).unwrap();
    service.put(Cipher::new(vec![aes(2)]).encrypt(&plain).unwrap().into_owned());

    let mut session = open(&first, 2);
    session.save().unwrap();
    assert!(session.take_warnings().is_empty() && ids(session.state()) == ["a"]);
}

#[test]
fn a_migration_goes_by_content_and_carries_the_records() {
    let (source, destination, disk) = (Service::default(), Service::default(), machine());
    kill_an_apply(&source, &machine());
    let mut theirs = State::default();
    theirs.apply(set("c", "c"));
    write_as_peer(&source, theirs);
    leave_in_flight(&mut open(&source, &machine()), "d", Operation::Create);

    let (mut old, mut new) = (open(&source, &disk), open(&destination, &disk));
    assert_eq!(old.location(), new.location());
    assert_eq!(new.transfer_from(&old).unwrap(), Transfer::State);
    new.receive(&old).unwrap();
    drop(new);
    let mut new = open(&destination, &machine());
    assert_eq!((ids(new.state()), pending_names(&new)), (vec!["c".into()], vec!["d".into()]));
    assert_eq!(new.foreign_journals()[0].contents().count(), 2);
    assert_eq!(new.transfer_from(&old).unwrap(), Transfer::Nothing);

    create(&mut new, "e", "e");
    new.save().unwrap();
    assert_eq!(new.transfer_from(&old).unwrap(), Transfer::OlderState);
    old.rebase(State::default()).unwrap();
    leave_in_flight(&mut old, "f", Operation::Create);
    assert_eq!(new.transfer_from(&old).unwrap(), Transfer::Records);
    new.receive(&old).unwrap();
    assert_eq!((ids(new.state()).len(), pending_names(&new)), (2, vec!["d".into(), "f".into()]));
}
