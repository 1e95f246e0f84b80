//! Module sources.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_testkit::registry::{Registry, Reply, Server, zip_of};
use orogen_testkit::require_tool;
use serde_json::json;

use crate::user::*;

fn package(label: &str) -> Vec<u8> {
    zip_of(&[("main.tf", label.to_owned()), ("sub/main.tf", format!("sub of {label}"))])
}

#[test]
fn a_registry_module_called_many_times_is_downloaded_once() {
    let (user, mut registry) = (User::new(), Registry::start());
    for version in ["1.0.0", "v1.1.0", "2.0.0-rc1"] {
        registry.publish_module("vpc", version, &format!("/files/{version}.zip"));
        registry.serve(&format!("/files/{version}.zip"), Reply::bytes(package(version)));
    }
    let (root, sub) = (format!("{}/acme/vpc/aws", registry.host()), format!("{}/acme/vpc/aws//sub", registry.host()));
    let calls = [
        ("a", root.as_str(), ""),
        ("b", &sub, "~> 1.0"),
        ("b.up", "../", ""),
        ("b.up.again", &root, ""),
        ("c", &root, "1.0.0"),
    ];
    let install = |upgrade| {
        user.install_modules(&calls, upgrade)
            .into_iter()
            .map(|record| user.main_tf(&record.unwrap()))
            .collect::<Vec<_>>()
    };
    let expected = ["v1.1.0", "sub of v1.1.0", "v1.1.0", "v1.1.0", "1.0.0"];
    assert_eq!(install(false), expected);
    assert_eq!(["/versions", "/download", ".zip"].map(|suffix| registry.received(suffix).len()), [1, 2, 2]);

    registry.publish_module("vpc", "1.2.0", "ignored when there is a body");
    registry.serve(
        "/v1/modules/acme/vpc/aws/1.2.0/download",
        Reply::json(&json!({ "location": "../../../../../../files/new.zip//inner" })),
    );
    registry
        .serve("/files/new.zip", Reply::bytes(zip_of(&[("inner/main.tf", "new"), ("inner/sub/main.tf", "new sub")])));
    assert_eq!(install(false), expected);
    assert_eq!(install(true), ["new", "new sub", "new", "new", "1.0.0"]);

    let failures = user.install_modules(
        &[
            ("a", &root, "> 5"),
            ("b", &sub, ""),
            ("b.out", "../../../x", ""),
            ("d", "./local", "1.0.0"),
            ("e", "./absent", ""),
        ],
        false,
    );
    for (index, expected) in [
        (0, "newest available"),
        (2, "leads out of the package"),
        (3, "Only a module from a registry"),
        (4, "no such directory"),
    ] {
        assert_fails(failures[index].clone(), expected);
    }
}

#[test]
fn a_module_version_may_have_four_numbers_or_a_build() {
    let (user, mut registry) = (User::new(), Registry::start());
    for version in ["1.0.0+b", "1.0.0+c", "1.0.0+a", "1.2.3", "1.2.3.10", "1.2.3.4"] {
        registry.publish_module("vpc", version, &format!("/files/{version}.zip"));
        registry.serve(&format!("/files/{version}.zip"), Reply::bytes(package(version)));
    }
    let source = format!("{}/acme/vpc/aws", registry.host());
    let calls =
        [("a", source.as_str(), ""), ("b", &source, "1.2.3.4"), ("c", &source, "1.2.3"), ("d", &source, "< 1.1")];
    // The second run reads the versions from the manifest.
    for _ in 0..2 {
        let versions = user.install_modules(&calls, false).into_iter().map(|record| record.unwrap().version.unwrap());
        assert_eq!(Vec::from_iter(versions.map(String::from)), ["1.2.3.10", "1.2.3.4", "1.2.3", "1.0.0+b"]);
        assert_eq!(registry.received(".zip").len(), 4);
    }
}

#[test]
fn an_http_url_may_name_another_source() {
    let (user, server, elsewhere) = (User::new(), Server::start(), Server::start());
    user.write(
        ".netrc",
        format!(
            "machine other.example login no password no\nmachine {}\n  login user\n  password secret\n",
            server.host()
        ),
    );
    server.serve("/header", Reply::status(204).header("X-Terraform-Get", "./page"));
    server.serve(
        "/page",
        Reply::bytes(format!(
            "<html><META content='{}' name=\"terraform-get\" /></html>",
            server.url("/m//sub?archive=zip&amp;v=1")
        )),
    );
    server.serve("/m", Reply::redirect(&elsewhere.url("/m")));
    elsewhere.serve("/m", Reply::bytes(package("http")));
    assert_eq!(user.module(&server.url("/header")), Ok("sub of http".into()));
    assert!(server.received("/header")[0].query.contains("terraform-get=1"));
    let (own, other) = (&server.received("/m")[0], &elsewhere.received("/m")[0]);
    assert_eq!(
        (own.query.as_str(), own.authorization(), other.authorization()),
        ("v=1", Some("Basic dXNlcjpzZWNyZXQ="), None)
    );

    server.serve("/loop", Reply::status(200).header("X-Terraform-Get", "/loop"));
    assert_fails(user.module(&server.url("/loop")), "more than 10");
    server
        .serve("/local", Reply::status(200).header("X-Terraform-Get", &format!("file://{}", user.path("").display())));
    assert_fails(user.module(&server.url("/local")), "on this machine");
    let failure =
        user.module(&format!("https://me:hunter2@{}/absent.zip?signature=hunter2", server.host())).unwrap_err();
    assert!(failure.contains("404") && !failure.contains("hunter2") && !user.heard().contains("hunter2"), "{failure}");
}

