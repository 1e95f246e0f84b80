//! Many roots at once: kills, signals, locks, the cap on providers and the terminal.

use std::collections::BTreeSet;
use std::process::{Child, Stdio};

use orogen_testkit::{Finished, Sandbox, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::terminal::Terminal;
use crate::{OROGEN, json};

const GATE: &str = r#"resource "terraform_data" "gate" {
  provisioner "local-exec" { command = "touch entered; until [ -e ../go ]; do sleep 0.05; done" }
}
"#;

/// Writes a root with a local backend, a remote state for each of `reads`, and `blocks`.
fn add_root(sandbox: &Sandbox, name: &str, reads: &[&str], blocks: &str) {
    let mut text = "terraform {\n  backend \"local\" {}\n}\n".to_owned();
    for other in reads {
        text += &format!(
            "data \"terraform_remote_state\" {other:?} {{\n  backend = \"local\"\n  \
             config = {{ path = \"../{other}/terraform.tfstate\" }}\n}}\n"
        );
    }
    sandbox.write(format!("{name}/main.tf"), text + blocks);
}

fn with_fake_provider() -> Sandbox {
    let sandbox = Sandbox::new(OROGEN);
    sandbox.offer_fake_provider(OROGEN.as_ref());
    sandbox
}

fn start(sandbox: &Sandbox, args: &[&str]) -> Child {
    sandbox.tool(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(child: &Child, signal: Signal) {
    // It may have ended.
    let _ = kill_process_group(Pid::from_child(child), signal);
}

/// The ids of the objects that the fake plugin keeps in a root's directory.
fn real_objects(sandbox: &Sandbox, root: &str) -> BTreeSet<String> {
    let files = std::fs::read_dir(sandbox.path(root).join("fake-world")).into_iter().flatten().flatten();
    files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect()
}

#[test]
fn a_killed_apply_loses_no_object_in_any_root() {
    const ROOTS: [(&str, &[&str]); 4] = [("a", &[]), ("b", &["a"]), ("c", &["a"]), ("d", &["b", "c"])];
    const EACH: usize = 12;
    for seed in 0..8 {
        let sandbox = with_fake_provider();
        for (name, reads) in ROOTS {
            let blocks = format!("resource \"fake_object\" \"o\" {{\n  count = {EACH}\n  name = count.index\n}}\n");
            add_root(&sandbox, name, reads, &(blocks + "output \"id\" { value = fake_object.o[0].id }\n"));
        }
        sandbox.run(&["init", "-all"]).succeeds();
        let moment = fastrand::Rng::with_seed(seed).usize(1..ROOTS.len() * EACH);
        let apply = start(&sandbox, &["apply", "-all", "-auto-approve", "-parallelism=2"]);
        while ROOTS.iter().map(|(name, _)| real_objects(&sandbox, name).len()).sum::<usize>() < moment {
            std::thread::yield_now();
        }
        signal(&apply, Signal::KILL);
        Finished::wait(apply).unwrap();
        for (name, _) in ROOTS {
            let pulled = sandbox.run(&[&format!("-root={name}"), "state", "pull"]).succeeds().stdout;
            let unrecorded = real_objects(&sandbox, name).into_iter().filter(|id| !pulled.contains(&format!("{id:?}")));
            let pending = sandbox.run(&[&format!("-root={name}"), "state", "pending"]).text();
            assert!(unrecorded.count() <= pending.matches(" began at ").count(), "seed {seed}, {name}:\n{pending}");
        }
        sandbox.run(&["apply", "-all", "-auto-approve"]).succeeds();
        sandbox.run(&["plan", "-all", "-detailed-exitcode"]).succeeds();
    }
}

#[test]
fn a_killed_move_leaves_the_object_in_a_state_and_can_be_finished() {
    const MOVE: [&str; 4] = ["state", "mv", "old:terraform_data.queue", "new:terraform_data.queue"];
    for (root, text) in [("old", "moving_to"), ("new", "orders")] {
        let sandbox = Sandbox::new(OROGEN);
        let block = "resource \"terraform_data\" \"queue\" { input = \"orders\" }\n";
        add_root(&sandbox, "old", &[], block);
        add_root(&sandbox, "new", &[], "");
        sandbox.run(&["init", "-all"]).succeeds();
        sandbox.run(&["apply", "-all", "-auto-approve"]).succeeds();
        add_root(&sandbox, "old", &[], "");
        add_root(&sandbox, "new", &[], block);
        let mut running = start(&sandbox, &MOVE);
        while !sandbox.read(format!("{root}/terraform.tfstate")).contains(text) && running.try_wait().unwrap().is_none()
        {
        }
        signal(&running, Signal::KILL);
        Finished::wait(running).unwrap();
        let has = |root| sandbox.run(&[&format!("-root={root}"), "state", "list"]).stdout.contains("queue");
        assert!(has("old") || has("new"));
        if has("old") {
            sandbox.run(&["-root=old", "apply", "-auto-approve"]).exits(1).says(&MOVE.join(" "));
            sandbox.run(&MOVE).succeeds();
        }
        sandbox.run(&["plan", "-all", "-detailed-exitcode"]).succeeds();
    }
}

#[test]
fn independent_roots_run_together_and_a_signal_starts_no_more() {
    let sandbox = Sandbox::new(OROGEN);
    add_root(&sandbox, "a", &[], GATE);
    add_root(&sandbox, "b", &[], GATE);
    add_root(&sandbox, "c", &["a"], "resource \"terraform_data\" \"late\" {}\n");
    sandbox.run(&["init", "-all"]).succeeds();
    let apply = start(&sandbox, &["apply", "-all", "-auto-approve"]);
    wait_until("both are at the gate", || sandbox.path("a/entered").exists() && sandbox.path("b/entered").exists());
    sandbox.run(&["-root=c", "plan"]).exits(1).says("Error acquiring the state lock");
    signal(&apply, Signal::INT);
    Finished::wait(apply).unwrap().exits(1).says("a  failed").says("c  skipped, because a failed.");
    sandbox.run(&["-root=b", "state", "list"]).succeeds().says("terraform_data.gate");
    sandbox.run(&["plan", "-all"]).succeeds().says("terraform_data.late will be created");
}

#[test]
fn a_held_lock_names_its_root_and_the_others_are_released() {
    let sandbox = Sandbox::new(OROGEN);
    add_root(&sandbox, "a", &[], "resource \"terraform_data\" \"x\" {}\n");
    add_root(&sandbox, "b", &[], GATE);
    sandbox.run(&["init", "-all"]).succeeds();
    let holder = start(&sandbox, &["-root=b", "apply", "-auto-approve"]);
    wait_until("b is at the gate", || sandbox.path("b/entered").exists());
    sandbox.run(&["apply", "-all", "-auto-approve"]).exits(1).says("acquiring the state lock").says("in the root b");
    assert!(!sandbox.path("a/terraform.tfstate").exists() && !sandbox.path("a/.terraform.tfstate.lock.info").exists());
    sandbox.write("go", "");
    Finished::wait(holder).unwrap().succeeds();
}

#[test]
fn no_more_providers_live_at_once_than_the_cap_allows() {
    let sandbox = with_fake_provider();
    for index in 0..5 {
        add_root(&sandbox, &format!("r{index}"), &[], "resource \"fake_object\" \"o\" {}\n");
    }
    sandbox.run(&["init", "-all"]).succeeds();
    let mut apply = sandbox.tool(&["apply", "-all", "-auto-approve", "-max-providers=2"]);
    Finished::of(apply.env("FAKE_LOG", sandbox.path("calls")).env("FAKE_SHUTDOWN", "slow")).succeeds().says("5 added");
    let (mut live, mut most) = (0, 0);
    for line in sandbox.read("calls").lines() {
        live += i32::from(line.ends_with(" Start")) - i32::from(line.ends_with(" CleanedUp"));
        most = most.max(live);
    }
    assert_eq!((live, most), (0, 2));
}

#[test]
fn a_terminal_shows_each_running_root() {
    let sandbox = Sandbox::new(OROGEN);
    add_root(&sandbox, "first", &[], GATE);
    add_root(&sandbox, "second", &[], GATE);
    sandbox.run(&["init", "-all"]).succeeds();
    let script = r#"unset NO_COLOR CI TF_IN_AUTOMATION; "$0" apply -all -auto-approve; sleep 60"#;
    let Some(terminal) = Terminal::running(&sandbox, script) else { return };
    let is_shown =
        |screen: &str, root| screen.lines().any(|it| it.contains(root) && it.contains("0/1") && it.contains("gate"));
    terminal.screen_with("both have a bar", |screen| is_shown(screen, "first") && is_shown(screen, "second"));
    sandbox.write("go", "");
    let screen = terminal.screen_with("the apply ends", |screen| screen.contains("Apply complete!"));
    assert!(!screen.contains('░') && screen.contains("[second] terraform_data.gate: Creation complete"), "{screen}");
}

/// The oracle is the same blocks in one root.
#[test]
fn split_roots_plan_as_one_root_does() {
    const BLOCKS: usize = 12;
    for seed in 0..6 {
        let (split, whole, mut rng) = (Sandbox::new(OROGEN), Sandbox::new(OROGEN), fastrand::Rng::with_seed(seed));
        let arguments: Vec<_> = (0..BLOCKS).map(|_| ["input", "triggers_replace"][rng.usize(..2)]).collect();
        let sources: Vec<_> =
            (0..BLOCKS).map(|at| (rng.usize(..=at), ["id", "input", "output"][rng.usize(..3)])).collect();
        // Names sort against the order of the edges.
        let root_of = |block: usize| format!("r{}", 9 - block / 3);
        let mut versions = [0; BLOCKS];
        for revision in 0..3 {
            let block = |at: usize, is_split: bool| {
                let (source, attribute) = sources[at];
                let value = match root_of(source) {
                    _ if source == at => "0".into(),
                    root if is_split && root != root_of(at) => {
                        format!("data.terraform_remote_state.{root}.outputs.b{source}.{attribute}")
                    }
                    _ => format!("terraform_data.b{source}.{attribute}"),
                };
                format!(
                    "resource \"terraform_data\" \"b{at}\" {{ {} = [{}, {value}] }}\n\
                     output \"b{at}\" {{ value = terraform_data.b{at} }}\n",
                    arguments[at], versions[at]
                )
            };
            whole.write("main.tf", (0..BLOCKS).map(|at| block(at, false)).collect::<String>());
            for first in (0..BLOCKS).step_by(3) {
                let earlier: Vec<_> = (0..first).step_by(3).map(root_of).collect();
                let blocks: String = (first..first + 3).map(|at| block(at, true)).collect();
                add_root(&split, &root_of(first), &Vec::from_iter(earlier.iter().map(String::as_str)), &blocks);
            }
            split.run(&["init", "-all"]).succeeds();
            split.run(&["plan", "-all", "-out=saved"]).succeeds();
            whole.run(&["plan", "-out=saved"]).succeeds();
            let [many, one] = [&split, &whole].map(|it| json(&it.run(&["show", "-json", "saved"]).succeeds().stdout));
            let found: BTreeSet<_> =
                many["roots"].as_array().unwrap().iter().flat_map(|it| actions(&it["plan"])).collect();
            assert_eq!(found, actions(&one), "seed {seed}, revision {revision}");
            split.run(&["apply", "saved"]).succeeds();
            whole.run(&["apply", "saved"]).succeeds();
            split.run(&["plan", "-all", "-detailed-exitcode"]).succeeds();
            versions[rng.usize(..BLOCKS / 2)] += 1;
        }
    }
}

fn actions(plan: &serde_json::Value) -> BTreeSet<String> {
    let managed = plan["resource_changes"].as_array().unwrap().iter().filter(|change| change["mode"] == "managed");
    managed.map(|change| format!("{} {}", change["address"], change["change"]["actions"])).collect()
}
