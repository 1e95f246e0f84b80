//! Where a token comes from, where it goes, and what a limited one can do.

use std::os::unix::fs::PermissionsExt;

use orogen_testkit::servers::Hcp;
use serde_json::json;

use super::{OUTPUTS, named, signed_in};
use crate::remote::{GATE, Site, Tool, keeps_the_secret, mentions};

#[test]
fn a_token_for_outputs_reads_them_and_never_sees_an_empty_state() {
    let server = Hcp::start();
    let owner = named(&server).checkout(OUTPUTS);
    owner.init(&[]).succeeds();
    owner.run(&["apply", "-auto-approve"]).succeeds();
    let expected = owner.run(&["output", "-json"]).succeeds().stdout;

    let limited = signed_in(named(&server), &server, Hcp::OUTPUT_READER);
    let reader = limited.desk();
    assert_eq!(reader.run(&["output", "-json"]).succeeds().stdout, expected);
    mentions(reader.run(&["plan", "-lock=false"]).exits(1), "may not read its state versions");

    let config = format!(
        "data \"terraform_remote_state\" \"app\" {{\nbackend = \"remote\"\nconfig = {{\nhostname = {:?}\n\
         organization = \"acme\"\nworkspaces = {{ name = \"app\" }}\n}}\n}}\n\
         output \"names\" {{\nvalue = data.terraform_remote_state.app.outputs.names\n}}\n",
        server.host
    );
    for site in [limited, named(&server)] {
        let consumer = site.checkout(&config);
        consumer.files.write("backend.tf", "").write("absent.txt", config.replace("\"app\" }", "\"absent\" }"));
        consumer.run(&["apply", "-auto-approve"]).succeeds();
        let outputs = crate::json(&consumer.run(&["output", "-json"]).stdout);
        assert_eq!(outputs["names"], json!({ "sensitive": false, "type": ["set", "string"], "value": ["a", "b"] }));
        consumer.files.write("main.tf", consumer.files.read("absent.txt"));
        mentions(consumer.run(&["plan"]).exits(1), "does not exist");
    }
    assert_eq!(server.service().workspaces.len(), 1);
}

#[test]
fn the_token_reaches_no_message_and_no_other_host() {
    let server = Hcp::start();
    let desk = named(&server).with_variable("TF_LOG", "trace").desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    for links_directly in [false, true] {
        server.service().links_directly = links_directly;
        keeps_the_secret(desk.plan(Tool::Orogen, 1).succeeds());
    }
    assert_eq!(server.service().leaked_by, [""; 0]);
    server.faults().refuses = Some(|call| call.uri.path().ends_with("/state").then_some(404));
    keeps_the_secret(mentions(desk.plan(Tool::Orogen, 1).exits(1), "404"));
    server.faults().refuses = None;

    let wrong = signed_in(named(&server), &server, "s3cret-but-wrong");
    keeps_the_secret(mentions(wrong.checkout(GATE).init(&[]).exits(1), "the token is not valid"));
    Site { declared: format!("{}\ntoken = \"s3cret\"", wrong.declared), ..wrong }.desk();
    mentions(named(&server).with_file("user.tfrc", "").checkout(GATE).init(&[]).exits(1), "there is no token");
}

#[test]
fn a_credentials_helper_is_asked_again_for_a_token_that_has_expired() {
    const HELPER: &str = ".terraform.d/plugins/terraform-credentials-flaky";
    let every_other_token_is_good = r#"#!/bin/sh
        if rm asked 2>/dev/null; then echo '{"token": "s3cret"}'; else touch asked; echo '{"token": "old"}'; fi"#;
    let server = Hcp::start();
    let site = named(&server).with_file("user.tfrc", "credentials_helper \"flaky\" {}\n");
    let mut desk = site.with_file(HELPER, every_other_token_is_good).checkout(GATE);
    std::fs::set_permissions(desk.files.path(HELPER), std::fs::Permissions::from_mode(0o755)).unwrap();
    desk.environment.push(("HOME", desk.files.dir().display().to_string()));
    desk.init(&[]).succeeds();
    desk.apply(Tool::Orogen, 1).succeeds();
    assert_eq!(server.service().versions.len(), 1);
}
