//! Pending operations, foreign journals, serials, damaged states and the history.

use std::path::Path;

use orogen_addr::{Dialect, Target};
use orogen_state::disk::Disk;
use orogen_state::{Error, ForeignJournal, Ledger, Move, Mutation, Operation, Options, State, StateFile};

use crate::simulated_disk::{KILL, STATE, SimulatedDisk};
use crate::support::{addr, create, ids, intent, leave_in_flight, pending_names, set};

fn applied(objects: &[&str]) -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    for name in objects {
        let mut session = disk.session();
        create(&mut session, name, name);
        session.save().unwrap();
    }
    disk
}

/// Writes the next serial as a tool that knows nothing of journals would.
fn write_as_peer(disk: &SimulatedDisk, mutation: Mutation) {
    let found = StateFile::read(disk.read(Path::new(STATE)).unwrap(), "").unwrap();
    let mut file = StateFile { lineage: found.lineage, serial: found.serial + 1, ..StateFile::new(found.state) };
    file.state.apply(mutation);
    disk.put(STATE, &file.write(Dialect::Terraform).unwrap());
}

#[test]
fn the_serial_rises_only_on_a_real_change() {
    let disk = applied(&["a"]);
    write_as_peer(&disk, set("b", "b"));
    let before = disk.read(Path::new(STATE)).unwrap();
    let mut session = disk.session();
    let begun = session.begin(intent("b", Operation::Update)).unwrap();
    session.sync().unwrap();
    session.record(Some(begun), vec![set("b", "b")]).unwrap();
    session.save().unwrap();
    assert_eq!(disk.read(Path::new(STATE)).unwrap(), before);
    assert!(disk.journals().is_empty());

    session.record(None, vec![set("b", "changed")]).unwrap();
    session.save().unwrap();
    assert_eq!(disk.session().stamp().serial, 3);
}

#[test]
fn a_replayed_journal_makes_saved_plans_stale() {
    let disk = applied(&["a"]);
    let before = disk.session().stamp();
    create(&mut disk.session(), "b", "b");
    assert_ne!(disk.session().stamp(), before);
    assert_eq!(disk.session().to_file().serial, before.serial + 1);
}

#[test]
fn a_pending_creation_ends_only_by_import_or_dismissal() {
    let disk = applied(&["a"]);
    for name in ["applied", "imported", "dismissed"] {
        leave_in_flight(&mut disk.session(), name, Operation::Create);
    }
    let mut session = disk.session();
    let failed_retry = session.begin(intent("applied", Operation::Create)).unwrap();
    session.record(Some(failed_retry), Vec::new()).unwrap();
    session.save().unwrap();

    let mut session = disk.session();
    assert_eq!(pending_names(&session), ["applied", "imported", "dismissed"]);
    create(&mut session, "applied", "x");
    let mut imported = session.state().clone();
    imported.apply(set("imported", "y"));
    session.rebase(imported).unwrap();
    assert_eq!(pending_names(&session), ["applied", "imported", "dismissed"]);
    session.imported(&addr("imported")).unwrap();
    session.dismiss(vec![session.pending()[1].id]).unwrap();
    session.save().unwrap();
    drop(session);
    assert_eq!(pending_names(&disk.session()), ["applied"]);

    write_as_peer(&disk, set("b", "b"));
    let mut session = disk.session();
    assert_eq!(pending_names(&session), ["applied"], "another tool's write must not drop it");
    session.dismiss(vec![session.pending()[0].id]).unwrap();
    session.save().unwrap();
    assert!(disk.session().pending().is_empty() && disk.journals().is_empty());
}

#[test]
fn an_import_ends_one_creation_of_two() {
    let disk = applied(&["a"]);
    leave_in_flight(&mut disk.session(), "b", Operation::Create);
    leave_in_flight(&mut disk.session(), "b", Operation::Create);
    let mut session = disk.session();
    session.record(None, vec![set("b", "b")]).unwrap();
    session.imported(&addr("b")).unwrap();
    assert_eq!(pending_names(&session), ["b"]);
}

#[test]
fn a_journal_does_not_continue_another_state_with_the_same_serial() {
    let disk = applied(&["a"]);
    create(&mut disk.session(), "b", "mine");
    let mut edited = StateFile::read(disk.read(Path::new(STATE)).unwrap(), "").unwrap();
    edited.state.apply(set("b", "theirs"));
    disk.put(STATE, &edited.write(Dialect::OpenTofu).unwrap());
    let session = disk.session();
    assert_eq!((ids(session.state()), session.foreign_journals().len()), (vec!["a".into(), "theirs".into()], 1));
}

