//! An apply while the backend is down, stalls or denies. The simulation in `orogen-state` covers the combinations.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use orogen_testkit::servers::{Answer, Call, Moto, Proxy, Web, http_state};
use orogen_testkit::{Finished, wait_until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Desk, GATE, Held, Site, Tool, http, mentions, s3};

const AFTER_THE_GATE: &str = r#"
resource "terraform_data" "next" {
  depends_on = [terraform_data.gate]
  provisioner "local-exec" {
    command = "touch next"
  }
}
"#;

fn is_about_journals(call: &Call) -> bool {
    call.uri.to_string().contains("orogen-journal")
}

fn bucket(proxy: &Proxy, key: &str, arguments: &str) -> Site {
    s3::site(&proxy.web.url, key, &format!("use_lockfile = true\n{arguments}"))
}

fn desk_with_two_steps(site: &Site) -> Desk {
    let desk = site.checkout(&format!("{GATE}{AFTER_THE_GATE}"));
    desk.init(&[]).succeeds();
    desk
}

fn kill(held: Held) {
    kill_process_group(Pid::from_child(&held.apply), Signal::KILL).unwrap();
    held.finish();
}

fn force_unlock(desk: &Desk) {
    desk.run(&["force-unlock", "-force", &desk.lock_id()]).succeeds();
}

#[test]
fn an_outage_holds_the_next_operation_back_and_the_journal_catches_up() {
    static IS_DOWN: AtomicBool = AtomicBool::new(false);
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    proxy.faults().refuses = Some(|_| IS_DOWN.load(SeqCst).then_some(503));
    let desk = desk_with_two_steps(&bucket(&proxy, "outage", ""));
    let held = desk.hold(Tool::Orogen, 1, &[]);
    IS_DOWN.store(true, SeqCst);
    std::fs::remove_file(desk.files.path("closed")).unwrap();
    // More than one request's own retries.
    wait_until("the outage has lasted", || proxy.faults().counts.get("refused") > Some(&9));
    assert!(!desk.files.path("next").exists());
    IS_DOWN.store(false, SeqCst);

    let finished = Finished::wait(held.apply).unwrap().succeeds().says("Waiting for the backend").says("answers again");
    assert!(!finished.text().contains("Warning") && desk.files.path("next").exists());
    assert!(!s3::listing(&moto).contains("orogen-journal"));
}

#[test]
fn a_stalled_backend_holds_up_neither_the_local_journal_nor_an_interrupt() {
    static STALLS: AtomicBool = AtomicBool::new(false);
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    proxy.faults().refuses = Some(|_| {
        while STALLS.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(20));
        }
        None
    });
    let desk = desk_with_two_steps(&bucket(&proxy, "stall", ""));
    let held = desk.hold(Tool::Orogen, 1, &[]);
    STALLS.store(true, SeqCst);
    std::fs::remove_file(desk.files.path("closed")).unwrap();
    wait_until("the local journal has the next intent", || {
        let folders = std::fs::read_dir(desk.files.path(".orogen")).unwrap().flatten();
        let mut journals = folders.flat_map(|folder| std::fs::read_dir(folder.path())).flatten().flatten();
        journals.any(|file| std::fs::read_to_string(file.path()).unwrap().contains("\"next\""))
    });
    kill_process(Pid::from_child(&held.apply), Signal::TERM).unwrap();
    let finished = Finished::wait(held.apply).unwrap();
    STALLS.store(false, SeqCst);
    mentions(finished.exits(1), "Nothing is lost");
    assert!(!desk.files.path("next").exists());

    force_unlock(&desk);
    desk.run(&["plan", "-no-color", "-var=round=1"]).succeeds().says("Plan: 1 to add, 0 to change, 1 to destroy");
}

#[test]
fn a_journal_that_cannot_be_read_stops_an_apply() {
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    let site = bucket(&proxy, "unread", "");
    let (vanished, desk) = (site.desk(), site.desk());
    kill(vanished.hold(Tool::Orogen, 1, &[]));
    force_unlock(&desk);

    proxy.faults().refuses = Some(|call| is_about_journals(call).then_some(503));
    let mut apply = desk.command(Tool::Orogen, &["apply", "-auto-approve"]);
    mentions(Finished::of(apply.env("OROGEN_BACKEND_WAIT", "2")).exits(1), "503");
    proxy.faults().refuses = Some(|call| call.uri.path().contains("orogen-journal").then_some(403));
    assert!(!desk.run(&["output"]).text().contains("journal"));
    mentions(desk.apply(Tool::Orogen, 1).exits(1), "A journal cannot be read");
    assert!(!desk.files.path("entered").exists());
    vanished.run(&["state", "list"]).succeeds().says("terraform_data.gate");
}

