//! Which workspaces a block selects, and what their settings allow.

use orogen_testkit::Finished;
use orogen_testkit::servers::Hcp;

use super::{answering, in_dialect_of, installed_peers, named, round, signed_in, site};
use crate::remote::{GATE, PEERS, Site, Tool, mentions};

#[test]
fn shares_workspaces_and_the_record_of_them_with_the_peers() {
    let choices = [
        ("remote", "prefix = \"app-\"", "app-red", &PEERS[..]),
        ("cloud", "tags = [\"web\", \"app\"]\nproject = \"shop\"", "red", &PEERS[..]),
        ("cloud", "tags = { team = \"web\", value = \"high\" }", "red", &[Tool::Terraform]),
    ];
    for (kind, workspaces, full_name, peers) in choices {
        for peer in installed_peers().filter(|peer| peers.contains(peer)) {
            let server = Hcp::start();
            site(&server, "cloud", "name = \"my-app-unrelated\"").desk();
            let site = in_dialect_of(site(&server, kind, workspaces), peer);
            let (ours, theirs) = (site.checkout(GATE), site.checkout(GATE));
            mentions(ours.init(&[]).exits(1), "No existing workspaces");
            mentions(ours.plan(Tool::Orogen, 1).exits(1), "no default workspace");
            ours.run_as(peer, &["workspace", "new", "green"]).succeeds();
            theirs.init_as(peer, &[]).succeeds();
            for name in ["blue", "red"] {
                theirs.run(&["workspace", "new", name]).succeeds();
            }
            for tool in [peer, Tool::Orogen] {
                assert_eq!(ours.workspaces(tool), ["blue", "green", "red"]);
            }
            theirs.apply(Tool::Orogen, 7).succeeds();
            theirs.plan(peer, 7).succeeds();
            assert_eq!(server.service().current_state(full_name).unwrap()["outputs"]["round"]["value"], "7");

            mentions(site.checkout(GATE).init(&[]).exits(1), "\"default\" does not exist");
            let asked = site.checkout(GATE);
            answering(&asked, &["init"], "3\n").succeeds();
            assert_eq!(round(&asked), "7");

            mentions(ours.run(&["workspace", "delete", "red"]).exits(1), "not empty");
            ours.run(&["workspace", "delete", "-force", "red"]).succeeds();
            ours.run(&["workspace", "delete", "blue"]).succeeds();
            assert_eq!(ours.workspaces(peer), ["green"]);
        }
    }
}

#[test]
fn another_configurations_workspace_is_never_taken_for_ours() {
    let server = Hcp::start();
    named(&server).desk().apply(Tool::Orogen, 1).succeeds();
    let tagged = site(&server, "cloud", "tags = [\"web\"]");
    let desk = tagged.checkout(GATE);
    answering(&desk, &["init"], "first\n").succeeds();
    mentions(desk.run(&["workspace", "new", "app"]).exits(1), "lacks the block's tags");
    let mut plan = desk.command(Tool::Orogen, &["plan"]);
    mentions(Finished::of(plan.env("TF_WORKSPACE", "app")).exits(1), "may belong to another configuration");
    assert!(server.service().workspace("app").tags.is_empty());

    // The service answers the same when the token may no longer see it.
    server.service().workspaces.remove("first");
    mentions(desk.run(&["plan", "-lock=false"]).exits(1), "does not exist, or the token may not see it");
    server.service().workspace("app").tags.insert("web".into(), String::new());
    mentions(desk.init(&[]).exits(1), "\"first\" does not exist");
}

#[test]
fn variables_complete_an_empty_cloud_block() {
    let server = Hcp::start();
    let empty = signed_in(Site::new("cloud", "", ""), &server, Hcp::ADMINISTRATOR)
        .with_variable("TF_CLOUD_HOSTNAME", &server.host)
        .with_variable("TF_CLOUD_ORGANIZATION", "acme")
        .with_variable("TF_WORKSPACE", "app");
    mentions(empty.checkout(GATE).init(&[]).exits(1), "never created");
    named(&server).with_variable("TF_CLOUD_PROJECT", "shop").with_variable("TF_CLOUD_ORGANIZATION", "other").desk();
    assert_eq!(server.service().workspace("app").project.as_deref(), Some("shop"));

    let desk = empty.desk();
    desk.run(&["plan", "-out=saved", "-var=round=4"]).succeeds();
    desk.run(&["apply", "saved"]).succeeds();
    mentions(desk.run(&["apply", "saved"]).exits(1), "stale");
    for peer in installed_peers() {
        desk.plan(peer, 4).succeeds();
    }
    mentions(named(&server).with_variable("TF_WORKSPACE", "other").checkout(GATE).init(&[]).exits(1), "acme/app");
}

