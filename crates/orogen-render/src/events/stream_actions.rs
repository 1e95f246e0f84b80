//! The messages of the `-json` stream about actions. Only Terraform has actions, so they have its form in both dialects.

use std::io::Write;

use orogen_config::ActionFailure;
use orogen_plan::Invocation;

use super::Stream;
use super::stream::resource;
use crate::json::{Json, event_name};

impl<W: Write> Stream<W> {
    pub(super) fn action_planned(&mut self, invocation: &Invocation) {
        let text = format_args!("planned action invocation: {}", invocation.addr);
        self.info("planned_action_invocation", text, |json| {
            json.key("invocation").object(|json| {
                action(json.key("action_addr"), invocation);
                let Some(trigger) = &invocation.trigger else { return json.key("action_trigger").raw("{}") };
                json.key("lifecycle_trigger").object(|json| {
                    resource(json.key("triggering_resource"), &trigger.resource);
                    json.key("triggering_event").string(event_name(trigger.event));
                    json.key("action_trigger_block_index").raw(trigger.block_index);
                    json.key("actions_list_index").raw(trigger.list_index);
                    json.text_if_any("on_failure", failure_name(trigger.on_failure));
                });
            });
        });
    }

    pub(super) fn action_started(&mut self, invocation: &Invocation) {
        let lead = invocation.trigger.as_ref().map(|by| format!("{}.trigger[{}]: ", by.resource, by.block_index));
        let text = format!("{}Action started: {}", lead.unwrap_or_default(), invocation.addr);
        self.action_hook("action_start", invocation, &text, None);
    }

    pub(super) fn action_progressed(&mut self, invocation: &Invocation, message: &str) {
        let text = format!("{}{} - {message}", triggered_by(invocation), invocation.addr);
        self.action_hook("action_progress", invocation, &text, Some(("message", message)));
    }

    pub(super) fn action_ended(&mut self, invocation: &Invocation, error: Option<&str>) {
        let (lead, addr) = (triggered_by(invocation), &invocation.addr);
        match error {
            Some(error) => {
                let text = format!("{lead}Action errored: {addr} - {error}");
                self.action_hook("action_errored", invocation, &text, Some(("error", error)));
            }
            None => self.action_hook("action_complete", invocation, &format!("{lead}Action complete: {addr}"), None),
        }
    }

    fn action_hook(&mut self, kind: &str, invocation: &Invocation, text: &str, field: Option<(&str, &str)>) {
        self.info(kind, text, |json| {
            json.key("hook").object(|json| {
                action(json.key("action"), invocation);
                if let Some((key, text)) = field {
                    json.text_if_any(key, Some(text));
                }
                let Some(trigger) = &invocation.trigger else { return json.key("invoke").raw("{}") };
                json.key("lifecycle").object(|json| {
                    resource(json.key("resource"), &trigger.resource);
                    json.key("trigger_index").raw(trigger.block_index);
                    json.key("actions_index").raw(trigger.list_index);
                    json.key("trigger_event").string(event_name(trigger.event));
                });
            });
        });
    }
}

/// The default has none, as in the releases that have no other.
fn failure_name(on_failure: ActionFailure) -> Option<&'static str> {
    match on_failure {
        ActionFailure::Halt => None,
        ActionFailure::Taint => Some("ActionOnFailureTaint"),
        ActionFailure::Continue => Some("ActionOnFailureContinue"),
    }
}

/// The start of a message, such as `aws_instance.web (0): `, or nothing under `-invoke`.
fn triggered_by(invocation: &Invocation) -> String {
    invocation.trigger.as_ref().map(|by| format!("{} ({}): ", by.resource, by.block_index)).unwrap_or_default()
}

fn action(json: &mut Json, invocation: &Invocation) {
    let local = format!("action.{}.{}{}", invocation.type_name, invocation.name, invocation.key);
    json.object(|json| {
        json.key("addr").string(&invocation.addr);
        json.key("module").string(invocation.addr.strip_suffix(&local).unwrap_or_default().trim_end_matches('.'));
        json.key("action").string(&local);
        json.text_if_any("implied_provider", invocation.type_name.split('_').next());
        json.key("action_type").string(&invocation.type_name);
        json.key("action_name").string(&invocation.name);
        json.key("action_key").instance_key(&invocation.key);
    });
}
