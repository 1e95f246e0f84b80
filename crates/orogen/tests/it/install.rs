//! `init` and its relatives against a loopback registry, beside the peers.

use std::fs;

use orogen_install::Platform;
use orogen_testkit::registry::{Registry, Reply, Server, authority_pem, zip_of};
use orogen_testkit::testbed::Testbed;
use orogen_testkit::{Finished, Sandbox, require_providers, require_tool};

use crate::{OROGEN, configured, json};

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A directory whose commands trust the test registries, with a CLI configuration and a cache of its own.
struct Client(Sandbox);

impl Client {
    fn new(config: &str, settings: &str) -> Client {
        let sandbox = configured(config);
        sandbox.write("../authority.pem", authority_pem()).write("../own.tfrc", settings);
        Client(sandbox)
    }

    fn run(&self, program: &str, args: &[&str]) -> Finished {
        let settings = [
            ("SSL_CERT_FILE", "authority.pem"),
            ("TF_CLI_CONFIG_FILE", "own.tfrc"),
            ("OROGEN_CACHE_DIR", "cache"),
            ("HOME", "home"),
        ];
        Finished::of(
            self.0
                .command(program)
                .args(args)
                .envs(settings.map(|(name, file)| (name, self.0.dir().with_file_name(file)))),
        )
    }

    /// The lock file without its heading, which names the tool.
    fn lock_file(&self) -> String {
        self.0.read(LOCK_FILE).lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n")
    }

    fn manifest(&self) -> Vec<String> {
        let manifest = json(&self.0.read(".terraform/modules/modules.json"));
        let mut records: Vec<_> = manifest["Modules"].as_array().unwrap().iter().map(ToString::to_string).collect();
        records.sort();
        records
    }
}

fn placeholder(platform: &str) -> Vec<u8> {
    zip_of(&[("terraform-provider-null", platform)])
}

fn requiring(source: &str) -> String {
    format!(
        "terraform {{\n  required_providers {{\n    null = {{ source = \"{source}\", version = \">= 1, < 2.0\" }}\n  }}\n}}\n"
    )
}

/// The test bed's `null` provider as a release archive.
fn real_package() -> Vec<u8> {
    let first_in = |dir: std::path::PathBuf| fs::read_dir(dir).unwrap().next().unwrap().unwrap().path();
    let version = first_in(Testbed::locate().mirror().join("registry.opentofu.org/hashicorp/null"));
    zip_of(&[(
        "terraform-provider-null_v1.0.0",
        fs::read(first_in(version.join(Platform::current().to_string()))).unwrap(),
    )])
}

#[test]
fn a_real_provider_and_a_module_install_as_they_do_in_each_peer() {
    if !require_providers(&["null"]) || require_tool("tofu").and(require_tool("terraform")).is_none() {
        return;
    }
    let (mut registry, real) = (Registry::start(), real_package());
    registry.publish_provider("null", "1.0.0", |platform| {
        if platform == Platform::current().to_string() { real.clone() } else { placeholder(platform) }
    });
    registry.publish_module("thing", "1.2.0", "/files/thing.zip");
    let required = requiring(&format!("{}/acme/null", registry.host()));
    let module = [
        ("outer/main.tf", "module \"inner\" { source = \"../inner\" }".to_owned()),
        ("inner/main.tf", format!("{required}resource \"null_resource\" \"a\" {{}}")),
    ];
    registry.serve("/files/thing.zip", Reply::bytes(zip_of(&module)));
    let config = format!(
        "{required}module \"m\" {{\n  source  = \"{}/acme/thing/aws//outer\"\n  version = \"~> 1.0\"\n}}\n",
        registry.host()
    );

    let ours = Client::new(&config, "");
    ours.run(OROGEN, &["init"]).succeeds().says(&format!("(signed, key ID {})", registry.key_id()));
    for peer in ["tofu", "terraform"] {
        let theirs = Client::new(&config, "");
        theirs.run(peer, &["init"]).succeeds().says(&registry.key_id());
        assert_eq!((ours.lock_file(), ours.manifest()), (theirs.lock_file(), theirs.manifest()), "{peer}");
        theirs.run(OROGEN, &["plan"]).succeeds().says("1 to add");
        ours.run(peer, &["plan"]).succeeds().says("1 to add");
    }
    let modules = ours.run(OROGEN, &["modules", "-json"]).succeeds().stdout;
    assert_eq!(json(&modules), json(&ours.run("terraform", &["modules", "-json"]).succeeds().stdout));
}

