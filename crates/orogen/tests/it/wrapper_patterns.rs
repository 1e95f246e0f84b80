//! The patterns by which wrappers read a peer's output, held against Orogen's in both dialects.

use std::io::Read;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use orogen_testkit::{Finished, Sandbox, require_providers};
use regex::Regex;

use crate::{configured, json, link};

/// Orogen under a peer's name, in a directory of its own.
struct Peer {
    sandbox: Sandbox,
    link: PathBuf,
    program: &'static str,
    product: &'static str,
}

impl Peer {
    fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(&self.link);
        command.args(line.split(' '));
        command
    }

    /// The standard output of a command that succeeds.
    fn run(&self, line: &str) -> String {
        Finished::of(&mut self.command(line)).succeeds().stdout
    }

    /// The errors of an `init` that needs a provider from `registry`.
    fn failed_init(&self, registry: &str) -> String {
        let source = format!("{registry}/acme/thing");
        let config =
            format!("terraform {{\n  required_providers {{\n    thing = {{ source = {source:?} }}\n  }}\n}}\n");
        self.sandbox.write("main.tf", config).write("direct.tfrc", "");
        let mut init = self.command("init -no-color");
        init.env("TF_CLI_CONFIG_FILE", self.sandbox.path("direct.tfrc"));
        init.envs([("TF_REGISTRY_DISCOVERY_RETRY", "1"), ("TF_REGISTRY_CLIENT_TIMEOUT", "1")]);
        Finished::of(&mut init).exits(1).stderr
    }
}

fn peers(config: &str) -> [Peer; 2] {
    [("tofu", "OpenTofu"), ("terraform", "Terraform")].map(|(program, product)| {
        let sandbox = configured(config);
        Peer { link: link(&sandbox, program), sandbox, program, product }
    })
}

/// The groups of the first match, with an empty text for each that took no part.
#[track_caller]
fn found(pattern: &str, text: &str) -> Vec<String> {
    let Some(groups) = Regex::new(pattern).unwrap().captures(text) else { panic!("no {pattern:?} in:\n{text}") };
    groups.iter().skip(1).map(|group| group.map_or("", |group| group.as_str()).to_owned()).collect()
}

/// The address of a server that resets each connection, by closing it with bytes unread.
fn resetting_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let _ = connection.read(&mut [0]);
        }
    });
    address
}

const TWO: &str = "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" {}\n";

const ONE_FORGOTTEN: &str = r#"
resource "terraform_data" "a" {}
removed {
  from = terraform_data.b
  lifecycle { destroy = false }
}
"#;

const BEFORE: &str = r#"
resource "local_file" "note" {
  filename = "note.txt"
  content  = "text"
}
output "id" { value = local_file.note.id }
resource "terraform_data" "updated" { input = 1 }
resource "terraform_data" "replaced" { triggers_replace = 1 }
resource "terraform_data" "requested" {}
resource "terraform_data" "tainted" {}
resource "terraform_data" "triggered" {
  lifecycle { replace_triggered_by = [terraform_data.replaced] }
}
resource "terraform_data" "dropped" { count = 2 - 1 }
resource "terraform_data" "old" {}
"#;

const ADDED: &str = r#"
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
resource "terraform_data" "imported" {}
import {
  to = terraform_data.imported
  id = "x"
}
"#;

#[test]
fn tfcmt_finds_the_sections_and_the_addresses_of_a_plan() {
    if !require_providers(&["local"]) {
        return;
    }
    for peer in peers(BEFORE) {
        peer.run("init");
        found(r"(?m)^Apply complete!", &peer.run("apply -auto-approve -no-color"));
        found(r"(?m)^No changes\.", &peer.run("plan -no-color"));
        peer.run("taint terraform_data.tainted");
        std::fs::remove_file(peer.sandbox.path("note.txt")).unwrap();
        peer.sandbox.write("main.tf", BEFORE.replace(" 1 }", " 2 }").replace("\"old\"", "\"new\"") + ADDED);
        let plan = peer.run("plan -no-color -replace=terraform_data.requested");

        let sections = [
            &format!("Note: Objects have changed outside of {}$", peer.product),
            "Unless you have made equivalent changes to your configuration",
            &format!("{} will perform the following actions:$", peer.product),
            r"Plan: \d",
            "Changes to Outputs:$",
            "─────",
        ];
        found(&format!("(?ms)^{}", sections.join(".*^")), &plan);
        found(r"[1-9][0-9]* to destroy.", &plan);
        for (pattern, address) in [
            (r"(.*) will be created", "local_file.note"),
            (r"(.*) will be updated in-place", "terraform_data.updated"),
            (r"(.*) will be destroyed", "terraform_data.dropped[0]"),
            (r"(.*?)(?: is tainted, so)? must be replaced", "terraform_data.replaced"),
            (r"(.*?) will be replaced, as requested", "terraform_data.requested"),
            (r"(.*?) will be replaced due to changes in replace_triggered_by", "terraform_data.triggered"),
            (r"(.*?) has moved to terraform_data\.new", "terraform_data.old"),
            (r"(.*?) will be imported", "terraform_data.imported"),
        ] {
            assert_eq!(found(&format!("(?m)^ *# {pattern}$"), &plan), [address]);
        }
        // tfcmt does not know the "so it must" of OpenTofu's own line.
        let it = if peer.program == "tofu" { " it" } else { "" };
        found(&format!(r"(?m)^ *# terraform_data\.tainted is tainted, so{it} must be replaced$"), &plan);
    }
}

