//! The plan as Markdown for a pull request: its causes, its warnings, and a folded diff for each change.

use std::cell::RefCell;
use std::collections::BTreeMap;

use orogen_addr::Dialect;
use orogen_plan::{Change, Plans, RootPlan};

use super::change::{ChangeWriter, subject};
use super::comment::{Comment, SectionId, fenced, folded, unfolded};
use super::html::{html, html_line};
use super::overview::{
    Impact, NOT_PLANNED, appendices, by_module, document_style, headline, root_verdict, whereabouts,
};
use super::pending::{self, PENDING_TITLE};
use super::remarks::remarks;
use super::summary::note;
use crate::RootCauses;
use crate::style::{Style, counted};
use crate::styled::StyledText;

/// So many causes are listed, and so many warnings come before all else.
const FIRST_FEW: usize = 10;
/// So many changes of each kind are listed before any gets its diff.
const SAMPLE: usize = 50;

/// What is kept longest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Opening,
    /// The line of a change that loses an object.
    Loss(Impact),
    Alert,
    Sample,
    /// A change's line, and then its diff.
    Change(Impact, bool),
    Quiet,
}

/// The short form has no diffs.
pub fn plan_markdown<'a>(plans: impl Into<Plans<'a>>, style: &Style, is_short: bool) -> String {
    let (plans, style) = (plans.into(), &document_style(style));
    let writers: Vec<_> = plans.all().map(|plan| RefCell::new(ChangeWriter::new(plan, style))).collect();
    let mut top = format!("### {}\n", headline(&plans, Dialect::OpenTofu));
    if let Some(place) = plans.single().and_then(|plan| whereabouts(plan, true)) {
        top += &format!("\n<p>In {place}.</p>\n");
    }
    let mut writer = Writer { comment: Comment::new(top), is_short, listed: BTreeMap::new(), style };
    writer.causes(&plans);
    writer.warnings(&plans);
    for (root, changes) in plans.roots.iter().zip(&writers) {
        writer.root(root, changes);
    }
    for name in &plans.unplanned {
        let section = writer.comment.section(root_heading(name, "", NOT_PLANNED), None);
        writer.comment.add(section, Rank::Alert, "unplanned root", String::new());
    }
    writer.comment.finish(&format!("`{} show` has the whole plan.", style.program))
}

struct Writer<'a> {
    comment: Comment<'a, Rank>,
    is_short: bool,
    listed: BTreeMap<Impact, usize>,
    style: &'a Style,
}

fn root_heading(name: &str, place: &str, verdict: &str) -> String {
    format!("\n<h3><code>{}</code>{place}: {verdict}</h3>\n", html_line(name))
}

impl<'a> Writer<'a> {
    fn causes(&mut self, plans: &Plans) {
        let (causes, section) = (RootCauses::of(plans), self.comment.section("\n#### Why\n".into(), None));
        let item =
            |(cause, effects): (String, String)| format!("<li><code>{}</code> {effects}</li>\n", html_line(&cause));
        let mut items: String = causes.lines().take(FIRST_FEW).map(item).collect();
        if causes.lines().len() > FIRST_FEW {
            items += &format!("<li>and {}</li>\n", counted(causes.lines().len() - FIRST_FEW, "other cause"));
        }
        if !items.is_empty() {
            self.comment.add(section, Rank::Opening, "list of causes", String::new());
            self.comment.detail(Rank::Opening, move || format!("\n<ul>\n{items}</ul>\n"));
        }
    }

    fn warnings(&mut self, plans: &Plans) {
        let title = if plans.errored() { "Errors and warnings" } else { "Warnings" };
        let section = self.comment.section(format!("\n#### {title}\n"), None);
        for (index, text) in remarks(plans, self.style).into_iter().enumerate() {
            let first_line: String = text.whole().plain.chars().take_while(|&c| c != '\n').take(200).collect();
            let rank = if index < FIRST_FEW { Rank::Opening } else { Rank::Alert };
            self.comment.add(section, rank, "warning", unfolded(&format!("<code>{}</code>", html(&first_line))));
            let is_brief = text.whole().plain.len() < 1000;
            self.comment.detail(if is_brief { rank } else { Rank::Alert }, move || format!("\n{}", fenced(&text)));
        }
    }

    fn root<'w: 'a>(&mut self, root: &RootPlan<'a>, writer: &'a RefCell<ChangeWriter<'w>>) {
        let (plan, mut within) = (root.plan, None);
        if !root.name.is_empty() {
            let place = whereabouts(plan, false).map(|place| format!(" in {place}")).unwrap_or_default();
            let section = self.comment.section(root_heading(root.name, &place, &root_verdict(plan)), None);
            let (rank, noun) = if plan.errored { (Rank::Alert, "failed root") } else { (Rank::Quiet, "other root") };
            if plan.errored || !plan.changes.iter().any(Change::is_shown) {
                self.comment.add(section, rank, noun, String::new());
            }
            within = Some(section);
        }
        if let Some(text) = pending::section(plan, self.style) {
            self.appendix(PENDING_TITLE, text, within, Rank::Alert);
        }
        for (module, changes) in by_module(plan) {
            let section = self.comment.section(format!("\n<h4><code>{}</code></h4>\n", html(&module)), within);
            changes.into_iter().for_each(|change| self.change(section, change, writer));
        }
        for (title, text) in appendices(plan, self.style) {
            // Actions, and what the plan leaves out, have no line of their own.
            if matches!(title, "Actions" | "Left out") {
                self.appendix(title, text, within, Rank::Alert);
            } else if !self.is_short {
                self.appendix(title, text, within, Rank::Change(Impact::Update, true));
            }
        }
    }

    fn appendix(&mut self, title: &str, text: StyledText, within: Option<SectionId>, rank: Rank) {
        let section = self.comment.section(format!("\n#### {title}\n"), within);
        self.comment.add(section, rank.min(Rank::Sample), "section", "\nToo long to show here.\n".into());
        self.comment.detail(rank, move || format!("\n{}", fenced(&text)));
    }

    fn change<'w: 'a>(&mut self, section: SectionId, change: &'a Change, writer: &'a RefCell<ChangeWriter<'w>>) {
        let impact = Impact::of(change);
        let verb = if change.action.deletes() { format!("<b>{}</b>", impact.name()) } else { impact.name().into() };
        let mut line = format!("{verb} <code>{}</code>", html(&subject(change).to_string()));
        let note = note(change, &writer.borrow());
        if !note.is_empty() {
            line += &format!(" — <code>{}</code>", html_line(&note));
        }
        let earlier = self.listed.entry(impact).or_default();
        let rank = match impact {
            Impact::Destroy | Impact::Replace | Impact::Forget => Rank::Loss(impact),
            _ if *earlier < SAMPLE => Rank::Sample,
            _ => Rank::Change(impact, false),
        };
        *earlier += 1;
        self.comment.add(section, rank, impact.noun(), unfolded(&line));
        if !self.is_short {
            self.comment.detail(Rank::Change(impact, true), move || {
                let mut writer = writer.borrow_mut();
                let mut text = StyledText::new(writer.style);
                writer.change(&mut text, change);
                folded(&line, &text)
            });
        }
    }
}
