//! The provider registry protocol.

use std::sync::atomic::{AtomicUsize, Ordering};

use orogen_host::Cancel;
use orogen_install::{Catalog, LockFile, Network, Platform, install_providers};
use orogen_testkit::registry::{PLATFORMS, Registry, Reply, Server, sha256, zip_of};
use serde_json::{Value, json};

use crate::user::*;

#[test]
fn installs_the_newest_allowed_version_and_keeps_to_it() {
    let (user, (mut registry, widget_source)) = (User::new(), widget_registry());
    registry.publish_provider("widget", "1.3.0-beta1", widget("beta"));
    registry.publish_provider("widget", "2.0.0", widget("two"));
    let requirements = requiring(&widget_source, "~> 1.0");
    let lock = user.install("a", &requirements, &LockFile::default(), false).unwrap();
    assert_eq!(user.runnable("a", &lock, &widget_source), widget_here("one"));
    assert!(user.heard().contains(&format!("v1.0.0 (signed, key ID {})", registry.key_id())));
    let hashes = &lock.providers[&widget_source].hashes;
    assert_eq!(hashes.len(), PLATFORMS.len() + 1);
    assert!(hashes.contains(&format!("zh:{}", sha256(&widget("one")("darwin_arm64")))));

    registry.publish_provider("widget", "1.2.0", widget("newer"));
    assert_eq!(user.install("b", &requirements, &lock, false).unwrap(), lock);
    assert_fails(user.install("b", &requiring(&widget_source, ">= 2"), &lock, false), "init -upgrade");
    let upgraded = user.install("b", &requirements, &lock, true).unwrap();
    assert_eq!(user.runnable("b", &upgraded, &widget_source), widget_here("newer"));
    assert!(upgraded.providers[&widget_source].hashes.is_disjoint(hashes));
    let beta = user.install("b", &requiring(&widget_source, "1.3.0-beta1"), &lock, true).unwrap();
    assert_eq!(user.runnable("b", &beta, &widget_source), widget_here("beta"));
}

#[test]
fn says_what_is_missing() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    assert_fails(
        user.install_fresh("a", &source(&format!("{}/acme/absent", registry.host()))),
        "was not found in the registry",
    );
    assert_fails(
        user.install("a", &requiring(&widget_source, "> 5"), &LockFile::default(), false),
        "the newest available is 1.0.0",
    );
    let Platform { os, arch } = Platform::current();
    registry.serve(&format!("/v1/providers/acme/widget/1.0.0/download/{os}/{arch}"), Reply::status(404));
    assert_fails(user.install_fresh("a", &widget_source), "no package of this version");
    registry.serve("/v1/providers/acme/widget/versions", Reply::status(403));
    assert_fails(user.install_fresh("a", &widget_source), "credentials for this host");
    registry.serve("/.well-known/terraform.json", Reply::bytes("{}").header("Content-Type", "text/html"));
    assert_fails(user.install_fresh("a", &widget_source), "media type");
    registry.serve("/.well-known/terraform.json", Reply::status(404));
    assert_fails(user.install_fresh("a", &widget_source), "does not offer the service providers.v1");
}

#[test]
fn resolves_a_service_against_the_redirected_discovery_document() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    registry.serve("/.well-known/terraform.json", Reply::redirect("/v1/discovery.json"));
    registry.serve("/v1/discovery.json", Reply::json(&json!({ "providers.v1": "providers" })));
    user.install_fresh("a", &widget_source).unwrap();
}

#[test]
fn passes_on_a_registrys_warnings() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    registry.serve(
        "/v1/providers/acme/widget/versions",
        Reply::json(&json!({ "versions": [{ "version": "1.0.0" }], "warnings": ["It has moved."] })),
    );
    let config = user.config();
    let installation = install_providers(
        &Catalog::configured(&Network::new(&config, &user)),
        &user.path("a"),
        &requiring(&widget_source, ""),
        &LockFile::default(),
        false,
    );
    assert!(!installation.diagnostics.has_errors() && text(&installation.diagnostics).contains("It has moved."));
}

