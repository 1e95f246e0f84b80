//! Any change from one valid configuration to another is planned, applied in an allowed order, and settles.

use orogen_plan::{Action, Change, PlanMode};

use crate::model::Model;
use crate::rig::{Applied, Rig};

#[test]
fn every_valid_change_is_applied_as_planned_in_an_allowed_order() {
    check_changes(Model::random, false);
}

#[test]
fn by_instance_keeps_every_order_but_that_of_instances_which_are_not_read() {
    check_changes(Model::random_keyed, true);
}

fn check_changes(model: fn(&mut fastrand::Rng) -> Model, by_instance: bool) {
    let mut replacements = [0, 0];
    for seed in 0..120 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (old, new) = (model(&mut random), model(&mut random));
        let mut rig = Rig::default();
        rig.options.by_instance = by_instance;
        rig.apply(&old.files());
        let applied = rig.apply(&new.files());
        check_operations(&applied, seed);
        check_order(&applied, &old, &new, seed);
        assert_eq!(rig.stored_ids(), rig.real_ids(), "seed {seed}");
        assert!(!rig.plan(&new.files()).has_changes(), "seed {seed}");

        rig.options.mode = PlanMode::Destroy;
        check_order(&rig.apply(&new.files()), &new, &new, seed);
        assert!(rig.state.is_empty() && rig.real_ids().is_empty(), "seed {seed}");
        for change in applied.plan.changes.iter().filter(|change| change.action.is_replace()) {
            replacements[usize::from(change.action == Action::CreateThenDelete)] += 1;
        }
    }
    assert!(replacements.iter().all(|&count| count > 50), "the models are too tame: {replacements:?}");
}

fn put(change: &Change) -> String {
    format!("{} {}", if change.action == Action::Update { "update" } else { "create" }, change.addr)
}

fn delete(change: &Change) -> String {
    format!("delete {}", change.addr)
}

fn check_operations(applied: &Applied, seed: u64) {
    let mut done = applied.trace.completed();
    let mut planned = Vec::new();
    for change in &applied.plan.changes {
        assert_eq!(change.causes.is_empty(), change.action == Action::NoOp, "seed {seed}: {}", change.addr);
        // An update to an unknown value needs no call if the value turns out as it was.
        let is_moot = change.action == Action::Update
            && !change.after.get("value").unwrap().is_known()
            && !done.contains(&&*put(change));
        planned.extend((change.action.puts() && !is_moot).then(|| put(change)));
        planned.extend(change.action.deletes().then(|| delete(change)));
    }
    planned.sort();
    done.sort();
    assert_eq!(done, planned, "seed {seed}");
}

/// The rules, stated on the models and with no help from the plan's edges.
fn check_order(applied: &Applied, old: &Model, new: &Model, seed: u64) {
    let require = |first: String, second: String| {
        assert!(
            applied.trace.allows(&first, &second),
            "seed {seed}: {first} must end before {second}\n{:#?}",
            applied.trace.0
        );
    };
    let around = |deleted: &Change, other: &Change| match deleted.action {
        Action::DeleteThenCreate => require(delete(deleted), put(other)),
        Action::CreateThenDelete => require(put(other), delete(deleted)),
        Action::Delete => {
            let (gone, made) = (delete(deleted), put(other));
            assert!(
                applied.trace.allows(&gone, &made) || applied.trace.allows(&made, &gone),
                "seed {seed}: {gone} overlaps {made}"
            );
        }
        _ => {}
    };
    let block = |change: &Change| change.addr.name()[1..].parse().unwrap();
    for a in &applied.plan.changes {
        around(a, a);
        for b in &applied.plan.changes {
            let (ours, theirs) = (a.addr.module(), b.addr.module());
            if !ours.is_root() && !theirs.is_root() && ours != theirs {
                continue;
            }
            if new.waits((block(a), &a.addr.key), (block(b), &b.addr.key)) {
                require(put(b), put(a));
            }
            if old.depends(block(a), block(b)) && !a.before.is_null() {
                require(delete(a), delete(b));
                around(a, b);
                around(b, a);
            }
        }
    }
}
