//! The lock file, the CLI configuration and module addresses.

use orogen_addr::Dialect;
use orogen_install::{LockFile, ModuleManifest, ModuleSource, StaleModule, redact};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::user::*;

const LOCK_FILE: &str = r#"# This file is maintained automatically by "terraform init".
# Manual edits may be lost in future updates.

provider "registry.terraform.io/hashicorp/null" {
  version     = "3.3.0"
  constraints = ">= 3.0.0, ~> 3.0"
  hashes = [
    "h1:i6oZOXatQdMCqCJMYVQ/OZSPiiJ7vCYB9PF/BIEeXK8=",
    "zh:00",
  ]
}

provider "registry.terraform.io/hashicorp/time" {
  version = "0.14.0"
}
"#;

#[test]
fn a_lock_file_is_written_as_it_was_read() {
    let user = User::new();
    let as_saved_on_windows = format!("\u{feff}{}", LOCK_FILE.replace('\n', "\r\n"));
    user.write(".terraform.lock.hcl", as_saved_on_windows);
    let lock = LockFile::read(&user.env()).unwrap();
    assert_eq!(lock.render(Dialect::Terraform), LOCK_FILE);
}

#[test]
fn a_mistake_in_a_lock_file_has_a_line() {
    for (from, to, line) in [
        ("3.3.0", "three", 5),
        ("zh:00", "00", 9),
        ("hashicorp/time", "hashicorp/null", 13),
        ("registry.terraform.io/hashicorp/time", "time", 13),
        ("\"0.14.0\"", "var.v", 14),
    ] {
        let errors = LockFile::parse("lock", LOCK_FILE.replace(from, to)).unwrap_err();
        assert_eq!(errors[0].span.as_ref().unwrap().line(), line, "{to}");
    }
}

#[test]
fn a_mistake_in_the_cli_configuration_has_a_line_and_shows_no_source() {
    let user = User::new();
    let nested = format!("a = {}", "[".repeat(10_000));
    for (settings, expected) in [
        ("credentials \"a.example\" { token = \"open }", "closed string"),
        ("credentials \"a/b\" { token = \"t\" }", "not a host name"),
        ("provider_installation { mirror {} }", "not an installation method"),
        ("provider_installation { filesystem_mirror {} }", "needs the argument \"path\""),
        ("provider_installation { network_mirror { url = \"http://a.example/\" } }", "https:"),
        ("provider_installation { direct { include = [\"*/aws\"] } }", "not a provider pattern"),
        ("provider_installation { oci_mirror { repository_template = \"a.example/${type}\" } }", "${hostname}"),
        ("provider_installation {} provider_installation {}", "Only one"),
        ("oci_credentials \"a.example\" { username = \"u\" }", "exactly one"),
        (&nested, "levels of nesting"),
    ] {
        user.write(".tofurc", format!("/* comment */ disable_checkpoint = true // another\n{settings}"));
        let error = &user.load_config().1[0];
        assert!(error.detail.contains(expected) && error.hide_source, "{}", error.detail);
        assert_eq!(error.span.as_ref().unwrap().line(), 2);
    }
}

#[test]
fn sources_are_normalised_as_the_peers_record_them() {
    let normalise = |text| ModuleSource::parse(text, Dialect::OpenTofu).map(|source| source.to_string());
    for (written, recorded) in [
        ("././m/../m/n/", "./m/n"),
        (".\\..\\common", "../common"),
        ("../", "../"),
        ("acme/vpc/aws//modules/a/", "registry.opentofu.org/acme/vpc/aws//modules/a"),
        ("Example.COM:443/acme/vpc/aws", "example.com/acme/vpc/aws"),
        ("github.com/o/r//app?ref=main", "git::https://github.com/o/r.git//app?ref=main"),
        ("github.com/o/r/app?ref=main&depth=1", "git::https://github.com/o/r.git//app?ref=main&depth=1"),
        ("bitbucket.org/o/r//app", "git::https://bitbucket.org/o/r.git//app"),
        ("git@github.com:o/r.git//app/?ref=a/b&depth=1", "git::ssh://git@github.com/o/r.git//app?depth=1&ref=a%2Fb"),
        ("git::me@example.com:r.git", "git::ssh://me@example.com/r.git"),
        ("https://example.com/m.zip//a*?x=https://y//z", "https://example.com/m.zip//a*?x=https://y//z"),
        ("b.s3-eu-west-1.amazonaws.com/m.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/m.zip"),
        ("www.googleapis.com/storage/v1/b/m.zip", "gcs::https://www.googleapis.com/storage/v1/b/m.zip"),
    ] {
        assert_eq!(normalise(written).as_deref(), Ok(recorded));
    }
    assert_fails(normalise("modules/vpc"), "must start with");
    assert_fails(normalise("git::https://example.com/r.git//a/../../b"), "outside");
}

#[test]
fn secrets_in_a_source_are_not_shown() {
    assert_eq!(
        redact("git::https://token@example.com/r.git?ref=v1&sshkey=abc"),
        "git::https://redacted@example.com/r.git?ref=v1&sshkey=redacted"
    );
    assert_eq!(redact("git::ssh://git@example.com/r.git"), "git::ssh://git@example.com/r.git");
}

#[test]
fn a_manifest_from_either_peer_is_usable() {
    let user = User::new();
    user.write(
        "data/modules/modules.json",
        r#"{"Modules":[{"Key":"a","Source":"registry.terraform.io/acme/vpc/aws","Version":"1.2.0","Dir":"d"}]}"#,
    );
    let manifest = ModuleManifest::read(&user.env(), "data").unwrap();
    let locate = |key, source, constraints: &str| {
        manifest
            .locate(key, source, Some(&constraints.parse().unwrap()), Dialect::OpenTofu)
            .map(|record| record.dir.as_str())
    };
    assert_eq!(locate("a", "acme/vpc/aws", "~> 1.0"), Ok("d"));
    assert_eq!(locate("a", "acme/vpc/aws", "2.0.0"), Err(StaleModule::VersionChanged));
    assert_eq!(locate("a", "acme/dns/aws", ""), Err(StaleModule::SourceChanged));
    assert_eq!(locate("b", "acme/vpc/aws", ""), Err(StaleModule::NotInstalled));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_subdirectory_leaves_its_package(parts in prop::collection::vec(prop::sample::select(&["git::", "https://", "github.com/", "git@h:", "a", "é", ".", "..", "/", "//", "?r=", "@"][..]), 1..10)) {
        let written = parts.concat();
        redact(&written);
        if let Ok(ModuleSource::Remote(orogen_install::RemoteSource { subdir, .. }) | ModuleSource::Registry { subdir, .. }) = ModuleSource::parse(&written, Dialect::OpenTofu) {
            prop_assert!(!subdir.starts_with('/') && !subdir.split('/').any(|part| part == ".."));
        }
    }
}