#[test]
fn journals_get_the_tags_of_the_state_and_are_spent_without_the_right_to_delete() {
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    proxy.faults().refuses = Some(|call| {
        let is_untagged = call.method == "PUT" && call.header("x-amz-tagging") != "class=secret";
        (is_about_journals(call) && (call.method == "DELETE" || is_untagged)).then_some(403)
    });
    let site = bucket(&proxy, "kept", "state_tags = { class = \"secret\" }");
    let desk = site.desk();
    for round in 1..=2 {
        assert!(!desk.apply(Tool::Orogen, round).succeeds().text().contains("Warning"));
    }
    desk.run(&["state", "rm", "terraform_data.gate"]).succeeds();

    proxy.faults().refuses = Some(|call| call.uri.path().contains("orogen-journal").then_some(400));
    assert!(s3::listing(&moto).contains("orogen-journal"));
    assert!(!site.desk().plan(Tool::Orogen, 2).exits(2).text().contains("journal"));
}

#[test]
fn the_only_journal_outlives_the_data_directory() {
    let server = http_state(None);
    let desk = http::site(&server.url, "").desk();
    kill(desk.hold(Tool::Orogen, 1, &[]));
    std::fs::remove_dir_all(desk.files.path(".terraform")).unwrap();
    desk.init(&[]).succeeds();
    desk.run(&["state", "list"]).succeeds().says("terraform_data.gate");
}

/// A server with one state for each login.
fn tenants() -> Web {
    let mut states = std::collections::HashMap::new();
    Web::start(None, move |call: Call| {
        let tenant = call.header("authorization").to_owned();
        if call.method == "POST" {
            states.insert(tenant.clone(), call.body);
        }
        states.get(&tenant).map_or(Answer::new(404, ""), |state| Answer::new(200, state.clone()))
    })
}

fn tenant(server: &Web, user: &str) -> Site {
    Site::new("http", format!("address = {:?}\nusername = {user:?}", server.url), "")
}

#[test]
fn a_journal_is_not_replayed_for_another_login() {
    let server = tenants();
    let desk = tenant(&server, "staging").desk();
    kill(desk.hold(Tool::Orogen, 1, &[]));
    desk.point_at(&tenant(&server, "production"));
    desk.init(&["-reconfigure"]).succeeds();
    desk.plan(Tool::Orogen, 1).exits(2).says("1 to add, 0 to change, 0 to destroy");
    desk.apply(Tool::Orogen, 1).succeeds();
    assert!(!desk.plan(Tool::Orogen, 1).succeeds().text().contains("Warning"));

    desk.point_at(&tenant(&server, "staging"));
    desk.init(&["-reconfigure"]).succeeds();
    desk.run(&["state", "list"]).succeeds().says("terraform_data.gate");
}

#[test]
fn a_journal_that_a_peers_migration_left_behind_is_set_aside() {
    if Tool::OpenTofu.program().is_none() {
        return;
    }
    let server = http_state(None);
    let desk = http::site(&server.url, "").checkout(GATE);
    let block = desk.files.read("backend.tf");
    desk.files.write("backend.tf", "");
    desk.apply(Tool::Orogen, 1).succeeds();
    kill(desk.hold(Tool::Orogen, 2, &[]));
    desk.files.write("backend.tf", block);
    desk.run_as(Tool::OpenTofu, &["init", "-force-copy", "-backend-config=backend.hcl"]).succeeds();
    desk.run(&["state", "pending"]).succeeds().says("terraform_data.gate was created");
}

#[test]
fn a_migration_between_places_that_look_alike_is_not_skipped_and_never_goes_back_in_time() {
    let server = tenants();
    let site = |user| tenant(&server, user);
    let (desk, late) = (site("old").desk(), site("old").desk());
    desk.apply(Tool::Orogen, 1).succeeds();
    desk.point_at(&site("new"));
    desk.init(&["-force-copy"]).succeeds();
    site("new").desk().plan(Tool::Orogen, 1).succeeds();

    desk.apply(Tool::Orogen, 2).succeeds();
    late.point_at(&site("new"));
    mentions(late.init(&["-force-copy"]).exits(1), "has a later state");
    late.init(&["-reconfigure"]).succeeds();
    late.plan(Tool::Orogen, 2).succeeds();
}

#[test]
fn the_advice_for_a_tests_leftovers_cannot_destroy_a_remote_states_objects() {
    let server = http_state(None);
    let desk = http::site(&server.url, "").desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    mentions(
        desk.run(&["destroy", "-auto-approve", "-state=errored_test.tfstate"]).exits(1),
        "needs the local backend",
    );
    desk.plan(Tool::Orogen, 1).succeeds();
}
