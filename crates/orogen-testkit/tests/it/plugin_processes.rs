//! How a plugin fails to start, and how it ends.

use orogen_provider::ProviderFactory;

use crate::rig::{Rig, source};

#[test]
fn a_failed_start_names_its_cause() {
    for (script, cause) in [
        ("exit", "told not to start"),
        ("garbage", "Welcome to the fake provider"),
        ("old", "protocol 4"),
        ("no-certificate", "no TLS certificate"),
        ("wrong-certificate", "TLS with it failed"),
    ] {
        let error = Rig::new(&[("FAKE_HANDSHAKE", script)]).plugins().schemas(&source()).err().unwrap().to_string();
        assert!(error.contains(cause) && error.contains("hashicorp/fake"), "{error}");
    }
    let mut rig = Rig::new(&[]);
    rig.package.executable = rig.path("missing");
    assert!(rig.plugins().open(&source()).err().unwrap().to_string().contains("missing cannot be run"));
}

#[test]
fn tls_can_be_turned_off() {
    let mut rig = Rig::new(&[("FAKE_HANDSHAKE", "no-certificate")]);
    rig.settings.tls = false;
    rig.driver().round_trip("fake_object", "{}");
}

#[test]
fn a_plugin_may_clean_up_after_its_client_has_left() {
    let rig = Rig::new(&[("FAKE_SHUTDOWN", "slow")]);
    drop(rig.driver());
    assert_eq!(rig.pids("CleanedUp").len(), 1);
}
