//! Includes, functions and refusals. The expected values are those that Terragrunt gives.

use crate::{DEPENDENCY, Site};

#[track_caller]
fn check_error(unit: &str, expected: &str) {
    let error = Site::new(unit).error();
    assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
}

#[test]
fn each_merge_strategy() {
    for (strategy, expected) in [
        ("shallow", r#"{ l = [2], m = { b = 1 }, p = 1, seen = "x" }"#),
        ("deep", r#"{ l = [1, 2], m = { a = 1, b = 1 }, p = 1, seen = "x" }"#),
        ("no_merge", r#"{ l = [2], m = { b = 1 }, seen = "x" }"#),
    ] {
        let site = Site::new(&format!(
            "include \"root\" {{\npath = find_in_parent_folders(\"root.hcl\")\nexpose = true\nmerge_strategy = {strategy:?}\n}}\n\
             inputs = {{ l = [2], m = {{ b = 1 }}, seen = include.root.locals.x }}"
        ));
        site.write("root.hcl", "locals { x = \"x\" }\ninputs = { l = [1], m = { a = 1 }, p = 1 }");
        assert_eq!(site.inputs(), expected);
    }
}

#[cfg(unix)]
#[test]
fn an_included_file_reads_files_from_its_own_directory_and_sees_the_unit() {
    let site = Site::new("\u{feff}include {\r\n  path = \"../root.hcl\"\r\n}\r\n");
    site.write("name", "top")
        .write("unit/name", "unit")
        .write("other/read.hcl", "locals { dir = basename(get_terragrunt_dir()) }");
    site.write(
        "root.hcl",
        r#"inputs = {
          a = file("name")
          b = run_cmd("cat", "name")
          c = [path_relative_to_include(), path_relative_from_include()]
          d = read_terragrunt_config("../other/read.hcl").locals.dir
          e = [get_env("SET"), get_env("UNSET", "no"), try(read_terragrunt_config("absent.hcl"), 1)]
        }"#,
    );
    assert_eq!(site.inputs(), r#"{ a = "top", b = "unit", c = ["unit", ".."], d = "other", e = ["yes", "no", 1] }"#);
}

#[test]
fn mocks_count_only_where_terragrunt_would_apply_with_them() {
    let unit = |more: &str| {
        format!(
            "dependency \"d\" {{\nconfig_path = \"../other\"\nmock_outputs = {{ known = \"mock\", extra = 1 }}\n{more}\n}}\n\
             inputs = {{ a = dependency.d.outputs.known, b = try(dependency.d.outputs.extra, 0) }}"
        )
    };
    assert_eq!(Site::new(&unit("")).inputs(), r#"{ a = "a", b = 0 }"#);
    assert_eq!(Site::new(&unit("enabled = false")).inputs(), r#"{ a = "mock", b = 1 }"#);
    assert_eq!(Site::new(&unit("skip_outputs = true")).inputs(), r#"{ a = "mock", b = 1 }"#);
    check_error(
        &unit("skip_outputs = true\nmock_outputs_allowed_terraform_commands = [\"plan\"]"),
        "skips its outputs",
    );
    check_error(&unit("mock_outputs_merge_strategy_with_state = \"shallow\""), "lacks the output \"extra\"");
}

#[test]
fn only_inputs_may_be_unknown_or_secret() {
    for (output, expected) in
        [("unknown", "terragrunt.hcl:2: Value is not known"), ("secret", "Sensitive value not allowed")]
    {
        let value = format!("dependency.d.outputs.{output}");
        check_error(&format!("{DEPENDENCY}terraform {{ source = {value} }}"), expected);
        check_error(
            &format!("{DEPENDENCY}remote_state = {{ backend = \"local\", config = {{ path = {value} }} }}"),
            expected,
        );
        let generate = format!("generate = {{ a = {{ path = \"a\", if_exists = \"skip\", contents = {value} }} }}");
        check_error(&format!("{DEPENDENCY}{generate}"), expected);
    }
    check_error(&format!("{DEPENDENCY}locals {{ a = dependency.d.outputs.known }}"), "refers to a dependency");
    check_error(&format!("{DEPENDENCY}inputs = {{ a = get_env(dependency.d.outputs.secret) }}"), "is not set");
    let command = r#"run_cmd("sh", "-c", "echo $0 >&2; false", dependency.d.outputs.secret)"#;
    check_error(&format!("{DEPENDENCY}inputs = {{ a = {command} }}"), "the command failed");
}

#[test]
fn what_is_not_built_is_named() {
    check_error("engine {\n}", "terragrunt.hcl:1: Unsupported Terragrunt feature; The engine block");
    check_error("inputs = try(sops_decrypt_file(\"a\"), {})", "The function sops_decrypt_file");
    check_error("skip = true", "skip");
    check_error(
        "terraform {\nextra_arguments \"a\" {\ncommands = [\"plan\"]\narguments = [\"-target=hunter2\"]\n}\n}",
        "-target in",
    );
    let site = Site::new("inputs = try(read_terragrunt_config(\"../a.hcl\").inputs, {})");
    assert!(site.write("a.hcl", "errors {\n}").error().starts_with("../a.hcl:1: Unsupported Terragrunt feature"));
}

#[test]
fn cycles_and_long_chains_are_refused() {
    check_error("locals {\na = local.b\nb = local.a\n}", "Circular reference");
    check_error("include { path = \"terragrunt.hcl\" }", "An included file includes another");
    check_error("locals { a = read_terragrunt_config(\"terragrunt.hcl\") }", "Configurations read each other");
    check_error("dependencies { paths = [\".\"] }", "depends on itself");
    let chain: String = (0..5000).map(|n| format!("a{n} = local.a{}\n", n + 1)).collect();
    check_error(&format!("locals {{\n{chain}a5000 = 1\n}}"), "Chain of references too long");
    let site = Site::new("locals { a = read_terragrunt_config(\"0.hcl\") }");
    for n in 0..40 {
        site.write(&format!("unit/{n}.hcl"), format!("locals {{ a = read_terragrunt_config(\"{}.hcl\", 1) }}", n + 1));
    }
    assert!(site.error().contains("nested too deeply"));
}
