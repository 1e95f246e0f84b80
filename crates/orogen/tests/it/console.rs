//! The console on a real terminal.

use crate::configured;
use crate::terminal::Terminal;

#[test]
fn tab_completes_names_and_attributes() {
    let sandbox = configured("locals {\n  network = { subnet = \"10.0.1.0/24\" }\n}\n");
    let Some(terminal) = Terminal::running(&sandbox, r#""$0" console"#) else { return };
    terminal.screen_with("the prompt", |screen| screen.contains('>'));
    terminal.send(&["send-keys", "local.ne", "Tab", ".su", "Tab", "Enter"]).succeeds();
    let screen = terminal.screen_with("the value", |screen| screen.contains("\"10.0.1.0/24\""));
    assert!(screen.contains("> local.network.subnet"), "{screen}");
}
