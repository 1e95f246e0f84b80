//! Whatever fails and whenever, every object that exists is in the state or named as pending.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use orogen_addr::DeposedKey;
use orogen_state::encryption::Cipher;
use orogen_state::{Intent, Ledger, Mutation, Operation, Options, Result, Session};

use crate::simulated_disk::{Data, Fault, KILL, SimulatedDisk, Survives};
use crate::support::{addr, create, encrypted, ids, intent, leave_in_flight, make_durable, pending_names, set};

const OLD: DeposedKey = DeposedKey(7);

/// The real objects, by ID, with the name of the resource of each.
#[derive(Clone, Default)]
struct World {
    objects: BTreeMap<&'static str, &'static str>,
    /// The objects whose creation the user was told of.
    reported: Vec<&'static str>,
    /// How long the journal was at each sync, and what could exist before the next.
    stages: Vec<(usize, BTreeMap<&'static str, &'static str>)>,
}

enum Step {
    Create(&'static str, &'static str),
    CreateBeforeDestroy(&'static str, &'static str),
    Delete(&'static str, Option<DeposedKey>, &'static str),
}

/// The steps of a wave run at the same time.
const WAVES: [&[Step]; 4] = [
    &[Step::Create("a", "a1"), Step::Create("b", "b1")],
    &[Step::CreateBeforeDestroy("a", "a2"), Step::Create("c", "c1")],
    &[Step::Delete("a", Some(OLD), "a1"), Step::Delete("b", None, "b1")],
    &[Step::Create("b", "b2")],
];

impl Step {
    fn intent(&self) -> Intent {
        match *self {
            Step::Create(name, _) | Step::CreateBeforeDestroy(name, _) => intent(name, Operation::Create),
            Step::Delete(name, deposed, _) => Intent { deposed, ..intent(name, Operation::Delete) },
        }
    }

    fn perform(&self, world: &mut World) -> Vec<Mutation> {
        match *self {
            Step::Create(name, id) => {
                world.objects.insert(id, name);
                vec![set(name, id)]
            }
            Step::CreateBeforeDestroy(name, id) => {
                world.objects.insert(id, name);
                vec![Mutation::Depose { addr: addr(name), key: OLD }, set(name, id)]
            }
            Step::Delete(name, deposed, id) => {
                world.objects.remove(id);
                vec![Mutation::Remove { addr: addr(name), deposed }]
            }
        }
    }
}

