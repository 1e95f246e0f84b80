//! What shortens the wait for slow providers: reading ahead, the longest chain first, `-by-instance` and limits.

use orogen_engine::Parallelism;
use orogen_fake::{Fault, Operation};

use crate::rig::{Rig, Trace, main_tf};

fn object(name: &str, body: &str) -> String {
    format!("resource \"fake_object\" \"{name}\" {{\nname = \"{name}\"\n{body}\n}}\n")
}

fn chain() -> String {
    object("a", "") + &object("b", "value = fake_object.a.id") + &object("c", "value = fake_object.b.id")
}

/// The reads and plans that planning `config` makes, in order.
fn calls_of_plan(rig: &Rig, config: &str) -> Vec<String> {
    rig.world.take_calls();
    assert!(!rig.plan(&main_tf(config)).has_changes());
    let calls = rig.world.take_calls().into_iter();
    let kinds = [Operation::Read, Operation::ReadData, Operation::Plan];
    calls.filter(|call| kinds.contains(&call.operation)).map(|call| call.to_string()).collect()
}

fn reads(calls: Vec<String>) -> Vec<String> {
    let mut reads: Vec<_> = calls.into_iter().filter(|call| call.starts_with("read ")).collect();
    reads.sort();
    reads
}

fn applied(config: &str) -> Rig {
    let mut rig = Rig::default();
    rig.apply(&main_tf(config));
    rig
}

#[test]
fn reading_ahead_reads_each_chosen_object_once() {
    let mut rig = applied(&chain());
    assert_eq!(reads(calls_of_plan(&rig, &chain())), ["read a", "read b", "read c"]);
    rig.options.targets = vec!["fake_object.b".parse().unwrap()];
    assert_eq!(reads(calls_of_plan(&rig, &chain())), ["read a", "read b"]);
    (rig.options.excludes, rig.options.targets) = (rig.options.targets.clone(), Vec::new());
    assert_eq!(reads(calls_of_plan(&rig, &chain())), ["read a"]);
    (rig.options.excludes, rig.options.minimal_refresh) = (Vec::new(), true);
    assert_eq!(reads(calls_of_plan(&rig, &chain())), [""; 0]);
}

#[test]
fn an_early_read_that_fails_is_repeated_in_order() {
    let config = chain() + &(0..20).map(|n| link("n", n, "fake_object.c.id")).collect::<String>();
    let rig = applied(&config);
    rig.world.fail_once(Operation::Read, "n19", Fault::Error);
    let calls = calls_of_plan(&rig, &config);
    assert_eq!(calls.iter().filter(|call| *call == "read n19").count(), 2);
    assert_eq!(calls[calls.len() - 2..], ["read n19", "plan n19"]);
}

#[test]
fn nothing_is_read_ahead_of_a_data_source_that_it_depends_on() {
    let tunnel = "data \"fake_lookup\" \"tunnel\" {\nname = \"tunnel\"\nvalue = fake_object.c.id\n}\n";
    let behind = object("x", "depends_on = [data.fake_lookup.tunnel]") + &object("y", "value = fake_object.x.id");
    let config = chain() + tunnel + &behind;
    let calls = calls_of_plan(&applied(&config), &config);
    assert_eq!(calls[calls.len() - 5..], ["readdata tunnel", "read x", "plan x", "read y", "plan y"]);
}

/// The block at a position in a chain, whose first reads `first`.
fn link(prefix: &str, position: usize, first: &str) -> String {
    let value = position.checked_sub(1).map_or(first.into(), |before| format!("fake_object.{prefix}{before}.id"));
    object(&format!("{prefix}{position}"), &format!("value = {value}"))
}

fn one_at_a_time() -> Rig {
    Rig { parallelism: Some(Parallelism { total: Some(1), ..Default::default() }), ..Rig::default() }
}

#[test]
fn the_longest_chain_starts_first_by_earlier_durations_if_there_are_any() {
    let links: String = (0..3).map(|n| link("m", n, "null")).collect();
    let files = main_tf(&(object("a", "") + &links + &object("z", "") + "resource \"fake_thing\" \"slow\" {}"));
    assert_eq!(one_at_a_time().apply(&files).trace.completed()[0], "create fake_object.m0");

    let durations = [("fake_object create".to_owned(), 1000), ("fake_thing create".to_owned(), 60_000)];
    let mut rig = Rig { durations: durations.into(), ..one_at_a_time() };
    assert_eq!(rig.apply(&files).trace.completed()[0], "create fake_thing.slow");
}

#[test]
fn by_instance_a_failure_skips_only_the_instances_that_read_it() {
    let config = r#"
        resource "fake_object" "a" {
          for_each = toset(["x", "y"])
          name     = each.key
        }
        resource "fake_object" "keyed" {
          for_each = toset(["x", "y"])
          value    = fake_object.a[each.key].id
        }
        resource "fake_object" "each" {
          for_each = fake_object.keyed
          value    = each.value.id
        }
        resource "fake_object" "whole" {
          for_each = toset(["x", "y"])
          value    = values(fake_object.a)[0].id
        }"#;
    let created = |by_instance| {
        let mut rig = Rig::default();
        rig.options.by_instance = by_instance;
        rig.world.fail_once(Operation::Create, "y", Fault::Error);
        rig.try_apply(&main_tf(config)).trace.completed().join(", ").replace("create fake_object.", "")
    };
    assert_eq!(created(false), r#"a["x"]"#);
    assert_eq!(created(true), r#"a["x"], keyed["x"], each["x"]"#);
}

fn most_at_once(trace: &Trace) -> i32 {
    let running = trace.0.iter().scan(0, |running, (ended, _)| {
        *running += if *ended { -1 } else { 1 };
        Some(*running)
    });
    running.max().unwrap()
}

#[test]
fn a_provider_keeps_to_its_own_limit_within_the_limit_in_all() {
    let most = |total, limit| {
        let parallelism = Parallelism { total, by_provider: [("fake".to_owned(), limit)].into() };
        let mut rig = Rig { parallelism: Some(parallelism), ..Rig::default() };
        most_at_once(&rig.apply(&main_tf(&object("a", "count = 60"))).trace)
    };
    assert_eq!(most(None, 1), 1);
    assert!(most(Some(2), 30) <= 2);
    assert!((11..=30).contains(&most(None, 30)));
}

#[test]
fn by_instance_trusts_no_key_that_a_loop_gives_or_that_is_ephemeral() {
    let config = r#"
        variable "index" { default = 1 }
        variable "passing" {
          default   = 1
          ephemeral = true
        }
        resource "fake_object" "a" {
          count = 2
          name  = "a${count.index}"
        }
        resource "fake_object" "looped" { value = join("", [for var in [{ index = 0 }] : fake_object.a[var.index].id]) }
        resource "fake_object" "passing" { password = fake_object.a[var.passing].id }
        resource "fake_object" "plain" { value = fake_object.a[var.index].id }"#;
    let mut rig = Rig::default();
    rig.options.by_instance = true;
    rig.world.fail_once(Operation::Create, "a0", Fault::Error);
    assert_eq!(
        rig.try_apply(&main_tf(config)).trace.completed(),
        ["create fake_object.a[1]", "create fake_object.plain"]
    );
}
