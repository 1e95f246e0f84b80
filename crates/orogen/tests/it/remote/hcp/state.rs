//! Locks and state versions.

use orogen_testkit::servers::Hcp;
use orogen_testkit::{Finished, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{OUTPUTS, in_dialect_of, installed_peers, named, round, signed_in, site};
use crate::remote::scenarios::{never_overwrite, take_turns};
use crate::remote::{GATE, LOCKED, PEERS, Tool, keeps_the_secret, mentions};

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
            assert_eq!(ours.outputs, theirs.outputs);
            for member in ["format_version", "values"] {
                let [ours, theirs] = [ours, theirs].map(|version| &version.json_state.as_ref().unwrap()[member]);
                assert_eq!(ours, theirs);
            }
        }
        assert_eq!(desk.run_as(peer, &["output", "-raw", "password"]).succeeds().stdout, "hunter2");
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
    let reader = signed_in(named(&server), &server, Hcp::OUTPUT_READER).desk();
    mentions(reader.run(&["output", "-json"]).exits(1), "as for a state that is encrypted");
    if Tool::OpenTofu.program().is_some() {
        desk.plan(Tool::OpenTofu, 1).succeeds();
        desk.apply(Tool::OpenTofu, 2).succeeds();
        assert_eq!(round(&desk), "2");
    }
}

#[test]
fn a_write_without_the_lock_leaves_another_users_pending_version_alone() {
    let server = Hcp::start();
    let (owner, rival) = (named(&server).desk(), signed_in(named(&server), &server, Hcp::WRITER).desk());
    server.faults().refuses = Some(|call| (call.method == "PUT").then_some(403));
    owner.apply(Tool::Orogen, 1).exits(1);
    server.faults().refuses = None;
    mentions(rival.run(&["apply", "-auto-approve", "-lock=false"]).exits(1), "must be locked by the user");
    assert!(server.service().versions.iter().all(|version| version.json_state.is_none()));
}
