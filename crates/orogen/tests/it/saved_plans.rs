//! A saved plan is applied only where it was made.

use orogen_testkit::{Finished, require_providers};

use crate::configured;

const ONE: &str = "resource \"terraform_data\" \"a\" {}\n";

#[test]
fn another_workspace_is_refused() {
    let sandbox = configured(ONE);
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    Finished::of(sandbox.tool(&["apply", "saved"]).env("TF_WORKSPACE", "other")).exits(1).says("another workspace");
    sandbox.run(&["apply", "saved"]).succeeds().says("1 added");
}

#[test]
fn another_backend_is_refused() {
    let sandbox = configured(ONE);
    sandbox.write("backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
    sandbox.run(&["init", "-backend-config=path=first.tfstate"]).succeeds();
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    sandbox.run(&["init", "-reconfigure", "-backend-config=path=second.tfstate"]).succeeds();
    sandbox.run(&["apply", "saved"]).exits(1).says("another backend");
}

#[test]
fn another_provider_version_is_refused_and_showing_needs_no_provider() {
    if !require_providers(&["null"]) {
        return;
    }
    let sandbox = configured("resource \"null_resource\" \"a\" {}\n");
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    sandbox.write(".terraform.lock.hcl", sandbox.read(".terraform.lock.hcl").replace("\"3.3.0\"", "\"3.2.0\""));
    sandbox.run(&["apply", "saved"]).exits(1).says("planned with 3.3.0, and 3.2.0 is locked");
    std::fs::remove_dir_all(sandbox.path(".terraform")).unwrap();
    sandbox.run(&["show", "saved"]).succeeds().says("null_resource.a will be created");
    sandbox.run(&["show", "-json", "saved"]).succeeds().says("\"null_resource.a\"");
}

#[cfg(unix)]
#[test]
fn the_file_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = configured(ONE);
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    assert_eq!(sandbox.path("saved").metadata().unwrap().permissions().mode() & 0o077, 0);
}
