//! Orogen and the real Terragrunt take turns on one tree.

use std::process::Command;

use orogen_testkit::servers::Moto;
use orogen_testkit::{Finished, Sandbox, require_tool, terragrunt};

use crate::OROGEN;

const ROOT: &str = r#"
iam_role = "arn:aws:iam::123456789012:role/deploy"
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config = {
    bucket                 = "states"
    key                    = "${get_aws_account_id()}/${path_relative_to_include()}/state"
    region                 = "eu-west-1"
    dynamodb_table         = "locks"
    use_path_style         = true
    skip_bucket_versioning = true
  }
}
"#;

const NETWORK: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../modules//network" }
inputs = { cidr = "10.0.0.0/16", role = split("/", get_aws_caller_identity_arn())[1] }
"#;

const APP: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "git::file://${get_terragrunt_dir()}/../repository//app?ref=v1" }
dependency "network" {
  config_path  = "../network"
  mock_outputs = { network = { id = "mock" } }
}
inputs = { untyped = dependency.network.outputs.network, typed = dependency.network.outputs.network }
"#;

const NETWORK_MODULE: &str = r#"
variable "cidr" {}
variable "role" {}
output "role" { value = var.role }
resource "terraform_data" "vpc" { triggers_replace = var.cidr }
output "network" { value = { id = terraform_data.vpc.id, zones = toset(["b", "a"]), note = "$${a} <b>" } }
"#;

const APP_MODULE: &str = r#"
variable "untyped" {}
variable "typed" { type = any }
resource "terraform_data" "server" { triggers_replace = [var.untyped, var.typed, path.cwd] }
"#;

struct Tree {
    sandbox: Sandbox,
    endpoint: String,
}

impl Tree {
    fn orogen(&self, args: &[&str]) -> Finished {
        self.run(self.sandbox.tool(args))
    }

    fn terragrunt(&self, args: &[&str]) -> Finished {
        self.run(terragrunt::command(&self.sandbox, "tofu".as_ref(), &[&["run", "--all", "--"], args].concat()))
    }

    /// With keys in the environment, the functions would not see the role.
    fn run(&self, mut command: Command) -> Finished {
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        command.env("AWS_SHARED_CREDENTIALS_FILE", self.sandbox.path("credentials"));
        Finished::of(command.env("AWS_ENDPOINT_URL", &self.endpoint)).succeeds()
    }
}

#[test]
fn each_tool_finds_no_changes_after_the_other() {
    let (Some(_), Some(_), Some(moto)) = (require_tool("terragrunt"), require_tool("tofu"), Moto::start()) else {
        return;
    };
    let tree = Tree { sandbox: Sandbox::new(OROGEN), endpoint: moto.url.clone() };
    let files = &tree.sandbox;
    files.write("credentials", "[default]\naws_access_key_id = test\naws_secret_access_key = test\n");
    files.write("root.hcl", ROOT).write("network/terragrunt.hcl", NETWORK).write("app/terragrunt.hcl", APP);
    files.write("modules/network/main.tf", NETWORK_MODULE).write("repository/app/main.tf", APP_MODULE);
    files.write("modules/network/first.tf", r#"resource "terraform_data" "first" {}"#);
    let commit = "cd repository && git init -q && git add -A && \
                  git -c user.name=a -c user.email=a@example.com commit -qm one && git tag v1";
    Finished::of(files.command("sh").args(["-c", commit])).succeeds();
    // Its state lies in the cache.
    files.write("local/terragrunt.hcl", "").write("local/main.tf", r#"resource "terraform_data" "a" {}"#);

    tree.orogen(&["init", "-all"]);
    tree.orogen(&["apply", "-all", "-auto-approve"]).says("4 added").says(r#"role    = "deploy""#);
    tree.terragrunt(&["plan", "-detailed-exitcode"]);

    // Each tool must drop a file that the other copied.
    tree.orogen(&["plan", "-all", "-detailed-exitcode"]);
    std::fs::remove_file(files.path("modules/network/first.tf")).unwrap();
    files.write("modules/network/second.tf", r#"resource "terraform_data" "second" {}"#);
    files.write("network/terragrunt.hcl", NETWORK.replace("10.0.", "10.1."));
    tree.terragrunt(&["apply", "-auto-approve"]).says("terraform_data.first: Destruction complete");
    tree.orogen(&["plan", "-all", "-detailed-exitcode"]);

    std::fs::remove_file(files.path("modules/network/second.tf")).unwrap();
    files.write("network/terragrunt.hcl", NETWORK);
    tree.orogen(&["apply", "-all", "-auto-approve"]).says("2 added, 0 changed, 3 destroyed");
    tree.terragrunt(&["plan", "-detailed-exitcode"]);
}
