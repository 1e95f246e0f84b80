//! Many roots on remote backends.

use std::path::Path;

use orogen_testkit::servers::{Moto, Proxy, http_state};
use orogen_testkit::{Finished, Sandbox, require_providers};

use super::{GATE, Site, Tool};
use crate::OROGEN;

/// Names a checkout of terraform-aws-modules/terraform-aws-vpc, to use in place of [`VPC_MODULE`].
const PUBLIC_MODULE: &str = "OROGEN_TEST_VPC_MODULE";

/// The inputs and outputs of the public module that the test uses.
const VPC_MODULE: &str = r#"
variable "cidr" {}
variable "azs" {}
variable "private_subnets" {}
resource "aws_vpc" "this" { cidr_block = var.cidr }
resource "aws_subnet" "private" {
  count             = length(var.private_subnets)
  vpc_id            = aws_vpc.this.id
  availability_zone = var.azs[count.index]
  cidr_block        = var.private_subnets[count.index]
}
output "vpc_id" { value = aws_vpc.this.id }
output "private_subnets" { value = aws_subnet.private[*].id }
"#;

const NETWORK: &str = r#"
variable "cidr" { default = "10.0.0.0/16" }
module "vpc" {
  source          = "../vpc"
  cidr            = var.cidr
  azs             = ["eu-west-1a", "eu-west-1b"]
  private_subnets = [for index in [1, 2] : cidrsubnet(var.cidr, 8, index)]
}
output "subnets" { value = module.vpc.private_subnets }
"#;

const APP: &str = r#"
resource "aws_network_interface" "server" {
  count     = 2
  subnet_id = data.terraform_remote_state.network.outputs.subnets[count.index]
}
output "server" { value = aws_network_interface.server[0].id }
"#;

const DNS: &str = r#"
resource "aws_ssm_parameter" "server" {
  name           = "server"
  type           = "String"
  insecure_value = data.terraform_remote_state.app.outputs.server
}
"#;

/// A second root in the same directory reads the site's workspace, and sees the planned value of its output.
pub fn find_the_edge(site: &Site, workspace: &str) {
    let Site { kind, declared, supplied, .. } = site;
    let desk = site.checkout(GATE);
    for entry in std::fs::read_dir(desk.files.dir()).unwrap().flatten().filter(|entry| entry.path().is_file()) {
        desk.files.write(Path::new("reader").join(entry.file_name()), std::fs::read(entry.path()).unwrap());
    }
    let reader = format!(
        "data \"terraform_remote_state\" \"other\" {{\nbackend = {kind:?}\nworkspace = {workspace:?}\n\
         config = {{\n{declared}\n{supplied}\n}}\n}}\n\
         output \"copy\" {{\nvalue = data.terraform_remote_state.other.outputs.round\n}}\n"
    );
    desk.files.write("reader/main.tf", reader).write("reader/backend.tf", "").write(
        "orogen.toml",
        format!(
            "[[root]]\nname = \"writer\"\npath = \".\"\nworkspace = {workspace:?}\nbackend_config = [\"backend.hcl\"]\n\
             [[root]]\npath = \"reader\"\n"
        ),
    );
    desk.run(&["roots"]).succeeds().says("reads writer");
    desk.run(&["init", "-all"]).succeeds();
    desk.run(&["plan", "-all", "-no-color", "-var=round=41"]).succeeds().says("+ copy = \"41\"");
    desk.run(&["-root=writer", "plan"]).succeeds();
}

#[test]
fn a_new_cidr_replaces_the_users_of_the_subnets_in_the_same_plan() {
    let (Some(tofu), true) = (Tool::OpenTofu.program(), require_providers(&["aws"])) else { return };
    let Some(moto) = Moto::start() else { return };
    let sandbox = Sandbox::new(OROGEN);
    match std::env::var_os(PUBLIC_MODULE) {
        Some(checkout) => std::os::unix::fs::symlink(checkout, sandbox.path("vpc")).unwrap(),
        None => drop(sandbox.write("vpc/main.tf", VPC_MODULE)),
    }
    let settings = |root: &str| format!("bucket = \"states\"\nkey = \"{root}.tfstate\"\nuse_path_style = true\n");
    for (root, reads, blocks) in [("network", None, NETWORK), ("app", Some("network"), APP), ("dns", Some("app"), DNS)]
    {
        let backend = format!("terraform {{\nbackend \"s3\" {{\n{}use_lockfile = true\n}}\n}}\n", settings(root));
        let read = |other| {
            format!(
                "data \"terraform_remote_state\" {other:?} {{\nbackend = \"s3\"\nconfig = {{\n{}}}\n}}\n",
                settings(other)
            )
        };
        sandbox.write(format!("{root}/main.tf"), backend + &reads.map(read).unwrap_or_default() + blocks);
    }
    let run = |program: &Path, args: &[&str]| {
        Finished::of(sandbox.command(program).args(args).env("AWS_ENDPOINT_URL", &moto.url)).succeeds()
    };
    let orogen = Path::new(OROGEN);
    run(orogen, &["init", "-all"]);
    run(orogen, &["apply", "-all", "-auto-approve"]);
    sandbox.write("network/terraform.tfvars", "cidr = \"10.1.0.0/16\"\n");
    run(orogen, &["plan", "-all", "-out=saved"])
        .says("aws_network_interface.server[0] must be replaced")
        .says("aws_network_interface.server[1] must be replaced")
        .says("aws_ssm_parameter.server will be updated in-place")
        .says("held by app:aws_network_interface.server[0]");
    run(orogen, &["apply", "saved"]);
    for root in ["network", "app", "dns"] {
        run(&tofu, &[&format!("-chdir={root}"), "plan", "-detailed-exitcode"]);
    }
    assert!(!super::s3::listing(&moto).contains("tflock"));
}

#[test]
fn a_move_whose_destination_refused_it_is_stored_there_when_it_is_run_again() {
    let (server, sandbox) = (http_state(None), Sandbox::new(OROGEN));
    let proxy = Proxy::start(&server.url, None);
    let Site { declared, supplied, .. } = super::http::site(&proxy.web.url, "retry_max = 0");
    sandbox.write("new/main.tf", format!("terraform {{\nbackend \"http\" {{\n{declared}\n{supplied}\n}}\n}}\n"));
    sandbox.write("old/main.tf", "terraform {\nbackend \"local\" {}\n}\nresource \"terraform_data\" \"queue\" {}\n");
    sandbox.run(&["init", "-all"]).succeeds();
    sandbox.run(&["apply", "-all", "-auto-approve"]).succeeds();
    let command = ["state", "mv", "old:terraform_data.queue", "new:terraform_data.queue"];
    proxy.faults().refuses = Some(|call| (call.method == "POST").then_some(403));
    sandbox.run(&command).exits(1);
    proxy.faults().refuses = None;
    sandbox.run(&command).succeeds();
    let elsewhere = super::http::site(&server.url, "").desk();
    elsewhere.run(&["state", "list"]).succeeds().says("terraform_data.queue");
}