#[test]
fn installs_from_oci_with_dockers_credentials() {
    let (user, registry) = (User::new(), Registry::start());
    user.write(
        ".docker/config.json",
        json!({ "auths": { registry.host(): { "auth": "dXNlcjpzZWNyZXQ=" } } }).to_string(),
    );
    let digest = registry.publish_oci_module("team/vpc", "v1", &package("first"));
    registry.publish_oci_module("team/vpc", "latest", &package("second"));
    let module = |rest: &str| user.module(&format!("oci://{}/team/vpc{rest}", registry.host()));
    assert_eq!(
        [module(""), module("//sub?tag=v1"), module(&format!("?digest={digest}"))],
        ["second", "sub of first", "first"].map(|text| Ok(text.into()))
    );
    assert_fails(module("?tag=absent"), "has no absent");
    assert_fails(module("?tag=v1&digest=sha256:00"), "one argument at most");
    registry.serve(&format!("/v2/team/vpc/manifests/{digest}"), Reply::json(&json!({})));
    assert_fails(module(&format!("?digest={digest}")), "does not match its digest");
}

#[test]
fn every_form_of_s3_address_names_its_object_and_region() {
    let user = User::new();
    for (source, asked) in [
        (
            "s3::https://s3.amazonaws.com/b/m.zip",
            r#"https://s3.us-east-1.amazonaws.com/b/m.zip {"region": "us-east-1"}"#,
        ),
        (
            "s3-eu-west-1.amazonaws.com/b/m.zip?version=7",
            r#"https://s3.eu-west-1.amazonaws.com/b/m.zip?versionId=7 {"region": "eu-west-1"}"#,
        ),
        (
            "s3::https://a.b.s3.eu-west-1.amazonaws.com/d/m.zip",
            r#"https://s3.eu-west-1.amazonaws.com/a.b/d/m.zip {"region": "eu-west-1"}"#,
        ),
        (
            "s3::http://store.test/b/m.zip?region=x&aws_profile=p",
            r#"http://store.test/b/m.zip {"profile": "p", "region": "x"}"#,
        ),
    ] {
        assert_eq!(user.module(source).as_deref(), Ok(asked));
    }
}

#[test]
fn installs_an_archive_or_a_prefix_from_gcs() {
    let (mut user, server) = (User::new(), Server::start());
    user.set("STORAGE_EMULATOR_HOST", &server.url(""));
    server.serve("/storage/v1/b/bucket/o/dir%2Fm.zip", Reply::bytes(package("gcs")));
    assert_eq!(user.module("gcs::https://www.googleapis.com/storage/v1/bucket/dir/m.zip"), Ok("gcs".into()));
    server.serve("/storage/v1/b/bucket/o/dir%2Fmain.tf", Reply::bytes("listed"));
    server.handle("/storage/v1/b/bucket/o", |request| match request.query.as_str() {
        "prefix=dir%2F" => Reply::json(&json!({ "items": [{ "name": "dir/" }], "nextPageToken": "2" })),
        "prefix=dir%2F&pageToken=2" => Reply::json(&json!({ "items": [{ "name": "dir/main.tf" }] })),
        _ => Reply::json(&json!({ "items": [{ "name": "bad/../../main.tf" }] })),
    });
    assert_eq!(user.module("gcs::https://www.googleapis.com/storage/v1/bucket/dir"), Ok("listed".into()));
    assert_fails(user.module("gcs::https://www.googleapis.com/storage/v1/bucket/bad"), "leads outside");
}

