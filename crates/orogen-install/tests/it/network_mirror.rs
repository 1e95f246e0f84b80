//! Network mirrors as people really run them.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_addr::Dialect;
use orogen_install::{Catalog, LockFile, Network, Platform, mirror_providers};
use orogen_testkit::registry::{Reply, Server, sha256, zip_of};
use serde_json::{Value, json};

use crate::user::*;

const WIDGET: &str = "example.test/acme/widget";
const LOGIN: Option<&str> = Some("Basic dXNlcjpzZWNyZXQ=");

/// Offers `archive` as this platform's package of version 1.0.0.
fn publish(mirror: &Server, archive: Value, reply: fn(&Value) -> Reply) {
    mirror.serve(&format!("/{WIDGET}/index.json"), reply(&json!({ "versions": { "1.0.0": {} } })));
    let release = json!({ "archives": { Platform::current().to_string(): archive } });
    mirror.serve(&format!("/{WIDGET}/1.0.0.json"), reply(&release));
}

fn user_of(url: &str) -> User {
    let user = User::new();
    user.write(".tofurc", format!("provider_installation {{ network_mirror {{ url = {url:?} }} }}"));
    user
}

fn serve_package(server: &Server) {
    server.serve("/package.zip", Reply::bytes(widget("one")("any")));
}

/// The login that came with the last request for the package.
fn login_at(server: &Server) -> Option<String> {
    server.received("/package.zip").pop().unwrap().authorization().map(str::to_owned)
}

#[test]
fn a_login_in_the_url_reaches_a_package_on_the_mirror_and_no_other() {
    let (mirror, elsewhere) = (Server::start(), Server::start());
    serve_package(&mirror);
    serve_package(&elsewhere);
    mirror.serve("/moved", Reply::redirect(&elsewhere.url("/package.zip")));
    for (url, server, expected) in [
        ("../../../package.zip".to_owned(), &mirror, LOGIN),
        ("/moved".to_owned(), &elsewhere, None),
        (elsewhere.url("/package.zip"), &elsewhere, None),
        (format!("//{}/package.zip", elsewhere.host()), &elsewhere, None),
    ] {
        publish(&mirror, json!({ "url": url }), Reply::json);
        user_of(&format!("https://user:secret@{}/", mirror.host())).install_fresh("a", &source(WIDGET)).unwrap();
        assert_eq!(login_at(server).as_deref(), expected, "{url}");
    }
}

#[test]
fn netrc_applies_to_a_package_as_in_terraform() {
    let (mirror, elsewhere) = (Server::start(), Server::start());
    serve_package(&mirror);
    serve_package(&elsewhere);
    mirror.serve("/moved", Reply::redirect(&elsewhere.url("/package.zip")));
    for (dialect, url, server, expected) in [
        (Dialect::Terraform, "/package.zip", &mirror, LOGIN),
        (Dialect::Terraform, "/moved", &elsewhere, None),
        (Dialect::OpenTofu, "/package.zip", &mirror, None),
    ] {
        publish(&mirror, json!({ "url": url }), Reply::json);
        let mut user = user_of(&mirror.url("/"));
        let settings = user.path(".tofurc");
        user.set("TF_CLI_CONFIG_FILE", settings.to_str().unwrap()).dialect = dialect;
        user.write(".netrc", format!("machine {} login user password secret", mirror.host()));
        user.install_fresh("a", &source(WIDGET)).unwrap();
        assert_eq!(login_at(server).as_deref(), expected, "{url}");
    }
}

#[test]
fn answers_may_be_compressed_unasked() {
    fn compressed(bytes: &[u8]) -> Reply {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        Reply::bytes(encoder.finish().unwrap()).header("Content-Encoding", "gzip")
    }
    let (mirror, zip) = (Server::start(), widget("one")("any"));
    mirror.serve("/package.zip", compressed(&zip));
    let archive = json!({ "url": "/package.zip", "hashes": [format!("zh:{}", sha256(&zip))] });
    publish(&mirror, archive, |document| compressed(document.to_string().as_bytes()));
    let mut user = user_of(&mirror.url("/"));
    let lock = user.install_fresh("a", &source(WIDGET)).unwrap();
    assert_eq!(user.runnable("a", &lock, &source(WIDGET)), Ok("one any".into()));

    mirror.serve(&format!("/{WIDGET}/index.json"), Reply::status(404).header("Content-Encoding", "gzip"));
    assert_fails(user.set("TF_REGISTRY_DISCOVERY_RETRY", "0").install_fresh("b", &source(WIDGET)), "was not found");
}

/// The hash of these entries, which must be sorted.
fn h1(entries: &[(&str, &str)]) -> String {
    let listing: String = entries.iter().map(|(name, text)| format!("{}  {name}\n", sha256(text.as_bytes()))).collect();
    format!("h1:{}", STANDARD.encode(hex::decode(sha256(listing.as_bytes())).unwrap()))
}

#[test]
fn a_zip_with_directories_has_the_hash_that_the_peers_give_it() {
    let entries = [("docs/", ""), ("docs/index.md", "text"), ("terraform-provider-widget", "program")];
    let (packed, unpacked) = (h1(&entries), h1(&entries[1..]));
    let (mirror, widget_source) = (Server::start(), source(WIDGET));
    mirror.serve("/package.zip", Reply::bytes(zip_of(&entries)));
    publish(&mirror, json!({ "url": "/package.zip", "hashes": [packed] }), Reply::json);
    let user = user_of(&mirror.url("/"));
    for dir in ["a", "b"] {
        let lock = user.install_fresh(dir, &widget_source).unwrap();
        assert_eq!(lock.providers[&widget_source].hashes, [packed.clone(), unpacked.clone()].into());
        assert_eq!(user.runnable(dir, &lock, &widget_source), Ok("program".into()));
    }
    assert_eq!(mirror.received(".zip").len(), 1);

    let (config, requirements) = (user.config(), requiring(&widget_source, ""));
    let network = Network::new(&config, &user);
    let (catalog, platforms) = (Catalog::configured(&network), [Platform::current()]);
    assert_eq!(text(&mirror_providers(&catalog, &requirements, &LockFile::default(), &platforms, "site".as_ref())), "");
    assert!(std::fs::read_to_string(user.path(format!("site/{WIDGET}/1.0.0.json"))).unwrap().contains(&packed));
}