#[test]
fn locks_and_mirrors_are_the_same_as_opentofus() {
    let Some(_) = require_tool("tofu") else { return };
    let mut registry = Registry::start();
    registry.publish_provider("null", "1.0.0", placeholder);
    registry.publish_oci_provider("mirror/null", "1.0.0", placeholder);
    let host = registry.host();
    let same_after = |config: &str, settings: &str, commands: &[&[&str]]| {
        let [ours, theirs] = [OROGEN, "tofu"].map(|program| {
            let client = Client::new(config, settings);
            commands.iter().for_each(|args| drop(client.run(program, args).succeeds()));
            client
        });
        assert_eq!(ours.0.read(LOCK_FILE), theirs.0.read(LOCK_FILE), "{settings} {commands:?}");
        [ours, theirs]
    };

    // A port in a provider's address is beyond OpenTofu's mirrors.
    let config = requiring("example.test/acme/null");
    let alias =
        format!("host \"example.test\" {{ services = {{ \"providers.v1\" = \"https://{host}/v1/providers/\" }} }}");
    let lock = ["providers", "lock", "-platform=darwin_arm64", "-platform=windows_amd64"];
    let [ours, theirs] =
        same_after(&config, &alias, &[&lock, &["providers", "mirror", "site"], &["init", "-plugin-dir=site"]]);
    for entry in fs::read_dir(theirs.0.path("site/example.test/acme/null")).unwrap() {
        let name = format!("site/example.test/acme/null/{}", entry.unwrap().file_name().display());
        let [our_file, their_file] = [&ours, &theirs].map(|client| fs::read(client.0.path(&name)).unwrap());
        let as_json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).ok();
        assert!(
            our_file == their_file || as_json(&our_file).is_some_and(|value| Some(value) == as_json(&their_file)),
            "{name}"
        );
        registry.serve(&format!("/{name}"), Reply::bytes(our_file).header("Content-Type", "application/json"));
    }

    let login = format!("oci_credentials \"{host}\" {{\n  username = \"user\"\n  password = \"secret\"\n}}");
    for method in [
        format!("filesystem_mirror {{ path = {:?} }}", ours.0.path("site")),
        format!("network_mirror {{ url = \"https://{host}/site/\" }}"),
        format!(
            "oci_mirror {{\n  repository_template = \"{host}/mirror/${{type}}\"\n  include = [\"example.test/acme/*\"]\n}}"
        ),
    ] {
        same_after(&config, &format!("provider_installation {{\n{method}\n}}\n{login}"), &[&["init"]]);
    }
}

#[test]
fn the_lock_file_follows_the_configuration_the_state_and_the_tests() {
    if !require_providers(&["null", "time"]) {
        return;
    }
    let sandbox = configured("resource \"null_resource\" \"a\" {}");
    sandbox.run(&["init", "-lockfile=readonly"]).exits(1).says("dependency changes detected");
    sandbox.run(&["init"]).succeeds().says("Incomplete lock file");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    sandbox.write("main.tf", "").write("tests/setup/main.tf", "resource \"time_static\" \"t\" {}");
    sandbox.write("tests/a.tftest.hcl", "run \"first\" {\n  module { source = \"./tests/setup\" }\n}\n");
    sandbox
        .run(&["init"])
        .succeeds()
        .says("- test.tests.a.first in tests/setup")
        .says("previously-installed hashicorp/null");
    sandbox
        .run(&["providers"])
        .succeeds()
        .says("└── run.first\n")
        .says("by state:\n\n    provider[registry.opentofu.org/hashicorp/null]");
    sandbox.run(&["apply", "-auto-approve"]).succeeds();
    sandbox.run(&["init"]).succeeds();
    let lock = sandbox.read(LOCK_FILE);
    assert!(lock.contains("hashicorp/time") && !lock.contains("hashicorp/null"), "{lock}");
}

