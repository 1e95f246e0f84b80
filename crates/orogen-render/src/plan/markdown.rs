//! The plan as Markdown for a pull request: a folded diff for each change.
//!
//! Users' text goes only into code fences and into blocks of HTML, where Markdown's own syntax means nothing.

use orogen_plan::Plan;

use super::change::{ChangeWriter, subject};
use super::markup::{document_style, html, runs};
use super::overview::{Impact, appendices, by_module, headline};
use super::pending::{self, PENDING_TITLE};
use crate::style::{Style, put};

pub fn plan_markdown(plan: &Plan, style: &Style) -> String {
    let style = &document_style(style);
    let mut out = format!("### {}\n", headline(plan));
    if let Some(text) = pending::section(plan, style) {
        put!(out, "\n#### {PENDING_TITLE}\n\n");
        fence(&mut out, &text);
    }
    let mut writer = ChangeWriter::new(plan, style);
    for (module, changes) in by_module(plan) {
        put!(out, "\n<h4><code>{}</code></h4>\n", html(&module));
        for change in changes {
            let impact = Impact::of(change).name();
            let verb = if change.action.deletes() { format!("<b>{impact}</b>") } else { impact.into() };
            let subject = subject(change).to_string();
            put!(out, "\n<details><summary>{verb} <code>{}</code></summary>\n\n", html(&subject));
            let mut text = String::new();
            writer.change(&mut text, change);
            fence(&mut out, &text);
            out.push_str("\n</details>\n");
        }
    }
    for (title, text) in appendices(plan, style) {
        put!(out, "\n#### {title}\n\n");
        fence(&mut out, &text);
    }
    out
}

/// A block of code that nothing inside can close, with the symbols in the first column, where viewers colour them.
fn fence(out: &mut String, text: &str) {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    put!(out, "{fence}diff\n");
    for line in text.lines() {
        let plain: String = runs(line).map(|(_, run)| run).collect();
        let painted = line.starts_with(' ') && line.trim_start().starts_with('\x1b');
        match plain.trim_start().split_at_checked(2) {
            Some((symbol @ ("+ " | "- " | "~ "), rest)) if painted => {
                put!(out, "{}{:indent$}{rest}\n", symbol.replace('~', "!"), "", indent = plain.len() - rest.len() - 2);
            }
            _ => put!(out, "{plain}\n"),
        }
    }
    put!(out, "{fence}\n");
}
