//! The plan as one page that loads nothing. It reads without its script, which only filters and unfolds.

mod picture;

use std::collections::BTreeMap;

use orogen_plan::{Change, Plan};

use super::change::{ChangeWriter, subject};
use super::html::{html, push_html};
use super::overview::{Impact, appendices, by_module, document_style, headline};
use super::pending::{self, PENDING_TITLE};
use super::summary::note;
use crate::style::{Style, put};
use crate::styled::StyledText;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
"#;

pub fn plan_html(plan: &Plan, style: &Style) -> String {
    let style = &document_style(style);
    let (headline, groups) = (headline(plan), by_module(plan));
    let mut writer = ChangeWriter::new(plan, style);
    let mut out = format!("{HEAD}<title>{headline}</title>\n<style>\n{}</style>\n", include_str!("page.css"));
    put!(out, "<header><h1>{headline}</h1><p>Planned by {} at {}</p></header>\n", style.product, html(&plan.timestamp));
    if let Some(text) = pending::section(plan, style) {
        section(&mut out, PENDING_TITLE, &text);
    }
    picture::write(&mut out, plan, &mut writer.notes);
    filters(&mut out, groups.iter().flat_map(|(_, changes)| changes).copied());
    out.push_str("<main>\n");
    for (module, changes) in &groups {
        put!(out, "<section class=module><h2>{}</h2>\n", html(module));
        changes.iter().for_each(|change| row(&mut out, change, &mut writer));
        out.push_str("</section>\n");
    }
    for (title, text) in appendices(plan, style) {
        section(&mut out, title, &text);
    }
    put!(out, "</main>\n<script type=module>\n{}</script>\n</html>\n", include_str!("page.js"));
    out
}

fn section(out: &mut String, title: &str, text: &StyledText) {
    put!(out, "<section><h2>{title}</h2><pre>");
    push_html(out, text);
    out.push_str("</pre></section>\n");
}

fn filters<'a>(out: &mut String, changes: impl Iterator<Item = &'a Change>) {
    let mut counts = BTreeMap::new();
    changes.for_each(|change| *counts.entry(Impact::of(change)).or_insert(0) += 1);
    put!(out, "<nav{}>\n", if counts.is_empty() { " hidden" } else { "" });
    out.push_str("<input id=search type=search placeholder=\"Filter by address\" aria-label=\"Filter by address\">\n");
    for (impact, count) in counts {
        put!(out, "<label class={0}><input type=checkbox value={0} checked>{count} {0}</label>\n", impact.name());
    }
    out.push_str(
        "<button id=unfold>Unfold all</button><button id=fold>Fold all</button><output id=count></output>\n</nav>\n",
    );
}

fn row(out: &mut String, change: &Change, writer: &mut ChangeWriter) {
    let (impact, block, subject) =
        (Impact::of(change).name(), change.addr.config().to_string(), subject(change).to_string());
    put!(out, "<details class={impact} data-block=\"{}\"><summary><b>{impact}</b> ", html(&block));
    put!(out, "<code>{}</code> <small>{}</small></summary><pre>", html(&subject), html(&note(change, writer)));
    let mut text = StyledText::new(writer.style);
    writer.change(&mut text, change);
    push_html(out, &text);
    out.push_str("</pre></details>\n");
}