#[test]
fn a_workspace_that_runs_remotely_allows_only_state_commands() {
    let server = Hcp::start();
    let desk = named(&server).desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    desk.run(&["plan", "-out=saved", "-var=round=2"]).succeeds();
    desk.files.write("more.tf", "variable \"set_in_the_service\" {}\n");
    let runs: [&[&str]; 8] = [
        &["plan"],
        &["apply", "-auto-approve"],
        &["apply", "saved"],
        &["destroy", "-auto-approve"],
        &["refresh"],
        &["import", "terraform_data.gate", "id"],
        &["console"],
        &["fix"],
    ];
    for mode in ["remote", "agent"] {
        server.service().workspace("app").execution_mode = mode.into();
        for args in runs {
            mentions(mentions(desk.run(args).exits(1), "Remote execution is not supported"), "mode to \"local\"");
        }
    }
    let querier = in_dialect_of(named(&server), Tool::Terraform).desk();
    querier.files.write("all.tfquery.hcl", "list \"terraform_data\" \"all\" {\n  provider = terraform\n}\n");
    mentions(querier.run(&["query"]).exits(1), "Remote execution is not supported");
    desk.init(&[]).succeeds();
    desk.run(&["state", "mv", "terraform_data.gate", "terraform_data.door"]).succeeds();
    desk.run(&["state", "list"]).succeeds().says("terraform_data.door");
    assert_eq!(round(&desk), "1");

    let plan = ["plan", "-var=set_in_the_service=1"];
    let forced = Finished::of(desk.command(Tool::Orogen, &plan).env("TF_FORCE_LOCAL_BACKEND", "1"));
    mentions(forced.succeeds(), "variables are not used");
    server.service().lacks_runs = true;
    desk.run(&plan).succeeds();
}

#[test]
fn the_workspaces_version_must_be_a_supported_release() {
    let server = Hcp::start();
    let desk = named(&server).desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    let taint = ["taint", "-no-color", "terraform_data.gate"];
    server.service().workspace("app").terraform_version = "0.13.0".into();
    desk.run(&taint).succeeds();
    server.service().workspace("app").execution_mode = "remote".into();
    let supported = ["latest", "1.2.0", "1.15.9", "~> 1.11.0", ">= 1.0"].map(|version| (version, 0));
    for (version, code) in supported.into_iter().chain([("nonsense", 1), ("1.90.0", 1), ("~> 0.13.0", 1)]) {
        server.service().workspace("app").terraform_version = version.into();
        assert_eq!(desk.run(&taint).code, code, "{version}");
    }
    desk.files.write("pulled", desk.run(&["state", "pull"]).succeeds().stdout);
    for args in [["state", "push", "pulled"], ["state", "rm", "terraform_data.gate"]] {
        mentions(desk.run(&args).exits(1), "Incompatible Terraform version");
        let ignoring = [args[0], args[1], "-ignore-remote-version", args[2]];
        mentions(desk.run(&ignoring).succeeds(), "Incompatible Terraform version");
    }
}

#[test]
fn a_faulty_block_is_refused_with_the_cause() {
    let server = Hcp::start();
    for (kind, workspaces, phrase) in [
        ("cloud", "name = \"a\"\ntags = [\"b\"]", "name or tags, but not both"),
        ("remote", "name = \"a\"\nprefix = \"b\"", "name or prefix, but not both"),
        ("cloud", "tags = []", "name or tags is required"),
        ("cloud", "tags = \"web\"", "tags must be a set of strings"),
        ("cloud", "tags = [\"a,b\"]", "cannot hold a comma"),
        ("cloud", "prefix = \"b\"", "prefix"),
        ("cloud", "name = \"../projects\"", "can hold only letters"),
        ("remote", "name = \"a.b\"", "Name can only include"),
    ] {
        mentions(site(&server, kind, workspaces).checkout("").init(&[]).exits(1), phrase);
    }
    let site = named(&server);
    for (old, new, phrase) in [("acme", "nobody", "does not exist"), ("127.", "https://127.", "not a URL")] {
        let desk = Site { declared: site.declared.replace(old, new), ..site.clone() }.checkout("");
        mentions(desk.init(&[]).exits(1), phrase);
        assert!(!desk.files.path(".terraform/terraform.tfstate").exists());
    }
    mentions(site.checkout("").init(&["-backend-config=token=x"]).exits(1), "does not complete a cloud block");
}
