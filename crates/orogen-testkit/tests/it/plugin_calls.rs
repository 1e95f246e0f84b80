//! Every call, in both protocols.

use std::sync::Mutex;
use std::thread;

use orogen_addr::Mode;
use orogen_provider::{DataRequest, ImportKey, ListRequest, MoveRequest, RawState, UpgradeRequest};
use orogen_testkit::wait_until;
use orogen_value::{Value, format_path};

use crate::lifecycle::{Driver, clean, ok, text, value};
use crate::rig::{Rig, source};

const OBJECT: &str = "fake_object";

fn in_both_protocols(test: impl Fn(&Rig, &Driver)) {
    for protocol in ["5", "6"] {
        let rig = Rig::new(&[("FAKE_PROTOCOL", protocol)]);
        test(&rig, &rig.driver());
    }
}

#[test]
fn schemas_arrive_whole() {
    let json = |schema| serde_json::to_value(schema).unwrap();
    in_both_protocols(|_, driver| {
        assert_eq!(
            json(driver.schemas.resource(Mode::Managed, OBJECT)),
            json(orogen_fake::schemas().managed.get(OBJECT).cloned())
        );
        assert_eq!(driver.schemas.capabilities(), orogen_fake::schemas().capabilities);
    });
    let nested = Rig::new(&[]).driver().schemas.resource(Mode::Managed, "fake_nested");
    assert_eq!(json(nested), json(orogen_fake::schemas().managed.get("fake_nested").cloned()));
}

#[test]
fn an_object_lives_its_whole_life() {
    in_both_protocols(|_, driver| {
        let config = r#"{"name":"a","password":"p","rule":[{"port":1}],"peer":[{"port":2},{"port":3,"mode":"x"}]}"#;
        let object = driver.round_trip(OBJECT, config);
        assert_eq!((&object.private[..], text(&object.identity.unwrap(), "id")), (&b"a-1"[..], "a-1"));
        assert!(object.state.get("password").unwrap().is_null());
    });
}

