//! `git` asks its questions on the terminal, one at a time.

use std::os::unix::fs::PermissionsExt;

use orogen_testkit::wait_until;

use crate::configured;
use crate::terminal::Terminal;

/// Its last argument is the directory to clone into.
const GIT: &str = r#"#!/bin/sh
mkdir asking || touch overlapped
printf 'Password? ' >/dev/tty
read -r _ </dev/tty
rmdir asking
for last; do :; done
mkdir "$last" && touch "$last/main.tf"
"#;

#[test]
fn each_question_is_answered_before_the_next_is_asked() {
    let call = |name| format!("module {name:?} {{ source = \"git::https://example.test/{name}\" }}\n");
    let sandbox = configured(&["a", "b", "c"].map(call).concat());
    sandbox.write("bin/git", GIT);
    std::fs::set_permissions(sandbox.path("bin/git"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let script = r#"PATH="$PWD/bin:$PATH" "$0" get && touch installed; read -r _"#;
    let Some(terminal) = Terminal::running(&sandbox, script) else { return };
    for count in 1..=3 {
        terminal.screen_with("the next question", |screen| screen.matches("Password?").count() >= count);
        terminal.send(&["send-keys", "Enter"]).succeeds();
    }
    wait_until("the modules are installed", || sandbox.path("installed").exists());
    assert!(!sandbox.path("overlapped").exists());
}
