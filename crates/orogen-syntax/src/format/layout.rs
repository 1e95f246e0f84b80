//! Indentation, and the alignment of equals signs and trailing comments on neighbouring lines.

use unicode_segmentation::UnicodeSegmentation;

use super::Piece;
use super::spacing::space_out;
use crate::lexer::TokenKind::*;

const INDENT: usize = 2;

/// A line's pieces, and where its two aligned columns start.
struct Line<'l, 'a> {
    pieces: &'l mut [Piece<'a>],
    /// The first `=`, unless its value leaves a bracket open.
    assignment: Option<usize>,
    comment: Option<usize>,
}

pub(super) fn arrange(pieces: &mut [Piece<'_>]) {
    let mut lines: Vec<Line> =
        pieces.split_inclusive_mut(|piece| matches!(piece.kind, Newline | LineComment)).map(Line::new).collect();
    indent(&mut lines);
    align(&mut lines, |line| line.assignment);
    align(&mut lines, |line| line.comment);
}

impl<'l, 'a> Line<'l, 'a> {
    fn new(pieces: &'l mut [Piece<'a>]) -> Self {
        space_out(pieces);
        let comment = match pieces {
            [_, .., last] if matches!(last.kind, LineComment | BlockComment) => Some(pieces.len() - 1),
            _ => None,
        };
        let first_equals = pieces.iter().position(|piece| piece.kind == Assign);
        let assignment = first_equals.filter(|&at| at > 0 && brackets(&pieces[at..]) == 0);
        Self { pieces, assignment, comment }
    }

    fn width_before(&self, column: usize) -> usize {
        self.pieces[..column].iter().map(|piece| piece.spaces_before + width(&piece.text)).sum()
    }
}

/// How many more brackets the pieces open than they close.
fn brackets(pieces: &[Piece<'_>]) -> i32 {
    pieces.iter().map(|piece| piece.kind.bracket_change()).sum()
}

fn brackets_before_heredoc(pieces: &[Piece<'_>]) -> i32 {
    let heredoc = pieces.iter().position(|piece| piece.kind == OpenHeredoc);
    brackets(&pieces[..heredoc.unwrap_or(pieces.len())])
}

fn width(text: &str) -> usize {
    if text.bytes().all(|b| b.is_ascii() && b != b'\r') { text.len() } else { text.graphemes(true).count() }
}

/// A line that opens brackets adds one level however many it opens, and the level lasts until all are closed.
fn indent(lines: &mut [Line]) {
    let mut levels: Vec<i32> = Vec::new();
    for line in lines {
        let change = brackets_before_heredoc(line.pieces);
        let mut closed = -change;
        while let Some(open) = levels.pop_if(|_| closed > 0) {
            if open > closed {
                levels.push(open - closed);
            }
            closed -= open;
        }
        if let Some(first) = line.pieces.first_mut().filter(|first| first.kind != Newline) {
            first.spaces_before = INDENT * levels.len();
        }
        if change > 0 {
            levels.push(change);
        }
    }
}

/// Lines up a column over each run of lines that all have it.
fn align(lines: &mut [Line], column: impl Fn(&Line) -> Option<usize>) {
    for run in lines.chunk_by_mut(|a, b| column(a).is_some() && column(b).is_some()) {
        let widest = run.iter().filter_map(|line| Some(line.width_before(column(line)?))).max().unwrap_or(0);
        for line in run {
            if let Some(at) = column(line) {
                line.pieces[at].spaces_before = widest - line.width_before(at) + 1;
            }
        }
    }
}
