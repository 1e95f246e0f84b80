//! The plan with one line for each change.

use orogen_addr::Dialect;
use orogen_plan::{Action, Change, Plan, PlanMode, Plans, Reason};
use orogen_value::{PathStep, Str};

use super::actions::push_symbol;
use super::change::{ChangeWriter, reason, subject};
use super::overview::{Impact, NOT_PLANNED, by_module, headline, root_heading, root_verdict};
use super::pending;
use super::text::omissions;
use crate::diff::Focus;
use crate::style::{BOLD, DIM, Style, put};
use crate::styled::StyledText;

/// How many attributes a line names.
const MAX_NAMES: usize = 4;
/// Longer addresses do not push the other lines' notes to the right.
const MAX_ALIGNED: usize = 60;

pub fn plan_summary<'a>(plans: impl Into<Plans<'a>>, style: &Style) -> String {
    let (plans, mut out) = (plans.into(), StyledText::new(style));
    for root in &plans.roots {
        if plans.single().is_none() {
            root_heading(&mut out, root.name, &root_verdict(root.plan));
        }
        push_lines(&mut out, root.plan, style);
    }
    plans.unplanned.iter().for_each(|name| root_heading(&mut out, name, NOT_PLANNED));
    out.heading(BOLD, headline(&plans, Dialect::OpenTofu));
    out.into_terminal_text(style)
}

fn push_lines(out: &mut StyledText, plan: &Plan, style: &Style) {
    let writer = ChangeWriter::new(plan, style);
    let mut groups = by_module(plan);
    if plan.mode == PlanMode::RefreshOnly && !plan.drift.is_empty() {
        groups.push(("changed outside".into(), plan.drift.iter().collect()));
    }
    for (module, changes) in groups {
        out.heading(BOLD, module);
        let subjects: Vec<String> = changes.iter().map(|change| subject(change).to_string()).collect();
        let width = subjects.iter().map(|text| text.chars().count()).filter(|&width| width <= MAX_ALIGNED).max();
        for (change, subject) in changes.into_iter().zip(subjects) {
            push_symbol(out, change.action);
            let note = note(change, &writer);
            if note.is_empty() {
                put!(out, " {subject}");
            } else {
                put!(out, " {subject:width$}  ", width = width.unwrap_or(0));
                out.paint(DIM, note);
            }
            out.push('\n');
        }
    }
    if !plan.invocations.is_empty() {
        out.heading(BOLD, "actions");
    }
    for invocation in &plan.invocations {
        put!(out, "    {}\n", invocation.addr);
    }
    let mut outputs = plan.outputs.iter().filter(|output| output.action != Action::NoOp).peekable();
    if outputs.peek().is_some() {
        out.heading(BOLD, "outputs");
    }
    for output in outputs {
        push_symbol(out, output.action);
        put!(out, " {}\n", output.name);
    }
    omissions(out, plan, style);
    pending::push_list(out, plan);
}

/// What a change is about, in a few words that quote no value.
pub(super) fn note(change: &Change, writer: &ChangeWriter) -> String {
    let main = match (Impact::of(change), change.reason) {
        (Impact::Replace, Some(Reason::ReplaceBecauseTainted)) => Some("tainted".into()),
        (Impact::Replace, Some(Reason::ReplaceByRequest)) => Some("as requested".into()),
        (Impact::Replace, Some(Reason::ReplaceByTriggers)) => Some("by replace_triggered_by".into()),
        (Impact::Replace, _) => {
            let attributes = change.replace_paths.iter().filter_map(|path| match path.first()? {
                PathStep::Attr(name) | PathStep::Key(name) => Some(name.clone()),
                PathStep::Index(_) => None,
            });
            listed(attributes.collect()).map(|names| format!("forced by {names}"))
        }
        (Impact::Update, _) => {
            writer.compare(change, &change.after, &Focus::default()).and_then(|node| listed(node.changed_names()))
        }
        _ => reason(change),
    };
    let moved = change.moved_from.as_ref().map(|from| format!("moved from {from}"));
    let imported = change.importing.as_ref().map(|_| "imported".into());
    [main, moved, imported].into_iter().flatten().chain(writer.notes.alerts(change)).collect::<Vec<String>>().join("; ")
}

pub(super) fn listed(mut names: Vec<Str>) -> Option<String> {
    names.sort();
    names.dedup();
    match names.len() {
        0 => None,
        1..=MAX_NAMES => Some(names.join(", ")),
        count => Some(format!("{} and {} more", names[..MAX_NAMES].join(", "), count - MAX_NAMES)),
    }
}
