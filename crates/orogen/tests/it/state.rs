//! The state commands that the peers lack, and a lock shared with a peer.

use std::process::Child;

use orogen_testkit::{Finished, Sandbox, require_tool, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{configured, json};

const COUNTED: &str = "variable \"n\" {}\nresource \"terraform_data\" \"a\" { count = var.n }";

/// `second` waits in its provisioner until the file `release` exists.
const HELD: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "touch started; for i in $(seq 1200); do [ -e release ] && break; sleep 0.05; done"
  }
}
"#;

fn start_held(sandbox: &Sandbox) -> Child {
    let apply = sandbox.tool(&["apply", "-auto-approve"]).spawn().unwrap();
    wait_until("the provisioner runs", || sandbox.path("started").exists());
    apply
}

fn listed(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    sandbox.run(&[&["state", "list"], args].concat()).succeeds().stdout.lines().map(str::to_owned).collect()
}

#[test]
fn a_snapshot_from_the_history_mends_an_emptied_state() {
    let sandbox = configured(COUNTED);
    for n in ["-var=n=1", "-var=n=3"] {
        sandbox.run(&["apply", "-auto-approve", n]).succeeds();
    }
    sandbox.write("terraform.tfstate", "");
    sandbox.run(&["plan", "-var=n=3"]).exits(1).says("is empty");
    let history = sandbox.run(&["state", "history"]).succeeds().stdout;
    let rows: Vec<Vec<&str>> =
        history.lines().skip(1).map(|line| line.split_whitespace().step_by(2).collect()).collect();
    assert_eq!(rows, [["2", "3"], ["1", "1"]]);
    sandbox.run(&["state", "restore", "2"]).succeeds().says("as serial 3");
    sandbox.run(&["plan", "-var=n=3", "-detailed-exitcode"]).succeeds();
}

#[test]
fn objects_move_between_state_files() {
    let sandbox = configured(COUNTED);
    sandbox.run(&["apply", "-auto-approve", "-var=n=2"]).succeeds();
    sandbox.run(&["state", "mv", "-state-out=other", "terraform_data.a[1]", "terraform_data.b"]).succeeds();
    sandbox.run(&["state", "mv", "-state-out=other", "terraform_data.a[0]", "terraform_data.b"]).exits(1);
    sandbox
        .run(&["state", "mv", "-state-out=./terraform.tfstate", "terraform_data.a[0]", "terraform_data.c"])
        .succeeds();
    assert_eq!(
        [listed(&sandbox, &[]), listed(&sandbox, &["-state=other"])],
        [["terraform_data.c"], ["terraform_data.b"]]
    );
}

#[test]
fn a_peer_that_waits_for_the_lock_continues_from_our_result() {
    let Some(tofu) = require_tool("tofu") else { return };
    let sandbox = configured(HELD);
    let ours = start_held(&sandbox);
    sandbox.run(&["state", "lock-info"]).succeeds().says("OperationTypeApply");
    Finished::of(sandbox.command(&tofu).args(["plan", "-no-color"])).exits(1).says("OperationTypeApply");

    sandbox.write("more.tf", "resource \"terraform_data\" \"third\" {}");
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let theirs = sandbox
        .command(&tofu)
        .args(["apply", "-auto-approve", "-no-color", "-lock-timeout=60s"])
        .stdout(log)
        .spawn()
        .unwrap();
    wait_until("OpenTofu waits", || sandbox.read("log").contains("Acquiring state lock"));
    sandbox.write("release", "");
    for apply in [ours, theirs] {
        Finished::wait(apply).unwrap().succeeds();
    }
    assert!(sandbox.read("log").contains("1 added, 0 changed, 0 destroyed"));
    assert_eq!(listed(&sandbox, &[]).len(), 3);
    sandbox.run(&["state", "lock-info"]).succeeds().says("not locked");
}

#[test]
fn a_journal_that_a_peer_overtook_is_recovered_on_request() {
    let Some(tofu) = require_tool("tofu") else { return };
    let sandbox = configured(HELD);
    let mut killed = start_held(&sandbox);
    kill_process_group(Pid::from_child(&killed), Signal::KILL).unwrap();
    killed.wait().unwrap();
    sandbox.write("release", "").write("main.tf", "resource \"terraform_data\" \"theirs\" {}");
    Finished::of(sandbox.command(tofu).args(["apply", "-auto-approve"])).succeeds();

    sandbox.run(&["plan"]).succeeds().says("A journal was not replayed").says("terraform_data.first");
    let messages = sandbox.run(&["state", "pending", "-json"]).succeeds().stdout;
    let journal = messages.lines().map(json).find(|message| message["type"] == "foreign_journal").unwrap();
    sandbox.run(&["state", "pending", "-recover", journal["name"].as_str().unwrap()]).succeeds();
    assert!(listed(&sandbox, &[]).contains(&"terraform_data.first".to_owned()));
    sandbox.run(&["state", "pending", "-dismiss"]).succeeds();
    sandbox.run(&["state", "pending"]).succeeds().says("No operations are pending");
}
