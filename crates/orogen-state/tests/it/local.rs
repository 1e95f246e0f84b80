//! The local store on the real file system.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use orogen_state::{
    Backup, Error, Ledger, LocalPaths, LocalStore, LocalWorkspaces, Options, Result, Session, StateFile, StateStore,
    Workspaces,
};

use crate::simulated_disk::{Data, Fault, KILL, STATE, SimulatedDisk, Survives};
use crate::support::{create, env_in, ids, lock};

/// Opens a state by its bare name, as the root module in its directory would.
fn open(path: &Path) -> Result<Session> {
    let env = env_in(path.parent().unwrap());
    let store = LocalStore::new(&env, path.file_name().unwrap(), &Backup::Default);
    Session::open(Box::new(store), Options { rescue_dirs: Vec::new(), ..Options::new(&env) }, Some(&lock()))
}

fn add(mut session: Session, name: &str) -> Session {
    create(&mut session, name, name);
    session.save().unwrap();
    session
}

fn ids_in(path: impl AsRef<Path>) -> Vec<String> {
    ids(&StateFile::read(fs::read(path).unwrap(), "").unwrap().state)
}

#[test]
fn locking_alone_leaves_no_file() {
    let dir = tempfile::tempdir().unwrap();
    let mut session = open(&dir.path().join("s")).unwrap();
    session.tick().unwrap();
    session.close().unwrap();
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn the_lock_holds_across_writes_and_reads() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("s");
    let session = add(add(open(&path).unwrap(), "a"), "b");
    assert_eq!(ids_in(&path), ["a", "b"]);
    assert!(matches!(open(&path), Err(Error::Locked(Some(holder))) if holder.operation == "test"));
    session.close().unwrap();
    open(&path).unwrap();
}

#[test]
fn a_tool_that_waits_with_the_file_open_sees_the_new_state() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("s");
    let session = add(open(&path).unwrap(), "a");
    let waiting = fs::File::open(&path).unwrap();
    add(session, "b");
    assert_eq!(std::io::read_to_string(waiting).unwrap(), fs::read_to_string(&path).unwrap());
}

#[test]
fn a_file_changed_behind_the_lock_is_not_overwritten() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("s");
    let mut session = add(open(&path).unwrap(), "a");
    fs::write(&path, "someone else's").unwrap();
    create(&mut session, "b", "b");
    assert!(session.save().is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "someone else's");
}

#[test]
fn a_state_can_be_written_elsewhere_than_it_was_read() {
    let dir = tempfile::tempdir().unwrap();
    let (source, out) = (dir.path().join("in"), dir.path().join("new/out"));
    add(open(&source).unwrap(), "a");
    let env = env_in(&dir);
    let workspaces = LocalWorkspaces::new(
        &env,
        LocalPaths { state: Some("in".into()), state_out: Some("new/out".into()), ..LocalPaths::default() },
    );
    let redirected = || Session::open(workspaces.open("default").unwrap(), Options::new(&env), Some(&lock())).unwrap();
    redirected().save().unwrap();
    assert_eq!(ids_in(&out), ["a"]);
    add(redirected(), "b");
    add(redirected(), "c");
    assert_eq!(
        [ids_in(source), ids_in(&out), ids_in(out.with_extension("backup"))],
        [vec!["a"], vec!["a", "c"], vec!["a", "b"]]
    );
}

#[test]
fn workspaces_stay_inside_their_directory() {
    let dir = tempfile::tempdir().unwrap();
    let workspaces =
        LocalWorkspaces::new(&env_in(&dir), LocalPaths { workspace_dir: Some("all".into()), ..LocalPaths::default() });
    for name in ["b", "a"] {
        workspaces.reserve(name).unwrap();
    }
    for name in ["", "..", "a/..", "default"] {
        assert!(workspaces.delete(name).is_err(), "{name}");
    }
    assert_eq!(workspaces.list().unwrap(), ["default", "a", "b"]);
}

#[cfg(unix)]
#[test]
fn new_files_are_private_and_a_link_stays_a_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let dir = tempfile::tempdir().unwrap();
    let link = dir.path().join("link");
    symlink("real", &link).unwrap();
    add(open(&link).unwrap(), "a");
    add(open(&link).unwrap(), "b");
    assert!(link.is_symlink());
    assert_eq!(ids_in(dir.path().join("real")), ["a", "b"]);
    let history = fs::read_dir(dir.path().join(".orogen/real.runs")).unwrap().map(|entry| entry.unwrap().path());
    for path in history.chain(["real", "link.backup"].map(|name| dir.path().join(name))) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[cfg(unix)]
#[test]
fn what_lies_beside_a_state_follows_its_mode() {
    use std::os::unix::fs::PermissionsExt;

    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("s");
    add(open(&path).unwrap(), "a");
    for (mode, name) in [(0o664, "b"), (0o600, "c")] {
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let mut session = add(open(&path).unwrap(), name);
        create(&mut session, "journalled", name);
        let runs = fs::read_dir(dir.path().join(".orogen/s.runs")).unwrap().map(|entry| entry.unwrap().path());
        for path in runs.chain(["s", "s.backup", ".s.lock.info"].map(|name| dir.path().join(name))) {
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, mode, "{path:?}");
        }
    }
}

#[test]
fn of_the_unlocked_writers_that_read_one_state_only_one_succeeds() {
    let dir = tempfile::tempdir().unwrap();
    let store = || LocalStore::new(&env_in(&dir), "s", &Backup::Off);
    for round in 0..20 {
        let read = store().read().unwrap().map(|stored| stored.revision);
        let write = |writer| store().write(format!("[{round},{writer}]").as_bytes(), read.as_ref()).is_ok();
        let succeeded = std::thread::scope(|threads| {
            let writers: Vec<_> = (0..4).map(|writer| threads.spawn(move || write(writer))).collect();
            writers.into_iter().map(|writer| usize::from(writer.join().unwrap())).sum::<usize>()
        });
        assert_eq!(succeeded, 1, "round {round}");
    }
}

/// On the simulated disk, since mounting takes privileges.
#[test]
fn a_mount_point_holds_the_old_state_or_the_new_whatever_fails() {
    let (long, short) = (br#"{"a":"a long one, a long one"}"#.as_slice(), br#"{"b":1}"#.as_slice());
    let store =
        |disk: &SimulatedDisk| LocalStore::on(Arc::new(disk.clone()), STATE.as_ref(), STATE.as_ref(), &Backup::Off);
    for (old, new) in [(long, short), (short, long)] {
        let initial = SimulatedDisk::default();
        let revision = store(&initial).write(old, None).unwrap();
        for fault in [Fault::Once, Fault::DiskFull, Fault::Death] {
            for at in 0.. {
                let disk = initial.restarted(KILL);
                disk.mount(STATE);
                disk.inject(at, fault);
                let saved = store(&disk).write(new, Some(&revision)).is_ok();
                for survives in [KILL, Survives { names: false, data: Data::Half }] {
                    let found = store(&disk.restarted(survives)).read().unwrap().unwrap().bytes;
                    assert!(found == new || (!saved && found == old), "{fault:?} at {at}, {survives:?}");
                }
                if !disk.has_failed() {
                    assert_eq!(disk.files(), [(STATE.into(), new.to_vec())]);
                    break;
                }
            }
        }
    }
}