#[test]
fn terratest_counts_resources_and_retries() {
    const APPLIED: &str = r"Apply complete! Resources: (\d+) added, (\d+) changed, (\d+) destroyed\.";
    for peer in peers(TWO) {
        let planned = r"(?:\x1b\[1m)?Plan:(?:\x1b\[0m)? (\d+) to add, (\d+) to change, (\d+) to destroy";
        assert_eq!(found(planned, &peer.run("plan")), ["2", "0", "0"]);
        assert_eq!(found(APPLIED, &peer.run("apply -auto-approve")), ["2", "0", "0"]);
        found(r"Your infrastructure matches the configuration\.", &peer.run("plan"));
        peer.sandbox.write("outputs.tf", "output \"answer\" { value = 42 }");
        found(r"(?s)You can apply this plan.+without changing any real infrastructure", &peer.run("plan"));

        peer.sandbox.write("main.tf", ONE_FORGOTTEN);
        let forgetting = peer.run("apply -auto-approve");
        // OpenTofu's own line goes on where Terratest wants the full stop.
        found(if peer.program == "tofu" { r"0 destroyed, 1 forgotten\." } else { APPLIED }, &forgetting);
        assert_eq!(found(r"Destroy complete! Resources: (\d+) destroyed\.", &peer.run("destroy -auto-approve")), ["1"]);

        let errors = peer.failed_init(&resetting_server());
        found("Failed to query available provider packages", &errors);
        found("read: connection reset by peer", &errors);
    }
}

#[test]
fn terragrunt_reads_the_version_and_retries_resets_and_timeouts() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for peer in peers("") {
        assert_eq!(found(r"^(\S+)\s(?:v?\d+\.\d+\.\d+)", &peer.run("-version")), [peer.product]);
        let reset = peer.failed_init(&resetting_server());
        found("(?s)provider.*tcp.*connection reset by peer", &reset);
        found("(?s)Failed to query available provider packages.*connection reset by peer", &reset);
        let timeout = peer.failed_init(&silent.local_addr().unwrap().to_string());
        found("(?s)provider.*tcp.*timeout", &timeout);
        found("(?s)provider.*context deadline exceeded", &timeout);
    }
}

#[test]
fn atlantis_reads_the_version_the_totals_and_the_diff() {
    const TOTALS: &str =
        r"Plan: (?:(\d+) to import, )?(\d+) to add, (\d+) to change, (\d+) to destroy(?:, (\d+) to forget)?\.";
    for peer in peers(TWO) {
        found(r"(?:Terraform|OpenTofu) v\d+\.\d+\.\d+(\s.*)?\n", &peer.run("version"));
        let plan = peer.run("plan -input=false -refresh -no-color -out saved");
        assert_eq!(found(TOTALS, &plan), ["", "2", "0", "0", ""]);
        found(r"(?m)^ {2}\+ (?:resource|data|module)\s+.+\{", &plan);
        found(r"(?m)^ +[-+~]\s[a-zA-Z_]\w*\s*\s=\s", &plan);
        peer.run("apply -input=false saved");

        // It drops everything up to the last line about a refresh.
        let plan = peer.run("plan -no-color");
        let (_, rest) = plan.rsplit_once("Refreshing state...").unwrap();
        found(r"No changes. Your infrastructure matches the configuration.", rest);

        peer.sandbox.write("main.tf", ONE_FORGOTTEN);
        let forgotten = if peer.program == "tofu" { "1" } else { "" };
        assert_eq!(found(TOTALS, &peer.run("plan -no-color")), ["", "0", "0", "0", forgotten]);
    }
}

#[test]
fn terraform_exec_reads_versions_workspaces_and_documents() {
    for peer in peers(TWO) {
        let version = json(&peer.run("version -json"));
        let named = found(&format!(r"{} v?([0-9]+(?:\.[0-9]+)*)", peer.product), &peer.run("version"));
        assert_eq!(version["terraform_version"], named[0]);
        assert!(version["provider_selections"].is_object());

        peer.run("init -no-color -input=false -backend=true -get=true -upgrade=false");
        peer.run("workspace new -no-color other");
        assert!(peer.run("workspace list -no-color").lines().map(str::trim).take(2).eq(["default", "* other"]));
        assert_eq!(peer.run("workspace show -no-color").trim(), "other");

        let flags = "-no-color -input=false -lock-timeout=0s -lock=true -parallelism=10 -refresh=true";
        Finished::of(&mut peer.command(&format!("plan {flags} -detailed-exitcode -out=saved"))).exits(2);
        for line in peer.run(&format!("apply -auto-approve {flags} -json saved")).lines() {
            let message = json(line);
            assert!(["@level", "@message", "@timestamp", "type"].iter().all(|key| message[key].is_string()), "{line}");
        }
        // Its decoder refuses a document whose format is 2.0 or later.
        for line in ["show -json -no-color saved", "show -json -no-color", "providers schema -json -no-color"] {
            found(r"^1\.\d+$", json(&peer.run(line))["format_version"].as_str().unwrap());
        }
    }
}
