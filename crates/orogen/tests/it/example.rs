//! The examples are formatted, and `hello` does what its own comments say. `manual.rs` runs the pages that use them.

use orogen_testkit::Sandbox;

use crate::{OROGEN, configured, json};

#[test]
fn the_examples_are_formatted() {
    let examples = orogen_testkit::cargo::workspace_root().join("examples");
    let sandbox = Sandbox::new(OROGEN);
    sandbox.copy_from(&examples).unwrap();
    sandbox.run(&["fmt", "-check", "-recursive"]).succeeds();
}

#[test]
fn hello_applies_without_init() {
    let sandbox = configured(include_str!("../../../../examples/hello/main.tf"));
    let applied = sandbox.run(&["apply", "-auto-approve"]).succeeds();
    applied.says("Hello from green at 10.0.0.11").says("Apply complete! Resources: 3 added, 0 changed, 0 destroyed.");
    assert_eq!(json(&sandbox.run(&["output", "-json", "addresses"]).succeeds().stdout)["blue"], "10.0.0.10");
    sandbox.run(&["plan", "-detailed-exitcode"]).succeeds().says("No changes.");
    sandbox
        .run(&["apply", "-auto-approve", "-var", "release=2"])
        .succeeds()
        .says("+/-")
        .says("2 added, 0 changed, 2 destroyed");
    sandbox.run(&["destroy", "-auto-approve"]).succeeds().says("Destroy complete! Resources: 3 destroyed.");
}
