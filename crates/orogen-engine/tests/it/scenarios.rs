//! Behaviour that needs a provider with a script: misbehaviour, secrets, and providers configured from resources.

use orogen_addr::Dialect;
use orogen_fake::{Fault, Operation};
use orogen_plan::{Action, PlanMode};
use orogen_value::Value;

use crate::rig::{Rig, main_tf};

fn cluster(revision: u8, workload: bool) -> crate::rig::Files {
    let workload =
        if workload { "resource \"fake_object\" \"app\" {\nprovider = fake.inner\nname = \"app\"\n}" } else { "" };
    main_tf(&format!(
        "resource \"fake_object\" \"cluster\" {{\nname = \"cluster\"\ntrigger = {revision}\n}}\n\
         provider \"fake\" {{\nalias = \"inner\"\nname = fake_object.cluster.id\n}}\n{workload}"
    ))
}

#[test]
fn a_workload_goes_before_the_cluster_that_configures_its_provider() {
    let mut rig = Rig::default();
    assert_eq!(
        rig.apply(&cluster(1, true)).trace.completed(),
        ["create fake_object.cluster", "create fake_object.app"]
    );
    rig.world.take_calls();
    rig.options.mode = PlanMode::Destroy;
    rig.apply(&cluster(1, true));
    let deletes: Vec<_> = rig
        .world
        .take_calls()
        .into_iter()
        .filter(|call| call.is_change())
        .map(|call| (call.name, call.provider))
        .collect();
    assert_eq!(deletes, [("app".into(), "cluster-1".into()), ("cluster".into(), String::new())]);
}

#[test]
fn replacing_a_cluster_while_removing_its_workload_is_no_cycle() {
    let mut rig = Rig::default();
    rig.apply(&cluster(1, true));
    let done = rig.apply(&cluster(2, false)).trace;
    assert_eq!(
        done.completed(),
        ["delete fake_object.cluster", "create fake_object.cluster", "delete fake_object.app"]
    );
}

#[test]
fn a_contradiction_names_the_attribute_both_values_and_the_provider() {
    let files = main_tf("resource \"fake_object\" \"a\" {\nname = \"a\"\nvalue = \"planned\"\n}");
    let mut rig = Rig::default();
    rig.world.fail_once(Operation::Create, "a", Fault::Inconsistent);
    let errors = rig.try_apply(&files).diagnostics.to_string();
    assert!(
        errors.contains("value was planned as \"planned\", and now is \"") && errors.contains("fault of the provider"),
        "{errors}"
    );
    assert_eq!(rig.stored_ids(), ["a-1"]);
    assert!(rig.plan(&files).changes[0].action.is_replace(), "the object should be tainted");
}

#[test]
fn the_old_sdk_may_contradict_itself() {
    let mut rig = Rig::default();
    rig.world.fail_once(Operation::Create, "a", Fault::Legacy);
    rig.apply(&main_tf("resource \"fake_object\" \"a\" {\nname = \"a\"\nvalue = \"planned\"\n}"));
    assert_ne!(rig.world.object("a-1").unwrap().get("value"), Some(&Value::string("planned")));
}

#[test]
fn a_contradiction_does_not_quote_a_secret() {
    let mut rig = Rig::default();
    rig.world.fail_once(Operation::Create, "a", Fault::Inconsistent);
    let files = main_tf("resource \"fake_object\" \"a\" {\nname = \"a\"\nvalue = sensitive(upper(\"hunter2\"))\n}");
    let errors = rig.try_apply(&files).diagnostics;
    assert!(errors.has_errors() && !errors.to_string().contains("HUNTER2"), "{errors}");
}

#[test]
fn an_ephemeral_value_reaches_a_write_only_argument_and_no_plan_or_state() {
    let files = main_tf(
        "ephemeral \"fake_token\" \"t\" {\nname = \"t\"\nvalue = upper(\"hunter2\")\n}\n\
         resource \"fake_object\" \"a\" {\nname = \"a\"\npassword = ephemeral.fake_token.t.token\n}",
    );
    let mut rig = Rig::default();
    let saved = orogen_plan::file::encode(&rig.apply(&files).plan, &Default::default()).unwrap();
    let calls = rig.world.take_calls();
    let wanted = [Operation::Open, Operation::Close, Operation::Create];
    let order: Vec<_> = calls.iter().filter(|call| wanted.contains(&call.operation)).map(ToString::to_string).collect();
    assert_eq!(order, ["open t", "close t", "open t", "create a", "close t"]);
    let created = calls.iter().find(|call| call.operation == Operation::Create).unwrap();
    assert!(created.subject.get("password").and_then(Value::as_str).unwrap().contains("HUNTER2"));
    assert!(!String::from_utf8_lossy(&saved).contains("HUNTER2") && !format!("{:?}", rig.state).contains("HUNTER2"));
}

