//! Flags, environment variables, exit statuses and the two output streams.

use orogen_testkit::Finished;

use crate::{configured, json};

const ECHO: &str = "variable \"text\" {\n  default = \"default\"\n}\noutput \"text\" {\n  value = var.text\n}\n";
const CHAIN: &str = r#"
    resource "terraform_data" "first" {}
    locals { id = terraform_data.first.id }
    resource "terraform_data" "second" { input = local.id }
    resource "terraform_data" "apart" {}
"#;

#[test]
fn every_spelling_of_a_flag_works_and_the_last_value_wins() {
    let sandbox = configured(ECHO);
    sandbox.write("values.tfvars", "text = \"file\"");
    for (flags, expected) in [
        (&["-var", "text=-x=1"][..], "-x=1"),
        (&["--var=text=flag", "-var-file", "values.tfvars"], "file"),
        (&["-var-file=values.tfvars", "-var=text=flag", "-lock=false", "-lock=T", "-lock-timeout=1m30s"], "flag"),
    ] {
        sandbox.run(&[&["apply", "-auto-approve=true"], flags].concat()).succeeds();
        assert_eq!(sandbox.run(&["output", "-raw", "text", "-no-color"]).succeeds().stdout, expected);
    }
}

#[test]
fn a_mistake_on_the_command_line_exits_1_and_is_named() {
    let sandbox = configured(ECHO);
    for (args, message) in [
        (&["plan", "-otu=x"][..], "Did you mean -out?"),
        (&["paln"], "Did you mean \"plan\"?"),
        (&["plan", "-out"], "-out needs a value"),
        (&["plan", "-lock=maybe"], "true or false"),
        (&["plan", "-lock-timeout=5"], "'-lock-timeout"),
        (&["plan", "stray"], "Too many command line arguments"),
        (&["apply", "saved", "-auto-approve"], "must come before"),
        (&["plan", "-destroy", "-refresh-only"], "either -destroy or -refresh-only"),
        (&["import", "terraform_data.a"], "<ID>"),
        (&["plan", "password=secret"], "\"password=...\" is not expected"),
        (&["graph", "-type=apply"], "needs a saved plan"),
        (&["query", "stray"], "Too many command line arguments"),
        (&["stacks", "init"], "Stacks are not supported"),
    ] {
        assert_eq!(sandbox.run(args).exits(1).says(message).stdout, "");
    }
}

#[test]
fn every_listed_command_has_help_and_a_completion() {
    let sandbox = configured("");
    let overview = sandbox.run(&["-help"]).succeeds().stdout;
    let script = sandbox.run(&["completions", "bash"]).succeeds().stdout;
    let rows = overview.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = rows.filter(|name| !name.is_empty() && !name.starts_with('-')).collect();
    assert!(names.contains(&"plan"), "{overview}");
    for name in names {
        sandbox.run(&[name, "-help"]).succeeds().says(&format!("Usage: orogen [global options] {name}"));
        assert!(script.contains(&format!("orogen,{name})")), "{name} is not completed");
    }
}