/// Uses the ledger as the engine does, and stops at its first error.
fn apply(session: &mut Session, disk: &SimulatedDisk, world: &mut World) -> Result<()> {
    session.begin_apply(true)?;
    for wave in WAVES {
        let begun: Vec<_> = wave.iter().map(|step| session.begin(step.intent()).unwrap()).collect();
        if let Err(error) = make_durable(session) {
            begun.into_iter().try_for_each(|id| session.record(Some(id), Vec::new()))?;
            return Err(error);
        }
        let synced = disk.journals().last().map_or(0, |(_, bytes)| bytes.len());
        for (step, id) in wave.iter().zip(begun) {
            session.record(Some(id), step.perform(world))?;
        }
        world.stages.push((synced, world.objects.clone()));
        session.flush()?;
        world.reported.extend(world.objects.keys().filter(|id| **id != "u1"));
        session.tick()?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Past {
    Nothing,
    Applied,
    Killed,
}

fn starting_from(past: Past, options: &impl Fn(&SimulatedDisk) -> Options) -> (SimulatedDisk, World) {
    let (disk, mut world) = (SimulatedDisk::default(), World::default());
    let mut session = disk.session_with(options(&disk)).unwrap();
    if !matches!(past, Past::Nothing) {
        create(&mut session, "earlier", "e1");
        session.save().unwrap();
        world.objects.insert("e1", "earlier");
        world.reported.push("e1");
    }
    if matches!(past, Past::Killed) {
        create(&mut session, "journalled", "j1");
        leave_in_flight(&mut session, "unanswered", Operation::Create);
        world.objects.extend([("j1", "journalled"), ("u1", "unanswered")]);
        world.reported.push("j1");
    }
    drop(session);
    (disk.restarted(KILL), world)
}

fn assert_accounted_for(session: &Session, objects: &BTreeMap<&str, &str>, case: &str) {
    let (tracked, pending) = (ids(session.state()), pending_names(session));
    for (id, name) in objects {
        assert!(
            tracked.iter().any(|other| other == id) || pending.iter().any(|other| other == name),
            "{id} is lost: {case}"
        );
    }
}

fn fail_each_operation(past: Past, fault: Fault, snapshot_interval: Duration, cipher: &Cipher) {
    let options = |disk: &SimulatedDisk| Options {
        snapshot_interval,
        cipher: cipher.clone(),
        history_length: 1,
        ..disk.options()
    };
    let (initial, initial_world) = starting_from(past, &options);
    for at in 0.. {
        let (disk, mut world) = (initial.restarted(KILL), initial_world.clone());
        disk.inject(at, fault);
        let saved = disk.session_with(options(&disk)).is_ok_and(|mut session| {
            let _ = apply(&mut session, &disk, &mut world);
            session.save().is_ok()
        });
        for (names, data) in
            [false, true].into_iter().flat_map(|names| [Data::None, Data::Half, Data::All].map(|data| (names, data)))
        {
            let case = format!("{past:?}, {fault:?} at {at}, names kept: {names}, data kept: {data:?}");
            let restarted = disk.restarted(Survives { names, data });
            let mut session =
                restarted.session_with(options(&restarted)).unwrap_or_else(|error| panic!("{case}: {error}"));
            assert_accounted_for(&session, &world.objects, &case);
            // Only a power cut, or a sync that drops data, can take back a reported result.
            if saved || (fault == Fault::Death && names && data == Data::All) {
                let tracked = ids(session.state());
                let mut reported = world.reported.iter().filter(|id| world.objects.contains_key(**id));
                assert!(
                    reported.all(|id| tracked.iter().any(|other| other == id)),
                    "a reported object is only pending: {case}"
                );
            }
            if fault == Fault::Death {
                assert!(session.foreign_journals().is_empty(), "{case}");
                session.save().unwrap();
                let is_list =
                    |(path, _): &(PathBuf, _)| path.file_name().unwrap().to_str().unwrap().starts_with("pending-");
                assert!(restarted.journals().iter().all(is_list), "{case}");
                assert_accounted_for(&restarted.session_with(options(&restarted)).unwrap(), &world.objects, &case);
            }
        }
        if !disk.has_failed() {
            assert!(saved && at > 20 && world.objects.contains_key("b2"), "the run without a fault must complete");
            return;
        }
    }
}

#[test]
fn any_operation_may_fail() {
    for past in [Past::Nothing, Past::Applied, Past::Killed] {
        for fault in [Fault::Once, Fault::DiskFull, Fault::Death] {
            fail_each_operation(past, fault, Duration::MAX, &Cipher::default());
        }
    }
}

#[test]
fn any_operation_may_fail_with_a_snapshot_after_every_wave() {
    for past in [Past::Nothing, Past::Killed] {
        for fault in [Fault::Once, Fault::DiskFull, Fault::Death] {
            fail_each_operation(past, fault, Duration::ZERO, &Cipher::default());
        }
    }
}

#[test]
fn any_operation_may_fail_under_encryption() {
    fail_each_operation(Past::Applied, Fault::Death, Duration::MAX, &encrypted());
}

#[test]
fn the_journal_may_be_cut_at_any_byte() {
    let (disk, mut world) = starting_from(Past::Applied, &SimulatedDisk::options);
    world.stages.push((0, world.objects.clone()));
    apply(&mut disk.session(), &disk, &mut world).unwrap();
    let (path, journal) = disk.journals().pop().unwrap();
    for length in 0..=journal.len() {
        let cut = disk.restarted(KILL);
        cut.put(&path, &journal[..length]);
        // A journal that ends here was never synced further, so no later wave can have begun.
        let (_, objects) = world.stages.iter().rfind(|(synced, _)| *synced <= length).unwrap();
        let session = cut.session();
        assert_accounted_for(&session, objects, &format!("cut at {length}"));
        assert!(session.foreign_journals().is_empty());
        if length == journal.len() {
            assert_eq!(ids(session.state()), ["a2", "b2", "c1", "e1"]);
            assert!(session.pending().is_empty());
        }
    }
}
