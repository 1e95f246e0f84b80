//! What every backend must do. Each scenario starts from a site that has no state.

use std::net::TcpListener;

use orogen_testkit::servers::Proxy;
use orogen_testkit::{Finished, require_providers, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Desk, GATE, LOCKED, Site, Tool, mentions};

/// Orogen and a peer take turns, each in a directory that the other initialised.
/// While one applies the other is refused, and afterwards it sees no changes.
pub fn take_turns(site: &Site, peer: Tool, orogen_starts: bool) {
    if peer.program().is_none() {
        return;
    }
    let dialect = if peer == Tool::Terraform { "terraform" } else { "opentofu" };
    let site = site.clone().with_variable("OROGEN_DIALECT", dialect);
    let (for_the_peer, for_orogen) = (site.desk(), site.checkout(GATE));
    for_orogen.init_as(peer, &[]).succeeds();
    let mut turns = [(&for_the_peer, peer), (&for_orogen, Tool::Orogen)];
    if orogen_starts {
        turns.reverse();
    }
    for round in [1, 2] {
        let [(desk, tool), (other_desk, other_tool)] = turns;
        let held = desk.hold(tool, round, &[]);
        other_desk.plan(other_tool, round).exits(1).says(LOCKED);
        for_orogen.lock_id();
        held.finish().succeeds();
        other_desk.plan(other_tool, round).succeeds();
        turns.reverse();
    }
    for_orogen.run(&["state", "lock-info"]).succeeds().says("not locked");
}

/// A peer sees Orogen's workspaces and none of its journals, and `terraform_remote_state` reads them.
pub fn share_workspaces(site: &Site, peer: Tool) {
    if peer.program().is_none() {
        return;
    }
    let (ours, theirs) = (site.desk(), site.checkout(GATE));
    theirs.run_as(peer, &["init", "-backend-config=backend.hcl"]).succeeds();
    theirs.run_as(peer, &["workspace", "new", "green"]).succeeds();
    for name in ["red", "blue"] {
        ours.run(&["workspace", "new", name]).succeeds();
    }
    let held = ours.hold(Tool::Orogen, 7, &[]);
    assert_eq!(theirs.workspaces(peer), ["default", "blue", "green", "red"]);
    assert_eq!(ours.workspaces(Tool::Orogen), ["default", "blue", "green", "red"]);
    held.finish().succeeds();
    assert_eq!(read_remotely(site, "blue"), "7");
    super::roots::find_the_edge(site, "blue");

    ours.run(&["workspace", "select", "green"]).succeeds();
    mentions(ours.run(&["workspace", "delete", "blue"]).exits(1), "not empty");
    ours.run(&["workspace", "delete", "-force", "blue"]).succeeds();
    assert_eq!(theirs.workspaces(peer), ["default", "green", "red"]);
}

/// The round of a workspace, through `terraform_remote_state`.
pub fn read_remotely(site: &Site, workspace: &str) -> String {
    let Site { kind, declared, supplied, .. } = site;
    let reader = site.checkout(&format!(
        "data \"terraform_remote_state\" \"other\" {{\nbackend = {kind:?}\nworkspace = {workspace:?}\n\
         config = {{\n{declared}\n{supplied}\n}}\n}}\n\
         output \"round\" {{\nvalue = data.terraform_remote_state.other.outputs.round\n}}\n"
    ));
    reader.files.write("backend.tf", "");
    reader.run(&["apply", "-auto-approve"]).succeeds();
    reader.run(&["output", "-raw", "round"]).succeeds().stdout
}

/// A run that lost its lock, or had none, does not replace what another has written, and keeps its own result.
pub fn never_overwrite(site: &Site) {
    let (slow, other) = (site.desk(), site.desk());
    other.apply(Tool::Orogen, 1).succeeds();

    let held = slow.hold(Tool::Orogen, 2, &[]);
    other.run(&["force-unlock", "-force", "1234"]).exits(1);
    other.run(&["force-unlock", "-force", &other.lock_id()]).succeeds();
    other.run(&["apply", "-auto-approve", "-lock-timeout=1m", "-var=round=3"]).succeeds();
    mentions(held.finish().exits(1), "\"state pending\" shows how");
    assert_eq!(other.run(&["output", "-raw", "round"]).stdout, "3");

    let unlocked = site.desk();
    let held = unlocked.hold(Tool::Orogen, 4, &["-lock=false"]);
    other.apply(Tool::Orogen, 5).succeeds();
    mentions(held.finish().exits(1), "changed by someone else");
    assert_eq!(other.run(&["output", "-raw", "round"]).stdout, "5");
    unlocked.run(&["state", "push", "-force", "errored.tfstate"]).succeeds();
    assert_eq!(other.run(&["output", "-raw", "round"]).stdout, "4");
}

pub fn twenty_applies_lose_no_update(site: &Site) {
    let desks = [(); 20].map(|()| site.checkout("resource \"terraform_data\" \"each\" {\n  count = 20\n}\n"));
    std::thread::scope(|scope| {
        for (index, desk) in desks.iter().enumerate() {
            scope.spawn(move || {
                desk.init(&[]).succeeds();
                let target = format!("-target=terraform_data.each[{index}]");
                desk.run(&["apply", "-auto-approve", "-lock-timeout=2m", &target]).succeeds();
            });
        }
    });
    assert_eq!(desks[0].run(&["state", "list"]).succeeds().stdout.lines().count(), 20);
    assert_eq!(crate::json(&desks[0].run(&["state", "pull"]).stdout)["serial"], 20);
}

