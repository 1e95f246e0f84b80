//! What a locked root refuses, and what it needs of its caller.

use orogen_plan::{PlanMode, Silent};
use orogen_project::{ApplyOptions, Locked, PlanOptions, Planned, Purpose, Root, Runtime};

use crate::support::{configured, env_of, open};

const APPLY: Purpose = Purpose::Apply(PlanMode::Normal);
const ONE_OBJECT: &str = r#"resource "terraform_data" "a" {}"#;

fn plan(locked: &Locked) -> Planned {
    locked.plan(&PlanOptions::default(), &mut Silent).unwrap()
}

fn refusal(locked: &mut Locked, planned: &Planned) -> String {
    locked.apply(planned, &ApplyOptions::default(), &mut Silent).unwrap_err().to_string()
}

#[test]
fn a_root_and_its_lock_can_go_to_other_threads() {
    fn shared<T: Send + Sync>() {}
    fn sent<T: Send>() {}
    shared::<Runtime>();
    shared::<Root>();
    shared::<Planned>();
    sent::<Locked>();
}

#[test]
fn a_plan_is_applied_once_and_only_under_the_lock_that_made_it() {
    let (ours, theirs, runtime) = (configured(ONE_OBJECT), configured(ONE_OBJECT), Runtime::default());
    let (root, other_root) = (open(&runtime, env_of(&ours)), open(&runtime, env_of(&theirs)));
    let (mut locked, mut other) = (root.lock(APPLY).unwrap(), other_root.lock(APPLY).unwrap());
    let planned = plan(&locked);

    assert!(refusal(&mut other, &planned).contains("The plan is stale"));
    assert_eq!(other.state().instance_count(), 0);

    locked.apply(&planned, &ApplyOptions::default(), &mut Silent).unwrap();
    let state = ours.read("terraform.tfstate");
    assert!(refusal(&mut locked, &planned).contains("The plan is stale"));
    assert_eq!(ours.read("terraform.tfstate"), state);
}

#[test]
fn a_plan_with_errors_is_not_applied() {
    let failing = r#"
        variable "ready" { default = false }
        resource "terraform_data" "a" {}
        resource "terraform_data" "b" {
          lifecycle {
            precondition {
              condition     = var.ready
              error_message = "Not ready."
            }
          }
        }"#;
    let sandbox = configured(failing);
    let root = open(&Runtime::default(), env_of(&sandbox));
    let mut locked = root.lock(APPLY).unwrap();
    let mut planned = plan(&locked);
    assert!(refusal(&mut locked, &planned).contains("Not ready."));
    planned.diagnostics = Default::default();
    assert!(refusal(&mut locked, &planned).contains("Cannot apply incomplete plan"));
    assert_eq!(locked.state().instance_count(), 0);
}

#[test]
fn a_directory_with_no_configuration_never_plans_to_destroy_by_accident() {
    let sandbox = configured("");
    std::fs::remove_file(sandbox.path("main.tf")).unwrap();
    let root = open(&Runtime::default(), env_of(&sandbox));
    assert!(root.lock(APPLY).err().unwrap().to_string().contains("No configuration files"));
    let locked = root.lock(Purpose::Refresh).unwrap();
    let refusal = locked.plan(&PlanOptions::default(), &mut Silent).err().unwrap();
    assert!(refusal.to_string().contains("No configuration files"));
}

#[test]
fn deep_nesting_needs_no_deep_stack_of_the_caller() {
    let depth = orogen_syntax::MAX_NESTING - 10;
    let (opening, closing) = ("(".repeat(depth), ")".repeat(depth));
    let sandbox = configured(&format!(r#"output "deep" {{ value = {opening}"found"{closing} }}"#));
    let work = move || {
        let root = open(&Runtime::default(), env_of(&sandbox));
        assert!(root.validate(None).is_empty());
        let mut locked = root.lock(APPLY).unwrap();
        let planned = plan(&locked);
        locked.apply(&planned, &ApplyOptions::default(), &mut Silent).unwrap();
        assert_eq!(locked.state().outputs["deep"].value.as_str(), Some("found"));
    };
    // On a thread with the default stack.
    std::thread::spawn(work).join().unwrap();
}
