//! Every view of a plan names the pending operations, with advice that can be followed.

use orogen_testkit::{Finished, Sandbox, require_providers, wait_until};

use crate::{configured, json};

const ADDRESS: &str = "time_sleep.a[\"k\"]";
const LISTED: &str = "create began at";
const BLOCK: &str = "import {";

fn config(wait: &str) -> String {
    format!(
        "resource \"time_sleep\" \"a\" {{\n  for_each = toset([\"k\"])\n  create_duration = {wait:?}\n  \
         triggers = {{ wait = {wait:?} }}\n  lifecycle {{ create_before_destroy = true }}\n}}\n"
    )
}

/// After a kill during a creation, which is half of a replacement if `replacing`.
fn interrupted(replacing: bool) -> Option<Sandbox> {
    if !require_providers(&["time"]) {
        return None;
    }
    let sandbox = configured(&config("1ms"));
    sandbox.run(&["init"]).succeeds();
    if replacing {
        sandbox.run(&["apply", "-auto-approve"]).succeeds();
    }
    sandbox.write("main.tf", config("1h"));
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let mut apply = sandbox.tool(&["apply", "-auto-approve"]).stdout(log).spawn().unwrap();
    wait_until("the creation starts", || sandbox.read("log").contains("Creating..."));
    apply.kill().unwrap();
    apply.wait().unwrap();
    sandbox.write("main.tf", config("2ms"));
    Some(sandbox)
}

/// Runs the advised command that starts with these words, as a shell reads it.
fn follow(sandbox: &Sandbox, advice: &str, start: &str) {
    let line = advice.lines().map(str::trim).find(|line| line.starts_with(start)).unwrap().replace(" ID", " 1h,");
    let words = shlex::split(&line).unwrap();
    sandbox.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).succeeds();
}

fn plan(sandbox: &Sandbox) -> Finished {
    sandbox.run(&["plan"]).succeeds()
}

#[test]
fn every_view_of_a_saved_plan_and_its_apply_name_the_operation() {
    let Some(sandbox) = interrupted(false) else { return };
    sandbox.run(&["plan", "-json", "-out=saved"]).succeeds().says(LISTED).says("\"pending_operation\"");
    for view in ["-no-color", "-summary", "-markdown", "-html"] {
        let shown = sandbox.run(&["show", view, "saved"]).succeeds().says(BLOCK);
        assert!(shown.stdout.contains(LISTED), "{view}: {}", shown.stdout);
    }
    let document = json(&sandbox.run(&["show", "-json", "saved"]).succeeds().stdout);
    assert_eq!(document["orogen"]["pending"][0]["address"], ADDRESS);
    let text = sandbox.run(&["apply", "saved"]).succeeds().text();
    assert!(text.find(LISTED).unwrap() < text.find("Creating...").unwrap(), "{text}");
    assert!(!text.contains(BLOCK), "the address is taken by now: {text}");
    plan(&sandbox).says("No changes").says(LISTED);
}

#[test]
fn state_edits_and_migrations_carry_the_operation() {
    let Some(sandbox) = interrupted(true) else { return };
    let pending = || sandbox.run(&["state", "pending"]).succeeds();
    let mut state = json(&sandbox.read("terraform.tfstate"));
    state["serial"] = 9.into();
    sandbox.write("edited", state.to_string()).run(&["state", "push", "edited"]).succeeds();
    pending().says(ADDRESS);
    sandbox.run(&["state", "mv", "time_sleep.a", "time_sleep.b"]).succeeds();
    pending().says("time_sleep.b[\"k\"]");

    sandbox.write("backend.tf", "terraform {\n  backend \"local\" { path = \"new.tfstate\" }\n}\n");
    sandbox.run(&["init", "-force-copy"]).succeeds();
    std::fs::remove_dir_all(sandbox.path(".terraform")).unwrap();
    sandbox.run(&["init", "-force-copy"]).succeeds();
    pending().says("time_sleep.b[\"k\"]");
    sandbox.run(&["state", "list"]).succeeds().says("time_sleep.b");
}

#[test]
fn a_saved_plan_names_an_operation_in_a_journal_that_is_set_aside() {
    let Some(sandbox) = interrupted(true) else { return };
    let mut state = json(&sandbox.read("terraform.tfstate"));
    state["serial"] = 9.into();
    sandbox.write("terraform.tfstate", state.to_string());
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    let advice = sandbox.run(&["show", "-no-color", "saved"]).succeeds().says(LISTED).text();
    follow(&sandbox, &advice, "orogen state pending -recover");
    plan(&sandbox).says("-dismiss");
}

#[test]
fn an_open_address_takes_the_import_block() {
    let Some(sandbox) = interrupted(false) else { return };
    let text = plan(&sandbox).text();
    let block: Vec<_> = text.lines().skip_while(|line| line.trim() != BLOCK).take(4).collect();
    sandbox.write("import.tf", block.join("\n").replace("\"\"", "\"1h,\""));
    assert!(!plan(&sandbox).says("1 to import").text().contains(LISTED));
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    sandbox.run(&["state", "pending"]).succeeds().says("No operations are pending");
}

#[test]
fn a_taken_address_gets_advice_that_works() {
    let Some(sandbox) = interrupted(true) else { return };
    let advice = plan(&sandbox).says(LISTED).text();
    assert!(!advice.contains(BLOCK), "{advice}");
    sandbox.write("spare.tf", "resource \"time_sleep\" \"a_recovered\" {}\n");
    follow(&sandbox, &advice, "orogen import");
    std::fs::remove_file(sandbox.path("spare.tf")).unwrap();
    plan(&sandbox).says(LISTED);
    follow(&sandbox, &advice, "orogen state pending -dismiss");
    assert!(!plan(&sandbox).says("time_sleep.a_recovered will be destroyed").text().contains(LISTED));
}

#[test]
fn an_address_that_is_no_longer_declared_gets_a_spare_one() {
    let Some(sandbox) = interrupted(false) else { return };
    sandbox.write("main.tf", config("2ms").replace("\"k\"", "\"other\""));
    plan(&sandbox).says("orogen import time_sleep.a_recovered");
}
