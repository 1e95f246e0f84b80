//! What a locked root refuses, and what it needs of its caller.

use std::path::PathBuf;

use orogen_plan::{Event, Observer, PlanMode, Silent};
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
fn the_observer_hears_of_the_end_before_the_state_is_saved() {
    struct Watcher {
        state: PathBuf,
        saved_at_the_end: Option<bool>,
    }
    impl Observer for Watcher {
        fn event(&mut self, _: Event<'_>) {
            assert_eq!(self.saved_at_the_end, None);
        }

        fn end(&mut self) {
            let state = std::fs::read_to_string(&self.state).unwrap_or_default();
            self.saved_at_the_end = Some(state.contains("terraform_data"));
        }
    }
    let sandbox = configured(ONE_OBJECT);
    let root = open(&Runtime::default(), env_of(&sandbox));
    let mut locked = root.lock(APPLY).unwrap();
    let mut watcher = Watcher { state: sandbox.path("terraform.tfstate"), saved_at_the_end: None };
    let planned = plan(&locked);
    locked.apply(&planned, &ApplyOptions::default(), &mut watcher).unwrap();
    assert_eq!(watcher.saved_at_the_end, Some(false));
    assert!(sandbox.read("terraform.tfstate").contains("terraform_data"));
}

#[cfg(unix)]
#[test]
fn a_plan_is_not_applied_in_a_directory_that_took_the_place_of_its_own() {
    let sandbox = configured(ONE_OBJECT);
    let root = open(&Runtime::default(), env_of(&sandbox));
    let mut locked = root.lock(APPLY).unwrap();
    let planned = plan(&locked);
    std::fs::rename(sandbox.dir(), sandbox.dir().with_file_name("earlier")).unwrap();
    sandbox.write("main.tf", ONE_OBJECT);
    assert!(refusal(&mut locked, &planned).contains("moved or replaced"));
    assert_eq!(sandbox.dir().read_dir().unwrap().count(), 1);
}

#[test]
fn a_workspace_that_was_just_selected_is_not_deleted() {
    let sandbox = configured(ONE_OBJECT);
    let root = open(&Runtime::default(), env_of(&sandbox));
    root.create_workspace("blue", None).unwrap();
    assert!(root.delete_workspace("blue", false).unwrap_err().to_string().contains("your active workspace"));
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