/// Installs a release whose descriptions have `field` replaced, and checks that a refusal leaves nothing behind.
fn install_edited(user: &User, field: &str, value: Value) -> Result<LockFile, String> {
    let mut registry = Registry::start();
    registry.publish_edited("widget", "1.0.0", widget("one"), |description| description[field] = value.clone());
    let result = user.install_fresh("a", &source(&format!("{}/acme/widget", registry.host())));
    assert!(result.is_ok() || (user.files_in("a").is_empty() && user.files_in("cache").is_empty()));
    result
}

#[test]
fn refuses_a_description_that_does_not_hold() {
    let stranger = json!({ "gpg_public_keys": [{ "ascii_armor": include_str!("fixtures/subkey.asc") }] });
    for (field, value, expected) in [
        ("signing_keys", stranger, "valid signature"),
        ("signing_keys", json!({ "gpg_public_keys": [{ "ascii_armor": "key" }] }), "cannot be read"),
        ("signing_keys", json!({ "gpg_public_keys": null }), "no signing key"),
        ("shasums_signature_url", json!("/files/absent.sig"), "404"),
        ("shasums_signature_url", json!(null), "is missing"),
        ("shasum", json!("0".repeat(64)), "list of checksums"),
        ("filename", json!("other.zip"), "list of checksums"),
        ("packages", json!({ "plan9_386": { "hashes": [format!("zh:{}", "0".repeat(64))] } }), "list of checksums"),
        ("download_url", json!("file:///absent.zip"), "not an HTTP or HTTPS"),
        ("protocols", json!(["4.0"]), "plugin protocol 4.0"),
        ("os", json!("plan9"), "plan9"),
    ] {
        assert_fails(install_edited(&User::new(), field, value), expected);
    }
}

#[test]
fn records_the_hashes_that_a_registry_reports_for_other_platforms() {
    let lock = install_edited(
        &User::new(),
        "packages",
        json!({ "plan9_386": { "hashes": ["h1:other="], "package_size": 1 } }),
    )
    .unwrap();
    assert!(lock.providers.values().all(|entry| entry.hashes.contains("h1:other=")));
}

#[test]
fn only_opentofus_registry_may_lack_keys() {
    let (mut user, mut registry) = (User::new(), Registry::start());
    registry.publish_edited("widget", "1.0.0", widget("one"), |description| description["signing_keys"] = json!({}));
    let host = |name| {
        format!("host \"{name}\" {{ services = {{ \"providers.v1\" = \"{}\" }} }}\n", registry.url("/v1/providers/"))
    };
    user.write(".tofurc", host("registry.opentofu.org") + &host("registry.terraform.io"));
    user.install_fresh("a", &source("acme/widget")).unwrap();
    assert!(user.heard().contains("not signed"));
    assert_fails(user.install_fresh("b", &source("registry.terraform.io/acme/widget")), "no signing key");
    assert_fails(
        user.set("OPENTOFU_ENFORCE_GPG_VALIDATION", "true").install_fresh("b", &source("acme/widget")),
        "no signing key",
    );
}

#[test]
fn an_expired_key_is_refused_only_on_request() {
    let (mut user, mut registry) = (User::new(), Registry::start());
    registry.publish_edited("widget", "1.0.0", widget("one"), |description| {
        description["signing_keys"] =
            json!({ "gpg_public_keys": [{ "ascii_armor": include_str!("fixtures/expired.asc") }] });
    });
    registry.serve(
        "/files/terraform-provider-widget_1.0.0_SHA256SUMS",
        Reply::bytes(format!("{}  package.zip\n", sha256(b"x"))),
    );
    registry.serve(
        "/files/terraform-provider-widget_1.0.0_SHA256SUMS.sig",
        Reply::bytes(include_bytes!("fixtures/expired.sig")),
    );
    let widget_source = source(&format!("{}/acme/widget", registry.host()));
    // The signature is accepted, and the next check finds that it is for another release.
    assert_fails(user.install_fresh("a", &widget_source), "list of checksums");
    assert_fails(user.set("OPENTOFU_ENFORCE_GPG_EXPIRATION", "true").install_fresh("a", &widget_source), "has expired");
}

