//! Filesystem, network and OCI mirrors, and the commands that fill a mirror or a lock file.

use std::fs;

use orogen_install::{Catalog, Location, LockFile, Network, Platform, lock_providers, mirror_providers};
use orogen_testkit::registry::{PLATFORMS, Registry, Reply, Server, sha256};

use crate::user::*;

const OTHER_PLATFORM: &str = if cfg!(windows) { "linux_amd64" } else { "windows_amd64" };

#[test]
fn filesystem_mirrors_are_searched_as_their_patterns_say() {
    let (user, widget_source, here) = (User::new(), source("example.test/acme/widget"), Platform::current());
    user.write(
        format!("packed/example.test/Acme/widget/terraform-provider-widget_1.0.0_{here}.zip"),
        widget("packed")(&here.to_string()),
    );
    user.write(format!("unpacked/{widget_source}/2.0.0/{here}/terraform-provider-widget"), format!("unpacked {here}"));
    let install = |unpacked_filter: &str| {
        let (packed, unpacked) = ("packed", "unpacked");
        user.write(".tofurc", format!("provider_installation {{\n filesystem_mirror {{ path = {packed:?} }}\n filesystem_mirror {{ path = {unpacked:?} {unpacked_filter} }}\n}}"));
        user.runnable("a", &user.install_fresh("a", &widget_source)?, &widget_source)
    };
    assert_eq!(install(""), widget_here("unpacked"));
    assert_eq!(install(r#"include = ["*/*"]"#), widget_here("packed"));
    assert_eq!(install(r#"include = ["*/*/*"], exclude = ["example.test/acme/*"]"#), widget_here("packed"));
}

#[test]
fn a_provider_in_an_implied_mirror_is_not_sought_in_its_registry() {
    let (user, (registry, widget_source)) = (User::new(), widget_registry());
    user.write(
        format!(".terraform.d/plugins/{widget_source}/0.1.0/{}/terraform-provider-widget", Platform::current()),
        "local",
    );
    let lock = user.install_fresh("a", &widget_source).unwrap();
    assert_eq!((user.runnable("a", &lock, &widget_source), registry.received("").len()), (Ok("local".into()), 0));
}

#[test]
fn a_lock_file_from_the_other_default_registry_keeps_its_versions() {
    let (user, widget_source) = (User::new(), source("acme/widget"));
    for version in ["1.0.0", "2.0.0"] {
        user.write(
            format!("mirror/{widget_source}/{version}/{}/terraform-provider-widget", Platform::current()),
            version,
        );
    }
    user.write(
        ".tofurc",
        format!("provider_installation {{ filesystem_mirror {{ path = {:?} }} }}", user.path("mirror")),
    );
    let theirs = LockFile::parse(
        "lock",
        "provider \"registry.terraform.io/acme/widget\" {\nversion = \"1.0.0\"\nhashes = [\"h1:x\"]\n}".into(),
    )
    .unwrap();
    let lock = user.install("a", &requiring(&widget_source, ""), &theirs, false).unwrap();
    assert_eq!((lock.providers.len(), user.runnable("a", &lock, &widget_source)), (1, Ok("1.0.0".into())));
}

#[test]
fn a_written_mirror_serves_as_a_network_mirror() {
    let (user, (_registry, widget_source), mirror) = (User::new(), widget_registry(), Server::start());
    for platform in [Platform::current(), OTHER_PLATFORM.parse().unwrap()] {
        let config = user.config();
        let network = Network::new(&config, &user);
        let diagnostics = mirror_providers(
            &Catalog::of(&network, [Location::Direct]),
            &requiring(&widget_source, ""),
            &LockFile::default(),
            &[platform],
            "site".as_ref(),
        );
        assert_eq!(text(&diagnostics), "");
    }
    for file in user.files_in("site") {
        let name = orogen_host::with_slashes(file.strip_prefix(user.path("")).unwrap());
        mirror.serve(&format!("/{}", name.replace("127.0.0.1_", "127.0.0.1:")), Reply::bytes(fs::read(&file).unwrap()));
    }
    let settings = |extra: &str| {
        format!(
            "credentials {:?} {{ token = \"t\" }}\nprovider_installation {{ network_mirror {{ url = {:?} {extra} }} }}",
            mirror.host(),
            mirror.url("/site/")
        )
    };

    user.write(".tofurc", settings(""));
    let lock = user.install_fresh("a", &widget_source).unwrap();
    assert_eq!(
        (user.runnable("a", &lock, &widget_source), lock.providers[&widget_source].hashes.len()),
        (widget_here("one"), 1)
    );
    assert_eq!(
        (mirror.received("index.json")[0].authorization(), mirror.received(".zip")[0].authorization()),
        (Some("Bearer t"), None)
    );
    user.write(".tofurc", settings("trust_all_hashes = true"));
    assert_eq!(user.install_fresh("b", &widget_source).unwrap().providers[&widget_source].hashes.len(), 2);

    let newcomer = User::new();
    newcomer.write(".tofurc", settings(""));
    mirror.serve(&mirror.received(".zip")[0].path, Reply::bytes(widget("forged")("any")));
    assert_fails(newcomer.install_fresh("a", &widget_source), "wrong checksum");
    assert!(newcomer.files_in("cache").is_empty());
}

#[test]
fn locking_adds_a_hash_for_each_platform_and_installs_nothing() {
    let (user, (_registry, widget_source)) = (User::new(), widget_registry());
    let installed = User::new().install_fresh("a", &widget_source).unwrap();
    let config = user.config();
    let network = Network::new(&config, &user);
    let lock = |previous: &LockFile, platform: Platform| {
        lock_providers(
            &Catalog::of(&network, [Location::Direct]),
            &requiring(&widget_source, ""),
            previous,
            &[platform],
        )
    };
    assert_eq!(lock(&LockFile::default(), Platform::current()).0, installed);
    assert_eq!(
        lock(&installed, OTHER_PLATFORM.parse().unwrap()).0.providers[&widget_source].hashes.len(),
        PLATFORMS.len() + 2
    );
    assert!(
        text(&lock(&installed, "plan9_386".parse().unwrap()).1).contains("no package of this version for plan9_386")
    );
    assert!(user.files_in("cache").is_empty());
}

#[test]
fn installs_from_an_oci_mirror() {
    let (user, registry, widget_source) = (User::new(), Registry::start(), source("example.test/acme/widget"));
    registry.publish_oci_provider("mirror/acme/widget", "1.0.0", widget("oci"));
    let host = registry.host();
    let method = format!(
        "provider_installation {{ oci_mirror {{\n repository_template = \"{host}/mirror/${{namespace}}/${{type}}\"\n include = [\"example.test/*/*\"]\n}} }}\n"
    );
    user.write(".tofurc", &method);
    assert_fails(user.install_fresh("a", &widget_source), "credentials");

    let login = |prefix: &str, password: &str| {
        format!("oci_credentials \"{host}{prefix}\" {{ username = \"user\", password = \"{password}\" }}\n")
    };
    user.write(".tofurc", method + &login("", "wrong") + &login("/mirror", "secret") + &login("/mirror/acm", "wrong"));
    let zip = widget("oci")(&Platform::current().to_string());
    registry
        .serve(&format!("/v2/mirror/acme/widget/blobs/sha256:{}", sha256(&zip)), Reply::bytes(widget("forged")("any")));
    assert_fails(user.install_fresh("a", &widget_source), "wrong checksum");
    registry.publish_oci_provider("mirror/acme/widget", "1.0.0", widget("oci"));
    let lock = user.install_fresh("a", &widget_source).unwrap();
    assert_eq!(user.runnable("a", &lock, &widget_source), widget_here("oci"));
}
