//! `state history` and `state restore` on the versions that a service keeps, and how a journal leaves that service.

use orogen_testkit::servers::{Azurite, Call, Certificates, Hcp, Moto, Proxy, Tunnel, cloud_storage, http_state};

use super::{Desk, Site, Tool, azurerm, gcs, hcp, http, mentions, s3};

const VERSIONING: &str = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";

/// The serial and the ID of each version.
fn history(desk: &Desk, options: &[&str]) -> Vec<(u64, String)> {
    let listing = desk.run(&[&["state", "history"], options].concat()).succeeds().stdout;
    let rows = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter_map(|row| Some((row.first()?.parse().ok()?, row.last()?.to_string()))).collect()
}

fn serials(desk: &Desk) -> Vec<u64> {
    history(desk, &[]).into_iter().map(|(serial, _)| serial).collect()
}

/// Leaves the state of round 2, under serial 5.
fn go_back_and_forth(site: &Site) -> Desk {
    let desk = site.desk();
    for round in 1..=3 {
        desk.apply(Tool::Orogen, round).succeeds();
    }
    assert_eq!(serials(&desk), [3, 2, 1]);
    desk.run(&["state", "restore", "1"]).succeeds().says("Restored serial 1 as serial 4.");
    desk.plan(Tool::Orogen, 1).succeeds();

    let [_, _, (2, id)] = &history(&desk, &["-limit=3"])[..] else { panic!("serial 2 is not the last of three") };
    desk.run(&["state", "restore", &format!("-version-id={id}")]).succeeds().says("Restored serial 2 as serial 5.");
    desk.plan(Tool::Orogen, 2).succeeds();
    mentions(desk.run(&["state", "restore", "9"]).exits(1), "no snapshot with serial 9");

    let held = desk.hold(Tool::Orogen, 6, &[]);
    assert_eq!(serials(&desk), [5, 4, 3, 2, 1], "a look at the history needs no lock");
    held.finish().succeeds();
    desk
}

#[test]
fn on_s3_also_after_the_state_was_deleted() {
    let Some(moto) = Moto::start() else { return };
    let plain = s3::site(&moto.url, "plain", "").desk();
    plain.apply(Tool::Orogen, 1).succeeds();
    mentions(plain.run(&["state", "history"]).succeeds(), "only while its versioning is on");

    moto.request("s3", "PUT".parse().unwrap(), "/states?versioning").body(VERSIONING).send().unwrap();
    let desk = go_back_and_forth(&s3::site(&moto.url, "versioned", "use_lockfile = true"));
    moto.request("s3", "DELETE".parse().unwrap(), "/states/team/versioned").send().unwrap();
    desk.run(&["state", "restore", "3"]).succeeds().says("Restored serial 3 as serial 7.");
    if Tool::OpenTofu.program().is_some() {
        desk.plan(Tool::OpenTofu, 3).succeeds();
    }
}

#[test]
fn on_s3_past_a_wrong_digest_and_a_state_that_cannot_be_decrypted() {
    let Some(moto) = Moto::start() else { return };
    let put = |path: &str, body: &str| {
        moto.request("s3", "PUT".parse().unwrap(), path).body(body.to_owned()).send().unwrap();
    };
    put("/states?versioning", VERSIONING);
    let desk = s3::site(&moto.url, "damaged", "dynamodb_table = \"locks\"").desk();
    let encryption = "terraform {\nencryption {\nkey_provider \"pbkdf2\" \"key\" {\n\
        passphrase = \"correct horse battery\"\niterations = 200000\n}\n\
        method \"aes_gcm\" \"aes\" {\nkeys = key_provider.pbkdf2.key\n}\nstate {\nmethod = method.aes_gcm.aes\n}\n}\n}\n";
    desk.files.write("encryption.tf", encryption);
    desk.apply(Tool::Orogen, 1).succeeds();
    put("/states/team/damaged", r#"{"serial": 7, "encryption_version": "v0", "encrypted_data": ""}"#);
    put("/states/team/damaged", "<html>");

    mentions(desk.plan(Tool::Orogen, 1).exits(1), "see \"state history\"");
    assert_eq!(serials(&desk), [7, 1]);
    mentions(desk.run(&["state", "restore", "7"]).exits(1), "could not be decrypted");
    desk.run(&["state", "restore", "1"]).succeeds().says("Restored serial 1 as serial 9.");
    desk.plan(Tool::Orogen, 1).succeeds();
}

#[test]
fn on_gcs_with_a_customers_key() {
    let server = cloud_storage(None);
    go_back_and_forth(&gcs::site(&server.url, "versioned", &format!("encryption_key = \"{}=\"", "A".repeat(43))));
}

/// Azurite has no versions.
#[test]
fn on_azure_with_snapshots() {
    let Some(azurite) = Azurite::start() else { return };
    let tunnel = Tunnel::https_proxy(azurite.port);
    let arguments = format!("access_key = {:?}\nsnapshot = true", Azurite::KEY);
    go_back_and_forth(&azurerm::site(&azurite, &tunnel, "versioned", &arguments));
}

#[test]
fn on_hcp_terraform_without_another_workspaces_versions() {
    let server = Hcp::start();
    go_back_and_forth(&hcp::named(&server));
    let other = hcp::site(&server, "remote", "name = \"other\"").desk();
    mentions(other.run(&["state", "restore", "-version-id=sv-0"]).exits(1), "has no version");
}

#[test]
fn a_backend_without_versions_says_so() {
    let server = http_state(None);
    mentions(http::site(&server.url, "").desk().run(&["state", "history"]).exits(1), "keeps no versions");
}

/// Only a journal's first batch may be deleted by a request of its own.
fn is_single_deletion(call: &Call) -> Option<u16> {
    let path = call.uri.path();
    (call.method == "DELETE" && path.contains("orogen-journal") && !path.ends_with(".00000000")).then_some(400)
}

fn clear_a_journal_in_bulk(proxy: &Proxy, site: &Site) {
    proxy.faults().refuses = Some(is_single_deletion);
    let applied = site.desk().apply(Tool::Orogen, 1).succeeds();
    assert!(!applied.text().contains("Warning"), "{}", applied.text());
    assert!(!proxy.faults().counts.contains_key("refused"));
}

#[test]
fn a_journal_is_cleared_in_bulk_on_gcs() {
    let server = cloud_storage(None);
    let proxy = Proxy::start(&server.url, None);
    clear_a_journal_in_bulk(&proxy, &gcs::site(&proxy.web.url, "bulk", ""));
}

#[test]
fn a_journal_is_cleared_in_bulk_on_s3() {
    let Some(moto) = Moto::start() else { return };
    let proxy = Proxy::start(&moto.url, None);
    clear_a_journal_in_bulk(&proxy, &s3::site(&proxy.web.url, "bulk", ""));
    assert!(!s3::listing(&moto).contains("orogen-journal"));
}

#[test]
fn a_journal_is_cleared_in_bulk_on_azure() {
    let Some(azurite) = Azurite::start() else { return };
    let tls = Certificates::get().server_config(false);
    let proxy = Proxy::start(&format!("https://127.0.0.1:{}", azurite.port), Some(tls));
    let (tunnel, key) = (Tunnel::https_proxy(proxy.web.address.port()), format!("access_key = {:?}", Azurite::KEY));
    clear_a_journal_in_bulk(&proxy, &azurerm::site(&azurite, &tunnel, "bulk", &key));
}
