use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_config::{Config, IgnoreChanges, Repetition};

use crate::{config, config_in, to_json};

const TREE: &str = r#"
    variable "colour" { default = "blue" }
    provider "a" {}
    provider "a" {
      alias    = "region"
      for_each = {}
    }
    module "inherits" { source = "./modules/blue" }
    module "outer" {
      source    = "./modules/outer"
      inner     = var.colour
      providers = { a.peer = a.region["eu"] }
    }
    -- modules/outer/main.tf --
    terraform {
      required_providers { a = { version = ">= 1", configuration_aliases = [a.peer] } }
    }
    variable "inner" {}
    module "inner" {
      source    = "../${var.inner}"
      providers = { renamed = a.peer }
    }
    -- modules/blue/main.tf --
    terraform {
      required_providers { renamed = { source = "hashicorp/a", version = "< 3" } }
    }
"#;

fn tree(config: &Config) -> Vec<String> {
    config.modules.iter().map(|node| format!("{} {}", node.path, node.dir)).collect()
}

#[test]
fn sources_are_evaluated_through_arguments_and_a_directory_is_parsed_once() {
    let config = config(TREE);
    let expected =
        [" .", "module.inherits modules/blue", "module.outer modules/outer", "module.outer.module.inner modules/blue"];
    assert_eq!(tree(&config), expected);
    assert!(Arc::ptr_eq(&config.modules[1].module, &config.modules[3].module));
    let constraints = config.provider_requirements().into_values().next().unwrap();
    assert_eq!(constraints, ">= 1, < 3".parse().unwrap());
}

#[test]
fn providers_are_inherited_by_source_and_passed_with_their_key() {
    let config = config(TREE);
    let inherited = config.resolve_provider(1, "renamed", None);
    assert_eq!(inherited.addr.to_string(), r#"provider["registry.opentofu.org/hashicorp/a"]"#);
    assert!(inherited.block.is_some() && inherited.key_from.is_none());

    let passed = config.resolve_provider(3, "renamed", None);
    assert_eq!((passed.module, passed.addr.alias.as_deref()), (0, Some("region")));
    assert_eq!(passed.key_from.map(|(call, _)| call), Some(2));

    let implied = config.resolve_provider(3, "b", None);
    assert!(implied.module == 0 && implied.block.is_none());
}

#[test]
fn a_snapshot_restores_the_tree_and_a_damaged_one_is_refused() {
    let original = config(TREE);
    let mut saved = original.snapshot();
    let (restored, diagnostics) = Config::from_snapshot(&saved);
    assert!(diagnostics.is_empty(), "{diagnostics}");
    assert_eq!(tree(&restored), tree(&original));

    saved.modules[1].path = ["other".into()].into_iter().collect();
    assert!(Config::from_snapshot(&saved).1.has_errors());
}

#[test]
fn a_computed_source_may_recurse_until_it_ends() {
    let text = r#"
        variable "depth" { default = 3 }
        module "next" {
          source = var.depth > 0 ? "./" : "./leaf"
          depth  = var.depth - 1
        }
        -- leaf/main.tf --
        variable "depth" {}
    "#;
    assert_eq!(config(text).modules.len(), 5);
}

#[test]
fn the_dialect_chooses_the_files() {
    let text = "-- a.tf --\n\n-- a.tofu --\n\n-- a.tf.json --\n{}\n-- .b.tf --\n{\n-- c.tf~ --\n{\n-- d.tf/e.tf --\n{";
    let names = |dialect| Vec::from_iter(config_in(dialect, text).root().files.iter().map(|file| file.name.clone()));
    assert_eq!(names(Dialect::OpenTofu), ["a.tf.json", "a.tofu"]);
    assert_eq!(names(Dialect::Terraform), ["a.tf", "a.tf.json"]);
}

#[test]
fn files_large_enough_to_parse_in_parallel_all_load() {
    let file = |name| {
        (0..12_000).fold(format!("-- {name}.tf --\n"), |text, n| text + &format!("locals {{ {name}{n} = {n} }}\n"))
    };
    assert_eq!(config(&["a", "b", "c"].map(file).concat()).root().locals.len(), 36_000);
}

#[test]
fn overrides_merge_lifecycle_and_replace_other_blocks() {
    let config = config(
        r#"
        variable "port" { default = "80" }
        resource "a_b" "c" {
          lifecycle { create_before_destroy = true }
          provisioner "file" {}
          provisioner "file" {}
        }
        -- a_override.tf --
        variable "port" { type = number }
        resource "a_b" "c" {
          lifecycle { ignore_changes = all }
          provisioner "local-exec" {}
        }
        -- override.tf.json --
        { "resource": { "a_b": { "c": { "count": 2 } } } }
        "#,
    );
    assert_eq!(to_json(config.root().variables["port"].default.as_ref().unwrap()), "80");
    let resource = config.root().resources.values().next().unwrap();
    assert_eq!(resource.lifecycle.create_before_destroy, Some(true));
    assert!(matches!(resource.lifecycle.ignore_changes, IgnoreChanges::All));
    assert!(matches!(resource.repetition, Repetition::Count(_)));
    assert_eq!(Vec::from_iter(resource.provisioners.iter().map(|each| each.kind.as_str())), ["local-exec"]);
}
