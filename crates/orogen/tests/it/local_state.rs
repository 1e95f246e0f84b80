//! A local state among other users, other writers and git, and with values at the limit of nesting.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use orogen_testkit::{Finished, require_tool};

use crate::{OROGEN, configured};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

#[test]
fn git_does_not_pick_up_the_history() {
    let Some(git) = require_tool("git") else { return };
    let sandbox = configured("resource \"terraform_data\" \"a\" {}");
    let untracked = || Finished::of(sandbox.command(&git).args(["status", "--porcelain"])).succeeds().stdout;
    Finished::of(sandbox.command(&git).args(["init", "-q"])).succeeds();
    sandbox.run(&APPLY).succeeds();
    assert!(!untracked().contains(".orogen"));

    fs::remove_file(sandbox.path(".orogen/.gitignore")).unwrap();
    assert!(untracked().contains(".orogen"));
    sandbox.run(&["plan"]).succeeds();
    assert!(!untracked().contains(".orogen"));
}

/// Only root can change user, so for anyone else the second user is the first.
#[test]
fn a_second_user_can_use_a_shared_state() {
    let sandbox = configured("variable \"n\" {}\nresource \"terraform_data\" \"a\" { count = var.n }");
    let open_up = |path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    open_up(sandbox.path(".."), 0o755);
    open_up(sandbox.path("."), 0o777);
    sandbox.run(&["apply", "-auto-approve", "-var=n=1"]).succeeds();
    open_up(sandbox.path("terraform.tfstate"), 0o666);
    fs::copy(OROGEN, sandbox.path("tool")).unwrap();
    for args in [&["output"][..], &["plan", "-var=n=2"], &["apply", "-auto-approve", "-var=n=2"]] {
        let mut command = sandbox.command("sh");
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534).env("HOME", sandbox.dir());
        }
        let finished = Finished::of(command.args(["-c", "exec ./tool \"$@\"", "sh"]).args(args)).succeeds();
        assert!(!finished.text().contains("not backed up") && !finished.text().contains("history"), "{finished:?}");
    }
    sandbox.run(&["plan", "-var=n=2", "-detailed-exitcode"]).succeeds();
}

#[test]
fn what_is_written_at_the_limit_of_nesting_is_read_back() {
    let deep = format!("{}1{}", "{a=[".repeat(250), "]}".repeat(250));
    let sandbox = configured(&format!(
        "locals {{ deep = {deep} }}\nresource \"terraform_data\" \"a\" {{ input = local.deep }}\n\
         output \"o\" {{ value = terraform_data.a.output }}"
    ));
    sandbox.write(
        "reader/main.tf",
        "data \"terraform_remote_state\" \"s\" {\n backend = \"local\"\n config = { path = \"../terraform.tfstate\" }\n}\n\
         output \"o\" { value = data.terraform_remote_state.s.outputs.o }",
    );
    let commands: [&[&str]; 9] = [
        &["plan", "-out=plan"],
        &["show", "-json", "plan"],
        &["apply", "plan"],
        &["plan", "-detailed-exitcode"],
        &["show", "-json"],
        &["output", "-json"],
        &["state", "history"],
        &["-chdir=reader", "apply", "-auto-approve"],
        &["-chdir=reader", "plan", "-detailed-exitcode"],
    ];
    for args in commands {
        sandbox.run(args).succeeds();
    }
    sandbox.write("a.tftest.hcl", "run \"a\" {}").run(&["test", "-verbose", "-json"]).says("\"test_state\":{");
    let more = "resource \"terraform_data\" \"b\" { input = terraform_data.a }";
    sandbox.write("more.tf", more).run(&APPLY).exits(1).says("500 levels");
}
