//! The messages of the `-json` stream that report results: the plan, the totals and the outputs.

use std::collections::BTreeMap;
use std::io::Write;

use orogen_addr::Dialect;
use orogen_plan::{Action, Change, Plan, Plans, Reason};
use orogen_state::OutputState;
use orogen_value::Str;

use super::stream::resource;
use super::{Stream, Tally};
use crate::json::{self, Json};
use crate::plan::{Totals, pending_line};

impl<W: Write> Stream<W> {
    /// The drift, the changes, the totals and the outputs of a plan.
    pub fn plan(&mut self, plan: &Plan) {
        for drift in &plan.drift {
            let text = format_args!("{}: Drift detected ({})", drift.addr, change_name(drift));
            self.info("resource_drift", text, |json| change(json, drift));
        }
        self.planned_changes(plan);
        for deferred in &plan.deferred {
            self.info("deferred_change", format_args!("{} is deferred: {}", deferred.addr, deferred.reason), |json| {
                json.key("deferred").object(|json| {
                    json.key("addr").string(&deferred.addr.to_string());
                    json.key("reason").string(&deferred.reason);
                });
            });
        }
        self.planned_totals(&plan.into());
        if !plan.outputs.is_empty() {
            self.info("outputs", format_args!("Outputs: {}", plan.outputs.len()), |json| {
                json.key("outputs").map(plan.outputs.iter().map(|output| (&output.name, output)), |json, output| {
                    json.object(|json| {
                        json.key("sensitive").bool(output.before_sensitive || output.after_sensitive);
                        json.key("action").string(action_name(output.action));
                    });
                });
            });
        }
    }

    pub fn planned_totals(&mut self, plans: &Plans) {
        let totals = Totals::of(plans).in_dialect(self.dialect);
        self.summary(&format!("Plan: {totals}"), &totals, "plan");
    }

    /// The totals of an apply or a destroy.
    pub fn applied(&mut self, tally: &Tally, destroy: bool) {
        let totals = Totals {
            import: tally.imported,
            add: tally.added,
            change: tally.changed,
            destroy: tally.destroyed,
            forget: tally.forgotten,
            invoke: tally.invoked,
        };
        self.summary(&tally.applied_line(destroy, self.dialect), &totals, if destroy { "destroy" } else { "apply" });
    }

    /// The outputs after an apply. The stream ends up in logs, so those that hold a secret are sensitive there, and
    /// have no value.
    pub fn outputs(&mut self, outputs: &BTreeMap<Str, OutputState>) {
        self.info("outputs", format_args!("Outputs: {}", outputs.len()), |json| {
            json.key("outputs").map(outputs, |json, output| {
                let sensitive = output.sensitive || !output.value.deep_marks().is_empty();
                json::output(json, &OutputState { sensitive, ..output.clone() }, !sensitive);
            });
        });
    }

    /// The pending operations, changes and invocations alone, as they are repeated before a saved plan is applied.
    pub fn planned_changes(&mut self, plan: &Plan) {
        for entry in &plan.pending {
            self.message("info", "pending_operation", &pending_line(entry), serde_json::json!({ "pending": entry }));
        }
        for planned in plan.changes.iter().filter(|change| change.is_shown()) {
            let text = format_args!("{}: Plan to {}", planned.addr, change_name(planned));
            self.info("planned_change", text, |json| change(json, planned));
        }
        for invocation in &plan.invocations {
            self.action_planned(invocation);
        }
    }

    fn summary(&mut self, text: &str, totals: &Totals, operation: &str) {
        let dialect = self.dialect;
        self.info("change_summary", text, |json| {
            json.key("changes").object(|json| {
                json.key("add").raw(totals.add);
                json.key("change").raw(totals.change);
                json.key("import").raw(totals.import);
                json.key("remove").raw(totals.destroy);
                if dialect == Dialect::OpenTofu {
                    json.key("forget").raw(totals.forget);
                }
                if dialect == Dialect::Terraform || totals.invoke > 0 {
                    json.key("action_invocation").raw(totals.invoke);
                }
                json.key("operation").string(operation);
            });
        });
    }
}

fn change(json: &mut Json, change: &Change) {
    json.key("change").object(|json| {
        resource(json.key("resource"), &change.addr);
        change.moved_from.as_ref().inspect(|previous| resource(json.key("previous_resource"), previous));
        json.key("action").string(change_name(change));
        json.text_if_any("reason", change.reason.map(reason_name));
        if let Some(importing) = &change.importing {
            // As in Terraform, the stream has no identity, which may hold a secret.
            json::importing(json, importing, importing.id.as_deref(), None);
        }
    });
}

fn change_name(change: &Change) -> &'static str {
    match change.action {
        Action::NoOp if change.moved_from.is_some() => "move",
        Action::NoOp if change.importing.is_some() => "import",
        action => action_name(action),
    }
}

fn action_name(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::ReplaceBecauseTainted => "tainted",
        Reason::ReplaceByRequest => "requested",
        Reason::ReplaceByTriggers => "replace_triggered_by",
        Reason::ReplaceBecauseCannotUpdate => "cannot_update",
        _ => json::reason_name(reason),
    }
}
