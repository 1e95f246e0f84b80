//! `drift` after objects were changed outside.

use crate::{OROGEN, configured, json};

const CONFIG: &str = r#"
resource "fake_object" "managed" { value = "managed" }
resource "fake_object" "ignored" {
  value = "ignored"
  lifecycle { ignore_changes = [value] }
}
"#;

#[test]
fn only_a_change_that_an_apply_would_undo_is_drift() {
    let sandbox = configured(CONFIG);
    sandbox.offer_fake_provider(OROGEN.as_ref());
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    let state = sandbox.read("terraform.tfstate");
    let findings_after = |value: &str, status| {
        for file in std::fs::read_dir(sandbox.path("fake-world")).unwrap().map(|entry| entry.unwrap().path()) {
            sandbox.write(&file, sandbox.read(&file).replace(value, "by hand"));
        }
        let report = json(&sandbox.run(&["drift", "-json"]).exits(status).stdout);
        let findings = report["findings"].as_array().unwrap().iter();
        let mut lines: Vec<_> =
            findings.map(|it| format!("{} {}", it["address"], it["status"]).replace('"', "")).collect();
        lines.sort();
        lines
    };
    assert_eq!(findings_after("ignored", 0), ["fake_object.ignored kept"]);
    assert_eq!(findings_after("managed", 2), ["fake_object.ignored kept", "fake_object.managed undone"]);
    assert_eq!(sandbox.read("terraform.tfstate"), state);
}
