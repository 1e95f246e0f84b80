//! Plans that were saved in each format still open, show and apply.
//!
//! The files in `tests/plans` were written by `plan -var release=2 -out=FILE`, and are never written again. The one in
//! `early` lacks the fields that format 1 gained later, and the one in `roots` was made with `-all`.

use std::path::Path;

use orogen_testkit::Sandbox;

use crate::{OROGEN, configured, json};

const FORMATS: [&str; 3] = ["format-1.plan", "format-2.plan", "format-3.plan"];

fn fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new(OROGEN);
    sandbox.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans").join(name)).unwrap();
    sandbox
}

fn assert_converged(sandbox: &Sandbox, names: &str) {
    assert_eq!(sandbox.run(&["output", "-raw", "names"]).succeeds().stdout, names);
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["plan", "-var", "release=2", "-detailed-exitcode"]).succeeds();
}

#[test]
fn an_early_plan_of_format_1_shows_and_applies() {
    let sandbox = fixture("early");
    sandbox.run(&["show", "format-1.plan"]).succeeds().says("Plan: 3 to add, 2 to change, 4 to destroy.");
    sandbox.run(&["why", "-plan=format-1.plan", "terraform_data.server[0]"]).succeeds().says("var.release");
    sandbox.run(&["apply", "format-1.plan"]).succeeds().says("3 added, 2 changed, 4 destroyed");
    assert_eq!(sandbox.run(&["output", "-raw", "names"]).succeeds().stdout, "a-net-2,r2-net-2");
}

#[test]
fn a_plan_of_many_roots_shows_and_applies() {
    let sandbox = fixture("roots");
    sandbox.run(&["init", "-all"]).succeeds();
    sandbox.run(&["show", "roots-1.plan"]).succeeds().says("Plan: 1 to add, 1 to change, 1 to destroy.");
    sandbox.run(&["apply", "roots-1.plan"]).succeeds();
    assert_eq!(sandbox.run(&["output", "-raw", "app:release"]).succeeds().stdout, "2");
}

#[test]
fn each_format_shows_as_a_new_plan_does() {
    let sandbox = fixture("full");
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["plan", "-var", "release=2", "-out=new.plan"]).succeeds();
    let views = |file: &str| {
        let mut document = json(&sandbox.run(&["show", "-json", file]).succeeds().stdout);
        document["timestamp"].take();
        // A newer plan knows more of its causes.
        document["orogen"].take();
        let graph = sandbox.run(&["graph", &format!("-plan={file}")]).succeeds().stdout;
        (sandbox.run(&["show", file]).succeeds().stdout, document, graph)
    };
    let expected = views("new.plan");
    assert!(expected.0.contains("(sensitive value)") && !expected.0.contains("hunter2"), "{}", expected.0);
    for file in FORMATS {
        assert_eq!(views(file), expected, "{file}");
    }
}

#[test]
fn each_format_applies_once_its_files_are_as_they_were() {
    for file in FORMATS {
        let sandbox = fixture("full");
        sandbox.write("banner.txt", "edited");
        sandbox.run(&["apply", file]).exits(1).says("banner.txt").says("on main.tf line 8");
        sandbox.write("banner.txt", "welcome");
        sandbox.run(&["apply", file]).succeeds().says("1 imported, 2 added, 2 changed, 3 destroyed");
        assert_converged(&sandbox, "a-welcome-net-2,r2-welcome-net-2");
    }
}

#[test]
fn damage_is_found_in_each_format() {
    let sandbox = fixture("full");
    for file in FORMATS {
        let mut bytes = std::fs::read(sandbox.path(file)).unwrap();
        sandbox.write("cut", &bytes[..bytes.len() - 1]);
        let letter = bytes.windows(5).position(|word| word == b"net-2").unwrap();
        bytes[letter] = b'N';
        sandbox.write("edited", &bytes);
        for damaged in ["cut", "edited"] {
            sandbox.run(&["show", damaged]).exits(1).says("it is damaged");
            sandbox.run(&["apply", damaged]).exits(1).says("it is damaged");
        }
    }
}

#[test]
fn a_new_plan_starts_as_gzip_and_a_zip_is_taken_for_a_peers_plan() {
    let sandbox = configured("resource \"terraform_data\" \"a\" {}\n");
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    assert!(std::fs::read(sandbox.path("saved")).unwrap().starts_with(b"\x1f\x8b\x08"));
    sandbox.write("theirs", orogen_testkit::registry::zip_of(&[("tfplan", "")]));
    for command in ["show", "apply"] {
        sandbox.run(&[command, "theirs"]).exits(1).says("saved by Terraform or OpenTofu");
    }
}
