use orogen_addr::{Dialect, ProviderSource};
use orogen_value::{Type, format_path};

use super::*;
use crate::members::{member, with_members};
use crate::{RawState, rules};

struct OneOutput;

impl RemoteStateReader for OneOutput {
    fn outputs(&self, request: &RemoteStateRequest) -> Result<RemoteOutputs, Diagnostics> {
        Ok(match request.workspace {
            "default" => RemoteOutputs::Found([("a".into(), Value::int(1))].into()),
            _ => RemoteOutputs::Missing("nowhere".into()),
        })
    }
}

fn provider() -> Builtin {
    Builtin::new(Arc::new(OneOutput)).with_store()
}

fn config(arguments: &[(&str, Value)]) -> Value {
    with_members(&provider().data.block.empty_value(), arguments)
}

fn store(arguments: &[(&str, Value)]) -> Value {
    config(&[("store", with_members(&super::store::block().empty_value(), arguments))])
}

/// Plans and applies under the rules for any provider. Gives the new object and what forced a replacement.
fn converge(prior: &Value, config: &Value) -> (Value, Vec<String>) {
    let provider = provider();
    let block = &provider.data.block;
    let (type_name, private, identity, provider_meta) = (DATA_TYPE, &[][..], None, None);
    let proposed = &rules::proposed_new(block, prior, config);
    let request = PlanRequest { type_name, prior, proposed, config, private, identity, provider_meta };
    let plan = provider.plan_change(&request).value.unwrap();
    let planned = &plan.object.state;
    assert!(rules::check_plan(block, prior, config, planned).is_empty());
    let request = ApplyRequest { type_name, prior, planned, config, private, identity, provider_meta };
    let new = provider.apply_change(&request).value.unwrap().object.state;
    assert!(new.is_wholly_known() && rules::check_compatible(block, planned, &new).is_empty());
    (new, plan.requires_replace.iter().map(|path| format_path(path)).collect())
}

fn create(config: &Value) -> Value {
    converge(&provider().data.block.null_value(), config).0
}

#[test]
fn input_updates_in_place_and_a_trigger_replaces() {
    let first = create(&config(&[("input", Value::int(1))]));
    let (second, replace) = converge(&first, &config(&[("input", Value::string("b"))]));
    assert_eq!((member(&second, "output"), member(&second, "id")), (&Value::string("b"), member(&first, "id")));
    assert!(replace.is_empty());
    let (third, replace) = converge(&second, &config(&[("triggers_replace", Value::int(1))]));
    assert_eq!(replace, [".triggers_replace"]);
    assert_ne!(member(&third, "id"), member(&first, "id"));
}

#[test]
fn a_versioned_store_changes_only_with_its_version() {
    let versioned = |input, version| {
        let flags = [("sensitive", Value::bool(true)), ("replace", Value::bool(true))];
        store(&[&[("input", Value::int(input)), ("version", Value::int(version))], &flags[..]].concat())
    };
    let first = create(&versioned(10, 1));
    assert_eq!(converge(&first, &versioned(20, 1)), (first.clone(), vec![]));
    let (second, replace) = converge(&first, &versioned(20, 2));
    assert_eq!(member(member(&second, "store"), "sensitive_output"), &Value::int(20));
    assert!(member(member(&second, "store"), "output").is_null());
    assert_eq!(replace, [".store"]);
}

#[test]
fn an_unversioned_store_follows_its_input() {
    let first = create(&store(&[("input", Value::int(1))]));
    let (second, replace) = converge(&first, &store(&[("input", Value::int(2))]));
    assert_eq!((member(member(&second, "store"), "output"), replace.len()), (&Value::int(2), 0));
}

#[test]
fn a_state_with_a_store_is_readable_without_the_block() {
    let request =
        UpgradeRequest { type_name: DATA_TYPE, version: 0, state: RawState::Json(r#"{"id":"x","store":null}"#) };
    let object = Builtin::new(Arc::new(OneOutput)).upgrade_state(&request).value.unwrap();
    assert_eq!((member(&object, "id").as_str(), object.get("store")), (Some("x"), None));
}

#[test]
fn only_a_null_resource_moves_in() {
    let source_provider = &ProviderSource::parse("hashicorp/null", Dialect::OpenTofu).unwrap();
    let request = MoveRequest {
        source_provider,
        source_type: "null_resource",
        source_version: 0,
        source_state: RawState::Json(r#"{"id":"7","triggers":{"a":"b"}}"#),
        source_private: &[],
        source_identity: None,
        target_type: DATA_TYPE,
    };
    let triggers = Value::object([("a".into(), Value::string("b"))]);
    let moved = provider().move_state(&request).value.unwrap().state;
    assert_eq!(moved, config(&[("id", Value::string("7")), ("triggers_replace", triggers)]));
    assert!(provider().move_state(&MoveRequest { source_type: "other", ..request }).diagnostics.has_errors());
}

#[test]
fn stored_outputs_win_over_defaults() {
    let numbers = |a, b| Value::object([("a".into(), Value::int(a)), ("b".into(), Value::int(b))]);
    let read = |workspace| {
        let arguments = [("backend", Value::string("local")), ("defaults", numbers(0, 2)), ("workspace", workspace)];
        let config = &with_members(&remote_state::schema().block.empty_value(), &arguments);
        provider().read_data_source(&DataRequest {
            addr: None,
            type_name: REMOTE_STATE_TYPE,
            config,
            provider_meta: None,
        })
    };
    assert_eq!(member(&read(Value::null(Type::String)).value.unwrap(), "outputs"), &numbers(1, 2));
    assert_eq!(read(Value::string("other")).diagnostics[0].summary, "Unable to find remote state");
}
