//! Migrations into, within and out of HCP Terraform.

use orogen_testkit::Finished;
use orogen_testkit::servers::{Hcp, http_state};

use super::{answering, named, round, site};
use crate::remote::{Desk, GATE, PEERS, Site, Tool, mentions};

/// A directory that is about to move to `site`. Its local workspaces are at rounds 1, 2 and so on.
fn local_desk(site: &Site, workspaces: &[&str]) -> Desk {
    let desk = site.checkout(GATE);
    desk.files.write("backend.tf", "");
    for (round, name) in (1..).zip(workspaces) {
        desk.run(&["workspace", "select", "-or-create", name]).succeeds();
        desk.apply(Tool::Orogen, round).succeeds();
    }
    desk.point_at(site);
    desk
}

fn selected(desk: &Desk) -> String {
    desk.run(&["workspace", "show"]).succeeds().stdout.trim().to_owned()
}

fn stored_round(server: &Hcp, workspace: &str) -> u64 {
    server.service().current_state(workspace).unwrap()["outputs"]["round"]["value"].as_str().unwrap().parse().unwrap()
}

#[test]
fn one_state_goes_in_and_comes_out_again() {
    let server = Hcp::start();
    let desk = local_desk(&named(&server), &["default"]);
    mentions(desk.init(&[]).exits(1), "-force-copy");
    answering(&desk, &["init"], "yes\n").succeeds();
    assert_eq!((selected(&desk).as_str(), stored_round(&server, "app")), ("app", 1));
    desk.apply(Tool::Orogen, 2).succeeds();

    let other = http_state(None);
    desk.point_at(&crate::remote::http::site(&other.url, ""));
    mentions(desk.init(&[]).exits(1), "-migrate-state");
    desk.init(&["-force-copy"]).succeeds();
    assert_eq!((selected(&desk), round(&desk)), ("default".into(), "2".into()));
    assert!(!server.service().workspace("app").is_locked());
}

#[test]
fn several_states_are_renamed_on_the_way_in() {
    let server = Hcp::start();
    let desk = local_desk(&named(&server), &["default", "blue"]);
    mentions(desk.init(&["-force-copy"]).exits(1), "no place to go");
    desk.point_at(&site(&server, "cloud", "tags = [\"web\"]"));
    mentions(desk.init(&["-force-copy"]).exits(1), "needs a name");
    mentions(answering(&desk, &["init"], "web\n").exits(1), "exactly one *");
    mentions(answering(&desk, &["init"], "web-*\nweb-blue\n").exits(1), "no place to go");
    assert!(server.service().workspaces.is_empty());

    answering(&desk, &["init"], "web-*\nweb-main\nyes\nyes\n").succeeds();
    assert_eq!((stored_round(&server, "web-main"), stored_round(&server, "web-blue")), (1, 2));
    assert_eq!(selected(&desk), "web-blue");
    if PEERS[0].program().is_some() {
        desk.plan(PEERS[0], 2).succeeds();
    }

    desk.files.write("backend.tf", "");
    desk.run(&["init", "-force-copy"]).succeeds();
    assert_eq!(round(&desk), "2");
    desk.run(&["workspace", "select", "web-main"]).succeeds();
    assert_eq!(round(&desk), "1");
}

#[test]
fn the_remote_backends_workspaces_stay_where_they_are_under_a_cloud_block() {
    let server = Hcp::start();
    let desk = local_desk(&site(&server, "remote", "prefix = \"web-\""), &["default", "blue"]);
    let mut init = desk.command(Tool::Orogen, &["init", "-force-copy"]);
    Finished::of(init.env("TF_WORKSPACE", "main")).succeeds();
    assert_eq!(selected(&desk), "blue");

    for tags in ["tags = [\"web\"]", "tags = { team = \"web\" }"] {
        desk.point_at(&site(&server, "cloud", tags));
        desk.init(&["-migrate-state"]).succeeds();
        assert_eq!(desk.workspaces(Tool::Orogen), ["web-blue", "web-main"]);
        assert_eq!((selected(&desk), round(&desk)), ("web-blue".into(), "2".into()));
    }
    assert_eq!(server.service().versions.len(), 2);

    desk.point_at(&site(&server, "cloud", "name = \"web-main\""));
    mentions(desk.run(&["plan"]).exits(1), "The cloud block has changed");
    desk.init(&[]).succeeds();
    assert_eq!(round(&desk), "1");
}

#[test]
fn an_unrelated_state_is_overwritten_only_on_request() {
    let server = Hcp::start();
    named(&server).desk().apply(Tool::Orogen, 9).succeeds();
    let desk = local_desk(&named(&server), &["default"]);
    mentions(desk.init(&["-force-copy"]).exits(1), "unrelated state");
    assert_eq!(stored_round(&server, "app"), 9);
    mentions(answering(&desk, &["init"], "yes\n").succeeds(), "which the copy would overwrite");
    assert_eq!(stored_round(&server, "app"), 1);
}

#[test]
fn a_namesake_in_the_organization_gets_no_tags() {
    let server = Hcp::start();
    named(&server).desk().apply(Tool::Orogen, 9).succeeds();
    let desk = local_desk(&site(&server, "cloud", "tags = [\"web\"]"), &["app"]);
    mentions(answering(&desk, &["init"], "\nno\n").exits(1), "No existing workspaces");

    // With no objects there is nothing to copy, and so nothing to ask.
    desk.files.write("backend.tf", "");
    desk.run(&["init", "-reconfigure"]).succeeds();
    desk.run(&["state", "rm", "terraform_data.gate"]).succeeds();
    desk.point_at(&site(&server, "cloud", "tags = [\"web\"]"));
    mentions(desk.init(&["-force-copy"]).exits(1), "No existing workspaces");
    assert!(server.service().workspace("app").tags.is_empty());
    assert_eq!(stored_round(&server, "app"), 9);
}
