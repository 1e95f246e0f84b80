//! Against a stand-in that the peers also work with.

use orogen_testkit::servers::{Certificates, Proxy, Tunnel, cloud_storage};

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, keeps_the_secret, mentions};

pub fn site(url: &str, prefix: &str, arguments: &str) -> Site {
    let declared = format!(
        "bucket = \"states\"\nprefix = {prefix:?}\nstorage_custom_endpoint = \"{url}/storage/v1/\"\n{arguments}"
    );
    Site::new("gcs", declared, "access_token = \"good\"")
}

#[test]
fn shares_states_and_locks_with_the_peers() {
    let server = cloud_storage(None);
    let key = format!("encryption_key = \"{}=\"", "A".repeat(43));
    for (peer, (prefix, arguments)) in PEERS.into_iter().zip([("/keyed/", key.as_str()), ("", "")]) {
        take_turns(&site(&server.url, prefix, arguments), peer, false);
    }
    mentions(site(&server.url, "keyed", "").checkout(GATE).init(&[]).exits(1), "encryption key");
    share_workspaces(&site(&server.url, "team/spaces", ""), Tool::OpenTofu);
}

#[test]
fn loses_nothing_to_rivals_a_kill_or_faults() {
    let server = cloud_storage(None);
    never_overwrite(&site(&server.url, "rivals", ""));
    a_killed_apply_is_recovered_elsewhere(&site(&server.url, "killed", ""), true);
    let proxy = Proxy::start(&server.url, None);
    outlast_faults(&site(&proxy.web.url, "flaky", ""), &proxy, true);
}

#[test]
fn impersonates_a_service_account() {
    let server = cloud_storage(Some(Certificates::get().server_config(false)));
    let tunnel = Tunnel::https_proxy(server.address.port());
    let site = |token: &str, arguments: &str| {
        Site::new("gcs", "bucket = \"states\"\nuniverse_domain = \"google.test\"", arguments)
            .with_variable("GOOGLE_OAUTH_ACCESS_TOKEN", token)
            .with_variable("HTTPS_PROXY", format!("http://{}", tunnel.address))
            .with_variable("SSL_CERT_FILE", "authority.pem")
    };
    site("own", "impersonate_service_account = \"ci@example.com\"").desk().apply(Tool::Orogen, 1).succeeds();
    keeps_the_secret(mentions(site("s3cret", "").checkout(GATE).init(&[]).exits(1), "Invalid Credentials"));
    mentions(site("good", "bucket = \"absent\"").checkout(GATE).init(&[]).exits(1), "bucket does not exist");
}

#[test]
fn a_viewer_can_plan() {
    let server = cloud_storage(None);
    let writer = site(&server.url, "read", "");
    a_reader_is_not_warned(&writer, &Site { supplied: "access_token = \"viewer\"".into(), ..writer.clone() });
}

#[test]
fn a_lost_lock_starts_nothing_new() {
    let server = cloud_storage(None);
    let desk = site(&server.url, "lost", "").desk();
    let next = "depends_on = [terraform_data.gate]\nprovisioner \"local-exec\" {\ncommand = \"touch started\"\n}";
    desk.files.write("next.tf", format!("resource \"terraform_data\" \"next\" {{\n{next}\n}}\n"));
    let held = desk.hold(Tool::Orogen, 1, &[]);
    desk.run(&["force-unlock", "-force", &desk.lock_id()]).succeeds();
    // A check of the lock is good for a second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    mentions(held.finish().exits(1), "The state lock is no longer held");
    assert!(!desk.files.path("started").exists());
}
