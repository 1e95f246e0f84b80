//! Outdated forms: strings that hold only an interpolation, quoted or bare type names, and unquoted labels.

use std::ops::Range;

use super::Piece;
use crate::lexer::Token;
use crate::lexer::TokenKind::*;
use crate::{Block, Body, Expr, ExprKind, quote};

/// The tokens of the file without the final one, with outdated forms replaced.
pub(super) fn modernize<'a>(source: &'a str, tokens: &[Token], root: &Body) -> Vec<Piece<'a>> {
    let tokens = tokens.split_last().map_or(tokens, |(_, before_end)| before_end);
    let mut rewriter = Rewriter { source, tokens, edits: Vec::new() };
    rewriter.body(root, Place::File);
    let mut edits = std::mem::take(&mut rewriter.edits);
    edits.sort_unstable_by_key(|(range, _)| range.start);

    let mut pieces = Vec::with_capacity(tokens.len());
    let mut copied = 0;
    for (range, replacement) in edits {
        pieces.extend(rewriter.pieces(&tokens[copied..range.start]));
        pieces.extend(replacement);
        copied = range.end;
    }
    pieces.extend(rewriter.pieces(&tokens[copied..]));
    pieces
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    File,
    Variable,
    Other,
}

struct Rewriter<'a, 't> {
    source: &'a str,
    tokens: &'t [Token],
    /// Ranges of tokens and what replaces them.
    edits: Vec<(Range<usize>, Vec<Piece<'a>>)>,
}

impl<'a> Rewriter<'a, '_> {
    fn pieces(&self, tokens: &[Token]) -> impl Iterator<Item = Piece<'a>> {
        tokens.iter().map(|token| Piece::new(token.kind, token.text(self.source)))
    }

    fn tokens_between(&self, start: u32, end: u32) -> Range<usize> {
        let index_of = |byte| self.tokens.partition_point(|token| token.start < byte);
        index_of(start)..index_of(end)
    }

    fn body(&mut self, body: &Body, place: Place) {
        let Some((attributes, blocks)) = body.as_native() else { return };
        for attribute in attributes {
            if place == Place::Variable && attribute.name == "type" {
                self.type_constraint(&attribute.expr);
            } else if matches!(attribute.expr.kind(), ExprKind::TemplateWrap(_)) {
                self.lone_interpolation(&attribute.expr);
            }
        }
        for block in blocks {
            self.labels(block);
            let declares_variable = place == Place::File && block.kind == "variable";
            self.body(&block.body, if declares_variable { Place::Variable } else { Place::Other });
        }
    }

    fn labels(&mut self, block: &Block) {
        let Some((_, first)) = block.labels.first() else { return };
        let labels = block.labels.iter().map(|(label, _)| Piece::new(Ident, quote(label))).collect();
        self.edits.push((self.tokens_between(first.start, block.header.end), labels));
    }

    fn type_constraint(&mut self, expr: &Expr) {
        let span = expr.span();
        let modern = match span.text() {
            "list" => "list(any)",
            "map" => "map(any)",
            "set" => "set(any)",
            "\"string\"" => "string",
            "\"list\"" => "list(string)",
            "\"map\"" => "map(string)",
            _ => return,
        };
        self.edits.push((self.tokens_between(span.start, span.end), vec![Piece::new(Ident, modern)]));
    }

    /// `"${inner}"` becomes `inner`, in parentheses if it spans lines.
    fn lone_interpolation(&mut self, expr: &Expr) {
        let range = self.tokens_between(expr.span().start, expr.span().end);
        let [Token { kind: OpenQuote, .. }, _, inner @ .., _, _] = &self.tokens[range.clone()] else { return };
        let mut inner = inner;
        while let [Token { kind: Newline, .. }, rest @ ..] | [rest @ .., Token { kind: Newline, .. }] = inner {
            inner = rest;
        }
        if holds_templated_heredoc(inner) || inner.iter().rev().take(1).any(|last| last.kind == CloseHeredoc) {
            return;
        }
        let spans_lines = inner.iter().any(|token| matches!(token.kind, Newline | LineComment));
        let mut pieces: Vec<_> = self.pieces(inner).collect();
        if spans_lines && !stands_on_lines(inner) {
            pieces.insert(0, Piece::new(OpenParen, "("));
            pieces.push(Piece::new(CloseParen, ")"));
        }
        self.edits.push((range, pieces));
    }
}

fn holds_templated_heredoc(tokens: &[Token]) -> bool {
    let mut quotes = 0;
    tokens.iter().any(|token| {
        quotes += i32::from(token.kind == OpenQuote) - i32::from(token.kind == CloseQuote);
        quotes == 0 && token.kind == CloseSequence
    })
}

/// Whether the tokens start and end with parentheses, and break lines only inside brackets.
fn stands_on_lines(tokens: &[Token]) -> bool {
    let mut depth = 0;
    matches!(tokens, [Token { kind: OpenParen, .. }, .., Token { kind: CloseParen, .. }])
        && tokens.iter().all(|token| {
            depth += token.kind.bracket_change();
            depth > 0 || !matches!(token.kind, Newline | LineComment)
        })
}
