//! The `cloud` block and the `remote` backend, against a stand-in that the peers also work with.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use orogen_testkit::servers::Hcp;
use orogen_testkit::{Finished, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::scenarios::*;
use super::{Desk, GATE, LOCKED, PEERS, Site, Tool, keeps_the_secret, mentions};

const OUTPUTS: &str = r#"
output "names" {
  value = toset(["a", "b"])
}
output "password" {
  value     = "hunter2"
  sensitive = true
}
"#;

/// `workspaces` is the inside of that block. The token comes from the CLI configuration.
pub fn site(server: &Hcp, kind: &'static str, workspaces: &str) -> Site {
    let declared = format!("hostname = {:?}\norganization = \"acme\"\nworkspaces {{\n{workspaces}\n}}", server.host);
    signed_in(Site::new(kind, declared, ""), server, Hcp::ADMINISTRATOR)
}

fn signed_in(site: Site, server: &Hcp, token: &str) -> Site {
    let file = format!("credentials {:?} {{\n  token = {token:?}\n}}\n", server.host);
    site.with_file("user.tfrc", file)
        .with_variable("TF_CLI_CONFIG_FILE", "user.tfrc")
        .with_variable("SSL_CERT_FILE", "authority.pem")
}

pub fn named(server: &Hcp) -> Site {
    site(server, "cloud", "name = \"app\"")
}

pub fn answering(desk: &Desk, args: &[&str], answers: &str) -> Finished {
    let mut command = desk.command(Tool::Orogen, args);
    let mut child = command.env_remove("TF_INPUT").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    Finished::wait(child).unwrap()
}

pub fn round(desk: &Desk) -> String {
    desk.run(&["output", "-raw", "round"]).succeeds().stdout
}

fn installed_peers() -> impl Iterator<Item = Tool> {
    PEERS.into_iter().filter(|peer| peer.program().is_some())
}

fn in_dialect_of(site: Site, peer: Tool) -> Site {
    site.with_variable("OROGEN_DIALECT", if peer == Tool::Terraform { "terraform" } else { "opentofu" })
}

#[test]
fn shares_the_state_and_its_lock_with_the_peers() {
    for peer in PEERS {
        for (kind, is_old) in [("cloud", false), ("remote", false), ("cloud", true)] {
            let server = Hcp::start();
            server.service().is_old = is_old;
            take_turns(&site(&server, kind, "name = \"app\""), peer, kind == "cloud");
        }
    }
}

#[test]
fn shares_workspaces_and_the_record_of_them_with_the_peers() {
    let choices = [
        ("remote", "prefix = \"app-\"", "app-red", &PEERS[..]),
        ("cloud", "tags = [\"web\", \"app\"]\nproject = \"shop\"", "red", &PEERS[..]),
        ("cloud", "tags = { team = \"web\", value = \"high\" }", "red", &[Tool::Terraform]),
    ];
    for (kind, workspaces, full_name, peers) in choices {
        for peer in installed_peers().filter(|peer| peers.contains(peer)) {
            let server = Hcp::start();
            site(&server, "cloud", "name = \"my-app-unrelated\"").desk();
            let site = in_dialect_of(site(&server, kind, workspaces), peer);
            let (ours, theirs) = (site.checkout(GATE), site.checkout(GATE));
            mentions(ours.init(&[]).exits(1), "No existing workspaces");
            mentions(ours.plan(Tool::Orogen, 1).exits(1), "no default workspace");
            ours.run_as(peer, &["workspace", "new", "green"]).succeeds();
            theirs.init_as(peer, &[]).succeeds();
            for name in ["blue", "red"] {
                theirs.run(&["workspace", "new", name]).succeeds();
            }
            for tool in [peer, Tool::Orogen] {
                assert_eq!(ours.workspaces(tool), ["blue", "green", "red"]);
            }
            theirs.apply(Tool::Orogen, 7).succeeds();
            theirs.plan(peer, 7).succeeds();
            assert_eq!(server.service().current_state(full_name).unwrap()["outputs"]["round"]["value"], "7");

            mentions(site.checkout(GATE).init(&[]).exits(1), "\"default\" does not exist");
            let asked = site.checkout(GATE);
            answering(&asked, &["init"], "3\n").succeeds();
            assert_eq!(round(&asked), "7");

            mentions(ours.run(&["workspace", "delete", "red"]).exits(1), "not empty");
            ours.run(&["workspace", "delete", "-force", "red"]).succeeds();
            ours.run(&["workspace", "delete", "blue"]).succeeds();
            assert_eq!(ours.workspaces(peer), ["green"]);
        }
    }
}

#[test]
fn another_configurations_workspace_is_never_taken_for_ours() {
    let server = Hcp::start();
    named(&server).desk().apply(Tool::Orogen, 1).succeeds();
    let tagged = site(&server, "cloud", "tags = [\"web\"]");
    let desk = tagged.checkout(GATE);
    answering(&desk, &["init"], "first\n").succeeds();
    mentions(desk.run(&["workspace", "new", "app"]).exits(1), "lacks the block's tags");
    let mut plan = desk.command(Tool::Orogen, &["plan"]);
    mentions(Finished::of(plan.env("TF_WORKSPACE", "app")).exits(1), "may belong to another configuration");
    assert!(server.service().workspace("app").tags.is_empty());

    // The service answers the same when the token may no longer see it.
    server.service().workspaces.remove("first");
    mentions(desk.run(&["plan", "-lock=false"]).exits(1), "does not exist, or the token may not see it");
    server.service().workspace("app").tags.insert("web".into(), String::new());
    mentions(desk.init(&[]).exits(1), "\"first\" does not exist");
}

#[test]
fn variables_complete_an_empty_cloud_block() {
    let server = Hcp::start();
    let empty = signed_in(Site::new("cloud", "", ""), &server, Hcp::ADMINISTRATOR)
        .with_variable("TF_CLOUD_HOSTNAME", &server.host)
        .with_variable("TF_CLOUD_ORGANIZATION", "acme")
        .with_variable("TF_WORKSPACE", "app");
    mentions(empty.checkout(GATE).init(&[]).exits(1), "never created");
    named(&server).with_variable("TF_CLOUD_PROJECT", "shop").with_variable("TF_CLOUD_ORGANIZATION", "other").desk();
    assert_eq!(server.service().workspace("app").project.as_deref(), Some("shop"));

    let desk = empty.desk();
    desk.run(&["plan", "-out=saved", "-var=round=4"]).succeeds();
    desk.run(&["apply", "saved"]).succeeds();
    mentions(desk.run(&["apply", "saved"]).exits(1), "stale");
    for peer in installed_peers() {
        desk.plan(peer, 4).succeeds();
    }
    mentions(named(&server).with_variable("TF_WORKSPACE", "other").checkout(GATE).init(&[]).exits(1), "acme/app");
}

#[test]
fn a_version_carries_the_outputs_and_the_view_that_the_peers_send() {
    for (peer, is_old) in installed_peers().zip([false, true]) {
        let server = Hcp::start();
        server.service().is_old = is_old;
        let desk = in_dialect_of(named(&server), peer).checkout(&format!("{GATE}{OUTPUTS}"));
        desk.init(&[]).succeeds();
        desk.apply(peer, 1).succeeds();
        desk.run(&["taint", "terraform_data.gate"]).succeeds();
        desk.run(&["untaint", "terraform_data.gate"]).succeeds();
        {
            let service = server.service();
            let (theirs, ours) = (&service.versions[0], service.current("app").unwrap());
            assert_eq!(ours.serial, theirs.serial + 2);
            assert!(theirs.outputs.is_some() && theirs.json_state.is_some());
            assert_eq!((&ours.outputs, &ours.json_state), (&theirs.outputs, &theirs.json_state));
        }
        assert_eq!(desk.run_as(peer, &["output", "-raw", "password"]).succeeds().stdout, "hunter2");
    }
}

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
fn a_workspace_that_runs_remotely_allows_only_state_commands() {
    let server = Hcp::start();
    let desk = named(&server).desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    desk.run(&["plan", "-out=saved", "-var=round=2"]).succeeds();
    desk.files.write("more.tf", "variable \"set_in_the_service\" {}\n");
    let runs: [&[&str]; 8] = [
        &["plan"],
        &["apply", "-auto-approve"],
        &["apply", "saved"],
        &["destroy", "-auto-approve"],
        &["refresh"],
        &["import", "terraform_data.gate", "id"],
        &["console"],
        &["fix"],
    ];
    for mode in ["remote", "agent"] {
        server.service().workspace("app").execution_mode = mode.into();
        for args in runs {
            mentions(mentions(desk.run(args).exits(1), "Remote execution is not supported"), "mode to \"local\"");
        }
    }
    let querier = in_dialect_of(named(&server), Tool::Terraform).desk();
    querier.files.write("all.tfquery.hcl", "list \"terraform_data\" \"all\" {\n  provider = terraform\n}\n");
    mentions(querier.run(&["query"]).exits(1), "Remote execution is not supported");
    desk.init(&[]).succeeds();
    desk.run(&["state", "mv", "terraform_data.gate", "terraform_data.door"]).succeeds();
    desk.run(&["state", "list"]).succeeds().says("terraform_data.door");
    assert_eq!(round(&desk), "1");

    let plan = ["plan", "-var=set_in_the_service=1"];
    let forced = Finished::of(desk.command(Tool::Orogen, &plan).env("TF_FORCE_LOCAL_BACKEND", "1"));
    mentions(forced.succeeds(), "variables are not used");
    server.service().lacks_runs = true;
    desk.run(&plan).succeeds();
}

#[test]
fn the_workspaces_version_is_checked_as_the_peers_check_it() {
    for peer in installed_peers() {
        let server = Hcp::start();
        let desk = in_dialect_of(named(&server), peer).desk();
        desk.apply(Tool::Orogen, 1).succeeds();
        let taint = ["taint", "-no-color", "terraform_data.gate"];
        server.service().workspace("app").terraform_version = "0.13.0".into();
        desk.run(&taint).succeeds();
        server.service().workspace("app").execution_mode = "remote".into();
        for version in ["latest", "1.11.0", "1.15.9", "~> 1.11.0", ">= 1.0", "nonsense", "1.2.0"] {
            server.service().workspace("app").terraform_version = version.into();
            assert_eq!(desk.run(&taint).code, desk.run_as(peer, &taint).code, "{version}");
        }
        desk.files.write("pulled", desk.run(&["state", "pull"]).succeeds().stdout);
        for args in [["state", "push", "pulled"], ["state", "rm", "terraform_data.gate"]] {
            mentions(desk.run(&args).exits(1), "Incompatible Terraform version");
            let ignoring = [args[0], args[1], "-ignore-remote-version", args[2]];
            mentions(desk.run(&ignoring).succeeds(), "Incompatible Terraform version");
        }
    }
}

#[test]
fn loses_nothing_to_rivals() {
    never_overwrite(&named(&Hcp::start()));
}

#[test]
fn loses_nothing_to_faults_or_slow_processing() {
    for is_old in [false, true] {
        let server = Hcp::start();
        server.service().is_old = is_old;
        server.service().processing_requests = 3;
        server.faults().restart();
        let desk = site(&server, "cloud", "name = \"app\"\nproject = \"shop\"").desk();
        for round in 1..=2 {
            server.faults().restart();
            server.service().delayed_unlocks = vec![400, 503];
            let applied = desk.apply(Tool::Orogen, round).succeeds();
            assert!(!applied.text().contains("Warning"), "{}", applied.text());
        }
        desk.plan(Tool::Orogen, 2).succeeds();
        assert_eq!(server.service().versions.len(), 2);
        assert!(!server.service().workspace("app").is_locked());
        let faults = server.faults();
        let kinds = ["answer lost", "throttled", "unavailable", "dropped"];
        assert!(kinds.iter().all(|kind| faults.counts.contains_key(kind)), "{:?}", faults.counts);
    }
}

#[test]
fn a_killed_apply_is_recovered_whether_or_not_the_service_allows_snapshots() {
    let config = GATE.replace("triggers_replace", "input = terraform_data.first.id\ntriggers_replace")
        + "resource \"terraform_data\" \"first\" {}\n";
    for interval in [None, Some(0)] {
        let server = Hcp::start();
        server.service().snapshot_interval = interval;
        let desk = named(&server).with_variable("TF_STATE_PERSIST_INTERVAL", "0").checkout(&config);
        desk.init(&[]).succeeds();
        let held = desk.hold(Tool::Orogen, 1, &[]);
        if interval.is_some() {
            wait_until("a snapshot arrives", || {
                server.service().versions.iter().any(|version| version.state.is_some())
            });
        }
        kill_process_group(Pid::from_child(&held.apply), Signal::KILL).unwrap();
        Finished::wait(held.apply).unwrap().exits(-1);
        assert_eq!(server.service().versions.is_empty(), interval.is_none());

        mentions(desk.run(&["plan"]).exits(1).says(LOCKED), "Locked by Orogen");
        desk.run(&["force-unlock", "-force", "acme/app"]).succeeds();
        desk.run(&["apply", "-auto-approve", "-refresh-only"]).succeeds();
        named(&server).desk().run(&["state", "list"]).succeeds().says("terraform_data.first");
    }
}

#[test]
fn a_version_that_is_not_uploaded_leaves_the_result_here() {
    let server = Hcp::start();
    let desk = named(&server).with_variable("OROGEN_BACKEND_WAIT", "0").desk();
    let held = desk.hold(Tool::Orogen, 1, &[]);
    server.faults().refuses = Some(|call| (call.method == "PUT").then_some(403));
    keeps_the_secret(mentions(held.finish().exits(1), "errored.tfstate"));
    server.faults().refuses = None;
    desk.run(&["force-unlock", "-force", "acme/app"]).succeeds();
    desk.apply(Tool::Orogen, 1).succeeds().says("0 added");
    assert_eq!(round(&named(&server).desk()), "1");
}

#[test]
fn a_lock_is_forced_by_an_administrator_or_by_its_own_user() {
    let server = Hcp::start();
    let (administrator, writer) = (named(&server).desk(), signed_in(named(&server), &server, Hcp::WRITER).desk());
    let force = ["force-unlock", "-force", "acme/app"];
    let held = administrator.hold(Tool::Orogen, 1, &[]);
    mentions(writer.run(&force).exits(1), "lacks the permission");
    held.finish().succeeds();
    mentions(writer.run(&force).exits(1), "not locked");

    for (round, tool) in (2..).zip(installed_peers().chain([Tool::Orogen])) {
        let victim = signed_in(named(&server), &server, Hcp::WRITER).desk();
        let held = victim.hold(Tool::Orogen, round, &[]);
        let forcer = if tool == Tool::Orogen { &writer } else { &administrator };
        forcer.run_as(tool, &force).succeeds();
        mentions(held.finish().exits(1), "no longer held");
    }
}

#[test]
fn encryption_leaves_the_service_nothing_to_read() {
    let encryption = "terraform {\nencryption {\nkey_provider \"pbkdf2\" \"key\" {\n\
        passphrase = \"correct horse battery\"\niterations = 200000\n}\n\
        method \"aes_gcm\" \"aes\" {\nkeys = key_provider.pbkdf2.key\n}\nstate {\nmethod = method.aes_gcm.aes\n}\n}\n}\n";
    let server = Hcp::start();
    let desk = named(&server).checkout(&format!("{GATE}{OUTPUTS}{encryption}"));
    desk.init(&[]).succeeds();
    desk.apply(Tool::Orogen, 1).succeeds();
    {
        let service = server.service();
        let version = service.current("app").unwrap();
        assert!(version.outputs.is_none() && version.json_state.is_none());
        assert!(service.current_state("app").unwrap()["encrypted_data"].is_string());
    }
    if Tool::OpenTofu.program().is_some() {
        desk.plan(Tool::OpenTofu, 1).succeeds();
        desk.apply(Tool::OpenTofu, 2).succeeds();
        assert_eq!(round(&desk), "2");
    }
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

#[test]
fn a_faulty_block_is_refused_with_the_cause() {
    let server = Hcp::start();
    for (kind, workspaces, phrase) in [
        ("cloud", "name = \"a\"\ntags = [\"b\"]", "name or tags, but not both"),
        ("remote", "name = \"a\"\nprefix = \"b\"", "name or prefix, but not both"),
        ("cloud", "tags = []", "name or tags is required"),
        ("cloud", "tags = \"web\"", "tags must be a set of strings"),
        ("cloud", "tags = [\"a,b\"]", "cannot hold a comma"),
        ("cloud", "prefix = \"b\"", "prefix"),
        ("cloud", "name = \"../projects\"", "can hold only letters"),
        ("remote", "name = \"a.b\"", "Name can only include"),
    ] {
        mentions(site(&server, kind, workspaces).checkout("").init(&[]).exits(1), phrase);
    }
    let site = named(&server);
    for (old, new, phrase) in [("acme", "nobody", "does not exist"), ("127.", "https://127.", "not a URL")] {
        let desk = Site { declared: site.declared.replace(old, new), ..site.clone() }.checkout("");
        mentions(desk.init(&[]).exits(1), phrase);
        assert!(!desk.files.path(".terraform/terraform.tfstate").exists());
    }
    mentions(site.checkout("").init(&["-backend-config=token=x"]).exits(1), "does not complete a cloud block");
}