/// Makes `repo`, in which `app/main.tf` holds `one` and then `two`, each with a tag and a branch. Returns the first commit.
fn make_repository(user: &User) -> Option<String> {
    let program = require_tool("git")?;
    let git = |args: &[&str]| {
        let mut command = Command::new(&program);
        command.current_dir(user.path("repo")).env("GIT_CONFIG_GLOBAL", user.path("none"));
        let output = command.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    for label in ["one", "two"] {
        user.write("repo/app/main.tf", label);
        let branch = format!("feature/{label}");
        for args in [&["init"][..], &["add", "."], &["commit", "-m", label], &["tag", label], &["branch", &branch]] {
            git(args);
        }
    }
    Some(git(&["rev-parse", "--short", "one"]))
}

#[test]
#[cfg(unix)]
fn clones_over_ssh_with_the_key_in_the_source() {
    use base64::Engine;

    let mut user = User::new();
    let (Some(_), Some(sshd)) = (make_repository(&user), orogen_testkit::sshd::Sshd::start()) else { return };
    let known = user.write("known_hosts", format!("[127.0.0.1]:{} {}", sshd.port, sshd.files.read("host.pub")));
    user.set(
        "GIT_SSH_COMMAND",
        &format!("ssh -F none -o BatchMode=yes -o IdentitiesOnly=yes -o UserKnownHostsFile={}", known.display()),
    );
    let module = |key: &str| {
        let key = base64::engine::general_purpose::STANDARD.encode(sshd.files.read(key));
        user.module(&format!(
            "git::ssh://{}@127.0.0.1:{}{}//app?ref=one&sshkey={key}",
            sshd.user,
            sshd.port,
            user.path("repo").display()
        ))
    };
    assert_eq!(module("user"), Ok("one".into()));
    assert_fails(module("authority"), "sshkey=redacted");
}

#[test]
fn installs_any_revision_of_a_git_repository() {
    let user = User::new();
    let Some(commit) = make_repository(&user) else { return };
    let module = |query: &str| user.module(&format!("git::file://{}//app{query}", user.path("repo").display()));
    assert_eq!(module(""), Ok("two".into()));
    for query in ["?ref=one", "?ref=feature/one", "?ref=one&depth=1", &format!("?ref={commit}")] {
        assert_eq!(module(query), Ok("one".into()), "{query}");
    }
    // A name that is a path and not a revision.
    assert_fails(module("?ref=app"), "git failed");
}

#[test]
fn git_gets_a_url_as_it_was_written() {
    let mut user = User::new();
    let Some(_) = make_repository(&user) else { return };
    user.set("GIT_CONFIG_GLOBAL", "rules").set("GIT_ALLOW_PROTOCOL", "file");
    for (url, for_git) in [
        ("https://Git.Example.test:443/a/../My Repo", "https://Git.Example.test:443/a/../My%20Repo"),
        ("HTTPS://me@a.test:p@ss@example.test/@r", "https://me%40a.test:p%40ss@example.test/@r"),
        ("ssh://git@example.test:22/r", "ssh://git@example.test:22/r"),
        ("helper::eu-1://Me@Repo", "helper::eu-1://Me@Repo"),
    ] {
        user.write("rules", format!("[url \"{}\"]\ninsteadOf = {for_git}\n", user.path("repo").display()));
        assert_eq!(user.module(&format!("git::{url}//app?ref=one")), Ok("one".into()), "{url}");
    }
}

#[test]
fn a_source_cannot_become_an_option_to_git() {
    let Some(_) = require_tool("git") else { return };
    let user = User::new();
    let (repo, marker) = (user.path("absent").display().to_string(), user.path("marker"));
    for (source, expected) in [
        (format!("git::file://{repo}?ref=--upload-pack=touch {}", marker.display()), "taken for an option"),
        (format!("git::file://{repo}?depth=1 --config=x"), "not a whole number"),
        (format!("git::--upload-pack=touch {}", marker.display()), "is not a registry address"),
        ("git::ssh://-V/repo".to_owned(), "taken for an option"),
        ("git::%2DV@127.0.0.1:repo".to_owned(), "taken for an option"),
    ] {
        assert_fails(user.module(&source), expected);
    }
    assert!(!marker.exists());
}

#[test]
fn a_host_is_sent_only_its_own_entry_of_netrc() {
    let server = Server::start();
    server.serve("/m.zip", Reply::bytes(package("http")));
    let sent = |name: &str, text: &str| {
        let user = User::new();
        let latin1: Vec<u8> = text.replace("HOST", &server.host()).chars().map(|letter| letter as u8).collect();
        user.write(name, latin1);
        user.module(&server.url("/m.zip")).map(|_| {
            let requests = server.received("/m.zip");
            let encoded = requests.last().unwrap().authorization().unwrap_or("Basic ");
            String::from_utf8(STANDARD.decode(&encoded["Basic ".len()..]).unwrap()).unwrap()
        })
    };
    for (text, login) in [
        ("machine x.test # default mirror\n login x password other\n", ""),
        ("machine x.test login x password y # the default is below\nmachine HOST login u password p", "u:p"),
        ("machine x.test\nmacdef init\ncd default\nlogin x\n\nmachine HOST\r\nlogin u\r\npassword\r\np\r\n", "u:p"),
        ("macdef init\nmachine HOST login x password y\n", ""),
        ("machine x.test password \"a default b\" login default account default password y", ""),
        (r#"machine HOST login "u v" password "p \"q\" #\\""#, r#"u v:p "q" #\"#),
        ("machine HOST login \"u password #p # mine", "\"u:#p"),
        ("default login d password e\nmachine HOST login u password p", "u:p"),
        ("machine x.test login x password y\ndefault login d password e", "d:e"),
        ("# café\nmachine x.test login x password café\nmachine HOST login u password p", "u:p"),
    ] {
        assert_eq!(sent(".netrc", text), Ok(login.into()), "{text}");
    }
    assert_eq!(sent(".netrc/inside", ""), Ok(String::new()));
    assert!(sent(".netrc", "machine HOST login u password café").unwrap_err().contains("not valid UTF-8"));
}
