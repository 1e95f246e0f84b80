//! The `s3` backend against a real MinIO, which checks signatures, checksums and policies.

use orogen_testkit::Finished;
use orogen_testkit::servers::Minio;
use serde_json::{Value, json};

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, keeps_the_secret, mentions};

fn site(minio: &Minio, key: &str, arguments: &str) -> Site {
    super::s3::site(&minio.url, key, &format!("use_lockfile = true\nskip_credentials_validation = true\n{arguments}"))
        .with_variable("AWS_ACCESS_KEY_ID", Minio::ACCESS_KEY)
        .with_variable("AWS_SECRET_ACCESS_KEY", Minio::SECRET_KEY)
}

/// The state `team/app`, reached by a session that may do only this.
fn restricted(minio: &Minio, statements: &[Value]) -> Site {
    let policy = json!({ "Version": "2012-10-17", "Statement": statements }).to_string();
    let role = "arn:aws:iam::111122223333:role/ci";
    site(minio, "app", &format!("assume_role = {{ role_arn = {role:?}, policy = {policy:?} }}"))
}

/// Terraform's documented policy, for the state at this key.
fn least_privilege(key: &str) -> [Value; 3] {
    let bucket = "arn:aws:s3:::states";
    let (state, lock) = (format!("{bucket}/{key}"), format!("{bucket}/{key}.tflock"));
    let prefix = json!({ "StringEquals": { "s3:prefix": key } });
    [
        json!({ "Effect": "Allow", "Action": "s3:ListBucket", "Resource": bucket, "Condition": prefix }),
        json!({ "Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"], "Resource": state }),
        json!({ "Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"], "Resource": lock }),
    ]
}

#[track_caller]
fn quietly(finished: Finished) -> Finished {
    assert!(!finished.text().contains("Warning"), "{}", finished.text());
    finished.succeeds()
}

#[test]
fn shares_states_and_locks_with_the_peers() {
    let Some(minio) = Minio::start() else { return };
    for (index, peer) in PEERS.into_iter().enumerate() {
        take_turns(&site(&minio, &format!("a b+c=d&é~{index}%"), ""), peer, index == 0);
    }
    share_workspaces(&site(&minio, "spaces", "skip_s3_checksum = true"), Tool::OpenTofu);
    assert!(!minio.send(Default::default(), "/states?list-type=2", "").contains("orogen-journal"));
}

#[test]
fn loses_nothing_to_rivals_or_a_kill() {
    let Some(minio) = Minio::start() else { return };
    twenty_applies_lose_no_update(&site(&minio, "crowd", ""));
    a_killed_apply_is_recovered_elsewhere(&site(&minio, "killed", ""), true);
    never_overwrite(&site(&minio, "rivals", ""));
}

#[test]
fn a_wrong_key_is_not_taken_for_a_narrow_policy() {
    let Some(minio) = Minio::start() else { return };
    let mut desk = site(&minio, "app", "").desk();
    desk.environment.push(("AWS_SECRET_ACCESS_KEY", "another-s3cret".into()));
    keeps_the_secret(mentions(desk.run(&["workspace", "list"]).exits(1), "SignatureDoesNotMatch"));
}

#[test]
fn the_documented_least_privilege_is_enough() {
    let Some(minio) = Minio::start() else { return };
    let policy = least_privilege("team/app");
    let desk = restricted(&minio, &policy).desk();
    mentions(desk.apply(Tool::Orogen, 1).succeeds(), "kept on this machine only");
    quietly(desk.plan(Tool::Orogen, 1));
    for command in ["workspace list", "workspace select default", "output -raw round", "state list", "show"] {
        quietly(desk.run(&command.split(' ').collect::<Vec<_>>()));
    }

    let reading = json!({ "Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::states/team/app" });
    let reader = restricted(&minio, &[policy[0].clone(), reading]);
    assert_eq!(read_remotely(&reader, "default"), "1");
    quietly(reader.desk().run(&["plan", "-lock=false", "-detailed-exitcode", "-var=round=1"]));
    reader.desk().apply(Tool::Orogen, 2).exits(1);

    desk.files.write("backend.tf", "");
    desk.run(&["init", "-migrate-state", "-force-copy"]).succeeds();
    desk.plan(Tool::Orogen, 1).succeeds();
}

#[test]
fn a_workspace_is_found_and_migrated_where_it_cannot_be_listed() {
    let Some(minio) = Minio::start() else { return };
    let site = restricted(&minio, &[least_privilege("team/app"), least_privilege("env:/blue/team/app")].concat());
    let first = site.desk();
    first.run(&["workspace", "new", "blue"]).succeeds();
    first.apply(Tool::Orogen, 3).succeeds();
    quietly(site.clone().with_variable("TF_WORKSPACE", "blue").checkout(GATE).init(&[]));

    let second = site.desk();
    quietly(second.run(&["workspace", "select", "blue"]));
    second.files.write("backend.tf", "");
    second.run(&["init", "-migrate-state", "-force-copy"]).succeeds().says("Other workspaces cannot be seen");
    second.plan(Tool::Orogen, 3).succeeds();
}
