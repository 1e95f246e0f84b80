//! The order and the headings that the summary, the Markdown and the page share.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ModuleInstance};
use orogen_plan::{Action, Change, Plan, Plans};

use super::Totals;
use super::change::ChangeWriter;
use super::text::{omissions, verdict};
use crate::escape::inert;
use crate::style::{CYAN, Style, put};
use crate::styled::StyledText;

/// What happens to an object, the most destructive first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Impact {
    Destroy,
    Replace,
    Forget,
    Update,
    Create,
    Import,
    Move,
    Read,
}

impl Impact {
    pub fn of(change: &Change) -> Self {
        match change.action {
            Action::Delete => Self::Destroy,
            Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => Self::Replace,
            Action::Forget => Self::Forget,
            Action::Update => Self::Update,
            Action::Create => Self::Create,
            Action::Read => Self::Read,
            Action::NoOp if change.importing.is_some() => Self::Import,
            Action::NoOp => Self::Move,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Destroy => "destruction",
            Self::Replace => "replacement",
            Self::Forget => "forgotten object",
            Self::Create => "creation",
            _ => self.name(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Destroy => "destroy",
            Self::Replace => "replace",
            Self::Forget => "forget",
            Self::Update => "update",
            Self::Create => "create",
            Self::Import => "import",
            Self::Move => "move",
            Self::Read => "read",
        }
    }
}

/// The changes under the name of each module. Destructive changes come first, and so do the modules that have any.
pub(super) fn by_module(plan: &Plan) -> Vec<(String, Vec<&Change>)> {
    let mut modules: BTreeMap<&ModuleInstance, Vec<&Change>> = BTreeMap::new();
    for change in plan.changes.iter().filter(|change| change.is_shown()) {
        modules.entry(change.addr.module()).or_default().push(change);
    }
    let named = modules.into_iter().map(|(module, mut changes)| {
        changes.sort_by_key(|change| Impact::of(change));
        (if module.is_root() { "root module".into() } else { module.to_string() }, changes)
    });
    let mut groups: Vec<_> = named.collect();
    groups.sort_by_key(|(_, changes)| !changes.iter().any(|change| change.action.deletes()));
    groups
}

/// The plans in one line.
pub(super) fn headline(plans: &Plans, dialect: Dialect) -> String {
    if plans.errored() {
        "Planning failed, so this plan is incomplete and cannot be applied.".into()
    } else if plans.is_applyable() {
        format!("Plan: {}", Totals::of(plans).in_dialect(dialect))
    } else {
        let (headline, rest) = verdict(plans);
        format!("{headline} {rest}")
    }
}

/// What follows the name of one root among many.
pub(super) fn root_verdict(plan: &Plan) -> String {
    if plan.errored {
        "planning failed.".into()
    } else if plan.changes.iter().any(Change::is_shown) || !plan.invocations.is_empty() {
        Totals::of(plan).to_string()
    } else if plan.is_applyable() {
        "only its state changes.".into()
    } else if plan.deferred.is_empty() {
        "no changes.".into()
    } else {
        "deferred.".into()
    }
}

/// As HTML: the plan's workspace and, if it `stands_alone`, its root. Among many, the default workspace goes unsaid.
pub(super) fn whereabouts(plan: &Plan, stands_alone: bool) -> Option<String> {
    let named = |kind: &str, name: &str| {
        (!name.is_empty()).then(|| format!("{kind} <code>{}</code>", super::html::html_line(name)))
    };
    match stands_alone {
        true => named("root", &plan.directory)
            .into_iter()
            .chain(named("workspace", &plan.workspace))
            .reduce(|a, b| format!("{a}, {b}")),
        false if plan.workspace == "default" => None,
        false => named("workspace", &plan.workspace),
    }
}

/// The verdict of a root that has no plan.
pub(super) const NOT_PLANNED: &str = "not planned.";

/// Starts the section of one root among many.
pub(super) fn root_heading(out: &mut StyledText, name: &str, verdict: &str) {
    out.push('\n');
    out.paint(CYAN.bold(), format_args!("Root {}:", inert(name)));
    put!(out, " {verdict}\n");
}

/// The title and text of each part of the plan that is not a change to an object.
pub(super) fn appendices(plan: &Plan, style: &Style) -> Vec<(&'static str, StyledText)> {
    let writer = ChangeWriter::new(plan, style);
    let mut actions = StyledText::new(style);
    for invocation in &plan.invocations {
        writer.invocation(&mut actions, invocation);
    }
    let (mut paragraphs, mut omitted) = (StyledText::new(style), StyledText::new(style));
    omissions(&mut paragraphs, plan, style);
    for line in paragraphs.lines().skip_while(|line| line.plain == "\n") {
        omitted.append(line);
    }
    let parts = [
        ("Changed outside", writer.drift()),
        ("Actions", actions),
        ("Outputs", writer.outputs()),
        ("Left out", omitted),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// The style of text that goes into a document. Documents are passed around, so they never show a secret.
pub(super) fn document_style(style: &Style) -> Style {
    Style { color: true, show_sensitive: false, ..*style }
}