#[test]
fn recovery_compares_whole_objects_at_any_address() {
    let with_size = |name, id: &str, size: u8| set(name, &format!(r#"{id}","size":"{size}"#));
    let disk = applied(&["a"]);
    let mut killed = disk.session();
    killed.record(None, vec![with_size("moved", "m", 1), with_size("alike", "none", 1), set("lost", "l")]).unwrap();
    killed.flush().unwrap();
    drop(killed);
    write_as_peer(&disk, with_size("elsewhere", "m", 1));
    write_as_peer(&disk, with_size("other", "none", 2));

    let mut session = disk.session();
    let name = session.foreign_journals()[0].name.clone();
    assert_eq!(session.recover_journal(&name).unwrap(), [addr("alike")]);
    assert_eq!(ids(session.state()), ["a", "m", "l", "none"]);
    assert_eq!(pending_names(&session), ["alike"]);
}

#[test]
fn an_older_object_with_the_same_id_is_not_taken_for_the_journals() {
    let disk = applied(&["a"]);
    let mut killed = disk.session();
    let begun = killed.begin(intent("twin", Operation::Create)).unwrap();
    killed.record(Some(begun), vec![set("twin", r#"a","name":"twin"#)]).unwrap();
    killed.flush().unwrap();
    drop(killed);
    write_as_peer(&disk, set("b", "b"));
    let mut session = disk.session();
    assert!(session.recover_journal(&session.foreign_journals()[0].name.clone()).unwrap().is_empty());
    assert_eq!(ids(session.state()), ["a", "b", "a"]);
}

#[test]
fn a_move_takes_along_what_is_set_aside_within_a_state_or_to_another() {
    let target = |name| Target::Instance(addr(name));
    let contents = |disk: &SimulatedDisk| -> Vec<String> {
        disk.session().foreign_journals().iter().flat_map(ForeignJournal::contents).collect()
    };
    let (disk, other) = (applied(&["old"]), SimulatedDisk::default());
    let mut killed = disk.session();
    create(&mut killed, "a", "a");
    leave_in_flight(&mut killed, "b", Operation::Create);
    drop(killed);
    write_as_peer(&disk, set("c", "c"));

    let mut session = disk.session();
    session.move_within(session.state().clone(), Move { from: &target("a"), to: &target("x") }).unwrap();
    session.save().unwrap();
    assert_eq!(contents(&disk), ["terraform_data.x was created", "terraform_data.b: create began"]);

    let (mut receiver, step) = (other.session(), Move { from: &target("x"), to: &target("y") });
    receiver.move_in(State::default(), step, &session).unwrap();
    receiver.save().unwrap();
    session.move_out(session.state().clone(), step).unwrap();
    session.save().unwrap();
    assert_eq!(contents(&other), ["terraform_data.y was created"]);
    assert_eq!(contents(&disk), ["terraform_data.b: create began"]);
}

#[test]
fn a_journal_with_nothing_new_is_cleared_without_a_word() {
    let disk = applied(&["a"]);
    create(&mut disk.session(), "b", "b");
    write_as_peer(&disk, set("b", "b"));
    let mut session = disk.session();
    session.save().unwrap();
    assert!(session.take_warnings().is_empty() && disk.journals().is_empty());
}

#[test]
fn a_push_keeps_the_pending_operations_and_sets_aside_a_journal_that_it_lacks() {
    let disk = applied(&["a"]);
    let pulled_before = disk.session().to_file();
    let mut killed = disk.session();
    create(&mut killed, "b", "b");
    leave_in_flight(&mut killed, "c", Operation::Create);
    drop(killed);
    disk.session().overwrite(StateFile { serial: 9, ..pulled_before }, false).unwrap();
    let session = disk.session();
    assert_eq!(pending_names(&session), ["c"]);
    assert_eq!(Vec::from_iter(session.foreign_journals()[0].contents()), ["terraform_data.b was created"]);
}

#[test]
fn pending_updates_and_deletions_end_when_a_refresh_shows_their_effect() {
    let disk = applied(&["updated", "deleted", "untouched"]);
    let mut session = disk.session();
    leave_in_flight(&mut session, "updated", Operation::Update);
    leave_in_flight(&mut session, "deleted", Operation::Delete);
    leave_in_flight(&mut session, "untouched", Operation::Delete);
    let mut session = disk.restarted(KILL).session();
    let mut refreshed = session.state().clone();
    refreshed.apply(set("updated", "new"));
    refreshed.remove_instance(&addr("deleted"));
    session.rebase(refreshed).unwrap();
    assert_eq!(pending_names(&session), ["untouched"]);
}

#[test]
fn a_foreign_journal_is_described_kept_and_recoverable() {
    let disk = applied(&["old"]);
    let mut killed = disk.session();
    killed.record(None, vec![set("old", "refreshed")]).unwrap();
    create(&mut killed, "free", "mine");
    create(&mut killed, "taken", "mine-too");
    leave_in_flight(&mut killed, "unanswered", Operation::Create);
    drop(killed);
    write_as_peer(&disk, set("taken", "theirs"));

    let mut session = disk.session();
    assert_eq!(ids(session.state()), ["old", "theirs"]);
    let journal = session.foreign_journals()[0].clone();
    let expected = [
        "terraform_data.free was created",
        "terraform_data.taken was created",
        "terraform_data.unanswered: create began",
    ];
    assert_eq!(Vec::from_iter(journal.contents()), expected);
    assert!(session.take_warnings()[0].detail.contains(&format!("-recover={}", journal.name)));
    create(&mut session, "later", "later");
    session.save().unwrap();
    assert_eq!(disk.journals().len(), 1);

    assert_eq!(disk.session().recover_journal(&journal.name).unwrap(), [addr("taken")]);
    let session = disk.session();
    assert_eq!(ids(session.state()), ["mine", "later", "old", "theirs"]);
    assert_eq!(pending_names(&session), ["unanswered", "taken"]);
    assert_eq!(session.pending()[1].intent.known, [("id".into(), "\"mine-too\"".to_owned())]);
    assert!(session.foreign_journals().is_empty());
}

#[test]
fn what_follows_damage_in_a_journal_is_set_aside() {
    let disk = applied(&["a"]);
    let mut killed = disk.session();
    for name in ["b", "c", "d"] {
        create(&mut killed, name, &format!("{name}-id"));
    }
    let (path, bytes) = disk.journals().pop().unwrap();
    disk.put(path, String::from_utf8(bytes).unwrap().replace("c-id", "c-ix").as_bytes());
    let mut session = disk.session();
    assert_eq!((ids(session.state()), pending_names(&session)), (vec!["a".into(), "b-id".into()], vec!["c".into()]));
    assert_eq!(Vec::from_iter(session.foreign_journals()[0].contents()), ["terraform_data.d was created"]);
    session.save().unwrap();
    assert_eq!(disk.session().foreign_journals().len(), 1);
}

#[test]
fn a_journal_of_a_newer_version_is_refused() {
    let disk = applied(&["a"]);
    create(&mut disk.session(), "b", "b");
    disk.put(&disk.journals()[0].0, b"orogen journal 2\n");
    assert!(matches!(disk.session_with(disk.options()), Err(Error::Version { .. })));
}

#[test]
fn an_empty_or_cut_state_points_to_its_backup_and_can_be_restored() {
    for keep in [0, 100] {
        let disk = applied(&["a", "b"]);
        disk.put(STATE, &disk.read(Path::new(STATE)).unwrap()[..keep]);
        let message = disk.session_with(disk.options()).err().unwrap().to_string();
        assert!(
            message.contains("terraform.tfstate.backup is intact") && message.contains("state restore 2"),
            "{message}"
        );
        let mut session = disk.session_with(Options { accept_damaged: true, ..disk.options() }).unwrap();
        assert_eq!(session.restore(2).unwrap(), 3);
        assert_eq!(ids(disk.session().state()), ["a", "b"]);
    }
}

#[test]
fn the_empty_file_of_a_killed_lock_is_no_damage() {
    let disk = applied(&["a", "b"]);
    disk.remove(Path::new(STATE)).unwrap();
    let _holder = disk.session();
    let after_kill = disk.restarted(KILL);
    assert!(!after_kill.session().exists());
    assert!(after_kill.read(Path::new(STATE)).is_err());
}

#[test]
fn the_history_is_bounded_and_holds_what_a_peer_wrote() {
    let disk = applied(&["a", "b", "c"]);
    write_as_peer(&disk, set("d", "d"));
    let mut session = disk.session_with(Options { history_length: 3, ..disk.options() }).unwrap();
    assert_eq!(session.restore(1).unwrap(), 5);
    assert_eq!(ids(session.state()), ["a"]);
    assert_eq!(Vec::from_iter(session.history().unwrap().iter().map(|entry| entry.serial)), [3, 4, 5]);
    assert!(matches!(session.restore(1), Err(Error::Refused(_))));
}

#[test]
fn only_a_successor_overwrites_without_force() {
    let disk = applied(&["a", "b"]);
    let current = disk.session().to_file();
    let older = StateFile { serial: 1, ..current.clone() };
    let unrelated = StateFile { lineage: "other".into(), serial: 9, ..current.clone() };
    let different = StateFile { state: State::default(), ..current.clone() };
    for file in [older, unrelated.clone(), different] {
        assert!(matches!(disk.session().overwrite(file, false), Err(Error::Refused(_))));
    }
    disk.session().overwrite(current.clone(), false).unwrap();
    assert_eq!(disk.session().to_file(), current);
    disk.session().overwrite(unrelated.clone(), true).unwrap();
    assert_eq!(disk.session().to_file(), unrelated);
}

#[test]
fn a_forced_overwrite_never_repeats_a_serial() {
    let disk = applied(&["a", "b"]);
    let current = disk.session().to_file();
    let older = StateFile { serial: 1, ..current.clone() };
    let different = StateFile { serial: 3, state: State::default(), ..current.clone() };
    let unrelated = StateFile { serial: 4, lineage: "other".into(), ..different.clone() };
    for (file, serial) in [(older, 3), (different, 4), (unrelated, 5)] {
        disk.session().overwrite(file.clone(), true).unwrap();
        assert_eq!(disk.session().to_file(), StateFile { serial, ..file });
    }
}
