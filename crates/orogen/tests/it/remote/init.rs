//! `init` with remote backends.

use orogen_testkit::Finished;
use orogen_testkit::servers::{Answer, Web, cloud_storage, http_state};

use super::{GATE, PEERS, Site, Tool, gcs, http, keeps_the_secret, mentions};

#[test]
fn every_workspace_migrates_from_backend_to_backend() {
    let (bucket, single) = (cloud_storage(None), http_state(None));
    let desk = gcs::site(&bucket.url, "first", "").checkout(GATE);
    let block = desk.files.read("backend.tf");
    desk.files.write("backend.tf", "");
    desk.apply(Tool::Orogen, 1).succeeds();
    desk.run(&["workspace", "new", "blue"]).succeeds();
    desk.apply(Tool::Orogen, 2).succeeds();

    desk.files.write("backend.tf", block);
    desk.init(&[]).exits(1).says("-force-copy");
    desk.init(&["-force-copy"]).succeeds();
    desk.point_at(&gcs::site(&bucket.url, "second", ""));
    desk.init(&[]).exits(1).says("Backend configuration changed");
    desk.init(&["-migrate-state", "-force-copy"]).succeeds();
    desk.plan(Tool::Orogen, 2).succeeds();
    gcs::site(&bucket.url, "second", "").desk().plan(Tool::Orogen, 1).succeeds();

    desk.point_at(&gcs::site(&bucket.url, "third", ""));
    mentions(desk.init(&["-reconfigure"]).succeeds(), "no workspace \"blue\"");
    desk.plan(Tool::Orogen, 2).exits(2);

    let desk = gcs::site(&bucket.url, "second", "").desk();
    desk.point_at(&http::site(&single.url, ""));
    mentions(desk.init(&["-force-copy"]).exits(1), "no workspace \"blue\"");
    http::site(&single.url, "").desk().plan(Tool::Orogen, 1).exits(2);
}

#[test]
fn the_same_place_under_another_name_needs_no_copy() {
    let server = http_state(None);
    let desk = http::site(&server.url, "").desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    desk.point_at(&http::site(&format!("{}/alias", server.url), ""));
    desk.init(&["-migrate-state"]).succeeds();
    desk.plan(Tool::Orogen, 1).succeeds();
}

#[test]
fn variables_and_answers_complete_the_block() {
    let server = cloud_storage(None);
    let mut site = gcs::site(&server.url, "${var.team}", "");
    site.declared = site.declared.replace("bucket = \"states\"", "");
    let desk = site.checkout(&format!("{GATE}\nvariable \"team\" {{}}\n"));
    desk.files.write("terraform.tfvars", "team = \"core\"\n").write("answers", "states\n");
    mentions(desk.init(&[]).exits(1), "needs the argument \"bucket\"");
    let mut init = desk.command(Tool::Orogen, &["init", "-backend-config=backend.hcl"]);
    Finished::of(init.env_remove("TF_INPUT").stdin(std::fs::File::open(desk.files.path("answers")).unwrap()))
        .succeeds();
    desk.run(&["plan", "-var=round=1", "-out=saved"]).succeeds();
    desk.run(&["apply", "saved"]).succeeds();
    gcs::site(&server.url, "core", "").desk().plan(Tool::Orogen, 1).succeeds();
    desk.run(&["plan", "-var=team=other"]).exits(1).says("Backend initialization required");
}

#[test]
fn either_peer_accepts_the_record_of_a_complete_block() {
    let server = http_state(None);
    let site = http::site(&server.url, "password = \"s3cret\"");
    for peer in PEERS.into_iter().filter(|peer| peer.program().is_some()) {
        site.desk().run_as(peer, &["plan"]).succeeds();
    }
}

#[test]
fn without_the_backend_nothing_is_reached_and_a_failure_is_not_recorded() {
    let (sender, visits) = std::sync::mpsc::channel();
    let server = Web::start(None, move |_| sender.send(()).map_or(Answer::HANG_UP, |()| Answer::new(403, "")));
    let desk = http::site(&server.url, "").checkout(GATE);
    desk.run(&["init", "-backend=false"]).succeeds();
    desk.run(&["validate"]).succeeds();
    assert!(visits.try_recv().is_err());
    mentions(desk.init(&[]).exits(1), "403");
    assert!(!desk.files.path(".terraform/terraform.tfstate").exists());
}

#[test]
fn what_is_not_supported_is_named() {
    for kind in ["cos", "oss", "oci"] {
        mentions(Site::new(kind, "", "").checkout("").init(&[]).exits(1).says(kind), "state pull > moved.tfstate");
    }

    let s3 = "bucket = \"b\"\nkey = \"k\"";
    for (kind, declared, supplied, phrase) in [
        ("s3", s3, "endpoints = { s4 = \"x\" }", "no argument named \"endpoints.s4\""),
        ("s3", s3, "key = \"..\"", "key cannot be only dots"),
        ("s3", s3, "encrypt = true\nsse_customer_key = \"s3cret\"", "sse_customer_key must be 32 bytes"),
        ("s3", s3, "secret_key = \"s3cret", "backend.hcl"),
        ("pg", "", "conn_str = \"postgres://me:s3cret@127.0.0.1:1/db?sslcrl=list\"", "sslcrl is not supported"),
        ("http", "", "address = \"user:s3cret@host\"", "address is not an http or https URL"),
        ("kubernetes", "secret_suffix = \"s\"", "", "must name a cluster"),
    ] {
        keeps_the_secret(mentions(Site::new(kind, declared, supplied).checkout("").init(&[]).exits(1), phrase));
    }
}

#[test]
fn a_migration_that_fails_part_way_leaves_every_local_state() {
    let server = orogen_testkit::servers::cloud_storage(None);
    let proxy = orogen_testkit::servers::Proxy::start(&server.url, None);
    let site = super::gcs::site(&proxy.web.url, "moved", "");
    let desk = site.checkout(GATE);
    desk.files.write("backend.tf", "");
    for name in ["second", "first"] {
        desk.run(&["workspace", "new", name]).succeeds();
        desk.apply(Tool::Orogen, 1).succeeds();
    }
    let is_local = || desk.files.read("terraform.tfstate.d/first/terraform.tfstate").contains("gate");

    desk.point_at(&site);
    proxy.faults().refuses = Some(|call| call.parameter("name")?.ends_with("second.tfstate").then_some(400));
    desk.init(&["-force-copy"]).exits(1);
    assert!(is_local());

    proxy.faults().refuses = None;
    desk.init(&["-force-copy"]).succeeds();
    assert!(!is_local());
    desk.plan(Tool::Orogen, 1).succeeds();
}
