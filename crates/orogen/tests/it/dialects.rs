//! A state that Terraform wrote gives its dialect to a fresh clone, and keeps its provider addresses in either.

use orogen_testkit::{Finished, Sandbox, require_providers};

use crate::configured;

const BACKEND: &str = "terraform {\n  backend \"local\" {\n    path = \"kept/state\"\n  }\n}\n";
const KEPT: &str = "resource \"random_id\" \"kept\" { byte_length = 2 }\n";
const GONE: &str = "resource \"random_id\" \"gone\" { byte_length = 2 }\nresource \"time_static\" \"gone\" {}\n";

fn run_in(dialect: &str, sandbox: &Sandbox, args: &[&str]) -> Finished {
    Finished::of(sandbox.tool(args).env("OROGEN_DIALECT", dialect)).succeeds()
}

/// A directory with nothing of `init`, whose state was written in Terraform's dialect after `prepare`.
fn fresh_clone(settings: &str, prepare: &[&str]) -> Option<Sandbox> {
    if !require_providers(&["random", "time"]) {
        return None;
    }
    let sandbox = configured(KEPT);
    sandbox.write("settings.tf", settings).write("gone.tf", GONE);
    for args in [&["init"], prepare, &["apply", "-auto-approve"]] {
        run_in("terraform", &sandbox, args);
    }
    std::fs::remove_dir_all(sandbox.path(".terraform")).unwrap();
    std::fs::remove_file(sandbox.path(".terraform.lock.hcl")).unwrap();
    Some(sandbox)
}

#[track_caller]
fn assert_only_terraforms(text: &str) {
    assert!(text.contains("registry.terraform.io") && !text.contains("registry.opentofu.org"), "{text}");
}

#[test]
fn init_takes_the_dialect_from_the_state_wherever_it_is() {
    let encrypted = r#"terraform {
      encryption {
        key_provider "pbkdf2" "k" {
          passphrase = "correct horse battery staple"
          iterations = 200000
        }
        method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
        state { method = method.aes_gcm.m }
      }
    }"#;
    let too_new_for_opentofu = format!("{BACKEND}language {{\n  compatible_with {{ opentofu = \">= 99\" }}\n}}");
    let places: [(&str, &[&str]); 4] = [
        (BACKEND, &["version"]),
        (encrypted, &["version"]),
        (&too_new_for_opentofu, &["version"]),
        ("", &["workspace", "new", "other"]),
    ];
    for (settings, prepare) in places {
        let Some(sandbox) = fresh_clone(settings, prepare) else { return };
        sandbox.run(&["init"]).succeeds();
        assert_only_terraforms(&sandbox.read(".terraform.lock.hcl"));
    }
}

#[test]
fn an_edit_with_no_lock_file_reads_sources_as_the_state_does() {
    let Some(sandbox) = fresh_clone(BACKEND, &["version"]) else { return };
    let args = ["state", "replace-provider", "-auto-approve", "-state=kept/state", "hashicorp/time", "other/time"];
    sandbox.run(&args).succeeds();
    assert!(sandbox.read("kept/state").contains("registry.terraform.io/other/time"));
}

#[test]
fn the_other_dialect_keeps_the_addresses_and_destroys_orphans() {
    let Some(sandbox) = fresh_clone(BACKEND, &["version"]) else { return };
    run_in("opentofu", &sandbox, &["init"]);
    sandbox.run(&["show"]).succeeds().says("random_id.kept");
    sandbox.run(&["apply", "-auto-approve"]).succeeds().says("No changes");
    assert_only_terraforms(&sandbox.read("kept/state"));

    sandbox.write("gone.tf", "resource \"random_id\" \"new\" {\n count = 2\n byte_length = 2\n}\n");
    sandbox.run(&["import", "random_id.new[0]", "AAA"]).succeeds();
    assert_only_terraforms(&sandbox.read("kept/state"));
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["plan", "-out=plan"]).succeeds().says("1 to add, 0 to change, 2 to destroy");
    sandbox.run(&["apply", "plan"]).succeeds();
    assert_only_terraforms(&sandbox.read("kept/state"));
}

#[test]
fn an_orphan_from_opentofus_registry_does_not_change_the_dialect() {
    let Some(sandbox) = fresh_clone(BACKEND, &["version"]) else { return };
    run_in("terraform", &sandbox, &["init"]);
    sandbox
        .run(&["state", "replace-provider", "-auto-approve", "time", "registry.opentofu.org/hashicorp/time"])
        .succeeds();
    sandbox.write("gone.tf", "").run(&["init"]).succeeds();
    assert_only_terraforms(&sandbox.read(".terraform.lock.hcl"));
    sandbox.run(&["plan"]).succeeds().says("2 to destroy");
}

#[test]
fn a_state_that_terraform_has_emptied_keeps_its_dialect() {
    let Some(sandbox) = fresh_clone(BACKEND, &["version"]) else { return };
    run_in("terraform", &sandbox, &["init"]);
    run_in("terraform", &sandbox, &["destroy", "-auto-approve"]);
    std::fs::remove_dir_all(sandbox.path(".terraform")).unwrap();
    std::fs::remove_file(sandbox.path(".terraform.lock.hcl")).unwrap();
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    assert_only_terraforms(&sandbox.read("kept/state"));
}
