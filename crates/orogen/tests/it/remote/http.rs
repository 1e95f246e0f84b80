//! Against a stand-in that the peers also work with.

use orogen_testkit::servers::{Answer, Certificates, Proxy, Web, http_state};

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, keeps_the_secret, mentions};

pub fn site(url: &str, arguments: &str) -> Site {
    let declared = format!(
        "address = \"{url}/state\"\nlock_address = \"{url}/lock\"\nunlock_address = \"{url}/lock\"\n\
         username = \"user\"\nretry_wait_min = 0\n{arguments}"
    );
    Site::new("http", declared, "password = \"s3cret\"")
}

#[test]
fn shares_the_state_and_its_lock_with_the_peers() {
    for (peer, methods) in PEERS.into_iter().zip(["", "lock_method = \"PUT\"\nunlock_method = \"DELETE\""]) {
        let server = http_state(None);
        take_turns(&site(&server.url, methods), peer, false);
        assert_eq!(read_remotely(&site(&server.url, ""), "default"), "2");
        super::roots::find_the_edge(&site(&server.url, methods), "default");
    }
}

#[test]
fn loses_nothing_to_rivals_or_faults() {
    let server = http_state(None);
    never_overwrite(&site(&server.url, ""));
    let server = http_state(None);
    let proxy = Proxy::start(&server.url, None);
    outlast_faults(&site(&proxy.web.url, ""), &proxy, false);

    proxy.faults().refuses = Some(|_| Some(503));
    mentions(site(&proxy.web.url, "retry_max = 4").checkout(GATE).init(&[]).exits(1), "503");
    assert_eq!(proxy.faults().counts["refused"], 5);
}

#[test]
fn proves_itself_with_a_certificate_and_headers() {
    let certificates = Certificates::get();
    let server = http_state(Some(certificates.server_config(true)));
    let anonymous = Site::new("http", "retry_max = 0\nheaders = { Authorization = \"Basic dXNlcjpzM2NyZXQ=\" }", "")
        .with_variable("TF_HTTP_ADDRESS", &server.url);
    let trusting =
        |site: &Site| site.clone().with_variable("TF_HTTP_CLIENT_CA_CERTIFICATE_PEM", &certificates.authority);
    let known = (anonymous.clone())
        .with_variable("TF_HTTP_CLIENT_CERTIFICATE_PEM", &certificates.client)
        .with_variable("TF_HTTP_CLIENT_PRIVATE_KEY_PEM", &certificates.client_key);
    trusting(&anonymous).checkout(GATE).init(&[]).exits(1);
    mentions(known.checkout(GATE).init(&[]).exits(1), "certificate");
    known.checkout(GATE).init(&["-backend-config=skip_cert_verification=true"]).succeeds();
    let desk = trusting(&known).desk();
    desk.apply(Tool::Orogen, 1).succeeds();
    mentions(desk.run(&["workspace", "new", "blue"]).exits(1), "holds one state");
}

#[test]
fn credentials_reach_no_message_and_no_other_host() {
    let elsewhere =
        Web::start(None, |call| Answer::new(if call.header("authorization").is_empty() { 401 } else { 200 }, ""));
    let target = elsewhere.url.clone();
    let server = Web::start(None, move |call| match call.uri.path() {
        "/moved" => Answer::new(307, "").header("location", &target),
        "/echo" => Answer::new(403, call.uri.to_string()),
        _ => Answer::HANG_UP,
    });
    for (path, phrase) in
        [("moved", "gets no credentials and answered 401"), ("echo", "403"), ("silent", "Could not read")]
    {
        let address = format!("address = \"http://user:s3cret@{}/{path}?token=s3cret\"", server.address);
        let site = Site::new("http", "retry_max = 0", address).with_variable("TF_LOG", "trace");
        keeps_the_secret(mentions(site.checkout(GATE).init(&[]).exits(1), phrase));
    }
}

#[test]
fn an_unreachable_state_has_the_heading_that_terragrunt_retries_on() {
    let server = http_state(None);
    let proxy = Proxy::start(&server.url, None);
    let desk = site(&proxy.web.url, "retry_max = 0").desk();
    proxy.faults().refuses = Some(|_| Some(503));
    desk.run(&["output"]).exits(1).says("Failed to load state");
}
