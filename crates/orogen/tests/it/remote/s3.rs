//! Against moto.

use orogen_testkit::servers::{Call, Moto, Proxy};
use serde_json::json;

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, mentions};

const LOCK_FILE: &str = "use_lockfile = true";
const TABLE: &str = "dynamodb_table = \"locks\"";
const BOTH: &str = "use_lockfile = true\ndynamodb_table = \"locks\"";

pub fn site(url: &str, key: &str, arguments: &str) -> Site {
    let declared = format!(
        "key = \"team/{key}\"\nuse_path_style = true\nmax_retries = 3\nskip_requesting_account_id = true\n{arguments}\n\
         endpoints = {{ s3 = {url:?}, dynamodb = {url:?}, sts = {url:?}, iam = {url:?} }}"
    );
    Site::new("s3", declared, "bucket = \"states\"").with_variable("AWS_ENDPOINT_URL", url)
}

pub fn listing(moto: &Moto) -> String {
    moto.request("s3", Default::default(), "/states").send().unwrap().text().unwrap()
}

#[test]
fn shares_states_and_both_kinds_of_lock_with_the_peers() {
    let Some(moto) = Moto::start() else { return };
    for (index, peer) in PEERS.into_iter().enumerate() {
        take_turns(&site(&moto.url, &format!("file {index}"), LOCK_FILE), peer, false);
        take_turns(&site(&moto.url, &format!("table-{index}"), TABLE), peer, true);
    }
    share_workspaces(&site(&moto.url, "spaces", BOTH), Tool::OpenTofu);
    assert!(!listing(&moto).contains("orogen-journal"));
}

#[test]
fn a_peer_can_force_our_locks_and_we_theirs() {
    let Some(moto) = Moto::start() else { return };
    for (index, peer) in PEERS.into_iter().filter(|peer| peer.program().is_some()).enumerate() {
        for (kind, locks) in [LOCK_FILE, TABLE, BOTH].into_iter().enumerate() {
            let site = site(&moto.url, &format!("r&d-{index}-{kind}"), locks);
            let (ours, theirs) = (site.desk(), site.checkout(GATE));
            theirs.run_as(peer, &["init", "-backend-config=backend.hcl"]).succeeds();
            let mut turns = [(&ours, Tool::Orogen), (&theirs, peer)];
            for round in [1, 2] {
                let [(desk, holder), (other_desk, other)] = turns;
                let held = desk.hold(holder, round, &[]);
                other_desk.run_as(other, &["force-unlock", "-force", &ours.lock_id()]).succeeds();
                ours.run(&["state", "lock-info"]).succeeds().says("not locked");
                held.finish();
                turns.reverse();
            }
        }
    }
}

#[test]
fn a_key_with_dots_names_the_same_objects_as_in_the_peers() {
    let Some(moto) = Moto::start() else { return };
    if Tool::OpenTofu.program().is_none() {
        return;
    }
    let site = site(&moto.url, "./app", BOTH);
    take_turns(&site, Tool::OpenTofu, true);
    let (ours, theirs) = (site.desk(), site.checkout(GATE));
    theirs.run_as(Tool::OpenTofu, &["init", "-backend-config=backend.hcl"]).succeeds();
    theirs.run_as(Tool::OpenTofu, &["workspace", "new", "blue"]).succeeds();
    ours.run(&["workspace", "select", "blue"]).succeeds();
    ours.apply(Tool::Orogen, 5).succeeds();
    theirs.plan(Tool::OpenTofu, 5).succeeds();
    assert_eq!(ours.workspaces(Tool::Orogen), ["default", "blue"]);
    let listing = listing(&moto);
    assert!(listing.contains(">team/./app<") && listing.contains(">env:/blue/team/app<"), "{listing}");
}

#[test]
fn a_reader_needs_no_access_to_the_table() {
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    let site = site(&proxy.web.url, "shared", TABLE);
    site.desk().apply(Tool::Orogen, 4).succeeds();
    proxy.faults().refuses = Some(|call: &Call| (call.method != "GET").then_some(403));
    assert_eq!(read_remotely(&site, "default"), "4");
    let reader = site.desk();
    let plan = reader.run(&["plan", "-lock=false", "-detailed-exitcode", "-var=round=4"]).succeeds();
    assert!(!plan.text().contains("Warning"), "{}", plan.text());
    reader.plan(Tool::Orogen, 4).exits(1);
}