#[test]
fn a_package_that_fails_a_check_is_neither_installed_nor_cached() {
    let (user, (mut registry, widget_source)) = (User::new(), widget_registry());
    let lock = User::new().install_fresh("a", &widget_source).unwrap();
    registry.serve(&widget_zip_path(), Reply::bytes(widget("forged")("any")));
    assert_fails(user.install_fresh("a", &widget_source), "wrong checksum");
    registry.publish_provider("widget", "1.0.0", widget("signed again"));
    assert_fails(
        user.install("a", &requiring(&widget_source, ""), &lock, false),
        "does not match any of the checksums",
    );
    registry.publish_provider("widget", "1.0.0", |_| zip_of(&[("README", "")]));
    assert_fails(user.install_fresh("a", &widget_source), "no file called terraform-provider-widget");
    assert_eq!((user.files_in("a"), user.files_in("cache")), (vec![], vec![]));
}

#[test]
fn retries_failures_that_may_pass() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    let (attempts, zip) = (AtomicUsize::new(0), Reply::bytes(widget("one")(&Platform::current().to_string())));
    let replies = [Reply::status(503), zip.clone().cut_short(), zip];
    registry.handle(&widget_zip_path(), move |_| replies[attempts.fetch_add(1, Ordering::Relaxed)].clone());
    let lock = user.install_fresh("a", &widget_source).unwrap();
    assert_eq!(user.runnable("a", &lock, &widget_source), widget_here("one"));
    assert_eq!(registry.received(".zip").len(), 3);
}

#[test]
fn nothing_is_retried_after_a_cancel() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    let (config, cancel) = (user.config(), Cancel::default());
    let network = Network::new(&config, &user).with_cancel(&cancel);
    registry.handle(&widget_zip_path(), move |_| {
        cancel.raise();
        Reply::status(503)
    });
    let (requirements, lock) = (requiring(&widget_source, ""), LockFile::default());
    let installation = install_providers(&Catalog::configured(&network), &user.path("a"), &requirements, &lock, false);
    assert!(text(&installation.diagnostics).contains("503"));
    assert_eq!(registry.received(".zip").len(), 1);
}

#[test]
fn an_interrupted_download_leaves_nothing() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    user.write(".tofurc", "provider_installation { direct { download_retry_count = 0 } }");
    registry.serve(&widget_zip_path(), Reply::bytes(widget("one")(&Platform::current().to_string())).cut_short());
    assert_fails(user.install_fresh("a", &widget_source), "failed");
    assert_eq!((registry.received(".zip").len(), user.files_in("a"), user.files_in("cache")), (1, vec![], vec![]));
}

#[test]
fn trusts_a_self_signed_server_only_if_it_is_listed() {
    let (mut user, (server, certificate)) = (User::new(), Server::self_signed());
    let mut registry = Registry::on(server);
    registry.publish_provider("widget", "1.0.0", widget("one"));
    let widget_source = source(&format!("{}/acme/widget", registry.host()));
    assert_fails(user.set("TF_REGISTRY_DISCOVERY_RETRY", "0").install_fresh("a", &widget_source), "certificate");
    assert!(registry.received("").is_empty());
    user.write("authority.pem", certificate);
    user.install_fresh("a", &widget_source).unwrap();
}

#[test]
fn a_provider_version_may_name_its_build() {
    let (user, (mut registry, widget_source)) = (User::new(), widget_registry());
    for build in ["a", "b"] {
        registry.publish_provider("widget", &format!("1.0.0+{build}"), widget(build));
    }
    for (constraints, label) in [("1.0.0+a", "a"), ("1.0.0+b", "b"), ("1.0.0", "one")] {
        let lock = user.install("a", &requiring(&widget_source, constraints), &LockFile::default(), false).unwrap();
        assert_eq!(user.runnable("a", &lock, &widget_source), widget_here(label));
    }
}
