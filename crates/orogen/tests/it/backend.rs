//! The backend step of `init`, with the local backend.

use orogen_testkit::{Finished, Sandbox, require_tool};

use crate::configured;

fn declare(sandbox: &Sandbox, arguments: &str) {
    sandbox.write("backend.tf", format!("terraform {{\n  backend \"local\" {{\n    {arguments}\n  }}\n}}\n"));
}

#[test]
fn the_state_moves_only_when_asked_to() {
    let sandbox = configured("resource \"terraform_data\" \"a\" {}\n");
    let has_changes = || sandbox.run(&["plan", "-detailed-exitcode"]).code == 2;
    sandbox.run(&["apply", "-auto-approve"]).succeeds();

    declare(&sandbox, "path = \"first.tfstate\"");
    sandbox.run(&["plan"]).exits(1).says("Backend initialization required");
    sandbox.run(&["init", "-input=false"]).exits(1).says("-force-copy");
    sandbox.run(&["init", "-force-copy"]).succeeds();
    sandbox.run(&["plan", "-detailed-exitcode"]).succeeds();

    declare(&sandbox, "path = \"second.tfstate\"");
    sandbox.run(&["init"]).exits(1).says("Backend configuration changed");
    sandbox.run(&["init", "-reconfigure"]).succeeds();
    assert!(has_changes());

    declare(&sandbox, "path = \"first.tfstate\"");
    sandbox.run(&["init", "-reconfigure"]).succeeds();
    std::fs::remove_file(sandbox.path("backend.tf")).unwrap();
    sandbox.run(&["plan"]).exits(1).says("no longer declared");
    sandbox.run(&["init", "-force-copy"]).succeeds();
    sandbox.run(&["plan", "-detailed-exitcode"]).succeeds();
}

#[test]
fn both_peers_accept_the_recorded_backend_and_orogen_accepts_theirs() {
    for name in ["tofu", "terraform"] {
        let Some(peer) = require_tool(name) else { return };
        let sandbox = configured("resource \"terraform_data\" \"a\" {}\n");
        let run_peer = |args: &[&str]| Finished::of(sandbox.command(&peer).args(args)).succeeds();
        declare(&sandbox, "workspace_dir = \"spaces\"");
        sandbox.run(&["init", "-backend-config=path=kept.tfstate"]).succeeds();
        run_peer(&["apply", "-auto-approve"]);
        assert!(sandbox.read("kept.tfstate").contains("terraform_data"));

        std::fs::remove_dir_all(sandbox.path(".terraform")).unwrap();
        run_peer(&["init", "-backend-config=path=kept.tfstate"]);
        sandbox.run(&["plan", "-detailed-exitcode"]).succeeds();
    }
}

#[test]
fn unknown_backends_and_arguments_are_named() {
    let sandbox = configured("terraform {\n  backend \"floppy\" {}\n}\n");
    sandbox.run(&["init"]).exits(1).says("\"floppy\"").says("on main.tf line 2");
    sandbox.write("main.tf", "");
    declare(&sandbox, "");
    sandbox.run(&["init", "-backend-config=paht=x"]).exits(1).says("Did you mean \"path\"?");
}