fn renewed_token() -> crate::rig::Files {
    main_tf(
        "ephemeral \"fake_token\" \"t\" {\nname = \"t\"\nvalue = \"v\"\nrenew_ms = 1\n}\n\
         resource \"fake_object\" \"a\" {\nname = \"a\"\npassword = ephemeral.fake_token.t.token\n}\n\
         resource \"fake_object\" \"b\" {\nname = \"b\"\nvalue = fake_object.a.id\n}",
    )
}

#[test]
fn an_ephemeral_resource_is_renewed_while_work_waits_and_closed_after_an_interruption() {
    let files = renewed_token();
    let mut rig = Rig::default();
    let (cancel, mut creating) = (rig.cancel.clone(), false);
    rig.world.script(move |call| {
        creating |= call.operation == Operation::Create;
        if creating && call.operation == Operation::Renew {
            cancel.raise();
        }
        (call.operation == Operation::Create).then_some(Fault::Hang)
    });
    let applied = rig.try_apply(&files);
    assert!(applied.diagnostics.to_string().contains("Interrupted"));
    assert_eq!(applied.pending.len(), 1, "the creation that was stopped may have happened");
    let calls: Vec<_> = rig.world.take_calls().iter().map(ToString::to_string).collect();
    assert!(calls.last().unwrap() == "close t" && !calls.contains(&"create b".into()), "{calls:?}");
}

#[test]
fn the_apply_goes_on_while_a_renewal_hangs() {
    let mut rig = Rig::default();
    let (cancel, mut openings) = (rig.cancel.clone(), 0);
    rig.world.script(move |call| {
        match call.operation {
            Operation::Open => openings += 1,
            // Lets the lease fall due.
            Operation::Plan => std::thread::sleep(std::time::Duration::from_millis(2)),
            // Only this ends the renewal.
            Operation::Create if call.name == "b" => cancel.raise(),
            Operation::Renew if openings == 2 => return Some(Fault::Hang),
            _ => {}
        }
        None
    });
    let errors = rig.try_apply(&renewed_token()).diagnostics.to_string();
    assert!(errors.contains("The provider was stopped in renew t"), "{errors}");
    assert_eq!(rig.real_ids().len(), 2);
    assert_eq!(rig.world.take_calls().last().unwrap().to_string(), "close t");
}

#[test]
fn a_minimal_refresh_reads_only_what_would_change() {
    let files = |value| {
        main_tf(&format!(
            "resource \"fake_object\" \"a\" {{ name = \"a\" }}\nresource \"fake_object\" \"b\" {{\nname = \"b\"\nvalue = {value}\n}}"
        ))
    };
    let mut rig = Rig::default();
    rig.apply(&files(1));
    rig.real_ids().iter().for_each(|id| _ = rig.world.remove(id));
    rig.options.minimal_refresh = true;
    let plan = rig.plan(&files(2));
    assert_eq!(plan.changes.iter().map(|change| change.action).collect::<Vec<_>>(), [Action::NoOp, Action::Create]);
    assert_eq!(plan.unrefreshed, 1);
}

#[test]
fn instances_past_the_limits_are_refused() {
    let mut nested = main_tf("module \"m\" {\nsource = \"./m\"\ncount = 100\n}");
    nested.push(("m/main.tf".into(), "resource \"fake_object\" \"a\" { count = 900000 }".into()));
    for files in [main_tf("resource \"fake_object\" \"a\" { count = 1e18 }"), nested] {
        let errors = Rig::default().try_plan(&files).err().unwrap().to_string();
        assert!(errors.contains("limit of"), "{errors}");
    }
}

#[test]
fn a_mistake_that_needs_no_schema_is_found_before_any_provider_is_asked() {
    let rig = Rig::default();
    let errors = rig
        .try_plan(&main_tf("locals { size = 1 }\nresource \"fake_absent\" \"a\" { value = local.sise }"))
        .err()
        .unwrap();
    assert!(errors.len() == 1 && errors[0].detail.contains("\"size\""), "{errors}");
}

#[test]
fn a_sensitive_identity_is_concealed_in_terraforms_dialect_and_refused_in_opentofus() {
    let block = "resource \"fake_object\" \"a\" { name = \"a\" }\n";
    for identity in ["{ id = sensitive(\"a-1\") }", "sensitive({ id = \"a-1\" })"] {
        let mut rig = Rig::default();
        rig.apply(&main_tf(block));
        rig.state = Default::default();
        let files = main_tf(&format!("{block}import {{\nto = fake_object.a\nidentity = {identity}\n}}"));
        assert!(rig.try_plan(&files).err().unwrap().to_string().contains("Invalid import identity"));
        rig.dialect = Dialect::Terraform;
        let plan = rig.apply(&files).plan;
        assert!(!plan.changes[0].before.get("id").unwrap().marks().is_empty(), "{identity}");
        assert_eq!(rig.stored_ids(), ["a-1"]);
    }
}
