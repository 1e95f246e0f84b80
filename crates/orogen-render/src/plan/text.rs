//! The whole plan as text. Tools parse its legend, diffs and totals, so those are laid out as OpenTofu's.

use std::collections::BTreeMap;

use orogen_plan::{Change, Plan, PlanMode, Plans};

use super::actions::{LEGEND, legend_text, push_symbol};
use super::change::ChangeWriter;
use super::overview::{NOT_PLANNED, headline, root_heading, root_verdict};
use super::{Totals, pending};
use crate::escape::inert;
use crate::style::{BOLD, CYAN, GREEN, Ink, RED, Style, YELLOW, counted, push_rule, put};
use crate::styled::StyledText;

pub fn plan_text<'a>(plans: impl Into<Plans<'a>>, style: &Style) -> String {
    let (plans, mut out) = (plans.into(), StyledText::new(style));
    if let Some(plan) = plans.single() {
        push_plan(&mut out, plan, style, true);
        return out.into_terminal_text(style);
    }
    let changes: Vec<_> = plans.all().flat_map(|plan| &plan.changes).filter(|change| change.is_shown()).collect();
    if !changes.is_empty() {
        introduce(&mut out, &changes, plans.errored(), style);
    }
    for root in &plans.roots {
        root_heading(&mut out, root.name, &root_verdict(root.plan));
        push_plan(&mut out, root.plan, style, false);
    }
    plans.unplanned.iter().for_each(|name| root_heading(&mut out, name, NOT_PLANNED));
    out.heading(BOLD, headline(&plans, style.dialect));
    out.into_terminal_text(style)
}

/// Unless it `stands_alone`, the legend and the verdict are left to the text around it.
fn push_plan(out: &mut StyledText, plan: &Plan, style: &Style, stands_alone: bool) {
    let mut writer = ChangeWriter::new(plan, style);
    let changes: Vec<&Change> = plan.changes.iter().filter(|change| change.is_shown()).collect();
    let outputs = writer.outputs();
    let acts = !changes.is_empty() || !plan.invocations.is_empty();
    let is_empty = !acts && outputs.is_empty();

    let shows_drift = !is_empty || plan.mode == PlanMode::RefreshOnly;
    let drift = if shows_drift { writer.drift() } else { StyledText::new(style) };
    if !drift.is_empty() {
        drift_section(out, &drift, plan, style);
        if !is_empty {
            push_rule(out, style);
        }
    }
    if acts {
        if stands_alone {
            introduce(out, &changes, plan.errored, style);
        }
        let mut triggered = BTreeMap::<_, Vec<_>>::new();
        for invocation in &plan.invocations {
            triggered.entry(invocation.object()).or_default().push(invocation);
        }
        for change in changes {
            out.push('\n');
            writer.change(out, change);
            writer.triggered(out, change, &triggered.remove(&Some((&change.addr, change.deposed))).unwrap_or_default());
        }
        if stands_alone {
            out.push('\n');
            out.paint(BOLD, "Plan:");
            put!(out, " {}\n", Totals::of(plan).in_dialect(style.dialect));
        }
        for invocation in triggered.into_values().flatten() {
            out.push('\n');
            writer.invocation(out, invocation);
        }
    }
    if !outputs.is_empty() {
        out.push_str("\nChanges to Outputs:\n");
        out.append(outputs.whole());
        if stands_alone && !acts && !plan.errored {
            // Terratest looks for the start and the end of this sentence.
            style.paragraph(
                out,
                "You can apply this plan to store the new outputs without changing any real infrastructure.",
            );
        }
    }
    if stands_alone && is_empty && drift.is_empty() {
        let (headline, rest) = verdict(&plan.into());
        announcement(out, if plan.errored { RED } else { GREEN }, headline, rest);
    }
    omissions(out, plan, style);
    pending::push_list(out, plan);
}

fn drift_section(out: &mut StyledText, drift: &StyledText, plan: &Plan, style: &Style) {
    announcement(out, CYAN, "Note:", &format!("Objects have changed outside of {}", style.product));
    let (before, after) = if plan.mode == PlanMode::RefreshOnly {
        (
            "These objects differ from what the last apply recorded:",
            "This is a refresh-only plan: applying it records these values in the state, and touches no object.",
        )
    } else {
        (
            "These attributes differ from what the last apply recorded, and the plan depends on them:",
            // tfcmt ends the section at the line that starts with the words before the comma.
            "Unless you have made equivalent changes to your configuration, or listed these attributes in \
             ignore_changes, the plan below may undo what was changed.",
        )
    };
    style.paragraph(out, before);
    out.push('\n');
    out.append(drift.whole());
    style.paragraph(out, after);
}

/// The legend, and the sentence before the changes.
fn introduce(out: &mut StyledText, changes: &[&Change], errored: bool, style: &Style) {
    let mut used = LEGEND.into_iter().filter(|action| changes.iter().any(|change| change.action == *action)).peekable();
    if used.peek().is_some() {
        // Wrappers find the start of a plan by the first of these lines.
        put!(out, "\n{} used the selected providers to generate the following execution\n", style.product);
        out.push_str("plan. Resource actions are indicated with the following symbols:\n");
    }
    for action in used {
        push_symbol(out, action);
        put!(out, " {}\n", legend_text(action));
    }
    let intent = if errored {
        "planned the following actions, but then encountered a problem"
    } else {
        "will perform the following actions"
    };
    put!(out, "\n{} {intent}:\n", style.product);
}

/// The sentence for a plan that shows no change, in two parts.
pub(super) fn verdict(plans: &Plans) -> (&'static str, &'static str) {
    match plans.mode() {
        _ if plans.errored() => ("Planning failed.", "The errors say what went wrong."),
        _ if plans.roots.is_empty() => ("No changes.", "No root is affected."),
        _ if plans.has_deferred() => ("Nothing can be planned yet.", "Every change is deferred."),
        PlanMode::Normal => ("No changes.", "Your infrastructure matches the configuration."),
        PlanMode::RefreshOnly => ("No changes.", "Your infrastructure still matches the configuration."),
        PlanMode::Destroy => ("No changes.", "No objects need to be destroyed."),
    }
}

/// A blank line, and a bold one whose first words are in colour.
fn announcement(out: &mut StyledText, color: Ink, lead: &str, rest: &str) {
    out.push('\n');
    out.paint(color.bold(), lead);
    out.push(' ');
    out.paint(BOLD, rest);
    out.push('\n');
}

/// What the plan leaves out.
pub(super) fn omissions(out: &mut StyledText, plan: &Plan, style: &Style) {
    if !plan.deferred.is_empty() {
        out.heading(YELLOW.bold(), "Deferred to a later round:");
    }
    for deferred in &plan.deferred {
        put!(out, "  # {} is deferred: {}", deferred.addr, deferred.reason);
        if let Some(place) = &deferred.place {
            put!(out, " ({})", inert(&place.to_string()));
        }
        out.push('\n');
    }
    if plan.unrefreshed > 0 {
        let objects = counted(plan.unrefreshed, "object");
        style.paragraph(out, &format!("Note: -minimal-refresh left {objects} unchecked, so the plan may miss drift."));
    }
}
