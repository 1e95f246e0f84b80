//! Against Consul.

use orogen_testkit::servers::{Consul, Proxy};

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool};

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

#[test]
fn a_reader_only_reads_and_the_peers_can_force_our_lock() {
    let Some(consul) = Consul::start() else { return };
    let proxy = Proxy::start(&consul.url, None);
    for (peer, path) in PEERS.into_iter().zip(["forced/one", "forced/two"]) {
        let site = site(&consul.url, path, "");
        let (ours, theirs) = (site.desk(), site.checkout(GATE));
        if peer.program().is_none() {
            continue;
        }
        theirs.run_as(peer, &["init", "-backend-config=backend.hcl"]).succeeds();
        let held = ours.hold(Tool::Orogen, 1, &[]);
        let id = ours.lock_id();
        theirs.plan(peer, 1).exits(1).says(&id);
        theirs.run_as(peer, &["force-unlock", "-force", &id]).succeeds();
        ours.run(&["state", "lock-info"]).succeeds().says("not locked");
        held.finish().exits(1).says("no longer held");
    }

    site(&consul.url, "read", "").desk().apply(Tool::Orogen, 1).succeeds();
    proxy.faults().refuses = Some(|call| (call.method != "GET").then_some(403));
    let reader = site(&proxy.web.url, "read", "").desk();
    for args in
        [&["plan", "-detailed-exitcode", "-var=round=1", "-lock=false"][..], &["output"], &["workspace", "list"]]
    {
        assert!(!reader.run(args).succeeds().text().contains("Warning"));
    }
    assert!(!proxy.faults().counts.contains_key("refused"));
}