#[test]
fn terragrunt_units_share_one_download_from_a_registry() {
    let mut registry = Registry::start();
    registry.publish_module("thing", "1.0.0", "/files/old.zip");
    registry.publish_module("thing", "1.1.0", "/files/new.zip");
    let module = [
        ("outer/main.tf", "module \"inner\" { source = \"../inner\" }"),
        ("inner/main.tf", "resource \"terraform_data\" \"a\" {}"),
    ];
    registry.serve("/files/old.zip", Reply::bytes(zip_of(&module)));
    let client = Client::new("", "");
    let unit = format!("terraform {{ source = \"tfr://{}/acme/thing/aws//outer?version=1.0.0\" }}", registry.host());
    client.0.write("a/terragrunt.hcl", &unit).write("b/terragrunt.hcl", &unit);
    client.run(OROGEN, &["init", "-all"]).succeeds();
    client.run(OROGEN, &["plan", "-all"]).succeeds().says("Plan: 2 to add");
    assert_eq!(registry.received("old.zip").len(), 1);
}

#[test]
fn init_copies_a_module_into_an_empty_directory_and_reports_in_json() {
    let sandbox = Sandbox::new(OROGEN);
    sandbox.run(&["init"]).succeeds().says("initialized in an empty directory");
    sandbox.write(
        "../m.zip",
        zip_of(&[("example/main.tf", "module \"a\" { source = \"./a\" }"), ("example/a/main.tf", "")]),
    );
    let flag = format!("-from-module={}//example", sandbox.dir().with_file_name("m.zip").display());
    let messages: Vec<_> = sandbox.run(&["init", "-json", &flag]).succeeds().stdout.lines().map(json).collect();
    assert_eq!(messages[0]["type"], "version");
    assert!(messages.iter().any(|message| message["@message"] == "- a in a"));
    assert!(messages.iter().any(|message| message["message_code"] == "output_init_success_message"));
    sandbox.run(&["modules"]).succeeds().says("└── \"a\"[./a]");
    sandbox.run(&["init", &flag]).exits(1).says("not empty");

    sandbox.write("b.tf", "module \"b\" { source = \"./a\" }");
    sandbox.run(&["init", "-get=false"]).exits(1).says("Module not installed");
    sandbox.run(&["get"]).succeeds().says("- b in a");
    sandbox.run(&["validate"]).succeeds();
}

#[test]
#[cfg(unix)]
fn login_saves_a_pasted_token_that_later_requests_carry() {
    let mut registry = Registry::start();
    registry.publish_module("thing", "1.0.0", "/files/thing.zip");
    registry.serve("/files/thing.zip", Reply::bytes(zip_of(&[("main.tf", "")])));
    registry.serve(
        "/.well-known/terraform.json",
        Reply::json(&serde_json::json!({ "tfe.v2": "/api/v2/", "modules.v1": "/v1/modules/" })),
    );
    let client = Client::new(&format!("module \"m\" {{ source = \"{}/acme/thing/aws\" }}", registry.host()), "");
    // With no PATH, no browser opens.
    let run = |input: &str, command: &str| {
        client.run(
            "sh",
            &[
                "-c",
                &format!("unset TF_CLI_CONFIG_FILE XDG_CONFIG_HOME; printf '{input}' | PATH=/nowhere \"$0\" {command}"),
                OROGEN,
            ],
        )
    };
    let last_token = || registry.received("/versions").pop().unwrap().authorization().map(str::to_owned);

    run("no\\n", &format!("login {}", registry.host())).exits(1).says("cancelled");
    run("yes\\npasted\\n", &format!("login {}", registry.host())).succeeds().says("/app/settings/tokens");
    run("", "get").succeeds();
    assert_eq!(last_token().as_deref(), Some("Bearer pasted"));
    run("", &format!("logout {}", registry.host())).succeeds().says("removed");
    run("", "get -update").succeeds();
    assert_eq!(last_token(), None);
}

