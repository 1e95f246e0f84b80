//! Each operation of a change fails in turn, in each way. No object is forgotten, and the next apply settles.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use orogen_fake::Fault;

use crate::model::Model;
use crate::rig::{Files, Rig, main_tf};

#[test]
fn no_failure_loses_an_object() {
    let mut rounds = 0;
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (old, new) = (Model::random(&mut random).files(), Model::random(&mut random).files());
        for fault in [Fault::Error, Fault::Partial, Fault::Die, Fault::DieAfter] {
            rounds += (0..)
                .take_while(|&turn| survives(&old, &new, turn, fault, &format!("seed {seed}, {fault:?} at {turn}")))
                .count();
        }
    }
    assert!(rounds > 100, "only {rounds} faults were injected");
}

/// False if the change has fewer operations than `turn`.
fn survives(old: &Files, new: &Files, turn: usize, fault: Fault, label: &str) -> bool {
    let mut rig = Rig::default();
    rig.apply(old);
    let (mut seen, struck) = (0, Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&struck);
    rig.world.script(move |call| {
        seen += usize::from(call.is_change());
        (call.is_change() && seen == turn + 1).then(|| flag.store(true, Ordering::SeqCst)).map(|()| fault)
    });
    let failed = rig.try_apply(new);
    if !struck.load(Ordering::SeqCst) {
        return false;
    }
    assert!(failed.diagnostics.has_errors(), "{label}");
    assert_eq!(failed.pending.is_empty(), matches!(fault, Fault::Error | Fault::Partial), "{label}");

    let stored = rig.stored_ids();
    for id in rig.real_ids().into_iter().filter(|id| !stored.contains(id)) {
        let is_named = failed.pending.iter().any(|intent| id.starts_with(intent.addr.name().as_str()));
        assert!(is_named, "{label}: {id} is neither in the state nor pending");
        rig.world.remove(&id);
    }
    rig.world.clear_scripts();
    rig.apply(new);
    assert_eq!(rig.stored_ids(), rig.real_ids(), "{label}");
    assert!(!rig.plan(new).has_changes(), "{label}");
    true
}

#[test]
fn a_value_that_a_refresh_leaves_unknown_is_null() {
    let (mut rig, files) = (Rig::default(), main_tf(r#"resource "fake_object" "a" { fault = "read:unknown" }"#));
    rig.apply(&files);
    let plan = rig.plan(&files);
    assert!(!plan.errored && !plan.has_changes());
}
