//! How often a plugin is started and asked for its schemas, and when they are reused.

use std::fs;
use std::sync::Arc;

use orogen_addr::Mode;
use orogen_plugin::{PluginHost, Plugins, Settings};
use orogen_provider::{ProviderFactory, Schemas};

use crate::lifecycle::Driver;
use crate::rig::{Rig, source};

const LARGE: (&str, &str) = ("FAKE_LARGE_SCHEMA", "fake_large");

/// The schemas that a root module with more variables gets.
fn schemas_with(rig: &Rig, host: &PluginHost, vars: &[(&str, &str)]) -> Arc<dyn Schemas> {
    let settings = Settings { env: rig.settings.env.clone().with_vars(vars.iter().copied()), ..rig.settings.clone() };
    Plugins::new(host, [(source(), rig.package.clone())].into(), settings).schemas(&source()).unwrap()
}

#[test]
fn one_launch_serves_a_command_and_the_cache_serves_the_next() {
    let rig = Rig::new(&[LARGE]);
    let plugins = rig.plugins();
    plugins.prelaunch(&source());
    Driver::configured(&plugins, &source(), "{}");
    assert_eq!(rig.effort(), (1, 1));

    let plugins = rig.plugins();
    assert!(plugins.schemas(&source()).unwrap().resource(Mode::Data, "fake_lookup").is_some());
    Driver::configured(&plugins, &source(), "{}");
    assert_eq!(rig.effort(), (2, 1));
}

#[test]
fn a_provider_that_needs_the_schema_call_gets_it_once_in_each_process() {
    let rig = Rig::new(&[LARGE, ("FAKE_NEEDS_SCHEMA_CALL", "1")]);
    rig.driver();
    rig.driver();
    assert_eq!(rig.effort(), (2, 2));
}

#[test]
fn a_damaged_cache_is_rebuilt_and_another_package_has_its_own() {
    let mut rig = Rig::new(&[LARGE]);
    rig.plugins().schemas(&source()).unwrap();
    let file = fs::read_dir(rig.path("cache")).unwrap().next().unwrap().unwrap().path();
    let good = fs::read(&file).unwrap();
    fs::write(&file, &good[..good.len() / 2]).unwrap();
    rig.plugins().schemas(&source()).unwrap();
    assert_eq!((rig.effort(), fs::read(&file).unwrap()), ((2, 2), good));

    for (hash, effort) in [(Some("h1:first"), 2), (Some("h1:second"), 3), (None, 4), (None, 5)] {
        rig.package.hash = hash.map(String::from);
        rig.plugins().schemas(&source()).unwrap();
        assert_eq!(rig.effort(), (effort, effort));
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let rig = Rig::new(&[LARGE]);
    fs::write(rig.path("cache"), "a file in the way").unwrap();
    rig.driver().round_trip("fake_object", "{}");
}

#[test]
fn schemas_that_save_nothing_are_asked_for_by_each_root() {
    for script in [&[][..], &[LARGE, ("FAKE_NEEDS_SCHEMA_CALL", "1")]] {
        let (rig, host) = (Rig::new(script), PluginHost::default());
        schemas_with(&rig, &host, &[]);
        schemas_with(&rig, &host, &[]);
        assert_eq!((rig.effort(), rig.path("cache").exists()), ((2, 2), false));
    }
}

#[test]
fn schemas_follow_the_environment_on_disk_and_in_memory() {
    for shares_host in [false, true] {
        let (rig, shared) = (Rig::new(&[]), PluginHost::default());
        for name in ["fake_a", "fake_b", "fake_a", "fake_b"] {
            let host = if shares_host { shared.clone() } else { PluginHost::default() };
            let schemas = schemas_with(&rig, &host, &[("FAKE_LARGE_SCHEMA", name)]);
            assert_eq!(schemas.type_names(Mode::Data), [name, "fake_lookup"]);
        }
    }
}

#[test]
fn one_file_serves_every_environment_that_gave_the_same_schemas() {
    let rig = Rig::new(&[LARGE]);
    for (region, token, asked) in [("a", "x", 1), ("b", "x", 2), ("a", "y", 2), ("b", "z", 2)] {
        schemas_with(&rig, &PluginHost::default(), &[("REGION", region), ("API_TOKEN", token)]);
        assert_eq!(rig.effort(), (asked, asked));
    }
    assert_eq!(fs::read_dir(rig.path("cache")).unwrap().count(), 1);
}

#[test]
fn roots_share_schemas_but_not_a_failure() {
    let (mut rig, host) = (Rig::new(&[LARGE]), PluginHost::default());
    rig.settings.cache_dir = None;
    let mut broken = rig.package.clone();
    broken.executable = rig.path("missing");
    let of_broken =
        || Plugins::new(&host, [(source(), broken.clone())].into(), rig.settings.clone()).schemas(&source());
    assert!(of_broken().is_err());
    let first = schemas_with(&rig, &host, &[("TF_VAR_name", "a")]);
    assert!(Arc::ptr_eq(&first, &of_broken().unwrap()));

    let schemas = Arc::downgrade(&first);
    drop((first, host));
    assert_eq!(schemas.strong_count(), 0);
}