#[cfg(unix)]
#[test]
fn the_dialect_comes_from_the_variable_then_the_link_then_the_lock_file() {
    let sandbox = configured("");
    let release = |command: &mut std::process::Command| {
        json(&Finished::of(command.args(["version", "-json"])).succeeds().stdout)["terraform_version"].clone()
    };
    assert_eq!(release(&mut sandbox.tool(&[])), "1.13.0");
    sandbox.write(
        ".terraform.lock.hcl",
        "provider \"registry.terraform.io/hashicorp/null\" {\n  version = \"3.3.0\"\n}\n",
    );
    assert_eq!(release(&mut sandbox.tool(&[])), "1.17.2");
    let tofu = crate::link(&sandbox, "tofu");
    assert_eq!(release(&mut sandbox.command(&tofu)), "1.13.0");
    assert_eq!(release(sandbox.command(&tofu).env("OROGEN_DIALECT", "terraform")), "1.17.2");
    Finished::of(sandbox.command(&tofu).arg("--version")).succeeds().says("OpenTofu v1.13.0\nThis is Orogen v");
    Finished::of(sandbox.tool(&["version"]).env("OROGEN_DIALECT", "other")).exits(1).says("Unknown dialect");
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced() {
    let sandbox = configured(ECHO);
    let is_coloured = |args: &[&str], variables: &[&str]| {
        let mut command = sandbox.tool(args);
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        Finished::of(&mut command).succeeds().stdout.contains('\x1b')
    };
    assert!(!is_coloured(&["plan"], &[]));
    assert!(is_coloured(&["plan"], &["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["plan", "-no-color"], &["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["plan"], &["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn json_into_writes_the_stream_beside_the_text() {
    let sandbox = configured(CHAIN);
    sandbox.run(&["apply", "-auto-approve", "-json-into=log.json"]).succeeds().says("Apply complete!");
    let kinds: Vec<_> = sandbox.read("log.json").lines().map(|line| json(line)["type"].clone()).collect();
    assert_eq!(kinds[0], "version");
    assert_eq!(kinds.iter().filter(|kind| *kind == "apply_complete").count(), 3);
}

#[test]
fn automation_gets_no_suggestions_and_the_log_goes_to_its_file() {
    let sandbox = configured(CHAIN);
    sandbox.run(&["plan", "-out=saved"]).succeeds().says("orogen apply \"saved\"");
    let variables = [("TF_IN_AUTOMATION", "1"), ("TF_LOG", "info"), ("TF_LOG_PATH", "debug.log")];
    let quiet = Finished::of(sandbox.tool(&["plan", "-out=saved"]).envs(variables)).succeeds();
    assert!(!quiet.stdout.contains("orogen apply") && quiet.stderr.is_empty(), "{quiet:?}");
    let log = sandbox.read("debug.log");
    assert!(log.contains("[INFO]") && !log.contains("[DEBUG]"), "{log}");
}

#[test]
fn a_target_file_may_be_saved_on_windows_and_its_errors_have_lines() {
    let sandbox = configured(CHAIN);
    sandbox.write("targets", "\u{feff}# with its dependency\r\n\r\nterraform_data.second\r\n");
    sandbox.run(&["plan", "-target-file=targets"]).succeeds().says("Plan: 2 to add");
    sandbox.run(&["plan", "-exclude-file=targets"]).succeeds().says("terraform_data.apart will be created");
    sandbox.write("targets", "terraform_data.first\nnot an address\n");
    sandbox.run(&["plan", "-target-file=targets"]).exits(1).says("on targets line 2");
}

#[test]
fn deprecation_warnings_can_be_turned_off() {
    let sandbox = configured("module \"m\" {\n  source = \"./m\"\n  old = 1\n}\nlocals {\n  a = module.m.old\n}\n");
    let module =
        "variable \"old\" {\n  deprecated = \"No.\"\n}\noutput \"old\" {\n  value = 1\n  deprecated = \"No.\"\n}\n";
    sandbox.write("m/main.tf", module).run(&["get"]).succeeds();
    for (filter, warnings) in [("module:all", 2), ("module:local", 2), ("module:none", 0)] {
        let plan = sandbox.run(&["plan", "-deprecation", filter]).succeeds().stdout;
        assert_eq!(plan.matches("Warning: ").count(), warnings, "{plan}");
    }
}

#[test]
fn a_destroy_that_leaves_objects_fails_unless_told_not_to() {
    let sandbox = configured("resource \"terraform_data\" \"kept\" {\n  lifecycle {\n    destroy = false\n  }\n}\n");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    sandbox.run(&["destroy", "-auto-approve"]).exits(1).says("  - terraform_data.kept");
    sandbox.run(&["apply", "-auto-approve"]).succeeds().says("1 added");
    sandbox.run(&["destroy", "-auto-approve", "-suppress-forget-errors"]).succeeds();

    for (apply, status) in [(&["apply", "saved"][..], 1), (&["apply", "-suppress-forget-errors", "saved"], 0)] {
        sandbox.run(&["apply", "-auto-approve"]).succeeds().says("1 added");
        sandbox.run(&["plan", "-destroy", "-out=saved"]).succeeds();
        sandbox.run(apply).exits(status);
    }
}

#[test]
fn a_state_with_a_store_block_can_be_shown() {
    let sandbox = configured("resource \"terraform_data\" \"a\" {\n  store {\n    input = \"kept\"\n  }\n}\n");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    for command in [&["show"][..], &["show", "-json"], &["state", "show", "terraform_data.a"]] {
        sandbox.run(command).succeeds().says("\"kept\"");
    }
}

#[cfg(unix)]
#[test]
fn fmt_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = configured("");
    sandbox.write("shared/real.txt", "a=1\n");
    let real = sandbox.path("shared/real.txt");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, sandbox.path("linked.tfvars")).unwrap();
    assert_eq!(sandbox.run(&["fmt"]).succeeds().stdout, "linked.tfvars\n");
    assert_eq!(sandbox.read(&real), "a = 1\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_mermaid_graph_joins_resources_through_locals() {
    let graph = configured(CHAIN).run(&["graph", "-format=mermaid"]).succeeds().stdout;
    let node = |name: &str| graph.lines().find(|line| line.contains(name)).unwrap().split('[').next().unwrap().trim();
    let edges: Vec<_> = graph.lines().filter(|line| line.contains("-->")).map(str::trim).collect();
    assert_eq!(edges, [format!("{} --> {}", node(".second"), node(".first"))]);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_fails_the_command() {
    let sandbox = configured(ECHO);
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    Finished::of(sandbox.tool(&["output", "-json"]).stdout(full)).exits(1).says("Cannot write the output");
}
