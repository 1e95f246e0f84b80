//! The whole plan as text. Tools parse its legend, diffs and totals, so those are laid out as OpenTofu's.

use std::collections::BTreeMap;

use orogen_plan::{Change, Plan, PlanMode};

use super::actions::{LEGEND, legend_text, symbol};
use super::change::ChangeWriter;
use super::{Totals, is_shown, pending_list};
use crate::style::{BOLD, CYAN, GREEN, RED, Style, YELLOW, counted, put, rule};

pub fn plan_text(plan: &Plan, style: &Style) -> String {
    let mut out = String::new();
    let mut writer = ChangeWriter::new(plan, style);
    let changes: Vec<&Change> = plan.changes.iter().filter(|change| is_shown(change)).collect();
    let outputs = writer.outputs();
    let acts = !changes.is_empty() || !plan.invocations.is_empty();
    let is_empty = !acts && outputs.is_empty();

    let drift = if is_empty && plan.mode != PlanMode::RefreshOnly { Vec::new() } else { writer.drift() };
    if !drift.is_empty() {
        drift_section(&mut out, &drift, plan, style);
        if !is_empty {
            out.push_str(&rule(style));
        }
    }
    if acts {
        legend(&mut out, &changes, style);
        let intent = if plan.errored {
            "planned the following actions, but then encountered a problem"
        } else {
            "will perform the following actions"
        };
        put!(out, "\n{} {intent}:\n", style.product);
        let mut triggered = BTreeMap::<_, Vec<_>>::new();
        for invocation in &plan.invocations {
            triggered.entry(invocation.trigger.as_ref().map(|trigger| &trigger.resource)).or_default().push(invocation);
        }
        for change in changes {
            out.push('\n');
            writer.change(&mut out, change);
            writer.triggered(&mut out, &triggered.remove(&Some(&change.addr)).unwrap_or_default());
        }
        put!(out, "\n{} {}\n", style.paint(BOLD, "Plan:"), Totals::of(plan));
        for invocation in triggered.into_values().flatten() {
            out.push('\n');
            writer.invocation(&mut out, invocation);
        }
    }
    if !outputs.is_empty() {
        put!(out, "\nChanges to Outputs:\n{outputs}");
        if !acts && !plan.errored {
            style.paragraph(
                &mut out,
                "Applying this plan saves the new output values in the state, and changes nothing else.",
            );
        }
    }
    if is_empty && drift.is_empty() {
        nothing_to_do(&mut out, plan, style);
    }
    omissions(&mut out, plan, style);
    out.push_str(&pending_list(plan, style));
    out
}

fn drift_section(out: &mut String, drift: &[String], plan: &Plan, style: &Style) {
    let title = format_args!("Objects have changed outside of {}", style.product);
    put!(out, "\n{} {}\n", style.paint(CYAN.bold(), "Note:"), style.paint(BOLD, title));
    let (before, after) = if plan.mode == PlanMode::RefreshOnly {
        (
            "These objects differ from what the last apply recorded:",
            "This is a refresh-only plan: applying it records these values in the state, and touches no object.",
        )
    } else {
        (
            "These attributes differ from what the last apply recorded, and the plan depends on them:",
            "The plan below may undo these changes, unless the configuration now agrees with them or lists them in \
             ignore_changes.",
        )
    };
    style.paragraph(out, before);
    drift.iter().for_each(|text| put!(out, "\n{text}"));
    style.paragraph(out, after);
}

fn legend(out: &mut String, changes: &[&Change], style: &Style) {
    let mut used = LEGEND.into_iter().filter(|action| changes.iter().any(|change| change.action == *action)).peekable();
    if used.peek().is_some() {
        // Wrappers find the start of a plan by the first of these lines.
        put!(out, "\n{} used the selected providers to generate the following execution\n", style.product);
        out.push_str("plan. Resource actions are indicated with the following symbols:\n");
    }
    used.for_each(|action| put!(out, "{} {}\n", symbol(action, style), legend_text(action)));
}

/// The sentence for a plan that shows no change, in two parts.
pub(super) fn verdict(plan: &Plan) -> (&'static str, &'static str) {
    match plan.mode {
        _ if plan.errored => ("Planning failed.", "The errors say what went wrong."),
        _ if !plan.deferred.is_empty() => ("Nothing can be planned yet.", "Every change is deferred."),
        PlanMode::Normal => ("No changes.", "Your infrastructure matches the configuration."),
        PlanMode::RefreshOnly => ("No changes.", "Your infrastructure still matches the configuration."),
        PlanMode::Destroy => ("No changes.", "No objects need to be destroyed."),
    }
}

fn nothing_to_do(out: &mut String, plan: &Plan, style: &Style) {
    let (headline, rest) = verdict(plan);
    let ink = if plan.errored { RED } else { GREEN };
    put!(out, "\n{} {}\n", style.paint(ink.bold(), headline), style.paint(BOLD, rest));
}

/// What the plan leaves out.
pub(super) fn omissions(out: &mut String, plan: &Plan, style: &Style) {
    if !plan.deferred.is_empty() {
        put!(out, "\n{}\n", style.paint(YELLOW.bold(), "Deferred to a later round:"));
    }
    for deferred in &plan.deferred {
        put!(out, "  # {} is deferred: {}", deferred.addr, deferred.reason);
        deferred.place.as_ref().inspect(|place| put!(out, " ({place})"));
        out.push('\n');
    }
    if plan.unrefreshed > 0 {
        let objects = counted(plan.unrefreshed, "object");
        style.paragraph(out, &format!("Note: -minimal-refresh left {objects} unchecked, so the plan may miss drift."));
    }
}
