//! Real wrappers, unmodified, drive Orogen through a link that has a peer's name.

use orogen_testkit::testbed::Testbed;
use orogen_testkit::{Finished, Sandbox, require_tool, skip};

use crate::{OROGEN, configured, link};

const UNIT: &str = r#"
terraform {
  backend "local" {}
}
variable "name" { type = string }
variable "parent" { type = string }
variable "log" { type = string }
resource "terraform_data" "unit" {
  input = { path = "${var.parent}/${var.name}", log = var.log }
  provisioner "local-exec" { command = "echo create ${self.input.path} >> '${self.input.log}'" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroy ${self.input.path} >> '${self.input.log}'"
  }
}
output "path" { value = terraform_data.unit.output.path }
"#;

fn write_unit(sandbox: &Sandbox, name: &str, parent: Option<&str>) {
    let dependency = parent.map(|parent| format!("dependency \"parent\" {{\n  config_path = \"../{parent}\"\n}}\n"));
    let parent = if parent.is_some() { "dependency.parent.outputs.path" } else { "\"\"" };
    let (log, state) = (sandbox.path("log"), sandbox.path(format!("{name}.tfstate")));
    let settings = format!(
        "remote_state {{\n  backend = \"local\"\n  config = {{ path = {state:?} }}\n}}\n\
         inputs = {{ name = \"{name}\", parent = {parent}, log = {log:?} }}\n"
    );
    sandbox.write(format!("{name}/terragrunt.hcl"), dependency.unwrap_or_default() + &settings);
    sandbox.write(format!("{name}/main.tf"), UNIT);
}

#[test]
fn terragrunt_applies_and_destroys_three_dependent_units() {
    let Some(terragrunt) = require_tool("terragrunt") else { return };
    let sandbox = Sandbox::new(OROGEN);
    let tofu = link(&sandbox, "tofu");
    write_unit(&sandbox, "network", None);
    write_unit(&sandbox, "database", Some("network"));
    write_unit(&sandbox, "app", Some("database"));
    let run_all = |args: &[&str]| {
        let mut command = sandbox.command(&terragrunt);
        command.args(["run", "--all", "--non-interactive", "--no-color", "--"]).args(args);
        Finished::of(command.env("TG_TF_PATH", &tofu).env("XDG_CACHE_HOME", sandbox.path(".cache"))).succeeds()
    };
    run_all(&["apply"]);
    run_all(&["version"]).says("This is Orogen");
    run_all(&["plan", "-detailed-exitcode"]);
    run_all(&["destroy"]);
    let expected = "create /network\ncreate /network/database\ncreate /network/database/app\n\
                    destroy /network/database/app\ndestroy /network/database\ndestroy /network\n";
    assert_eq!(sandbox.read("log"), expected);
}

#[test]
fn tftest_plans_applies_and_reads_outputs() {
    let Some(python) = Testbed::locate().python() else { return skip("tftest is not installed") };
    let sandbox = configured(include_str!("../../../../examples/hello/main.tf"));
    sandbox.write("drive.py", include_str!("drive_with_tftest.py"));
    Finished::of(sandbox.command(python).arg("drive.py").arg(link(&sandbox, "terraform"))).succeeds();
}
