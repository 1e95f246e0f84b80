//! The files that a plan read are checked before its first change.

use std::io::Write;
use std::process::Stdio;

use orogen_testkit::{Finished, Sandbox, require_providers, wait_until};

use crate::configured;

const REFUSAL: &str = "A file has changed since the plan";

/// A saved plan that replaces an object whose input is `expression`.
fn replacing(expression: &str) -> Sandbox {
    let sandbox = configured(&format!(
        "variable \"secret\" {{\n  default = \"data/a.txt\"\n  sensitive = true\n}}\n\
         locals {{ constant = file(\"data/a.txt\") }}\n\
         resource \"terraform_data\" \"other\" {{}}\n\
         resource \"terraform_data\" \"a\" {{ input = {expression} }}\n"
    ));
    sandbox.write("data/a.txt", "first").write("data/outer.tpl", "${file(\"data/a.txt\")}");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    sandbox.run(&["plan", "-out=saved", "-replace=terraform_data.a", "-replace=terraform_data.other"]).succeeds();
    sandbox
}

fn is_refused(sandbox: &Sandbox) -> Finished {
    let state = sandbox.run(&["state", "pull"]).succeeds().stdout;
    let refused = sandbox.run(&["apply", "saved"]).exits(1).says(REFUSAL);
    assert_eq!(sandbox.run(&["state", "pull"]).succeeds().stdout, state);
    refused
}

#[test]
fn an_edit_or_a_removal_is_refused_until_it_is_undone() {
    let functions = [
        "file",
        "filebase64",
        "filemd5",
        "filesha1",
        "filesha256",
        "filesha512",
        "filebase64sha256",
        "filebase64sha512",
    ];
    let others = [
        "local.constant",
        r#"templatefile("data/a.txt", {})"#,
        r#"templatefile("data/outer.tpl", { hidden = var.secret })"#,
        r#""${file("data/a.txt")}${terraform_data.other.id}""#,
        r#"try(file(abspath("data/a.txt")), "")"#,
    ];
    let calls = functions.map(|name| format!("{name}(\"data/a.txt\")"));
    for expression in calls.iter().map(String::as_str).chain(others) {
        let sandbox = replacing(expression);
        is_refused(sandbox.write("data/a.txt", "other"));
        std::fs::remove_file(sandbox.path("data/a.txt")).unwrap();
        is_refused(&sandbox).says("gone");
        sandbox.write("data/a.txt", "first").run(&["apply", "saved"]).succeeds().says("2 added");
    }
}

#[test]
fn a_new_file_matters_only_to_what_looked_for_it() {
    for expression in [r#"fileexists("data/b.txt")"#, r#"fileset("data", "*.txt")"#, r#"try(file("data/b.txt"), "")"#] {
        let sandbox = replacing(expression);
        is_refused(sandbox.write("data/b.txt", ""));
        std::fs::rename(sandbox.path("data/b.txt"), sandbox.path("data/b.md")).unwrap();
        sandbox.write("data/a.txt", "other").run(&["apply", "saved"]).succeeds();
    }
}

#[test]
fn a_sensitive_path_is_not_shown() {
    let refused = is_refused(replacing("file(var.secret)").write("data/a.txt", "other"));
    assert!(!refused.text().contains("a.txt"), "{}", refused.text());
}

#[test]
fn modules_and_provisioners_are_covered() {
    let sandbox = configured("module \"m\" {\n  source = \"./m\"\n  count = 2\n}\n");
    sandbox.write("m/keys/a", "").write("m/script", "echo first").write(
        "m/main.tf",
        r#"resource "terraform_data" "a" {
          for_each = fileset(path.module, "keys/*")
          provisioner "local-exec" { command = file("${path.module}/script") }
        }"#,
    );
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    sandbox.write("m/keys/b", "").write("m/script", "echo other");
    sandbox.run(&["apply", "saved"]).exits(1).says("keys/*").says("m/script");
    assert!(!sandbox.run(&["state", "list"]).text().contains("module.m"));
}

