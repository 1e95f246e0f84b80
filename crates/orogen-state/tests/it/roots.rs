//! Several root modules in one process, none of them in its directory.

use std::fs;
use std::path::Path;

use orogen_host::Env;
use orogen_state::{
    Backup, Error, LocalPaths, LocalStore, LocalWorkspaces, LockRequest, Options, Result, Session, Workspaces,
};

use crate::support::{create, env_in, ids, lock};

fn root(parent: &Path, name: &str) -> Env {
    fs::create_dir(parent.join(name)).unwrap();
    env_in(parent.join(name)).with_vars([("USER", name), ("USERNAME", name)])
}

fn open(env: &Env, path: &str, lock: Option<&LockRequest>) -> Result<Session> {
    Session::open(Box::new(LocalStore::new(env, path, &Backup::Default)), Options::new(env), lock)
}

fn saved(env: &Env, path: &str, name: &str) -> Session {
    let mut session = open(env, path, Some(&lock())).unwrap();
    create(&mut session, name, name);
    session.save().unwrap();
    session
}

fn names_in(dir: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn one_name_in_two_roots_is_two_states() {
    let dir = tempfile::tempdir().unwrap();
    let roots = ["a", "b"].map(|name| (root(dir.path(), name), name));
    let sessions = roots.each_ref().map(|(env, name)| saved(env, "s", name));
    for ((env, name), session) in roots.iter().zip(sessions) {
        assert_eq!(session.location(), "s");
        assert_eq!(session.history().unwrap()[0].path.parent(), Some(Path::new(".orogen/s.runs")));
        session.close().unwrap();
        assert_eq!(ids(open(env, "s", None).unwrap().state()), [*name]);
    }
}

#[test]
fn two_roots_on_one_state_exclude_each_other_and_a_reader_releases_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let (owner, other) = (root(dir.path(), "owner"), root(dir.path(), "other"));
    let session = saved(&owner, "s", "a");
    assert_eq!(ids(open(&other, "../owner/s", None).unwrap().state()), ["a"]);
    // Each attempt opens the file and closes it again.
    for _ in 0..2 {
        let Err(Error::Locked(Some(holder))) = open(&other, "../owner/s", Some(&lock())) else {
            panic!("the state must be locked")
        };
        assert!(holder.who.starts_with("owner@") && holder.path == "s", "{holder}");
    }
    session.close().unwrap();
    open(&other, "../owner/s", Some(&lock())).unwrap();
}

/// OpenTofu and Terraform take this kind of lock. On Linux it conflicts with ours even within a process.
#[cfg(target_os = "linux")]
#[test]
fn the_lock_and_a_record_lock_exclude_each_other() {
    use rustix::fs::{FlockOperation, fcntl_lock};

    let dir = tempfile::tempdir().unwrap();
    let (owner, other) = (root(dir.path(), "owner"), root(dir.path(), "other"));
    let session = saved(&owner, "s", "a");
    open(&other, "../owner/s", None).unwrap().close().unwrap();
    let file = fs::File::options().write(true).open(owner.path("s")).unwrap();
    assert!(fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).is_err());
    session.close().unwrap();
    fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).unwrap();
    assert!(matches!(open(&owner, "s", Some(&lock())), Err(Error::Locked(_))));
}

/// Between its fork and its exec, a child has every open file of this process.
#[cfg(unix)]
#[test]
fn a_released_lock_is_free_while_another_root_starts_programs() {
    let dir = tempfile::tempdir().unwrap();
    let (owner, other) = (root(dir.path(), "owner"), root(dir.path(), "other"));
    saved(&owner, "s", "a").close().unwrap();
    std::thread::scope(|threads| {
        let starter = threads.spawn(|| (0..100).all(|_| other.command("true").status().unwrap().success()));
        while !starter.is_finished() {
            open(&owner, "s", Some(&lock())).unwrap().close().unwrap();
        }
        assert!(starter.join().unwrap());
    });
}

#[test]
fn a_result_that_cannot_be_saved_is_left_in_the_root_and_named_from_there() {
    let dir = tempfile::tempdir().unwrap();
    let env = env_in(&dir);
    let mut session = saved(&env, "s", "a");
    fs::write(env.path("s"), "someone else's").unwrap();
    create(&mut session, "b", "b");
    let message = session.save().unwrap_err().to_string();
    assert!(message.contains("is in errored.tfstate"), "{message}");
    assert_eq!(ids(open(&env, "errored.tfstate", None).unwrap().state()), ["a", "b"]);
}

#[test]
fn timestamped_backups_of_one_second_are_all_kept() {
    let dir = tempfile::tempdir().unwrap();
    let env = env_in(&dir);
    let workspaces = LocalWorkspaces::new(&env, LocalPaths { backup: Backup::Timestamped, ..LocalPaths::default() });
    for name in ["a", "b", "c", "d"] {
        let mut session = Session::open(workspaces.open("default").unwrap(), Options::new(&env), None).unwrap();
        create(&mut session, name, name);
        session.save().unwrap();
    }
    assert_eq!(names_in(dir.path()).iter().filter(|name| name.ends_with(".backup")).count(), 3);
}

#[test]
fn an_erased_state_and_a_deleted_workspace_leave_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let env = env_in(&dir);
    let store = LocalStore::new(&env, "s", &Backup::Off);
    let mut session =
        Session::open(Box::new(store), Options { history_length: 0, ..Options::new(&env) }, None).unwrap();
    create(&mut session, "a", "a");
    session.save().unwrap();
    assert_eq!(names_in(dir.path()), [".orogen", "s"]);
    LocalStore::erase(&env, Path::new("s")).unwrap();
    assert!(names_in(dir.path()).is_empty());

    let workspaces = LocalWorkspaces::new(&env, LocalPaths::default());
    workspaces.reserve("w").unwrap();
    workspaces.delete("w").unwrap();
    assert!(names_in(&env.path("terraform.tfstate.d")).is_empty());
}

#[test]
fn a_journal_continues_a_state_that_has_since_gained_a_byte_order_mark() {
    let dir = tempfile::tempdir().unwrap();
    let env = env_in(&dir);
    saved(&env, "s", "a").close().unwrap();
    let mut killed = open(&env, "s", None).unwrap();
    create(&mut killed, "b", "b");
    drop(killed);
    fs::write(env.path("s"), format!("\u{feff}{}", fs::read_to_string(env.path("s")).unwrap())).unwrap();
    assert_eq!(ids(open(&env, "s", None).unwrap().state()), ["a", "b"]);
}
