//! What a killed `test` leaves, and how it is cleaned up.

use orogen_testkit::{Sandbox, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{configured, json};

const CONFIG: &str = r#"
resource "terraform_data" "made" {
  input = "hush-hush"
  provisioner "local-exec" {
    when    = destroy
    command = "touch destroyed"
  }
}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.made]
  provisioner "local-exec" { command = "test -e creating || { touch creating; exec sleep 60; }" }
}"#;

const ENCRYPTION: &str = r#"
variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
  }
}"#;

const PASSPHRASE: &str = "-var=passphrase=correct horse battery staple";

fn kill_a_test(sandbox: &Sandbox) {
    let mut test = sandbox.tool(&["test"]).spawn().unwrap();
    wait_until("the slow object is being made", || sandbox.path("creating").exists());
    kill_process_group(Pid::from_child(&test), Signal::KILL).unwrap();
    test.wait().unwrap();
}

fn files_that_hold(sandbox: &Sandbox, text: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(sandbox.dir()).into_iter().flatten();
    let holding = entries.filter(|entry| std::fs::read_to_string(entry.path()).is_ok_and(|all| all.contains(text)));
    holding.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

#[test]
fn a_killed_test_is_named_by_the_next_and_can_be_destroyed() {
    let sandbox = configured(CONFIG);
    kill_a_test(sandbox.write("a.tftest.hcl", "run \"a\" {}"));
    sandbox.run(&["state", "list", "-state=errored_test.tfstate"]).succeeds().says("terraform_data.made");

    let next = sandbox.run(&["test"]).succeeds().says("An earlier test left objects behind");
    next.says("- terraform_data.made").says("destroy -state=errored_test.tfstate");
    assert!(!sandbox.path("errored_test.2.tfstate").exists());

    std::fs::remove_file(sandbox.path("destroyed")).unwrap();
    sandbox.run(&["destroy", "-auto-approve", "-state=errored_test.tfstate"]).succeeds().says("2 destroyed");
    assert!(sandbox.path("destroyed").exists());
    assert!(!sandbox.run(&["test"]).succeeds().text().contains("earlier test"));
}

#[test]
fn a_test_that_cleans_up_leaves_no_file() {
    let sandbox =
        configured("resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"true\" }\n}");
    sandbox.write("a.tftest.hcl", "run \"a\" {}").run(&["test"]).succeeds();
    assert_eq!(std::fs::read_dir(sandbox.dir()).unwrap().count(), 2);
}

#[test]
fn the_record_is_encrypted_as_the_state_is() {
    let sandbox = configured(CONFIG);
    sandbox.write("encryption.tf", ENCRYPTION);
    sandbox.write("a.tftest.hcl", "variables { passphrase = \"correct horse battery staple\" }\nrun \"a\" {}");
    kill_a_test(&sandbox);
    assert_eq!(files_that_hold(&sandbox, "hush-hush"), ["main.tf"]);
    sandbox.run(&["test"]).succeeds().says("- terraform_data.made");
    assert!(sandbox.read("errored_test.tfstate").contains("encrypted_data"));
    assert_eq!(files_that_hold(&sandbox, "hush-hush"), ["main.tf"]);
}

#[test]
fn a_plain_record_is_encrypted_by_the_next_test_with_no_fallback() {
    let sandbox = configured(CONFIG);
    kill_a_test(sandbox.write("a.tftest.hcl", "run \"a\" {}"));
    assert_ne!(files_that_hold(&sandbox, "hush-hush"), ["main.tf"]);
    sandbox.write("encryption.tf", ENCRYPTION);
    sandbox.run(&["test", PASSPHRASE]).succeeds().says("- terraform_data.made");
    assert_eq!(files_that_hold(&sandbox, "hush-hush"), ["main.tf"]);
}

#[test]
fn what_failures_left_is_encrypted_once_the_state_is() {
    let sandbox = configured(CONFIG);
    kill_a_test(sandbox.write("a.tftest.hcl", "run \"a\" {}"));
    sandbox.run(&["apply", "-auto-approve", "-state=elsewhere/state"]).succeeds();
    let rescued = sandbox.read("elsewhere/state");
    std::fs::remove_dir_all(sandbox.path("elsewhere")).unwrap();
    sandbox.write("errored.tfstate", &rescued).write("encryption.tf", ENCRYPTION);
    sandbox.run(&["apply", "-auto-approve", PASSPHRASE]).succeeds();
    assert_eq!(files_that_hold(&sandbox, "hush-hush"), ["main.tf"]);
    assert_eq!(json(&sandbox.read("errored.tfstate"))["serial"], json(&rescued)["serial"]);
    sandbox.run(&["state", "list", "-state=errored_test.tfstate", PASSPHRASE]).succeeds().says("terraform_data.made");

    // A wrong passphrase must not lock the file away.
    sandbox.write("errored-2.tfstate", &rescued);
    sandbox.run(&["plan", "-var=passphrase=not the passphrase at all"]).exits(1);
    assert_eq!(sandbox.read("errored-2.tfstate"), rescued);
    sandbox.run(&["plan", PASSPHRASE]).succeeds();
    assert_eq!(files_that_hold(&sandbox, "hush-hush"), ["main.tf"]);
}
