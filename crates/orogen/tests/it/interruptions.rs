//! Signals, crashed plugins, killed runs and a closed pipe: no object is lost track of.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use orogen_testkit::{Finished, Sandbox, require_providers, wait_until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::configured;

/// `before` is finished when `slow` starts, and `after` waits for `slow`.
fn around(slow: &str, address: &str) -> String {
    format!(
        "resource \"terraform_data\" \"before\" {{}}\n{slow}\n\
         resource \"terraform_data\" \"after\" {{\n  depends_on = [{address}]\n}}\n"
    )
}

/// Starts an apply whose standard streams go to the file `log`.
fn start_apply(sandbox: &Sandbox) -> Child {
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    sandbox.tool(&["apply", "-auto-approve"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
}

fn wait_for_log(sandbox: &Sandbox, text: &str) {
    wait_until(&format!("the log says {text:?}"), || sandbox.read("log").contains(text));
}

/// As a terminal does: to the whole process group.
fn signal(child: &Child, signal: Signal) {
    kill_process_group(Pid::from_child(child), signal).unwrap();
}

fn addresses(sandbox: &Sandbox) -> Vec<String> {
    sandbox.run(&["state", "list"]).succeeds().stdout.lines().map(str::to_owned).collect()
}

/// An apply that is waiting for a loopback server's answer to a creation.
struct Stalled {
    sandbox: Sandbox,
    apply: Child,
    request: TcpStream,
}

impl Stalled {
    fn start() -> Option<Stalled> {
        if !require_providers(&["restapi"]) {
            return None;
        }
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let slow = format!(
            r#"provider "restapi" {{
              uri                  = "http://{}"
              write_returns_object = true
            }}
            resource "restapi_object" "slow" {{
              path       = "/objects"
              data       = jsonencode({{ name = "slow" }})
              depends_on = [terraform_data.before]
            }}"#,
            server.local_addr().unwrap()
        );
        let sandbox = configured(&around(&slow, "restapi_object.slow"));
        sandbox.run(&["init"]).succeeds();
        let apply = start_apply(&sandbox);
        server.set_nonblocking(true).unwrap();
        let mut request = None;
        wait_until("the provider sends its request", || {
            request = server.accept().ok();
            request.is_some()
        });
        let (request, _) = request.unwrap();
        request.set_nonblocking(false).unwrap();
        Some(Stalled { sandbox, apply, request })
    }

    fn plugin(&self) -> Pid {
        let children =
            Finished::of(self.sandbox.command("pgrep").args(["-P", &self.apply.id().to_string()])).succeeds();
        Pid::from_raw(children.stdout.trim().parse().unwrap()).unwrap()
    }

    /// The apply ends with `code`, the plugin goes too, and the next plan names the creation that was under way.
    fn ends_with_a_pending_creation(mut self, code: i32) -> Sandbox {
        Finished::wait(self.apply).unwrap().exits(code);
        self.request.set_nonblocking(true).unwrap();
        wait_until("the plugin's connection closes", || {
            self.request
                .read_to_end(&mut Vec::new())
                .err()
                .is_none_or(|cause| cause.kind() != std::io::ErrorKind::WouldBlock)
        });
        assert_eq!(addresses(&self.sandbox), ["terraform_data.before"]);
        let plan = self.sandbox.run(&["plan"]).succeeds().says("Warning: Interrupted operations");
        assert!(!plan.says("to = restapi_object.slow").text().contains("to = terraform_data"));
        self.sandbox
    }
}

#[test]
fn a_killed_run_keeps_its_results_and_names_what_was_under_way() {
    let Some(stalled) = Stalled::start() else { return };
    signal(&stalled.apply, Signal::KILL);
    stalled.ends_with_a_pending_creation(-1);
}

#[test]
fn a_crashed_plugin_is_an_error_and_leaves_its_operation_pending() {
    let Some(stalled) = Stalled::start() else { return };
    kill_process(stalled.plugin(), Signal::KILL).unwrap();
    let log = stalled.ends_with_a_pending_creation(1).read("log");
    assert!(log.contains("Error: ") && log.contains("restapi"), "{log}");
}

#[test]
fn a_second_signal_exits_at_once_with_the_journal_intact() {
    let Some(stalled) = Stalled::start() else { return };
    // A suspended plugin cannot answer the request to stop.
    kill_process(stalled.plugin(), Signal::STOP).unwrap();
    signal(&stalled.apply, Signal::INT);
    wait_for_log(&stalled.sandbox, "Interrupt received");
    signal(&stalled.apply, Signal::INT);
    stalled.ends_with_a_pending_creation(1);
}