#[test]
fn a_module_in_s3_is_read_with_a_signed_request() {
    let store = Server::plain();
    store.serve("/bucket/m.zip", Reply::bytes(zip_of(&[("main.tf", "")])));
    let sandbox = configured("module \"m\" { source = \"s3::https://s3-eu-north-1.amazonaws.com/bucket/m.zip\" }");
    let get = || Finished::of(sandbox.tool(&["get", "-update"]).env("AWS_ENDPOINT_URL", store.url("")));
    get().succeeds().says("- m in .terraform/modules/m");
    let request = store.received("m.zip").remove(0);
    assert!(request.authorization().is_some_and(|header| header.contains("Credential=test/") && header.contains("/eu-north-1/s3/aws4_request")));
    store.serve("/bucket/m.zip", Reply::status(403));
    get().exits(1).says("403");
}

#[test]
fn requests_go_through_the_proxy_unless_they_are_for_this_machine() {
    let (proxy, local) = (Server::plain(), Server::plain());
    proxy.serve("http://modules.test/m.zip", Reply::bytes(zip_of(&[("main.tf", "")])));
    local.serve("/m.zip", Reply::bytes(zip_of(&[("main.tf", "")])));
    let sandbox = configured(&format!(
        "module \"far\" {{ source = \"http://modules.test/m.zip\" }}\nmodule \"near\" {{ source = {:?} }}",
        local.url("/m.zip")
    ));
    Finished::of(sandbox.tool(&["get"]).env("HTTP_PROXY", proxy.url("")).env_remove("NO_PROXY").env_remove("no_proxy"))
        .succeeds();
    assert_eq!((proxy.received("").len(), local.received("").len()), (1, 1));
}

#[test]
fn pruning_spares_what_a_command_has_used_and_init_mends_the_rest() {
    if !require_providers(&["null"]) {
        return;
    }
    let client = Client::new(&(requiring("hashicorp/null") + "resource \"null_resource\" \"a\" {}\n"), "");
    let mirror = client.0.dir().with_file_name("packed");
    let archive =
        format!("registry.opentofu.org/hashicorp/null/terraform-provider-null_1.0.0_{}.zip", Platform::current());
    client.0.write(mirror.join(archive), real_package());
    let users_files = ["../cache/schemas/db.schemas", "../cache/hashes-v1/notes.txt"];
    for name in users_files {
        client.0.write(name, "the user's");
    }
    let left_by_a_kill = "../cache/providers-v1/example.test/acme/thing/1.0.0/linux_amd64/.partial-x/new/half";
    client.0.write(left_by_a_kill, "");
    client.0.write("../own.tfrc", format!("provider_installation {{\nfilesystem_mirror {{ path = {mirror:?} }}\n}}\n"));
    let let_forty_days_pass = || {
        let then = std::time::SystemTime::now() - std::time::Duration::from_secs(40 * 24 * 60 * 60);
        for entry in walkdir::WalkDir::new(client.0.path("../cache")) {
            fs::File::open(entry.unwrap().path()).unwrap().set_modified(then).unwrap();
        }
    };
    let run = |args: &[&str]| client.run(OROGEN, args);
    run(&["init"]).succeeds();
    let_forty_days_pass();
    run(&["cache"]).succeeds().says("hashicorp/null 1.0.0").says("unused for 40 days");
    run(&["plan"]).succeeds();
    run(&["cache", "prune"]).succeeds().says("thing 1.0.0 linux_amd64 (unfinished)");
    assert!(!client.0.path(left_by_a_kill).exists());
    let shown = json(&run(&["cache", "-json"]).succeeds().stdout);
    assert!(shown["packages"][0]["unused_days"] == 0 && shown["bytes"].as_u64().unwrap() > 1 << 20, "{shown}");

    let_forty_days_pass();
    run(&["cache", "prune", "-days=41"]).succeeds().says("Freed 0 B.");
    run(&["cache", "prune"]).succeeds().says("Removed registry.opentofu.org/hashicorp/null 1.0.0");
    assert_eq!(users_files.map(|name| client.0.read(name)), ["the user's"; 2]);
    run(&["plan"]).exits(1).says("pruned").says("orogen init");
    run(&["init"]).succeeds();
    run(&["plan"]).succeeds().says("1 to add");
}
