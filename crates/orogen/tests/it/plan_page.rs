//! The page of `show -html`, used in a real browser.

use orogen_testkit::{Finished, require_tool};
use serde_json::json;

use crate::configured;

const CONFIG: &str = r#"
variable "cidr" { default = "10.0.0.0/16" }
variable "leaves" { default = 0 }
resource "terraform_data" "network" { triggers_replace = var.cidr }
resource "terraform_data" "subnet" {
  count            = 2
  triggers_replace = terraform_data.network.id
}
resource "terraform_data" "page" {
  for_each         = toset(["\"><img src=x onerror=\"document.title='injected'\">"])
  input            = "${var.cidr}</pre><script>document.title='injected'</script>"
  triggers_replace = sensitive("hunter2")
}
resource "terraform_data" "leaf" { count = var.leaves }
"#;

#[test]
fn five_thousand_changes_can_be_filtered_and_unfolded() {
    let Some(chromium) = require_tool("chromium") else { return };
    let sandbox = configured(CONFIG);
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    sandbox.run(&["plan", "-out=saved", "-var=cidr=10.1.0.0/16", "-var=leaves=4996"]).succeeds();
    let page = sandbox.run(&["show", "-html", "saved"]).succeeds().stdout;
    assert!(!page.contains("hunter2"));
    sandbox.write("plan.html", format!("{page}<script type=module>{}</script>", include_str!("plan_page_probe.js")));

    let mut browser = sandbox.command(chromium);
    browser.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--dump-dom",
    ]);
    browser.arg(format!("--user-data-dir={}", sandbox.path("profile").display())).arg(sandbox.path("plan.html"));
    let document = Finished::of(&mut browser).succeeds().stdout;
    let report = document.split_once("<body>").and_then(|(_, body)| body.split_once("</body>")).unwrap().0;
    let want = json!({
        "title": "Plan: 4999 to add, 1 to change, 3 to destroy.",
        "injected": 0,
        "atFirst": 5000,
        "searched": 1,
        "withoutCreates": 4,
        "chosenInPicture": 2,
        "unfolded": 2,
        "count": "2 of 5000",
    });
    assert_eq!(crate::json(report), want);
}
