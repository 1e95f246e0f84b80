//! Diagnostics as text, in the layout that wrappers and log parsers know.

use foldhash::HashMap;
use orogen_syntax::{Diagnostic, Span};

use super::snippet::{Outlines, Snippet};
use crate::escape::inert;
use crate::style::{BOLD, DIM, Ink, RED, Style, UNDERLINE, YELLOW, put};

/// How many lines of a long span are shown.
const MAX_LINES: usize = 6;

/// How repeated diagnostics are shortened.
#[derive(Debug, Clone, Copy)]
pub struct Grouping {
    /// Lists only the warnings' summaries, unless there are errors too.
    pub compact_warnings: bool,
    /// Shows one of the located warnings that share a summary, and counts the others.
    pub consolidate_warnings: bool,
    pub consolidate_errors: bool,
}

impl Default for Grouping {
    fn default() -> Self {
        Self { compact_warnings: false, consolidate_warnings: true, consolidate_errors: false }
    }
}

/// The text for standard output and the text for standard error.
#[derive(Debug, Default)]
pub struct DiagnosticsText {
    pub warnings: String,
    pub errors: String,
}

pub fn diagnostics_text(diagnostics: &[Diagnostic], style: &Style, grouping: Grouping) -> DiagnosticsText {
    let groups = consolidate(diagnostics, grouping);
    let mut text = DiagnosticsText::default();
    if grouping.compact_warnings && !groups.is_empty() && !diagnostics.iter().any(Diagnostic::is_error) {
        compact(&mut text.warnings, &groups, style);
        return text;
    }
    let mut outlines = Outlines::default();
    for (diagnostic, others) in groups {
        let (out, ink) = if diagnostic.is_error() { (&mut text.errors, RED) } else { (&mut text.warnings, YELLOW) };
        frame(out, &body(diagnostic, others, ink, style, &mut outlines), ink, style);
    }
    text
}

/// The diagnostics to show, each with the number of others that it stands for.
fn consolidate(diagnostics: &[Diagnostic], grouping: Grouping) -> Vec<(&Diagnostic, usize)> {
    let mut groups: Vec<(&Diagnostic, usize)> = Vec::new();
    let mut first_with_summary = HashMap::default();
    for diagnostic in diagnostics {
        let merges = if diagnostic.is_error() { grouping.consolidate_errors } else { grouping.consolidate_warnings };
        let mut first = groups.len();
        if merges && (diagnostic.span.is_some() || diagnostic.root.is_some()) {
            // With no place, only the very same warning in another root is a repeat.
            let detail = diagnostic.span.is_none().then_some(&diagnostic.detail);
            first = *first_with_summary.entry((diagnostic.is_error(), &diagnostic.summary, detail)).or_insert(first);
        }
        match groups.get_mut(first) {
            Some((_, others)) => *others += 1,
            None => groups.push((diagnostic, 0)),
        }
    }
    groups
}

fn compact(out: &mut String, groups: &[(&Diagnostic, usize)], style: &Style) {
    put!(out, "\n{}\n\n", style.paint(YELLOW.bold(), "Warnings:"));
    for (warning, others) in groups {
        put!(out, "- {}\n", inert(&warning.summary));
        if let Some(root) = &warning.root {
            put!(out, "  in the root {}\n", inert(root));
        }
        if let Some(span) = &warning.span {
            let more = if *others > 0 { format!(" (and {others} more)") } else { String::new() };
            put!(out, "  on {} line {}{more}\n", inert(&span.file.name), span.line());
        }
    }
    style.paragraph(out, "Leave out -compact-warnings to see these in full.");
}

fn frame(out: &mut String, body: &str, ink: Ink, style: &Style) {
    if !style.color {
        return put!(out, "\n{body}");
    }
    put!(out, "{}\n", style.paint(ink, '╷'));
    body.lines().for_each(|line| put!(out, "{} {line}\n", style.paint(ink, '│')));
    put!(out, "{}\n", style.paint(ink, '╵'));
}

fn body(diagnostic: &Diagnostic, others: usize, ink: Ink, style: &Style, outlines: &mut Outlines) -> String {
    let (label, noun) = if diagnostic.is_error() { ("Error: ", "error") } else { ("Warning: ", "warning") };
    let mut out = format!("{}{}\n", style.paint(ink.bold(), label), style.paint(BOLD, inert(&diagnostic.summary)));
    let is_placed = diagnostic.address.is_some() || diagnostic.span.is_some();
    if is_placed || diagnostic.root.is_some() || !diagnostic.values.is_empty() {
        out.push('\n');
    }
    if let Some(root) = &diagnostic.root {
        put!(out, "  in the root {}{}\n", inert(root), if is_placed { "," } else { "" });
    }
    if let Some(address) = &diagnostic.address {
        put!(out, "  with {}{}\n", inert(address), if diagnostic.span.is_some() { "," } else { "" });
    }
    if let Some(span) = &diagnostic.span {
        put!(out, "  on {} line {}", inert(&span.file.name), span.line());
        if diagnostic.hide_source {
            out.push_str(":\n  (the source is not shown, since it may hold a secret)\n");
        } else {
            if let Some(block) = outlines.enclosing_block(span) {
                put!(out, ", in {block}");
            }
            out.push_str(":\n");
            source(&mut out, span, style);
        }
    }
    if !diagnostic.values.is_empty() {
        put!(out, "    {}\n", style.paint(DIM, "├────────────────"));
    }
    for (name, statement) in &diagnostic.values {
        put!(out, "    {} {} {}\n", style.paint(DIM, '│'), style.paint(BOLD, inert(name)), inert(statement));
    }
    for (span, note) in &diagnostic.related {
        put!(out, "\n  see {} line {}: {}\n", inert(&span.file.name), span.line(), inert(note));
        if !diagnostic.hide_source {
            source(&mut out, span, style);
        }
    }
    if !diagnostic.detail.is_empty() {
        style.paragraph(&mut out, &inert(&diagnostic.detail).to_string());
    }
    match others {
        0 => {}
        1 => put!(out, "\n(and one more similar {noun} elsewhere)\n"),
        _ => put!(out, "\n(and {others} more similar {noun}s elsewhere)\n"),
    }
    out
}

/// The numbered lines of a span, which is underlined: by the terminal with colour, by carets without.
fn source(out: &mut String, span: &Span, style: &Style) {
    let Some(Snippet { code, first_line, highlight }) = Snippet::of(span) else { return };
    let mut offset = 0;
    for (index, whole) in code.split('\n').enumerate() {
        if index == MAX_LINES {
            return out.push_str("      ...\n");
        }
        let line = whole.trim_end_matches('\r');
        let [start, end] = [highlight.start, highlight.end].map(|at| at.saturating_sub(offset).min(line.len()));
        let start = if index == 0 { start } else { (line.len() - line.trim_start().len()).min(end) };
        offset += whole.len() + 1;
        let [lead, marked, rest] =
            [&line[..start], &line[start..end], &line[end..]].map(|part| inert(part).to_string());
        let gutter = format!("{:4}: ", first_line + index);
        put!(out, "{gutter}{lead}{}{rest}\n", style.paint(UNDERLINE, &marked));
        if (index == 0 && marked.is_empty()) || (!style.color && !marked.is_empty()) {
            out.extend(gutter.chars().chain(lead.chars()).map(|c| if c == '\t' { c } else { ' ' }));
            put!(out, "{}\n", "^".repeat(marked.chars().count().max(1)));
        }
    }
}