#[test]
fn loses_nothing_to_rivals_or_a_kill() {
    let Some(moto) = Moto::start() else { return };
    // moto's conditional writes are atomic only one at a time.
    let proxy = Proxy::start(&moto.url, None);
    twenty_applies_lose_no_update(&site(&proxy.web.url, "crowd", LOCK_FILE));
    if a_killed_apply_is_recovered_elsewhere(&site(&moto.url, "killed", BOTH), true).is_some() {
        let listing = listing(&moto);
        assert_eq!((listing.matches("orogen-journal/").count(), listing.matches("/pending-").count()), (1, 1));
    }
    never_overwrite(&site(&moto.url, "rivals", LOCK_FILE));
}

#[test]
fn copes_with_a_faulty_or_restricted_service() {
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    outlast_faults(&site(&proxy.web.url, "flaky", BOTH), &proxy, true);

    let desk = site(&proxy.web.url, "restricted", "").desk();
    proxy.faults().refuses = Some(|call: &Call| call.uri.path().contains("orogen-journal").then_some(403));
    assert_eq!(desk.apply(Tool::Orogen, 1).succeeds().text().matches("kept on this machine only").count(), 1);

    proxy.faults().refuses = Some(|call: &Call| call.headers.contains_key("if-match").then_some(501));
    desk.apply(Tool::Orogen, 2).succeeds();

    proxy.faults().refuses =
        Some(|call: &Call| (call.method == "PUT" && call.uri.path().ends_with("restricted")).then_some(403));
    mentions(desk.apply(Tool::Orogen, 3).exits(1), "state push errored.tfstate");
    proxy.faults().refuses = None;
    desk.run(&["state", "push", "errored.tfstate"]).succeeds();
    site(&moto.url, "restricted", "").desk().plan(Tool::Orogen, 3).succeeds();
}

#[test]
fn honours_encryption_tags_roles_and_the_digest() {
    let Some(moto) = Moto::start() else { return };
    let get = |path: &str| moto.request("s3", Default::default(), &format!("/states/team/{path}")).send().unwrap();
    let key = moto.call("kms", "TrentService.CreateKey", &json!({}))["KeyMetadata"]["Arn"].clone();
    let arguments = format!(
        "{TABLE}\nencrypt = true\nkms_key_id = {key}\nstate_tags = {{ \"a b\" = \"c+d=e\" }}\n\
         role_arn = \"arn:aws:iam::123456789012:role/ci\"\nassume_role_duration_seconds = 900"
    );
    let desk = site(&moto.url, "options", &arguments).desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    assert_eq!(get("options").headers()["x-amz-server-side-encryption-aws-kms-key-id"], key.as_str().unwrap());
    assert!(get("options?tagging").text().unwrap().contains("<Value>c+d=e</Value>"));

    let item = json!({ "LockID": { "S": "states/team/options-md5" }, "Digest": { "S": "0123" } });
    moto.call("dynamodb", "DynamoDB_20120810.PutItem", &json!({ "TableName": "locks", "Item": item }));
    mentions(desk.plan(Tool::Orogen, 1).exits(1), "delete the item \"states/team/options-md5\"");

    // moto does not look at a customer's key.
    let proxy = Proxy::start(&moto.url, None);
    proxy.faults().refuses = Some(|call: &Call| {
        let is_about_content = call.method != "DELETE" && call.uri.query().is_none();
        (is_about_content && call.header("x-amz-server-side-encryption-customer-key-md5") != "cLyPS3KoaSFGi/joRB3OUQ==")
            .then_some(400)
    });
    let keyed = site(&proxy.web.url, "keyed", "encrypt = true\nuse_lockfile = true");
    keyed.checkout(GATE).init(&[]).exits(1);
    keyed.with_variable("AWS_SSE_CUSTOMER_KEY", "A".repeat(43) + "=").desk().apply(Tool::Orogen, 1).succeeds();

    let init = |arguments: &str, options: &[&str]| site(&moto.url, "other", arguments).checkout(GATE).init(options);
    mentions(init("", &["-backend-config=bucket=absent"]).exits(1), "NoSuchBucket");
    mentions(init("forbidden_account_ids = [\"123456789012\"]", &[]).exits(1), "does not allow the AWS account");
    let federated = "allowed_account_ids = [\"111122223333\"]\nassume_role_with_web_identity = \
                     { role_arn = \"arn:aws:iam::111122223333:role/ci\", web_identity_token = \"token\" }";
    init(federated, &[]).succeeds();
    mentions(init(&format!("kms_key_id = {key}"), &[]).succeeds(), "only with encrypt = true");
}