#[test]
fn paths_arrive_with_replacements_and_errors() {
    in_both_protocols(|_, driver| {
        let object = ok(driver.apply(OBJECT, &driver.absent(OBJECT), "{}")).object;
        let planned = driver.plan(OBJECT, &object, &driver.config(Mode::Managed, OBJECT, r#"{"trigger":"t"}"#));
        assert_eq!(format_path(&planned.requires_replace[0]), ".trigger");
        let partial = driver.apply(OBJECT, &driver.absent(OBJECT), r#"{"fault":"create:partial"}"#);
        assert!(partial.diagnostics.has_errors() && !partial.value.unwrap().object.state.is_null());
        let failed = driver.apply(OBJECT, &object, r#"{"fault":"update:error"}"#);
        assert_eq!(format_path(failed.diagnostics[0].path.as_ref().unwrap()), ".value");
    });
}

#[test]
fn stored_objects_upgrade_move_and_import() {
    in_both_protocols(|_, driver| {
        let provider = &driver.provider;
        let old =
            UpgradeRequest { type_name: OBJECT, version: 0, state: RawState::Json(r#"{"id":"x","content":"old"}"#) };
        assert_eq!(text(&ok(provider.upgrade_state(&old)), "value"), "old");
        let dropped = UpgradeRequest { version: 1, state: RawState::Json(r#"{"id":"x","gone":1}"#), ..old };
        assert_eq!(text(&ok(provider.upgrade_state(&dropped)), "id"), "x");
        let identity = ok(provider.upgrade_identity(&UpgradeRequest { state: RawState::Json(r#"{"id":"x"}"#), ..old }));
        for key in [ImportKey::Id("x"), ImportKey::Identity(&identity)] {
            assert_eq!(text(&ok(provider.import(OBJECT, key))[0].object.state, "id"), "x");
        }
        let moved = ok(provider.move_state(&MoveRequest {
            source_provider: &source(),
            source_type: OBJECT,
            source_version: 0,
            source_state: old.state,
            source_private: &[],
            source_identity: None,
            target_type: "fake_thing",
        }));
        assert_eq!(text(&moved.state, "value"), "old");
    });
}

#[test]
fn data_sources_ephemeral_resources_functions_and_actions_answer() {
    in_both_protocols(|_, driver| {
        let provider = &driver.provider;
        let config = &driver.config(Mode::Data, "fake_lookup", r#"{"value":"v"}"#);
        let read = ok(provider.read_data_source(&DataRequest {
            addr: None,
            type_name: "fake_lookup",
            config,
            provider_meta: None,
        }));
        assert_eq!(text(&read, "result"), "v");

        let config = driver.config(Mode::Ephemeral, "fake_token", r#"{"value":"v","renew_ms":5}"#);
        let opened = ok(provider.open_ephemeral("fake_token", &config));
        assert_eq!(text(&opened.result, "token"), "token-v");
        let renewed = ok(provider.renew_ephemeral("fake_token", &opened.lease.private));
        assert!(renewed.renew_at.is_some() && opened.lease.renew_at.is_some());
        clean(provider.close_ephemeral("fake_token", &renewed.private));

        assert_eq!(provider.call_function("upper", &[Value::string("a")]), Ok(Value::string("A")));
        assert_eq!(provider.call_function("upper", &[Value::string("")]).unwrap_err().argument, Some(0));

        let config =
            value(&driver.schemas.action("fake_notify").unwrap().block, r#"{"value":"hi","fault":"invoke:error"}"#);
        clean(provider.validate_action("fake_notify", &config));
        clean(provider.plan_action("fake_notify", &config));
        let progress = Mutex::new(String::new());
        assert!(provider.invoke_action("fake_notify", &config, &|line| *progress.lock().unwrap() += line).has_errors());
        assert_eq!(*progress.lock().unwrap(), "hi");
    });
}

#[test]
fn a_list_keeps_to_its_limit_and_gives_objects_only_on_request() {
    in_both_protocols(|_, driver| {
        for name in ["a", "b", "c"] {
            ok(driver.apply(OBJECT, &driver.absent(OBJECT), &format!(r#"{{"name":"{name}"}}"#)));
        }
        let config = &driver.config(Mode::List, OBJECT, "{}");
        let request = ListRequest { type_name: OBJECT, config, include_resource: false, limit: 2 };
        let found = ok(driver.provider.list(&request));
        let shown: Vec<_> = found.iter().map(|one| (&*one.display_name, text(&one.identity, "id"))).collect();
        assert_eq!(shown, [("a", "a-1"), ("b", "b-2")]);
        assert!(found[0].state.is_null());

        let whole = ok(driver.provider.list(&ListRequest { include_resource: true, limit: 9, ..request }));
        assert_eq!(whole.iter().map(|one| text(&one.state, "name")).collect::<Vec<_>>(), ["a", "b", "c"]);

        let schema = driver.schemas.resource(Mode::List, OBJECT).unwrap();
        let config = &value(&schema.block, r#"{"fault":"list:error, validate:error"}"#);
        assert!(driver.provider.validate_resource_config(Mode::List, OBJECT, config).has_errors());
        let failed = driver.provider.list(&ListRequest { config, ..request });
        assert!(failed.value.is_none() && failed.diagnostics.has_errors());
    });
}

#[test]
fn stop_ends_a_call_in_flight() {
    in_both_protocols(|rig, driver| {
        thread::scope(|scope| {
            let call = scope.spawn(|| driver.apply(OBJECT, &driver.absent(OBJECT), r#"{"fault":"create:hang"}"#));
            wait_until("the call has arrived", || !rig.pids("ApplyResourceChange").is_empty());
            driver.provider.stop();
            assert_eq!(call.join().unwrap().diagnostics[0].summary, "Call cancelled");
        });
    });
}

#[test]
fn a_crash_loses_the_call_and_reports_the_last_output_once() {
    in_both_protocols(|rig, driver| {
        let answer = driver.apply(OBJECT, &driver.absent(OBJECT), r#"{"name":"a","fault":"create:dieafter"}"#);
        assert!(answer.value.unwrap().lost && rig.path("world/a-1.json").exists());
        let report = answer.diagnostics.to_string();
        assert!(report.contains("panic: scripted crash") && !report.contains("nobody asked for"), "{report}");
        let later = driver.provider.import(OBJECT, ImportKey::Id("a-1")).diagnostics;
        assert!(later[0].summary == "Plugin did not respond" && !later[0].detail.contains("panic"), "{later}");
    });
}
