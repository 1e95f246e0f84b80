//! A seeded simulation of the whole state layer.
//!
//! Several machines and another tool work on one state, while the backend, the disks and the processes fail.
//! After every step, `oracle` checks the guarantee against what really exists.
//!
//! `OROGEN_SIMULATION_SEEDS=FIRST..END` chooses the seeds. A failure prints its seed and its steps.

mod apply;
mod cloud;
mod commands;
mod oracle;
mod peer;
mod troubles;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use world::World;

const USUAL_SEEDS: Range<u64> = 0..100;
const STEPS: usize = 50;

/// What the usual seeds must reach, for their passing to mean anything.
const MILESTONES: [&str; 14] = [
    "saved an apply",
    "failed to save",
    "killed",
    "lost a working directory",
    "forced the lock of a live run",
    "waited out an outage",
    "a peer wrote",
    "recovered a journal",
    "imported",
    "moved",
    "pushed",
    "migrated",
    "changed the key",
    "dropped the old key",
];

fn step(world: &mut World) {
    let machine = world.some_machine();
    if world.applies[machine].is_some() && fastrand::u8(..10) < 7 {
        return world.continue_apply(machine);
    }
    if world.is_quiet() && fastrand::u8(..4) > 0 {
        world.force_unlock();
    }
    match fastrand::u8(..100) {
        0..30 => world.start_apply(machine),
        30..44 => world.kill(machine),
        44..48 => world.force_unlock(),
        48..52 => world.lose_files(machine),
        52..60 => world.change_the_weather(),
        60..70 => world.write_as_peer(),
        70..77 => world.recover(machine),
        77..82 => world.settle_pending(machine),
        82..86 => world.move_object(machine),
        86..89 => world.push(machine),
        89..93 => world.migrate(machine),
        93..96 => world.change_key(),
        _ => world.finish_change_of_key(machine),
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("OROGEN_SIMULATION_SEEDS") else { return USUAL_SEEDS };
    let (first, end) = text.split_once("..").expect("OROGEN_SIMULATION_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn nothing_is_lost_tracked_twice_overwritten_or_left_in_the_clear() {
    let mut reached = BTreeMap::<&str, usize>::new();
    for seed in seeds() {
        fastrand::seed(seed);
        let mut world = World::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for _ in 0..STEPS {
                let logged = world.log.len();
                step(&mut world);
                if world.log.len() > logged {
                    world.check();
                }
            }
        }));
        if let Err(panic) = outcome {
            println!("seed {seed}:\n{}", world.log.join("\n"));
            resume_unwind(panic);
        }
        for milestone in MILESTONES {
            *reached.entry(milestone).or_default() += world.log.iter().filter(|line| line.contains(milestone)).count();
        }
    }
    println!("{reached:#?}");
    assert!(seeds() != USUAL_SEEDS || reached.values().all(|count| *count > 0));
}
