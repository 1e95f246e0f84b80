//! The live display of an apply, in a real terminal.

use crate::configured;
use crate::terminal::Terminal;

const CONFIG: &str = r#"
resource "terraform_data" "quick" {}
resource "terraform_data" "database" {
  provisioner "local-exec" { command = "until test -e go; do sleep 0.1; done" }
}
resource "terraform_data" "app" {
  count = 3
  input = terraform_data.database.id
}
"#;

#[test]
fn a_terminal_shows_what_runs_what_waits_and_the_critical_path() {
    let sandbox = configured(CONFIG);
    sandbox.run(&["plan", "-out=saved"]).succeeds();
    let Some(terminal) = Terminal::running(&sandbox, r#""$0" apply saved; read -r _"#) else { return };

    let has_run_long = |screen: &str| {
        let time = screen.lines().find_map(|line| line.trim().strip_suffix("s  creating terraform_data.database"));
        time.and_then(|seconds| seconds.parse::<u32>().ok()).is_some_and(|seconds| seconds >= 5)
    };
    let waiting = "waiting for it: creating terraform_data.app[0] and 2 more";
    let screen = terminal.screen_with("the slow operation", |screen| has_run_long(screen) && screen.contains(waiting));
    assert_eq!(screen.matches("░ 1/5 done").count(), 1, "{screen}");

    sandbox.write("go", "");
    let screen = terminal.screen_with("the end of the apply", |screen| screen.contains("Apply complete!"));
    let (log, path) = screen.split_once("Critical path").unwrap();
    assert!(log.contains("terraform_data.app[2]: Creation complete") && !screen.contains("/5 done"), "{screen}");
    assert!(path.contains("s  creating terraform_data.database") && !path.contains("quick"), "{screen}");
}

#[test]
fn a_log_has_only_the_familiar_lines() {
    let sandbox = configured(CONFIG);
    let log = sandbox.write("go", "").run(&["apply", "-auto-approve"]).succeeds().text();
    assert!(log.contains("terraform_data.quick: Creating...") && !log.contains(['█', '░', '\x1b', '\r']), "{log}");
}
