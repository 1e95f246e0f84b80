//! The plan as Markdown for a pull request: a folded diff for each change.
//!
//! Users' text goes only into code fences and into blocks of HTML, where Markdown's own syntax means nothing.

use orogen_addr::Dialect;
use orogen_plan::{Plan, Plans};

use super::change::{ChangeWriter, subject};
use super::html::html;
use super::overview::{Impact, NOT_PLANNED, appendices, by_module, document_style, headline, root_verdict};
use super::pending::{self, PENDING_TITLE};
use crate::style::{Style, put};
use crate::styled::{Passage, StyledText};

pub fn plan_markdown<'a>(plans: impl Into<Plans<'a>>, style: &Style) -> String {
    let (plans, style) = (plans.into(), &document_style(style));
    let mut out = format!("### {}\n", headline(&plans, Dialect::OpenTofu));
    let heading =
        |out: &mut String, name, verdict: &str| put!(out, "\n<h3><code>{}</code>: {verdict}</h3>\n", html(name));
    for root in &plans.roots {
        if plans.single().is_none() {
            heading(&mut out, root.name, &root_verdict(root.plan));
        }
        push_plan(&mut out, root.plan, style);
    }
    plans.unplanned.iter().for_each(|name| heading(&mut out, name, NOT_PLANNED));
    out
}

fn push_plan(out: &mut String, plan: &Plan, style: &Style) {
    if let Some(text) = pending::section(plan, style) {
        put!(out, "\n#### {PENDING_TITLE}\n\n");
        fence(out, &text);
    }
    let mut writer = ChangeWriter::new(plan, style);
    for (module, changes) in by_module(plan) {
        put!(out, "\n<h4><code>{}</code></h4>\n", html(&module));
        for change in changes {
            let impact = Impact::of(change).name();
            let verb = if change.action.deletes() { format!("<b>{impact}</b>") } else { impact.into() };
            let subject = subject(change).to_string();
            put!(out, "\n<details><summary>{verb} <code>{}</code></summary>\n\n", html(&subject));
            let mut text = StyledText::new(style);
            writer.change(&mut text, change);
            fence(out, &text);
            out.push_str("\n</details>\n");
        }
    }
    for (title, text) in appendices(plan, style) {
        put!(out, "\n#### {title}\n\n");
        fence(out, &text);
    }
}

/// A block of code that nothing inside can close.
fn fence(out: &mut String, text: &StyledText) {
    let longest = text.whole().plain.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    put!(out, "{fence}diff\n");
    for line in text.lines() {
        diff_line(out, line);
    }
    put!(out, "{fence}\n");
}

/// A line with its symbol moved to the first column, where viewers colour it. A symbol is a span, which tells it from
/// a line of text that merely looks like one.
fn diff_line(out: &mut String, line: Passage<'_>) {
    let plain = line.plain.lines().next().unwrap_or_default();
    let content = plain.trim_start();
    let indent = plain.len() - content.len();
    match content.split_at_checked(2) {
        Some((symbol @ ("+ " | "- " | "~ "), rest)) if line.has_span_starting_at(indent) => {
            let symbol = if symbol == "~ " { "! " } else { symbol };
            put!(out, "{symbol}{:indent$}{rest}\n", "");
        }
        _ => put!(out, "{plain}\n"),
    }
}
