//! Text with styled spans: the form that the terminal's text, the Markdown and the page are each written from.
//!
//! The ink is kept beside the text, so nothing that a user wrote can pass for a symbol or a colour.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::escape::push_quoted;
use crate::style::{Ink, PLAIN, Style, put};

pub(crate) struct StyledText {
    plain: String,
    /// In order, and without overlap.
    spans: Vec<Span>,
    /// Without colour no span is recorded, and this costs no more than a `String`.
    keeps_ink: bool,
}

struct Span {
    range: Range<usize>,
    ink: Ink,
}

/// The whole of a [`StyledText`], or one of its lines.
#[derive(Clone, Copy)]
pub(crate) struct Passage<'a> {
    pub plain: &'a str,
    /// Where it starts in the whole, which is what the spans count from.
    offset: usize,
    spans: &'a [Span],
}

impl StyledText {
    pub fn new(style: &Style) -> Self {
        Self { plain: String::new(), spans: Vec::new(), keeps_ink: style.color }
    }

    pub fn is_empty(&self) -> bool {
        self.plain.is_empty()
    }

    pub fn push(&mut self, c: char) {
        self.plain.push(c);
    }

    pub fn push_str(&mut self, text: &str) {
        self.plain.push_str(text);
    }

    pub fn push_spaces(&mut self, count: usize) {
        self.plain.extend(std::iter::repeat_n(' ', count));
    }

    pub fn push_quoted(&mut self, text: &str) {
        push_quoted(&mut self.plain, text);
    }

    /// Appends a span.
    pub fn paint(&mut self, ink: Ink, text: impl Display) {
        let start = self.plain.len();
        put!(self.plain, "{text}");
        if self.keeps_ink && !ink.is_plain() {
            self.spans.push(Span { range: start..self.plain.len(), ink });
        }
    }

    /// Appends a blank line, and a line that is one span.
    pub fn heading(&mut self, ink: Ink, text: impl Display) {
        self.push('\n');
        self.paint(ink, text);
        self.push('\n');
    }

    pub fn append(&mut self, passage: Passage<'_>) {
        for (ink, text) in passage.runs() {
            self.paint(ink, text);
        }
    }

    pub fn whole(&self) -> Passage<'_> {
        Passage { plain: &self.plain, offset: 0, spans: &self.spans }
    }

    /// Each line, with its line end.
    pub fn lines(&self) -> impl Iterator<Item = Passage<'_>> {
        let (mut offset, mut remaining) = (0, &self.spans[..]);
        self.plain.split_inclusive('\n').map(move |plain| {
            let end = offset + plain.len();
            let count = remaining.iter().take_while(|span| span.range.start < end).count();
            let line = Passage { plain, offset, spans: &remaining[..count] };
            // A span that goes on in the next line belongs to both.
            let finished = line.spans.iter().take_while(|span| span.range.end <= end).count();
            (offset, remaining) = (end, &remaining[finished..]);
            line
        })
    }

    pub fn into_terminal_text(self, style: &Style) -> String {
        if self.spans.is_empty() {
            return self.plain;
        }
        let mut out = String::with_capacity(self.plain.len());
        for (ink, text) in self.whole().runs() {
            put!(out, "{}", style.paint(ink, text));
        }
        out
    }
}

impl fmt::Write for StyledText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl<'a> Passage<'a> {
    /// The spans and the plain text between them, in order.
    pub fn runs(self) -> impl Iterator<Item = (Ink, &'a str)> {
        let position = move |in_whole: usize| in_whole.saturating_sub(self.offset).min(self.plain.len());
        let (mut done, mut spans) = (0, self.spans.iter().peekable());
        std::iter::from_fn(move || {
            let start = done;
            let (ink, end) = match spans.peek().copied() {
                Some(span) if position(span.range.start) > start => (PLAIN, position(span.range.start)),
                Some(span) => {
                    spans.next();
                    (span.ink, position(span.range.end))
                }
                None if start < self.plain.len() => (PLAIN, self.plain.len()),
                None => return None,
            };
            done = end;
            Some((ink, &self.plain[start..end]))
        })
    }

    pub fn has_span_starting_at(self, position: usize) -> bool {
        self.spans.iter().any(|span| span.range.start == self.offset + position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::style::{BOLD, RED};

    fn sample(style: &Style) -> StyledText {
        let mut text = StyledText::new(style);
        text.push_str("a ");
        text.paint(RED, "b\nc");
        text.paint(BOLD, 'd');
        text.push_str("\ne");
        text
    }

    #[test]
    fn a_span_is_split_between_its_lines() {
        let text = sample(&Style { color: true, ..Style::default() });
        let lines: Vec<Vec<_>> = text.lines().map(|line| line.runs().collect()).collect();
        let second = vec![(RED, "c"), (BOLD, "d"), (PLAIN, "\n")];
        assert_eq!(lines, [vec![(PLAIN, "a "), (RED, "b\n")], second, vec![(PLAIN, "e")]]);
    }

    #[test]
    fn the_terminal_gets_codes_only_with_colour() {
        let shown = |style: Style| sample(&style).into_terminal_text(&style);
        assert_eq!(shown(Style::default()), "a b\ncd\ne");
        assert_eq!(shown(Style { color: true, ..Style::default() }), "a \x1b[31mb\nc\x1b[0m\x1b[1md\x1b[0m\ne");
    }
}
