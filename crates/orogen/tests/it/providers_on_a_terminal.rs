//! Providers share the terminal, and outlive its signals.

use orogen_testkit::{require_providers, wait_until};

use crate::configured;
use crate::terminal::Terminal;

#[test]
fn a_program_that_a_provider_starts_can_ask_a_question() {
    if !require_providers(&["external"]) {
        return;
    }
    let sandbox = configured(
        r#"data "external" "ask" { program = ["sh", "ask.sh"] }
        output "code" { value = "got-${data.external.ask.result.code}" }"#,
    );
    sandbox.write("ask.sh", r#"printf 'Code? ' >/dev/tty; read code </dev/tty; printf '{"code":"%s"}' "$code""#);
    sandbox.run(&["init"]).succeeds();
    let Some(terminal) = Terminal::running(&sandbox, r#""$0" plan; read -r _"#) else { return };
    terminal.screen_with("the question", |screen| screen.contains("Code?"));
    terminal.send(&["send-keys", "123456", "Enter"]).succeeds();
    terminal.screen_with("the answer in the plan", |screen| screen.contains("got-123456"));
}

#[test]
fn ctrl_c_and_a_closing_terminal_let_the_provider_answer_and_lose_no_creation() {
    if !require_providers(&["time"]) {
        return;
    }
    for action in [&["send-keys", "C-c"][..], &["kill-server"]] {
        let sandbox = configured(
            r#"resource "time_static" "quick" {}
            resource "time_sleep" "slow" {
              create_duration = "1h"
              depends_on      = [time_static.quick]
            }"#,
        );
        sandbox.write("log", "").run(&["init"]).succeeds();
        // The shell leads the session, so the whole group is hung up on when it dies.
        let script = r#"trap : INT; "$0" apply -auto-approve -no-color >log 2>&1; read -r _"#;
        let Some(terminal) = Terminal::running(&sandbox, script) else { return };
        wait_until("the creation starts", || sandbox.read("log").contains("time_sleep.slow: Creating..."));
        terminal.send(action).succeeds();
        wait_until("the apply ends", || {
            sandbox.read("log").contains("Error: ") && !sandbox.path(".terraform.tfstate.lock.info").exists()
        });
        let log = sandbox.read("log");
        assert!(log.contains("Interrupt received") && !log.contains("Plugin did not respond"), "{log}");
        sandbox.run(&["state", "list"]).succeeds().says("time_static.quick");
        sandbox.run(&["state", "pending"]).succeeds().says("time_sleep.slow");
    }
}
