//! The remote backends, each beside the peers that can be pointed at its server.

mod aws_credentials;
mod azurerm;
mod consul;
mod gcs;
mod hcp;
mod history;
mod http;
mod init;
mod kubernetes;
mod minio;
mod pg;
mod roots;
mod s3;
mod scenarios;
mod terragrunt;
mod troubles;

use std::path::PathBuf;
use std::process::{Child, Command};

use orogen_testkit::servers::Certificates;
use orogen_testkit::{Finished, Sandbox, require_tool, wait_until};

use crate::OROGEN;

/// Each new round replaces the gate, whose provisioner waits for as long as the file `closed` exists.
const GATE: &str = r#"
variable "round" {
  default = 0
}
resource "terraform_data" "gate" {
  triggers_replace = var.round
  provisioner "local-exec" {
    command = "touch entered; while [ -e closed ]; do sleep 0.05; done"
  }
}
output "round" {
  value = var.round
}
"#;

const LOCKED: &str = "Error acquiring the state lock";

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Orogen,
    OpenTofu,
    Terraform,
}

const PEERS: [Tool; 2] = [Tool::OpenTofu, Tool::Terraform];

impl Tool {
    fn program(self) -> Option<PathBuf> {
        match self {
            Tool::Orogen => Some(OROGEN.into()),
            Tool::OpenTofu => require_tool("tofu"),
            Tool::Terraform => require_tool("terraform"),
        }
    }
}

/// One state, and the way to it.
#[derive(Clone)]
struct Site {
    kind: &'static str,
    /// The arguments in the `backend` block.
    declared: String,
    /// Those that `-backend-config` adds, so that tools must agree on the block's hash.
    supplied: String,
    environment: Vec<(&'static str, String)>,
    /// What each checkout has besides the configuration.
    files: Vec<(&'static str, String)>,
}

impl Site {
    fn new(kind: &'static str, declared: impl Into<String>, supplied: impl Into<String>) -> Site {
        Site { kind, declared: declared.into(), supplied: supplied.into(), environment: Vec::new(), files: Vec::new() }
    }

    fn with_variable(mut self, name: &'static str, value: impl Into<String>) -> Site {
        self.environment.push((name, value.into()));
        self
    }

    fn with_file(mut self, name: &'static str, text: impl Into<String>) -> Site {
        self.files.push((name, text.into()));
        self
    }

    /// A fresh directory that has not been initialised.
    fn checkout(&self, config: &str) -> Desk {
        let desk = Desk { files: crate::configured(config), environment: self.environment.clone() };
        Certificates::get().write_to(&desk.files);
        for (name, text) in &self.files {
            desk.files.write(name, text);
        }
        desk.point_at(self);
        desk
    }

    /// A fresh directory with the gate, initialised by Orogen.
    fn desk(&self) -> Desk {
        let desk = self.checkout(GATE);
        desk.init(&[]).succeeds();
        desk
    }
}

/// One person's working directory.
struct Desk {
    files: Sandbox,
    environment: Vec<(&'static str, String)>,
}

/// An apply that is waiting at the gate.
struct Held<'a> {
    desk: &'a Desk,
    apply: Child,
}

impl Desk {
    fn point_at(&self, site: &Site) {
        let header = if site.kind == "cloud" { site.kind.into() } else { format!("backend {:?}", site.kind) };
        let block = format!("terraform {{\n  {header} {{\n{}\n  }}\n}}\n", site.declared);
        self.files.write("backend.tf", block).write("backend.hcl", format!("{}\n", site.supplied));
    }

    fn command(&self, tool: Tool, args: &[&str]) -> Command {
        let mut command = self.files.command(tool.program().unwrap());
        command.args(args).envs(self.environment.clone()).env("TF_INPUT", "0");
        command
    }

    fn run_as(&self, tool: Tool, args: &[&str]) -> Finished {
        Finished::of(&mut self.command(tool, args))
    }

    fn run(&self, args: &[&str]) -> Finished {
        self.run_as(Tool::Orogen, args)
    }

    fn init(&self, options: &[&str]) -> Finished {
        self.init_as(Tool::Orogen, options)
    }

    fn init_as(&self, tool: Tool, options: &[&str]) -> Finished {
        let has_cloud_block = self.files.read("backend.tf").contains("  cloud {");
        let supplied: &[&str] = if has_cloud_block { &[] } else { &["-backend-config=backend.hcl"] };
        self.run_as(tool, &[&["init", "-no-color"], supplied, options].concat())
    }

    fn apply(&self, tool: Tool, round: u32) -> Finished {
        self.run_as(tool, &["apply", "-auto-approve", &format!("-var=round={round}")])
    }

    /// Succeeds only if the state is that of this round.
    fn plan(&self, tool: Tool, round: u32) -> Finished {
        self.run_as(tool, &["plan", "-no-color", "-detailed-exitcode", &format!("-var=round={round}")])
    }

    fn hold(&self, tool: Tool, round: u32, options: &[&str]) -> Held<'_> {
        let _ = std::fs::remove_file(self.files.path("entered"));
        self.files.write("closed", "");
        let mut command = self.command(tool, &["apply", "-no-color", "-auto-approve", &format!("-var=round={round}")]);
        let mut apply = command.args(options).spawn().unwrap();
        let has_entered = || self.files.path("entered").exists();
        wait_until("the apply is at the gate", || has_entered() || apply.try_wait().unwrap().is_some());
        if !has_entered() {
            panic!("the apply ended early:\n{}", Finished::wait(apply).unwrap().text());
        }
        Held { desk: self, apply }
    }

    fn workspaces(&self, tool: Tool) -> Vec<String> {
        let listing = self.run_as(tool, &["workspace", "list", "-no-color"]).succeeds().stdout;
        // A peer may follow the list with warnings.
        let lines = listing.trim_start_matches('\n').lines().take_while(|line| !line.is_empty());
        let mut names: Vec<_> = lines.map(|line| line.trim_start_matches(['*', ' ']).to_owned()).collect();
        // On Consul, OpenTofu's order varies from run to run.
        if tool != Tool::Orogen {
            names[1..].sort();
        }
        names
    }

    fn lock_id(&self) -> String {
        let info = self.run(&["state", "lock-info"]).succeeds().says("ID:").stdout;
        info.split_whitespace().skip_while(|word| *word != "ID:").nth(1).unwrap().to_owned()
    }
}

impl Held<'_> {
    fn finish(self) -> Finished {
        std::fs::remove_file(self.desk.files.path("closed")).unwrap();
        Finished::wait(self.apply).unwrap()
    }
}

/// Words of a message, however it was wrapped.
#[track_caller]
fn mentions(finished: Finished, phrase: &str) -> Finished {
    let words: Vec<_> = finished.text().split_whitespace().filter(|word| *word != "│").map(str::to_owned).collect();
    assert!(words.join(" ").contains(phrase), "{phrase:?} is not in:\n{}", finished.text());
    finished
}

/// Every test server's password or token.
#[track_caller]
fn keeps_the_secret(finished: Finished) {
    assert!(!finished.text().contains("s3cret"), "{}", finished.text());
}
