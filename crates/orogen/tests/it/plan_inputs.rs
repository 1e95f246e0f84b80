//! No variable is passed over in silence, and no file with secrets is left open to others.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use orogen_testkit::{Finished, Sandbox};

use crate::configured;

const CONFIG: &str =
    "variable \"v\" { default = \"the-default\" }\nresource \"terraform_data\" \"a\" { input = var.v }\n";

fn latin1() -> &'static OsStr {
    OsStr::from_bytes(b"p\xe4sswort")
}

#[test]
fn a_variable_that_is_not_utf8_is_refused_where_it_would_be_used() {
    let sandbox = configured(CONFIG);
    let refused = Finished::of(sandbox.tool(&["plan"]).env("TF_VAR_v", latin1())).exits(1).says("TF_VAR_v");
    assert!(!refused.text().contains("sswort"));
    Finished::of(sandbox.tool(&["plan", "-var=v=typed"]).env("TF_VAR_v", latin1())).succeeds();
    Finished::of(sandbox.tool(&["plan"]).env("TF_VAR_undeclared", latin1()).env("UNRELATED", latin1())).succeeds();
}

#[test]
fn a_setting_that_is_not_utf8_is_refused_and_not_quoted() {
    let sandbox = configured(CONFIG);
    for name in ["TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION", "OROGEN_DIALECT"] {
        let refused = Finished::of(sandbox.tool(&["plan"]).env(name, latin1())).exits(1).says(name).says("UTF-8");
        assert!(!refused.text().contains("sswort"));
    }
    let refused = Finished::of(sandbox.tool(&["plan", "-var"]).arg(latin1())).exits(1).says("Argument 3");
    assert!(!refused.text().contains("sswort"));
    sandbox.write("backend.tf", "terraform {\n  backend \"pg\" {}\n}\n");
    Finished::of(sandbox.tool(&["init"]).env("PG_CONN_STR", latin1())).exits(1).says("PG_CONN_STR is not valid");
}

#[test]
fn terraforms_dialect_warns_before_it_applies_the_plans_value() {
    let sandbox =
        configured("variable \"v\" {\n  type = number\n  sensitive = true\n}\nresource \"terraform_data\" \"a\" {}\n");
    let run = |args: &[&str]| Finished::of(sandbox.tool(args).env("OROGEN_DIALECT", "terraform"));
    sandbox.write("terraform.tfvars", "v = 271828\n");
    run(&["plan", "-out=saved"]).succeeds();
    sandbox.write("terraform.tfvars", "v = \"hunter2\"\n");
    run(&["apply", "-var=v=1", "saved"]).exits(1).says("Mismatch");
    let text = run(&["apply", "saved"]).succeeds().says("terraform.tfvars").text();
    assert!(text.find("Ignoring variable").unwrap() < text.find("Creating").unwrap(), "{text}");
    assert!(!text.contains("271828") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_value_for_a_variable_that_took_its_default_is_refused_if_a_change_rests_on_it() {
    let sandbox = configured(&format!("{CONFIG}variable \"idle\" {{ default = 1 }}\n"));
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    Finished::of(sandbox.tool(&["apply", "saved"]).env("TF_VAR_v", "new")).exits(1).says("Mismatch");
    Finished::of(sandbox.tool(&["apply", "saved"]).env("TF_VAR_idle", "2")).succeeds().says("Ignoring variable");
}

fn exposed(sandbox: &Sandbox, name: &str) {
    sandbox.write(name, "old");
    std::fs::set_permissions(sandbox.path(name), Permissions::from_mode(0o644)).unwrap();
}

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn files_with_secrets_are_private_also_over_existing_ones() {
    let sandbox = configured(CONFIG);
    ["saved", "json", "log"].iter().for_each(|name| exposed(&sandbox, name));
    let mut held = std::fs::File::open(sandbox.path("saved")).unwrap();
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    Finished::of(sandbox.tool(&["show", "-json-into=json", "saved"]).env("TF_LOG", "info").env("TF_LOG_PATH", "log"))
        .succeeds();
    assert_eq!(["saved", "json", "log"].map(|name| mode(&sandbox, name)), [0o600; 3]);
    assert!(sandbox.read("log").starts_with("old"));
    let mut seen = String::new();
    held.read_to_string(&mut seen).unwrap();
    assert_eq!(seen, "old");
}

#[test]
fn a_plan_is_saved_through_a_link() {
    let sandbox = configured(CONFIG);
    exposed(&sandbox, "target");
    std::os::unix::fs::symlink("target", sandbox.path("link")).unwrap();
    sandbox.run(&["plan", "-out=link"]).succeeds();
    assert_eq!(mode(&sandbox, "target"), 0o600);
    sandbox.run(&["show", "target"]).succeeds().says("terraform_data.a will be created");
}
