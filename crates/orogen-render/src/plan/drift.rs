//! What was changed outside the configuration, for a nightly job: as text, Markdown and JSON.

use std::io::{self, Write};

use orogen_plan::{OutsideChange, Plans, RootPlan};
use orogen_value::{Path, format_path};

use super::change::ChangeWriter;
use super::comment::{Comment, fenced, folded, unfolded};
use super::html::html_line;
use super::overview::{document_style, whereabouts};
use super::remarks::remarks;
use super::summary::listed;
use crate::diff::Focus;
use crate::escape::inert;
use crate::json::Json;
use crate::style::{BOLD, GREEN, RED, Style, counted, put};
use crate::styled::StyledText;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Vanished,
    Undone,
    Kept,
}

impl Status {
    fn title(self) -> &'static str {
        match self {
            Self::Vanished => "Objects that have vanished",
            Self::Undone => "Outside changes that an apply would undo",
            Self::Kept => "Outside changes that an apply would keep",
        }
    }
}

/// An object may have one finding that is undone, and one that is kept.
struct Finding<'a> {
    status: Status,
    root: &'a RootPlan<'a>,
    drift: &'a orogen_plan::Change,
    paths: Vec<Path>,
}

fn findings<'a>(plans: &'a Plans<'a>) -> Vec<Finding<'a>> {
    let mut all = Vec::new();
    for root in &plans.roots {
        for outside in root.plan.outside_changes() {
            let has_vanished = outside.has_vanished();
            let OutsideChange { drift, undone, kept } = outside;
            for (status, paths) in [(Status::Vanished, Vec::new()), (Status::Undone, undone), (Status::Kept, kept)] {
                if has_vanished == (status == Status::Vanished) && (has_vanished || !paths.is_empty()) {
                    all.push(Finding { status, root, drift, paths });
                }
            }
        }
    }
    all.sort_by_key(|finding| finding.status);
    all
}

impl Finding<'_> {
    fn address(&self) -> String {
        self.root.qualify(&self.drift.addr)
    }

    fn attributes(&self) -> impl Iterator<Item = String> {
        self.paths.iter().map(|path| format_path(path).trim_start_matches('.').to_owned())
    }

    fn names(&self) -> String {
        listed(self.attributes().map(Into::into).collect()).unwrap_or_default()
    }

    fn diff(&self, style: &Style) -> StyledText {
        let (writer, mut out) = (ChangeWriter::new(self.root.plan, style), StyledText::new(style));
        let focus = Focus::limited_to(self.paths.iter().map(Vec::as_slice).collect());
        writer.drifted(&mut out, self.drift, writer.compare(self.drift, &self.drift.after, &focus));
        out
    }
}

fn headline(plans: &Plans, findings: &[Finding]) -> String {
    let count = |status| findings.iter().filter(|finding| finding.status == status).count();
    let (vanished, undone) = (count(Status::Vanished), count(Status::Undone));
    let mut line = match (vanished + undone, plans.errored()) {
        (0, true) => "The check for drift failed.".to_owned(),
        (0, false) => "No drift that an apply would undo.".to_owned(),
        _ => format!("Drift: {vanished} vanished, {undone} that an apply would undo."),
    };
    if plans.errored() && vanished + undone > 0 {
        line += " The check failed, so there may be more.";
    }
    if unchecked(plans) > 0 {
        put!(line, " {} could not be checked before an apply.", counted(unchecked(plans), "block"));
    }
    line
}

fn unchecked(plans: &Plans) -> usize {
    plans.all().map(|plan| plan.deferred.len()).sum()
}

pub fn drift_text(plans: &Plans, style: &Style) -> String {
    let (findings, mut out) = (findings(plans), StyledText::new(style));
    for group in findings.chunk_by(|a, b| a.status == b.status) {
        out.heading(BOLD, format_args!("{}:", group[0].status.title()));
        for finding in group {
            match finding.status {
                Status::Undone => {
                    out.push('\n');
                    if !finding.root.name.is_empty() {
                        put!(out, "  # in the root {}\n", inert(finding.root.name));
                    }
                    out.append(finding.diff(style).whole());
                }
                _ => put!(out, "{}\n", inert(format!("  {}  {}", finding.address(), finding.names()).trim_end())),
            }
        }
    }
    let is_quiet = !plans.errored() && findings.iter().all(|finding| finding.status == Status::Kept);
    out.heading(if is_quiet { GREEN.bold() } else { RED.bold() }, headline(plans, &findings));
    out.into_terminal_text(style)
}

pub fn drift_markdown(plans: &Plans, style: &Style) -> String {
    let (findings, style) = (findings(plans), &document_style(style));
    let mut top = format!("### {}\n", headline(plans, &findings));
    if let Some(place) = plans.single().and_then(|plan| whereabouts(plan, true)) {
        put!(top, "\n<p>In {place}.</p>\n");
    }
    let mut comment = Comment::new(top);
    let errors = comment.section("\n#### Errors\n".into(), None);
    for text in remarks(plans, style).into_iter().take_while(|text| text.whole().plain.starts_with("Error")) {
        comment.add(errors, (Status::Kept, false), "error", format!("\n{}", fenced(&text)));
    }
    for group in findings.chunk_by(|a, b| a.status == b.status) {
        let section = comment.section(format!("\n#### {}\n", group[0].status.title()), None);
        for finding in group {
            let mut line = format!("<code>{}</code>", html_line(&finding.address()));
            if !finding.paths.is_empty() {
                put!(line, " — <code>{}</code>", html_line(&finding.names()));
            }
            comment.add(section, (finding.status, false), "object", unfolded(&line));
            if finding.status != Status::Vanished {
                comment.detail((finding.status, true), move || folded(&line, &finding.diff(style)));
            }
        }
    }
    comment.finish(&format!("`{} drift` lists it all.", style.program))
}

/// It has names, and no values.
pub fn drift_json(out: &mut dyn Write, plans: &Plans) -> io::Result<()> {
    let findings = findings(plans);
    Json::document(out, |json, _| {
        json.key("format_version").string("1.0");
        json.key("drifted").bool(findings.iter().any(|finding| finding.status != Status::Kept));
        json.key("complete").bool(!plans.errored() && unchecked(plans) == 0);
        json.key("findings").list(&findings, |json, finding| {
            json.object(|json| {
                json.text_if_any("root", finding.root.name);
                json.key("address").display(&finding.drift.addr);
                json.key("status").string(match finding.status {
                    Status::Vanished => "vanished",
                    Status::Undone => "undone",
                    Status::Kept => "kept",
                });
                json.list_if_any("attributes", finding.attributes(), Json::display);
            });
        });
        Ok(())
    })
}
