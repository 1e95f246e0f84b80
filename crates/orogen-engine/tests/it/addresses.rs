//! A plan names blocks by address. Apply holds each step to its address, and accounts for every step.

use orogen_engine::{Engine, Inputs, Inspector};
use orogen_plan::{BlockName, Plan, Silent, Step};
use orogen_state::MemoryLedger;
use orogen_syntax::Diagnostics;

use crate::rig::{Files, Rig, main_tf};

fn files() -> Files {
    let mut files = main_tf(
        r#"
        variable "v" { default = "v" }
        locals { l = var.v }
        provider "fake" {}
        import {
          for_each = toset([])
          to       = fake_object.a
          id       = each.key
        }
        action "fake_notify" "n" {
          config { value = "n" }
        }
        resource "fake_object" "b" { value = module.m[0].o }
        resource "fake_object" "a" { value = local.l }
        module "m" {
          source = "./m"
          count  = 2
        }
        output "o" { value = fake_object.b.value }
        check "c" {
          assert {
            condition     = var.v != ""
            error_message = "empty"
          }
        }
        "#,
    );
    let child = "resource \"fake_object\" \"a\" { value = \"inner\" }\noutput \"o\" { value = fake_object.a.value }";
    files.push(("m/main.tf".into(), child.into()));
    files
}

fn apply(rig: &mut Rig, files: &Files, plan: &Plan) -> Diagnostics {
    let mut ledger = MemoryLedger::new(rig.state.clone());
    let applied = rig.with_engine(files, |engine| Ok(engine.apply(plan, &Inputs::new(), &mut ledger, &mut Silent)));
    rig.state = ledger.into_state();
    applied.unwrap()
}

fn assert_applies(mut rig: Rig, plan: &Plan) {
    assert_eq!(apply(&mut rig, &files(), plan).to_string(), "");
    assert_eq!(rig.real_ids().len(), 4);
    assert!(!rig.plan(&files()).has_changes());
}

/// Gives every block index in the plan another number, and leaves its list of addresses alone.
fn renumber(plan: &mut Plan, new: impl Fn(u32) -> u32) {
    for step in &mut plan.steps.steps {
        if let Step::Evaluate(group) | Step::Put(_, group) | Step::Check(_, group) = step {
            group.node = new(group.node);
        }
    }
    plan.steps.expansions.iter_mut().for_each(|expansion| expansion.group.node = new(expansion.group.node));
}

#[test]
fn an_engine_can_be_shared_between_threads() {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<Engine>();
    is_shareable::<Inspector>();
}

#[test]
fn the_order_of_the_addresses_means_nothing() {
    let rig = Rig::default();
    let mut plan = rig.plan(&files());
    let addresses = plan.addresses.as_mut().unwrap();
    addresses.modules.reverse();
    addresses.blocks.reverse();
    addresses.blocks.iter_mut().for_each(|(module, _)| *module = 1 - *module);
    let last = addresses.blocks.len() as u32 - 1;
    renumber(&mut plan, |node| last - node);
    plan.steps.frames.iter_mut().for_each(|frame| frame.module = 1 - frame.module);
    assert_applies(rig, &plan);
}

#[test]
fn the_numbers_of_format_1_keep_their_meaning() {
    const FROZEN: [&str; 14] = [
        "1 fake_object.a",
        "1 output.o",
        "0 var.v",
        "0 local.l",
        "0 provider.fake",
        "0 import to fake_object.a",
        "0 fake_object.a",
        "0 fake_object.b",
        "0 action.fake_notify.n",
        "0 module.m",
        "0 module.m (all of it)",
        "0 module.m.o",
        "0 output.o",
        "0 check.c",
    ];
    let rig = Rig::default();
    let mut plan = rig.plan(&files());
    let blocks = plan.addresses.take().unwrap().blocks;
    renumber(&mut plan, |node| {
        let (module, name) = &blocks[node as usize];
        FROZEN.iter().position(|frozen| *frozen == format!("{module} {name}")).unwrap() as u32
    });
    assert_applies(rig, &plan);
}

#[test]
fn a_step_that_names_another_block_is_refused() {
    let mut rig = Rig::default();
    let mut plan = rig.plan(&files());
    let blocks = &mut plan.addresses.as_mut().unwrap().blocks;
    let first =
        blocks.iter().position(|(module, name)| *module == 0 && matches!(name, BlockName::Resource(_))).unwrap();
    blocks.swap(first, first + 1);
    let errors = apply(&mut rig, &files(), &plan).to_string();
    assert!(errors.contains("The step for fake_object.a names the block fake_object.b."), "{errors}");
    assert!(rig.real_ids().is_empty());
}

#[test]
fn a_block_that_is_not_declared_is_refused() {
    let mut rig = Rig::default();
    let plan = rig.plan(&main_tf(r#"resource "fake_object" "a" {}"#));
    let errors = apply(&mut rig, &main_tf(r#"resource "fake_object" "b" {}"#), &plan).to_string();
    assert!(errors.contains("The plan names fake_object.a, which its configuration does not declare."), "{errors}");
    assert!(rig.real_ids().is_empty());
}

#[test]
fn a_step_that_is_never_run_is_an_internal_error() {
    let (mut rig, files) = (Rig::default(), main_tf(r#"resource "fake_object" "a" {}"#));
    let mut plan = rig.plan(&files);
    let put = plan.steps.steps.iter().position(|step| matches!(step, Step::Put(..))).unwrap() as u32;
    plan.steps.edges.push((put, put));
    let errors = apply(&mut rig, &files, &plan).to_string();
    assert!(errors.starts_with(&format!("Internal error; Step {put} was not run")), "{errors}");
    assert!(rig.real_ids().is_empty());
}

#[test]
fn a_step_that_is_skipped_after_a_failure_is_not() {
    let files = main_tf(
        r#"
        resource "fake_object" "a" { fault = "create:error" }
        resource "fake_object" "b" { value = fake_object.a.id }
        "#,
    );
    let errors = Rig::default().try_apply(&files).diagnostics;
    assert_eq!(errors.iter().map(|error| error.address.as_deref()).collect::<Vec<_>>(), [Some("fake_object.a")]);
}