#[test]
fn an_edit_during_the_wait_for_approval_is_refused() {
    let sandbox = replacing("file(\"data/a.txt\")");
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let mut command = sandbox.tool(&["apply", "-replace=terraform_data.a"]);
    let mut apply = command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    wait_until("the question is asked", || sandbox.read("log").contains("Enter a value:"));
    sandbox.write("data/a.txt", "other");
    apply.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    Finished::wait(apply).unwrap().exits(1);
    let log = sandbox.read("log");
    assert!(log.contains(REFUSAL) && !log.contains("Destroying"), "{log}");
}

#[test]
fn a_plan_moves_to_another_directory_with_its_files() {
    let sandbox = Sandbox::new(crate::OROGEN);
    let config = r#"resource "terraform_data" "a" {
      input = [file("own"), file("${path.cwd}/own"), file(abspath("../shared"))]
    }"#;
    let run = |top: &str, args: &[&str]| Finished::of(sandbox.tool(args).current_dir(sandbox.path(top).join("root")));
    for top in ["here", "there"] {
        sandbox.write(format!("{top}/root/main.tf"), config).write(format!("{top}/root/own"), "own");
        sandbox.write(format!("{top}/shared"), "shared");
    }
    run("here", &["plan", "-out=../../saved"]).succeeds();
    sandbox.write("there/shared", "other");
    run("there", &["apply", "../../saved"]).exits(1).says(REFUSAL);
    sandbox.write("there/shared", "shared").write("here/shared", "other").write("here/root/own", "other");
    run("there", &["apply", "../../saved"]).succeeds().says("1 added");
}

#[cfg(unix)]
#[test]
fn a_file_that_the_apply_writes_may_change() {
    let sandbox = configured(
        r#"resource "terraform_data" "writer" {
          provisioner "local-exec" { command = "printf new > made" }
        }
        resource "terraform_data" "reader" {
          input = "${terraform_data.writer.id} ${file("made")}"
          provisioner "local-exec" { command = "printf ${file("made")} > copy" }
        }"#,
    );
    sandbox.write("made", "old").run(&["apply", "-auto-approve"]).succeeds();
    assert_eq!(sandbox.read("copy"), "new");
}

#[test]
fn a_file_that_the_apply_has_no_use_for_may_change() {
    for flag in ["-destroy", "-replace=terraform_data.other"] {
        let sandbox = replacing("local.constant");
        sandbox.run(&["plan", "-out=saved", flag]).succeeds();
        std::fs::remove_file(sandbox.path("data/a.txt")).unwrap();
        sandbox.run(&["apply", "saved"]).succeeds();
    }
}

#[test]
fn a_providers_credentials_may_be_renewed_but_must_be_there() {
    if !require_providers(&["tls"]) {
        return;
    }
    let sandbox = configured(
        r#"locals { user = file("user") }
        provider "tls" {
          proxy {
            url      = "http://127.0.0.1:1"
            username = local.user
            password = file("token")
          }
        }
        resource "tls_private_key" "a" { algorithm = "ED25519" }"#,
    );
    sandbox.write("user", "planner").write("token", "first").run(&["init"]).succeeds();
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    std::fs::remove_file(sandbox.path("token")).unwrap();
    sandbox.run(&["apply", "saved"]).exits(1).says(REFUSAL);
    sandbox.write("user", "applier").write("token", "second").run(&["apply", "saved"]).succeeds();
}

#[test]
fn an_ephemeral_path_is_not_saved() {
    let sandbox = configured(
        r#"variable "key" { ephemeral = true }
        locals { keys = [file(var.key), [for path in split(",", var.key) : file(path)]] }
        resource "terraform_data" "a" {
          provisioner "local-exec" { command = "echo ${length(local.keys)}" }
        }"#,
    );
    sandbox.write("passing-name", "").run(&["plan", "-out=saved", "-var=key=passing-name"]).succeeds();
    assert!(!String::from_utf8_lossy(&std::fs::read(sandbox.path("saved")).unwrap()).contains("passing-name"));
}

#[test]
fn a_plan_is_not_saved_over_the_state() {
    let sandbox = crate::configured("resource \"terraform_data\" \"a\" {}\n");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    let state = sandbox.read("terraform.tfstate");
    sandbox.run(&["plan", "-out=./terraform.tfstate"]).exits(1).says("That file is the state");
    assert_eq!(sandbox.read("terraform.tfstate"), state);
}