#[test]
fn a_signal_stops_the_provider_starts_nothing_new_and_saves() {
    if !require_providers(&["time"]) {
        return;
    }
    let slow =
        "resource \"time_sleep\" \"slow\" {\n  create_duration = \"1h\"\n  depends_on = [terraform_data.before]\n}";
    for kind in [Signal::INT, Signal::TERM, Signal::HUP] {
        let sandbox = configured(&around(slow, "time_sleep.slow"));
        sandbox.run(&["init"]).succeeds();
        let apply = start_apply(&sandbox);
        wait_for_log(&sandbox, "time_sleep.slow: Creating...");
        signal(&apply, kind);
        Finished::wait(apply).unwrap().exits(1);
        assert!(sandbox.read("terraform.tfstate").contains("\"before\""));
        assert_eq!(addresses(&sandbox), ["terraform_data.before"]);
        // The provider gave up, and did not say whether it had made the object.
        sandbox.run(&["state", "pending"]).succeeds().says("time_sleep.slow");
    }
}

#[test]
fn a_terminal_that_closes_lets_the_creation_end_and_the_state_be_saved() {
    let Some(mut stalled) = Stalled::start() else { return };
    let plugin = stalled.plugin();
    kill_process(plugin, Signal::STOP).unwrap();
    signal(&stalled.apply, Signal::HUP);
    wait_for_log(&stalled.sandbox, "Interrupt received");
    signal(&stalled.apply, Signal::HUP);
    kill_process(plugin, Signal::CONT).unwrap();
    // The provider may have hung up by now.
    let _ = stalled.request.write_all(b"HTTP/1.1 500 No\r\nContent-Length: 0\r\n\r\n");
    Finished::wait(stalled.apply).unwrap().exits(1);
    assert!(stalled.sandbox.read("terraform.tfstate").contains("\"before\""));
}

#[test]
fn a_hangup_under_nohup_stops_nothing() {
    let sandbox = configured(
        r#"resource "terraform_data" "a" {
          provisioner "local-exec" { command = "kill -HUP $PPID; sleep 0.2" }
        }
        resource "terraform_data" "b" { depends_on = [terraform_data.a] }"#,
    );
    Finished::of(sandbox.command("nohup").args([crate::OROGEN, "apply", "-auto-approve"])).succeeds().says("2 added");
}

#[test]
fn an_answer_that_is_not_utf8_loses_no_object() {
    let Some(mut stalled) = Stalled::start() else { return };
    let body = b"{\"id\":\"1\",\"name\":\"slow\",\"owner\":\"Ren\xe9\"}";
    assert!(stalled.request.read(&mut [0; 4096]).unwrap() > 0);
    write!(stalled.request, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    stalled.request.write_all(body).unwrap();
    Finished::wait(stalled.apply).unwrap().succeeds();
    assert!(stalled.sandbox.read("terraform.tfstate").contains("Ren\u{fffd}"));
}

#[test]
fn a_signal_during_a_provisioner_leaves_the_object_tainted() {
    let slow = r#"resource "terraform_data" "slow" {
      depends_on = [terraform_data.before]
      provisioner "local-exec" { command = "touch started && sleep 600" }
    }"#;
    let sandbox = configured(&around(slow, "terraform_data.slow"));
    let apply = start_apply(&sandbox);
    wait_until("the provisioner starts", || sandbox.path("started").exists());
    signal(&apply, Signal::INT);
    Finished::wait(apply).unwrap().exits(1);
    assert_eq!(addresses(&sandbox), ["terraform_data.before", "terraform_data.slow"]);
    sandbox.run(&["plan"]).succeeds().says("terraform_data.slow is tainted");
}

#[test]
fn a_signal_at_the_prompt_releases_the_lock() {
    let sandbox = configured("resource \"terraform_data\" \"a\" {}\n");
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let mut apply = sandbox.tool(&["apply"]).stdin(Stdio::piped()).stdout(log).spawn().unwrap();
    let mut input = apply.stdin.take().unwrap();
    input.write_all(b"ye").unwrap();
    wait_for_log(&sandbox, "Enter a value:");
    signal(&apply, Signal::INT);
    Finished::wait(apply).unwrap().exits(1);
    assert!(!sandbox.path(".terraform.tfstate.lock.info").exists());
    sandbox.run(&["plan", "-detailed-exitcode"]).exits(2);
}

#[test]
fn a_closed_pipe_does_not_stop_an_apply() {
    let sandbox = configured("resource \"terraform_data\" \"a\" {\n  count = 200\n}\n");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Finished::of(sandbox.tool(&["apply", "-auto-approve"]).stdout(writer.try_clone().unwrap()).stderr(writer))
        .succeeds();
    assert_eq!(addresses(&sandbox).len(), 200);
}