/// An apply is killed during a creation, and its directory goes with it. Gives the directory that recovered.
pub fn a_killed_apply_is_recovered_elsewhere(site: &Site, lock_outlives_it: bool) -> Option<Desk> {
    if !require_providers(&["restapi"]) {
        return None;
    }
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        r#"resource "terraform_data" "done" {{
          count = 5
        }}
        provider "restapi" {{
          uri                  = "http://{}"
          write_returns_object = true
        }}
        resource "restapi_object" "slow" {{
          path       = "/objects"
          data       = "{{}}"
          depends_on = [terraform_data.done]
        }}"#,
        silent.local_addr().unwrap()
    );
    let [runner, fresh] = [(); 2].map(|()| site.checkout(&config));
    runner.init(&[]).succeeds();
    let apply = runner.command(Tool::Orogen, &["apply", "-auto-approve"]).spawn().unwrap();
    silent.set_nonblocking(true).unwrap();
    let mut request = None;
    wait_until("the provider sends its request", || {
        request = silent.accept().ok();
        request.is_some()
    });
    kill_process_group(Pid::from_child(&apply), Signal::KILL).unwrap();
    Finished::wait(apply).unwrap().exits(-1);
    drop(runner);

    fresh.init(&[]).succeeds();
    if lock_outlives_it {
        fresh.run(&["plan"]).exits(1).says(LOCKED);
        fresh.run(&["force-unlock", "-force", &fresh.lock_id()]).succeeds();
    }
    let plan = fresh.run(&["plan", "-no-color", "-lock-timeout=1m"]).succeeds();
    plan.says("Plan: 1 to add").says("Warning: Interrupted operations").says("to = restapi_object.slow");
    fresh.run(&["apply", "-auto-approve", "-refresh-only"]).succeeds();
    assert_eq!(fresh.run(&["state", "list"]).succeeds().stdout.lines().count(), 5);
    Some(fresh)
}

/// The first attempt at every request fails, and a list comes in pages if `is_paged`.
pub fn outlast_faults(site: &Site, proxy: &Proxy, is_paged: bool) {
    let names = ["default", "a", "b", "c"];
    let desk = site.desk();
    for name in names.iter().skip(1).filter(|_| is_paged) {
        desk.run(&["workspace", "new", name]).succeeds();
    }
    let mut kinds = vec!["answer lost"];
    for round in 1..=2 {
        proxy.faults().restart();
        let applied = desk.apply(Tool::Orogen, round).succeeds();
        assert!(!applied.text().contains("Warning"), "{}", applied.text());
    }
    proxy.faults().restart();
    desk.plan(Tool::Orogen, 2).succeeds();
    if is_paged {
        assert_eq!(desk.workspaces(Tool::Orogen), names);
        kinds.push("later page");
    }
    let mut faults = proxy.faults();
    faults.is_flaky = false;
    kinds.extend(["throttled", "unavailable", "dropped"]);
    assert!(kinds.iter().all(|kind| faults.counts.contains_key(kind)), "{:?}", faults.counts);
}

/// A state of about 1.5 MB after compression goes from one tool to the other and back, and shrinks again.
pub fn pass_a_large_state(site: &Site, peer: Tool) {
    if peer.program().is_none() {
        return;
    }
    let config =
        "variable \"round\" {}\noutput \"noise\" {\n  value = file(\"noise-${var.round}\")\n  sensitive = true\n}\n";
    let desk = site.checkout(config);
    let mut random = fastrand::Rng::with_seed(1);
    for (round, length) in [(1, 2_000_000), (2, 2_000_000), (3, 10)] {
        desk.files.write(format!("noise-{round}"), (0..length).map(|_| random.alphanumeric()).collect::<String>());
    }
    desk.run_as(peer, &["init", "-backend-config=backend.hcl"]).succeeds();
    for (round, writer, reader) in [(1, peer, Tool::Orogen), (2, Tool::Orogen, peer), (3, Tool::Orogen, peer)] {
        desk.apply(writer, round).succeeds();
        let noise = desk.run_as(reader, &["output", "-raw", "noise"]).succeeds().stdout;
        assert!(noise == desk.files.read(format!("noise-{round}")), "round {round} was not read back");
    }
}

/// `reader` is the place of `writer`, with credentials that may only read.
pub fn a_reader_is_not_warned(writer: &Site, reader: &Site) {
    let desk = writer.desk();
    desk.run(&["workspace", "new", "other"]).succeeds();
    desk.apply(Tool::Orogen, 1).succeeds();
    let desk = reader.clone().with_variable("TF_WORKSPACE", "other").checkout(GATE);
    for args in [
        &["init", "-backend-config=backend.hcl"][..],
        &["plan", "-lock=false", "-detailed-exitcode", "-var=round=1"],
        &["output", "round"],
        &["state", "pull"],
        &["workspace", "list"],
    ] {
        let text = desk.run(args).succeeds().text();
        assert!(!text.contains("Warning"), "{text}");
    }
    desk.apply(Tool::Orogen, 2).exits(1);
}
