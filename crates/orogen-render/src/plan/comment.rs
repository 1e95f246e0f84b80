//! Markdown that fits in one comment on a pull request.
//!
//! Users' text goes only into code fences and into blocks of HTML, where Markdown's own syntax means nothing.

use std::collections::BTreeMap;

use crate::style::{counted, put};
use crate::styled::{Passage, StyledText};

/// GitHub's limit, in characters. Counting bytes never passes it.
const LIMIT: usize = 65_536;
/// For saying what was left out.
const RESERVE: usize = 800;
/// After this many details that did not fit, no other is rendered to try.
const MAX_MISSES: usize = 50;

pub(super) type SectionId = usize;

/// What has the lowest rank is the last to be left out.
pub(super) struct Comment<'a, R> {
    top: String,
    /// Each heading, and the section around it. A heading is written only above something.
    sections: Vec<(String, Option<SectionId>)>,
    entries: Vec<Entry<'a, R>>,
}

struct Entry<'a, R> {
    section: SectionId,
    rank: R,
    /// What it is, for counting those that are left out.
    noun: &'static str,
    text: String,
    /// A longer text for the same place.
    details: Option<(R, Box<dyn FnOnce() -> String + 'a>)>,
}

impl<'a, R: Copy + Ord> Comment<'a, R> {
    pub fn new(top: String) -> Self {
        Self { top, sections: Vec::new(), entries: Vec::new() }
    }

    pub fn section(&mut self, heading: String, within: Option<SectionId>) -> SectionId {
        self.sections.push((heading, within));
        self.sections.len() - 1
    }

    pub fn add(&mut self, section: SectionId, rank: R, noun: &'static str, text: String) {
        self.entries.push(Entry { section, rank, noun, text, details: None });
    }

    /// Gives the last entry a longer text, for when there is room.
    pub fn detail(&mut self, rank: R, text: impl FnOnce() -> String + 'a) {
        if let Some(last) = self.entries.last_mut() {
            last.details = Some((rank, Box::new(text)));
        }
    }

    /// `advice` says where to find what was left out.
    pub fn finish(mut self, advice: &str) -> String {
        let mut wishes: Vec<(R, bool, usize)> = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            wishes.push((entry.rank, false, index));
            wishes.extend(entry.details.as_ref().map(|(rank, _)| (entry.rank.max(*rank), true, index)));
        }
        wishes.sort();
        let mut room = (LIMIT - RESERVE).saturating_sub(self.top.len());
        let (mut is_headed, mut is_in) = (vec![false; self.sections.len()], vec![false; self.entries.len()]);
        let (mut left_out, mut shortened) = (BTreeMap::<&str, usize>::new(), 0);
        for (_, is_details, index) in wishes {
            let entry = &mut self.entries[index];
            if !is_details {
                let unheaded = around(&self.sections, entry.section).filter(|&section| !is_headed[section]);
                let size = entry.text.len() + unheaded.map(|section| self.sections[section].0.len()).sum::<usize>();
                if size <= room && left_out.is_empty() {
                    (room, is_in[index]) = (room - size, true);
                    around(&self.sections, entry.section).for_each(|section| is_headed[section] = true);
                } else {
                    *left_out.entry(entry.noun).or_default() += 1;
                }
            } else if let (Some((_, render)), true) = (entry.details.take(), is_in[index]) {
                let longer = (shortened < MAX_MISSES && left_out.is_empty()).then(render);
                match longer.filter(|longer| longer.len() <= room + entry.text.len()) {
                    Some(longer) => (room, entry.text) = (room + entry.text.len() - longer.len(), longer),
                    None => shortened += 1,
                }
            }
        }
        let mut out = self.top + &omissions(&left_out, shortened, advice);
        for (entry, _) in self.entries.iter().zip(is_in).filter(|(_, is_in)| *is_in) {
            for section in around(&self.sections, entry.section).collect::<Vec<_>>().into_iter().rev() {
                if std::mem::take(&mut is_headed[section]) {
                    out += &self.sections[section].0;
                }
            }
            out += &entry.text;
        }
        out
    }
}

/// A section, and those around it.
fn around(sections: &[(String, Option<SectionId>)], section: SectionId) -> impl Iterator<Item = SectionId> {
    std::iter::successors(Some(section), |&section| sections[section].1)
}

fn omissions(left_out: &BTreeMap<&str, usize>, shortened: usize, advice: &str) -> String {
    let mut parts: Vec<_> = left_out.iter().map(|(noun, count)| counted(*count, noun).to_string()).collect();
    if shortened > 0 {
        parts.insert(0, format!("the details of {}", counted(shortened, "listed item")));
    }
    if parts.is_empty() {
        return String::new();
    }
    format!("\n> **To fit in a comment, this leaves out {}.** {advice}\n", parts.join(", "))
}

/// A line of HTML that unfolds to a diff.
pub(super) fn folded(line: &str, text: &StyledText) -> String {
    format!("\n<details><summary>{line}</summary>\n\n{}\n</details>\n", fenced(text))
}

/// The same line alone.
pub(super) fn unfolded(line: &str) -> String {
    format!("\n<div>{line}</div>\n")
}

/// A block of code that nothing inside can close.
pub(super) fn fenced(text: &StyledText) -> String {
    let longest = text.whole().plain.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let mut out = format!("{fence}diff\n");
    for line in text.lines() {
        diff_line(&mut out, line);
    }
    out + &fence + "\n"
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
