//! The chains of causes that `why` prints, from a change back to what set it off.

use std::io::{self, Write};

use foldhash::HashSet;
use orogen_config::Config;
use orogen_plan::{Action, Change, Plans};

use super::Subject;
use super::steps::{Item, Step, Steps};
use super::subject::overlaps;
use crate::escape::inert;
use crate::json::{Json, edit_name};
use crate::style::{BOLD, DIM, Style, put};

/// Deeper branches are not indented further, so the text stays linear in the size of the plan.
const MAX_INDENT: usize = 16;

pub(super) const CANDIDATE_NOTE: &str = "(?) marks a possible root, the likeliest first. The state has no fingerprint of \
    it, so it only may have changed, or an expression on the way to it was edited.";

/// Why a plan changes the instances at an address, or an output.
pub struct Explanation {
    address: String,
    /// Each after its parent.
    lines: Vec<Line>,
}

struct Line {
    step: Step,
    parent: Option<usize>,
    depth: usize,
    has_siblings: bool,
}

impl Explanation {
    /// For a subject in the root at `position`. `configs` has the configuration of each root.
    pub fn new(plans: &Plans, configs: &[&Config], position: usize, subject: &Subject) -> Self {
        let (steps, root) = (Steps { plans, configs }, &plans.roots[position]);
        let (mut starts, mut deferred) = (Vec::new(), Vec::new());
        if let Subject::Objects(pattern) = subject {
            let is_named =
                |change: &Change| [&change.addr].into_iter().chain(&change.moved_from).any(|it| pattern.matches(it));
            let changes = root.plan.changes.iter().filter(|change| change.action != Action::NoOp && is_named(change));
            starts.extend(changes.map(|change| Item::Change(position, change)));
            deferred.extend(root.plan.deferred.iter().filter(|deferred| overlaps(pattern, &deferred.addr)));
        } else if let Subject::Output(name) = subject {
            let outputs =
                root.plan.outputs.iter().filter(|output| output.name == *name && output.action != Action::NoOp);
            starts.extend(outputs.map(|output| Item::Output(position, output)));
        }
        let mut lines = unfold(&steps, starts);
        for block in deferred {
            let step = Step::new(
                "deferred",
                root.qualify(&block.addr),
                format!("is deferred: {}", block.reason),
                &block.place,
            );
            lines.push(Line { step, parent: None, depth: 0, has_siblings: false });
        }
        Self { address: root.qualify(subject), lines }
    }

    pub fn text(&self, style: &Style) -> String {
        if self.lines.is_empty() {
            return format!("The plan has no change for {}.\n", self.address);
        }
        let mut out = String::new();
        for (index, Line { step, parent, depth, has_siblings }) in self.lines.iter().enumerate() {
            let gap = if parent.is_none() && index > 0 { "\n" } else { "" };
            let bullet = if *has_siblings { "- " } else { "" };
            let is_source =
                parent.is_some() && matches!(step.kind, "value" | "input" | "change" | "refreshed" | "output");
            let lead = if is_source { "from " } else { "" };
            put!(out, "{gap}{}{bullet}{lead}", "  ".repeat(MAX_INDENT.min(*depth)));
            put!(out, "{}", style.paint(BOLD, inert(&step.subject)));
            let space = if step.remark.is_empty() || step.remark.starts_with([',', ':']) { "" } else { " " };
            put!(out, "{space}{}{}", inert(&step.remark), if step.is_candidate { " (?)" } else { "" });
            if let Some(place) = &step.place {
                put!(out, "  {}", style.paint(DIM, inert(&place.to_string())));
            }
            out.push('\n');
        }
        if self.lines.iter().any(|line| line.step.is_candidate) {
            style.paragraph(&mut out, CANDIDATE_NOTE);
        }
        out
    }

    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        Json::document(out, |json, _| {
            json.key("format_version").string("1.0");
            json.key("address").string(&self.address);
            json.key("steps").list(&self.lines, |json, Line { step, parent, .. }| {
                json.object(|json| {
                    parent.iter().for_each(|parent| json.key("parent").raw(parent));
                    json.key("kind").string(step.kind);
                    json.key("subject").string(&step.subject);
                    json.text_if_any("remark", step.remark.trim_start_matches([',', ':', ' ']));
                    json.flag("candidate", step.is_candidate);
                    json.text_if_any("edit", step.edit.map(edit_name));
                    json.place(step.place.as_ref());
                });
            });
            Ok(())
        })
    }
}

/// What has been explained once is not explained again.
fn unfold<'a>(steps: &Steps<'a>, starts: Vec<Item<'a>>) -> Vec<Line> {
    let mut stack: Vec<_> = starts.into_iter().rev().map(|item| (item, None::<usize>, false)).collect();
    let (mut lines, mut seen) = (Vec::<Line>::new(), HashSet::default());
    while let Some((item, parent, has_siblings)) = stack.pop() {
        let Some((mut step, mut next)) = steps.describe(item) else { continue };
        if !seen.insert(item.id()) && !next.is_empty() {
            step.remark.push_str(", as above");
            next.clear();
        }
        let below = |parent: &Line| parent.depth + usize::from(parent.has_siblings || parent.parent.is_none());
        let depth = parent.map_or(0, |parent| below(&lines[parent]));
        stack.extend(next.iter().rev().map(|&item| (item, Some(lines.len()), next.len() > 1)));
        lines.push(Line { step, parent, depth, has_siblings });
    }
    lines
}
