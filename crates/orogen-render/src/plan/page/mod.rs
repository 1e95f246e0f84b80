//! The plan as one page that loads nothing. It reads without its script, which only filters and unfolds.

mod picture;

use std::collections::BTreeMap;

use orogen_addr::Dialect;
use orogen_plan::{Change, Plans, RootPlan};

use super::change::{ChangeWriter, subject};
use super::html::{html, html_line, push_html};
use super::overview::whereabouts;
use super::overview::{Impact, NOT_PLANNED, appendices, by_module, document_style, headline, root_verdict};
use super::pending::{self, PENDING_TITLE};
use super::remarks::remarks;
use super::summary::note;
use crate::style::{Style, put};
use crate::styled::StyledText;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
"#;

pub fn plan_html<'a>(plans: impl Into<Plans<'a>>, style: &Style) -> String {
    let (plans, style) = (plans.into(), &document_style(style));
    let headline = headline(&plans, Dialect::OpenTofu);
    let timestamp = plans.all().map(|plan| plan.timestamp.as_str()).min().unwrap_or_default();
    let mut out = format!("{HEAD}<title>{headline}</title>\n<style>\n{}</style>\n", include_str!("page.css"));
    let place =
        plans.single().and_then(|plan| whereabouts(plan, true)).map(|it| format!(" in {it}")).unwrap_or_default();
    put!(
        out,
        "<header><h1>{headline}</h1><p>Planned by {} at {}{place}</p></header>\n",
        style.product,
        html(timestamp)
    );
    list_causes(&mut out, &plans);
    let mut warnings = StyledText::new(style);
    for text in remarks(&plans, style) {
        if !warnings.is_empty() {
            warnings.push('\n');
        }
        warnings.append(text.whole());
    }
    if !warnings.is_empty() {
        section(&mut out, if plans.errored() { "Errors and warnings" } else { "Warnings" }, &warnings);
    }
    if plans.single().is_none() {
        list_roots(&mut out, &plans);
    }
    for root in &plans.roots {
        if let Some(text) = pending::section(root.plan, style) {
            section(&mut out, &titled(root, PENDING_TITLE), &text);
        }
    }
    picture::write(&mut out, &plans);
    filters(&mut out, plans.all().flat_map(|plan| &plan.changes).filter(|change| change.is_shown()));
    out.push_str("<main>\n");
    for root in &plans.roots {
        let mut writer = ChangeWriter::new(root.plan, style);
        for (module, changes) in by_module(root.plan) {
            put!(out, "<section class=module><h2>{}</h2>\n", html(&titled(root, &module)));
            changes.iter().for_each(|change| row(&mut out, root, change, &mut writer));
            out.push_str("</section>\n");
        }
        for (title, text) in appendices(root.plan, style) {
            section(&mut out, &titled(root, title), &text);
        }
    }
    put!(out, "</main>\n<script type=module>\n{}</script>\n</html>\n", include_str!("page.js"));
    out
}

fn titled(root: &RootPlan, title: &str) -> String {
    if root.name.is_empty() { title.to_owned() } else { format!("{}: {title}", root.name) }
}

fn list_causes(out: &mut String, plans: &Plans) {
    let item = |(cause, effects): (String, String)| format!("<li><code>{}</code> {effects}</li>\n", html_line(&cause));
    let items: String = crate::RootCauses::of(plans).lines().map(item).collect();
    if !items.is_empty() {
        put!(out, "<section id=why><h2>Why</h2><ul>\n{items}</ul></section>\n");
    }
}

fn list_roots(out: &mut String, plans: &Plans) {
    let planned = plans.roots.iter().map(|root| (root.name, root_verdict(root.plan)));
    out.push_str("<section><h2>Roots</h2><ul>\n");
    for (name, verdict) in planned.chain(plans.unplanned.iter().map(|name| (*name, NOT_PLANNED.to_owned()))) {
        put!(out, "<li><code>{}</code>: {verdict}</li>\n", html(name));
    }
    out.push_str("</ul></section>\n");
}

fn section(out: &mut String, title: &str, text: &StyledText) {
    put!(out, "<section><h2>{}</h2><pre>", html(title));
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

fn row(out: &mut String, root: &RootPlan, change: &Change, writer: &mut ChangeWriter) {
    let (impact, block, subject) =
        (Impact::of(change).name(), root.qualify(change.addr.config()), root.qualify(subject(change)));
    put!(out, "<details class={impact} data-block=\"{}\"><summary><b>{impact}</b> ", html(&block));
    put!(out, "<code>{}</code> <small>{}</small></summary><pre>", html(&subject), html(&note(change, writer)));
    let mut text = StyledText::new(writer.style);
    writer.change(&mut text, change);
    push_html(out, &text);
    out.push_str("</pre></details>\n");
}
