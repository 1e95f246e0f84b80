//! The `cloud` block and the `remote` backend, against a stand-in that the peers also work with.

mod migration;
mod state;
mod tokens;
mod workspaces;

use std::io::Write;
use std::process::Stdio;

use orogen_testkit::Finished;
use orogen_testkit::servers::Hcp;

use super::{Desk, PEERS, Site, Tool};

const OUTPUTS: &str = r#"
output "names" {
  value = toset(["a", "b"])
}
output "password" {
  value     = "hunter2"
  sensitive = true
}
"#;

/// `workspaces` is the inside of that block. The token comes from the CLI configuration.
pub fn site(server: &Hcp, kind: &'static str, workspaces: &str) -> Site {
    let declared = format!("hostname = {:?}\norganization = \"acme\"\nworkspaces {{\n{workspaces}\n}}", server.host);
    signed_in(Site::new(kind, declared, ""), server, Hcp::ADMINISTRATOR)
}

fn signed_in(site: Site, server: &Hcp, token: &str) -> Site {
    let file = format!("credentials {:?} {{\n  token = {token:?}\n}}\n", server.host);
    site.with_file("user.tfrc", file)
        .with_variable("TF_CLI_CONFIG_FILE", "user.tfrc")
        .with_variable("SSL_CERT_FILE", "authority.pem")
}

pub fn named(server: &Hcp) -> Site {
    site(server, "cloud", "name = \"app\"")
}

fn answering(desk: &Desk, args: &[&str], answers: &str) -> Finished {
    let mut command = desk.command(Tool::Orogen, args);
    let mut child = command.env_remove("TF_INPUT").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    Finished::wait(child).unwrap()
}

fn round(desk: &Desk) -> String {
    desk.run(&["output", "-raw", "round"]).succeeds().stdout
}

fn installed_peers() -> impl Iterator<Item = Tool> {
    PEERS.into_iter().filter(|peer| peer.program().is_some())
}

fn in_dialect_of(site: Site, peer: Tool) -> Site {
    site.with_variable("OROGEN_DIALECT", if peer == Tool::Terraform { "terraform" } else { "opentofu" })
}
