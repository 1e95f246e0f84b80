//! What only Windows has: `cmd`, scripts as programs, names that ignore case, and files that are held open.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;

use orogen_testkit::Finished;

use crate::{OROGEN, configured};

fn running(arguments: &str) -> String {
    format!("resource \"terraform_data\" \"a\" {{\nprovisioner \"local-exec\" {{\n{arguments}\n}}\n}}\n")
}

#[test]
fn a_command_reaches_cmd_as_it_is_written() {
    let sandbox = configured(&running(
        r#"command = "\"my tools\\say.cmd\" \"two words\""
           working_dir = "sub"
           environment = { Greeting = "new" }"#,
    ));
    sandbox.write("sub/my tools/say.cmd", "@echo said %1 %GREETING%\r\n");
    let applied = Finished::of(sandbox.tool(&["apply", "-auto-approve"]).env("GREETING", "old"));
    applied.succeeds().says("said \"two words\" new");

    configured(&running("command = \"exit 3\"")).run(&["apply", "-auto-approve"]).exits(1).says("exit status 3");
}

#[test]
fn a_bare_name_finds_a_script_on_the_path_but_not_beside_the_configuration() {
    let sandbox = configured(&running("command = \"word\"\ninterpreter = [\"helper\"]"));
    sandbox.write("helper.cmd", "@echo beside %1\r\n").write("tools/helper.cmd", "@echo on the path %1\r\n");
    let path = std::env::join_paths([".".into(), sandbox.path("tools")]).unwrap();
    Finished::of(sandbox.tool(&["apply", "-auto-approve"]).env("PATH", path)).succeeds().says("on the path word");
}

/// As OpenTofu and Terraform hold it while they wait for the lock.
#[test]
fn a_state_that_is_open_elsewhere_is_still_written() {
    const SHARE_READ_AND_WRITE: u32 = 3;
    let sandbox = configured("variable \"n\" {}\nresource \"terraform_data\" \"a\" {\n  count = var.n\n}\n");
    let apply = |count: &str| sandbox.run(&["apply", "-auto-approve", "-var", count]).succeeds();
    apply("n=1");
    apply("n=2");
    let hold = |name| File::options().read(true).share_mode(SHARE_READ_AND_WRITE).open(sandbox.path(name)).unwrap();
    let held = [hold("terraform.tfstate"), hold("terraform.tfstate.backup")];
    apply("n=3");
    assert_eq!(held.map(|file| std::io::read_to_string(file).unwrap().matches("index_key").count()), [3, 2]);
}

/// They lock the whole file.
#[test]
fn the_lock_of_the_other_tools_is_respected() {
    let sandbox = configured("resource \"terraform_data\" \"a\" {}\n");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    let state = File::options().read(true).write(true).open(sandbox.path("terraform.tfstate")).unwrap();
    state.lock().unwrap();
    sandbox.run(&["plan"]).exits(1).says("Error acquiring the state lock");
}

#[test]
fn a_workspace_cannot_name_a_drive_a_device_or_another_workspace() {
    let sandbox = configured("");
    for name in ["C:other", "nul", "prod."] {
        sandbox.run(&["workspace", "new", name]).exits(1).says("cannot be the name");
    }
    sandbox.run(&["workspace", "new", "Prod"]).succeeds();
    sandbox.run(&["workspace", "new", "PROD"]).exits(1).says("other capital letters");
    Finished::of(sandbox.tool(&["state", "list"]).env("TF_WORKSPACE", "prod")).exits(1).says("other capital letters");
}

#[test]
fn a_unit_takes_a_file_url_and_a_hook_keeps_its_quotes() {
    let sandbox = orogen_testkit::Sandbox::new(OROGEN);
    let source = orogen_host::with_slashes(sandbox.path("module"));
    let hook = r#"before_hook "say" {
      commands = ["plan"]
      execute  = ["cmd.exe", "/c", "echo said \"a b\""]
    }"#;
    sandbox.write("module/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    sandbox.write("unit/terragrunt.hcl", format!("terraform {{\nsource = \"file:///{source}\"\n{hook}\n}}\n"));
    sandbox.run(&["init", "-root=.\\unit\\"]).succeeds();
    sandbox.run(&["plan", "-root=.\\unit\\"]).succeeds().says("said \"a b\"").says("1 to add");
}

#[test]
fn roots_have_the_same_names_however_the_directory_is_spelt() {
    let sandbox = orogen_testkit::Sandbox::new(OROGEN);
    sandbox.copy_from(&orogen_testkit::cargo::workspace_root().join("examples/roots")).unwrap();
    let shouted = sandbox.dir().to_str().unwrap().to_uppercase();
    let run = |args: &[&str]| Finished::of(sandbox.tool(args).current_dir(&shouted)).succeeds();
    run(&["init", "-all"]);
    run(&["apply", "-all", "-auto-approve"]);
    run(&["plan", "-all", "-summary", "-var", "cidr=10.1.0.0/16"]).says("Root dns: 0 to add, 1 to change");
}
