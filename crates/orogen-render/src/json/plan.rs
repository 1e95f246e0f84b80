//! The plan as JSON, in format 1.2.

use std::io::{self, Write};

use orogen_addr::{Dialect, ModuleInstance};
use orogen_config::Config;
use orogen_plan::{Action, Change, Deferred, Importing, Invocation, OutputChange, Plan, Reason, TriggerEvent};
use orogen_state::{OutputState, Pending, State};
use orogen_value::{Type, Value};

use super::identities::{self, Identities};
use super::modules::ModuleTree;
use super::{Json, config, state};
use crate::RenderError;

/// The output of `show -json` for a saved plan.
pub fn plan_json(out: &mut dyn Write, plan: &Plan, config: &Config) -> Result<(), RenderError> {
    Json::document(out, |json, out| {
        json.key("format_version").string("1.2");
        json.key("terraform_version").display(config.dialect.release());
        variables(json, plan, config);
        json.key("planned_values").object(|json| planned_values(json, out, plan, config.dialect))?;
        changes(json, out, "resource_drift", &plan.drift, |_| Identities::default())?;
        changes(json, out, "resource_changes", &plan.changes, |change| Identities::of(plan, change, config.dialect))?;
        json.list_if_any("deferred_changes", &plan.deferred, deferred);
        json.list_if_any("action_invocations", &plan.invocations, invocation);
        json.map_if_any("output_changes", plan.outputs.iter().map(|output| (&output.name, output)), output_change);
        let prior = prior_state(plan);
        if state::has_values(&prior) {
            json.key("prior_state").object(|json| state::members(json, out, &prior, &plan.schemas, config.dialect))?;
        }
        json.key("configuration").object(|json| config::members(json, config, &plan.schemas));
        json.list_if_any("relevant_attributes", &plan.relevant_attributes, |json, relevant| {
            json.object(|json| {
                json.key("resource").display(&relevant.addr);
                json.key("attribute").path(&relevant.path);
            });
        });
        json.checks(&plan.checks);
        json.key("timestamp").string(&plan.timestamp);
        json.key("applyable").bool(plan.is_applyable());
        json.key("complete").bool(plan.is_complete());
        json.key("errored").bool(plan.errored);
        json.key("orogen").object(|json| {
            json.explanations(plan);
            json.list_if_any("pending", &plan.pending, pending);
        });
        Ok(())
    })
}

fn pending(json: &mut Json, Pending { intent, began, .. }: &Pending) {
    json.object(|json| {
        json.key("address").display(&intent.addr);
        if let Some(key) = intent.deposed {
            json.key("deposed").display(key);
        }
        json.key("operation").display(intent.operation);
        json.key("began").display(began);
        json.key("known").map(intent.known.iter().map(|(name, value)| (name, value)), |json, value| json.string(value));
    });
}

/// The prior state as the peers report it: without checks, and with the new value of each output that is known.
fn prior_state(plan: &Plan) -> State {
    let mut state = State { checks: Vec::new(), ..plan.prior_state.clone() };
    for output in plan.outputs.iter().filter(|output| output.action != Action::Delete && output.after.is_wholly_known())
    {
        let deprecated = state.outputs.remove(&output.name).and_then(|old| old.deprecated);
        if !output.after.is_null() {
            let new = OutputState { value: output.after.clone(), sensitive: output.after_sensitive, deprecated };
            state.outputs.insert(output.name.clone(), new);
        }
    }
    state
}

fn variables(json: &mut Json, plan: &Plan, config: &Config) {
    let values = config.root().variables.iter().filter_map(|(name, variable)| {
        let default = variable.default.as_ref().filter(|_| !plan.ephemeral_variables.contains(name));
        Some((name, plan.variables.get(name).or(default)?))
    });
    json.map_if_any("variables", values, |json, value| {
        json.object(|json| {
            // As for an output, there is no value until all of it is known.
            if value.is_wholly_known() {
                json.key("value").value(value);
            }
        });
    });
}

