//! Against Consul.

use orogen_testkit::servers::{Consul, Proxy};

use super::scenarios::*;
use super::{PEERS, Site, Tool};

fn site(url: &str, path: &str, arguments: &str) -> Site {
    Site::new("consul", format!("path = {path:?}\n{arguments}"), format!("address = {url:?}"))
}

#[test]
fn shares_states_chunks_and_locks_with_the_peers() {
    let Some(consul) = Consul::start() else { return };
    for (peer, (path, arguments)) in PEERS.into_iter().zip([("team/plain", ""), ("packed/", "gzip = true")]) {
        take_turns(&site(&consul.url, path, arguments), peer, false);
        let large = format!("large/{path}");
        pass_a_large_state(&site(&consul.url, &large, arguments), peer);
        assert!(consul.keys(&large).iter().all(|key| *key == large), "chunks were left behind");
    }
    share_workspaces(&site(&consul.url, "spaces", "datacenter = \"dc1\""), Tool::OpenTofu);
}

#[test]
fn loses_nothing_to_rivals_or_faults() {
    let Some(consul) = Consul::start() else { return };
    never_overwrite(&site(&consul.url, "rivals", ""));
    let proxy = Proxy::start(&consul.url, None);
    outlast_faults(&site(&proxy.web.url, "flaky", ""), &proxy, false);

    // The session of a long apply is renewed, with the token.
    let desk = site(&proxy.web.url, "long", "").with_variable("CONSUL_HTTP_TOKEN", "s3cret").desk();
    proxy.faults().refuses = Some(|call| {
        (call.uri.path().contains("session/renew") && call.header("x-consul-token") == "s3cret").then_some(403)
    });
    let held = desk.hold(Tool::Orogen, 1, &[]);
    orogen_testkit::wait_until("the session is renewed", || proxy.faults().counts.contains_key("refused"));
    held.finish().succeeds();
}
