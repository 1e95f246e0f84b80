//! A whole life through the fake plugin, with a kill in the middle. It needs no other tool, so it runs on every system.

use std::fs::File;
use std::process::Child;

use orogen_testkit::servers::http_state;
use orogen_testkit::{Finished, Sandbox, wait_until};

use crate::{OROGEN, configured};

const CONFIG: &str = r#"
variable "fault" {
  type    = string
  default = null
}
resource "fake_object" "before" {
  name = "before"
  provisioner "local-exec" {
    command = "echo ${self.name}> made.txt"
  }
}
resource "fake_object" "slow" {
  name       = "slow"
  fault      = var.fault
  depends_on = [fake_object.before]
}
"#;

fn initialised(backend: &str) -> Sandbox {
    let sandbox = configured(CONFIG);
    sandbox.write("backend.tf", backend).write("alive", "").offer_fake_provider(OROGEN.as_ref());
    sandbox.run(&["init"]).succeeds();
    sandbox
}

/// An apply of a saved plan that has made one object, and waits for ever for the other.
fn stalled_apply(sandbox: &Sandbox) -> Child {
    sandbox.run(&["plan", "-var=fault=create:hang", "-out=saved"]).succeeds().says("2 to add");
    sandbox.write("calls", "");
    let mut apply = sandbox.tool(&["apply", "saved"]);
    let apply = apply.envs([("FAKE_LOG", "calls"), ("FAKE_ALIVE", "alive")]).spawn().unwrap();
    wait_until("the second creation starts", || sandbox.read("calls").matches("ApplyResourceChange").count() == 2);
    apply
}

/// Kills the command alone, and not its group.
fn kill(sandbox: &Sandbox, mut apply: Child) {
    let plugin_has_ended = || File::open(sandbox.path("alive")).unwrap().try_lock().is_ok();
    assert!(!plugin_has_ended());
    apply.kill().unwrap();
    wait_until("the plugin has ended", plugin_has_ended);
    Finished::wait(apply).unwrap();
}

fn recover(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("made.txt").trim_end(), "before");
    assert_eq!(sandbox.run(&["state", "list"]).succeeds().stdout, "fake_object.before\n");
    sandbox.run(&["plan"]).succeeds().says("Interrupted operations").says("to = fake_object.slow").says("1 to add");
    sandbox.run(&["apply", "-refresh-only", "-auto-approve"]).succeeds();
    sandbox.run(&["state", "pending", "-dismiss", "fake_object.slow"]).succeeds();
    sandbox.run(&["apply", "-auto-approve"]).succeeds().says("1 added");
    assert!(!sandbox.run(&["plan", "-detailed-exitcode"]).succeeds().text().contains("Interrupted"));

    let objects = || sandbox.path("fake-world").read_dir().unwrap().count();
    assert_eq!(objects(), 2);
    sandbox.run(&["destroy", "-auto-approve"]).succeeds().says("2 destroyed");
    assert_eq!(objects(), 0);
}

#[test]
fn a_killed_apply_on_a_local_state_is_recovered() {
    let sandbox = initialised("");
    let apply = stalled_apply(&sandbox);
    sandbox.run(&["plan"]).exits(1).says("Error acquiring the state lock");
    sandbox.run(&["plan", "-lock=false"]).succeeds();
    kill(&sandbox, apply);
    recover(&sandbox);
}

#[test]
fn a_killed_apply_on_a_remote_state_is_recovered() {
    let server = http_state(None);
    let settings = format!("address = \"{}/state\"\nusername = \"user\"\npassword = \"s3cret\"", server.url);
    let sandbox = initialised(&format!("terraform {{\nbackend \"http\" {{\n{settings}\n}}\n}}\n"));
    kill(&sandbox, stalled_apply(&sandbox));
    recover(&sandbox);
}