fn planned_values(json: &mut Json, out: &mut dyn Write, plan: &Plan, dialect: Dialect) -> Result<(), RenderError> {
    let outputs = plan.outputs.iter().filter(|output| output.action != Action::Delete);
    json.map_if_any("outputs", outputs.map(|output| (&output.name, output)), |json, output| {
        json.object(|json| {
            json.key("sensitive").bool(output.before_sensitive || output.after_sensitive);
            if output.after.is_wholly_known() {
                json.key("type").ty(&if output.after.is_null() { Type::Dynamic } else { output.after.ty() });
                json.key("value").value(&output.after);
            }
        });
    });
    let remaining = plan.changes.iter().filter(|change| change.action != Action::Delete && change.deposed.is_none());
    let tree = ModuleTree::new(remaining.map(|change| (change.addr.module(), change)));
    tree.write(json.key("root_module"), &ModuleInstance::root(), &mut |json, change| {
        json.object(|json| {
            json.instance_members(&change.addr, &change.provider.source);
            json.key("schema_version").raw(plan.schema_of(change).map_or(0, |schema| schema.version));
            if change.after.fields().is_some_and(|fields| fields.iter().any(|(_, field)| field.is_known())) {
                json.key("values").known_part(&change.after);
            }
            json.key("sensitive_values").sensitive_mask(&marked_as_planned(plan, change));
            if let Some(identity) = identities::planned(change, dialect) {
                let schema = plan.schema_of(change).and_then(|schema| schema.identity.as_ref());
                json.key("identity_schema_version").raw(schema.map_or(0, |schema| schema.version));
                json.key("identity").known_part(identity);
            }
        });
        Ok(json.spill(out)?)
    })
}

/// The peers' planned values lose the schema's marks in a replacement or a read. That is matched where it gives nothing away.
fn marked_as_planned(plan: &Plan, change: &Change) -> Value {
    let loses_marks = change.action == Action::Read
        || (change.action.is_replace() && change.reason != Some(Reason::ReplaceBecauseTainted));
    let paths =
        plan.schema_of(change).filter(|_| loses_marks).map(|schema| schema.block.sensitive_paths(&change.after));
    paths.iter().flatten().fold(change.after.clone(), |after, path| {
        let vacant = after.at(path).filter(|part| part.is_null() || !part.is_known());
        vacant.and_then(|part| after.replace_at(path, part.unmarked())).unwrap_or(after)
    })
}

fn changes(
    json: &mut Json,
    out: &mut dyn Write,
    key: &str,
    changes: &[Change],
    identities: impl Fn(&Change) -> Identities,
) -> io::Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    json.key(key).array(|json| {
        changes.iter().try_for_each(|change| {
            json.object(|json| resource_change(json, change, &identities(change)));
            json.spill(out)
        })
    })
}

fn resource_change(json: &mut Json, change: &Change, identities: &Identities) {
    json.instance_members(&change.addr, &change.provider.source);
    if let Some(previous) = &change.moved_from {
        json.key("previous_address").display(previous);
    }
    if !change.addr.module().is_root() {
        json.key("module_address").display(change.addr.module());
    }
    change.deposed.inspect(|key| json.key("deposed").display(key));
    json.key("change").object(|json| {
        json.key("actions").raw(actions(change.action));
        json.key("before").value(&change.before);
        if change.after.is_known() {
            json.key("after").known_part(&change.after);
        }
        if change.after.is_wholly_known() {
            json.key("after_unknown").raw("{}");
        } else {
            json.key("after_unknown").unknown_mask(&change.after);
        }
        json.key("before_sensitive").sensitive_mask(&change.before);
        json.key("after_sensitive").sensitive_mask(&change.after);
        json.list_if_any("replace_paths", &change.replace_paths, |json, path| json.path(path));
        if let Some(import) = &change.importing {
            // This document holds every value in the clear.
            let id = import.concealed_id.as_deref().or(import.id.as_deref());
            // The provider fills in the parts of an identity that the import block leaves out.
            let identity = import.identity.as_ref().map(|given| identities.before.as_ref().unwrap_or(given));
            importing(json, import, id, identity);
        }
        identities.before.as_ref().inspect(|identity| json.key("before_identity").value(identity));
        identities.after.as_ref().inspect(|identity| json.key("after_identity").known_part(identity));
    });
    json.text_if_any("action_reason", change.reason.map(reason_name));
    if !change.causes.is_empty() {
        json.key("orogen").object(|json| json.key("causes").list(&change.causes, Json::cause));
    }
}

/// The members that describe an import.
pub(crate) fn importing(json: &mut Json, importing: &Importing, id: Option<&str>, identity: Option<&Value>) {
    json.key("importing").object(|json| {
        json.text_if_any("id", id);
        identity.inspect(|identity| json.key("identity").value(identity));
    });
    json.text_if_any("generated_config", importing.generated_text.as_deref());
}

fn output_change(json: &mut Json, output: &OutputChange) {
    json.object(|json| {
        json.key("actions").raw(actions(output.action));
        json.key("before").value(&output.before);
        if output.after.is_known() {
            json.key("after").known_part(&output.after);
        }
        if output.after.is_wholly_known() {
            json.key("after_unknown").bool(false);
        } else {
            json.key("after_unknown").unknown_mask(&output.after);
        }
        // One side would give the other away.
        let sensitive = output.before_sensitive || output.after_sensitive;
        json.key("before_sensitive").bool(sensitive);
        json.key("after_sensitive").bool(sensitive);
    });
}

fn deferred(json: &mut Json, deferred: &Deferred) {
    json.object(|json| {
        json.key("reason").string("unknown");
        json.key("resource_change").object(|json| json.key("address").string(&deferred.addr.to_string()));
        json.key("orogen").object(|json| {
            json.key("reason").string(&deferred.reason);
            json.place(deferred.place.as_ref());
        });
    });
}

fn invocation(json: &mut Json, invocation: &Invocation) {
    json.object(|json| {
        json.key("address").string(&invocation.addr);
        json.key("type").string(&invocation.type_name);
        json.key("name").string(&invocation.name);
        json.key("config_values").known_part(&invocation.config);
        json.key("config_sensitive").sensitive_mask(&invocation.config);
        json.key("config_unknown").unknown_mask(&invocation.config);
        json.key("provider_name").display(&invocation.provider.source);
        let Some(trigger) = &invocation.trigger else { return json.key("invoke_action_trigger").raw("{}") };
        json.key("lifecycle_action_trigger").object(|json| {
            json.key("triggering_resource_address").display(&trigger.resource);
            json.key("action_trigger_event").string(event_name(trigger.event));
            json.key("action_trigger_block_index").raw(trigger.block_index);
            json.key("actions_list_index").raw(trigger.list_index);
        });
    });
}

fn actions(action: Action) -> &'static str {
    match action {
        Action::NoOp => r#"["no-op"]"#,
        Action::Create => r#"["create"]"#,
        Action::Read => r#"["read"]"#,
        Action::Update => r#"["update"]"#,
        Action::DeleteThenCreate => r#"["delete","create"]"#,
        Action::CreateThenDelete => r#"["create","delete"]"#,
        Action::Delete => r#"["delete"]"#,
        Action::Forget => r#"["forget"]"#,
        Action::ForgetThenCreate => r#"["forget","create"]"#,
    }
}

pub(crate) fn event_name(event: TriggerEvent) -> &'static str {
    match event {
        TriggerEvent::BeforeCreate => "BeforeCreate",
        TriggerEvent::AfterCreate => "AfterCreate",
        TriggerEvent::BeforeUpdate => "BeforeUpdate",
        TriggerEvent::AfterUpdate => "AfterUpdate",
        TriggerEvent::BeforeDestroy => "BeforeDestroy",
        TriggerEvent::AfterDestroy => "AfterDestroy",
    }
}

pub(crate) fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::ReplaceBecauseTainted => "replace_because_tainted",
        Reason::ReplaceByRequest => "replace_by_request",
        Reason::ReplaceByTriggers => "replace_by_triggers",
        Reason::ReplaceBecauseCannotUpdate => "replace_because_cannot_update",
        Reason::DeleteBecauseNoResourceConfig => "delete_because_no_resource_config",
        Reason::DeleteBecauseWrongRepetition => "delete_because_wrong_repetition",
        Reason::DeleteBecauseCountIndex => "delete_because_count_index",
        Reason::DeleteBecauseEachKey => "delete_because_each_key",
        Reason::DeleteBecauseEnabledFalse => "delete_because_enabled_false",
        Reason::DeleteBecauseNoModule => "delete_because_no_module",
        Reason::DeleteBecauseNoMoveTarget => "delete_because_no_move_target",
        Reason::ReadBecauseConfigUnknown => "read_because_config_unknown",
        Reason::ReadBecauseDependencyPending => "read_because_dependency_pending",
        Reason::ReadBecauseCheckNested => "read_because_check_nested",
        Reason::ForgetBecauseDestroyDisabled => "forgot_because_lifecycle_destroy_in_config",
        Reason::ForgetBecauseDestroyDisabledInState => "forgot_because_lifecycle_destroy_in_state",
    }
}
