//! Whether two neighbouring tokens have a space between them.

use super::Piece;
use crate::lexer::TokenKind::{self, *};

/// Sets the space before each piece but the first.
pub(super) fn space_out(pieces: &mut [Piece<'_>]) {
    let mut before = None;
    for at in 1..pieces.len() {
        let (left, right) = (&pieces[at - 1], pieces[at].kind);
        let spaced = spaced(before, left, right);
        before = Some(left.kind);
        pieces[at].spaces_before = usize::from(spaced);
    }
}

/// The first rule that fits decides.
fn spaced(before: Option<TokenKind>, left: &Piece<'_>, right: TokenKind) -> bool {
    match (left.kind, right) {
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Ident, OpenParen | DoubleColon) | (DoubleColon, Ident) => false,
        (Comma, _) => true,
        (OpenQuote | OpenHeredoc | QuotedText | RawText, _) => false,
        (_, CloseQuote | CloseHeredoc | QuotedText | RawText) => false,
        (Ident, _) if before == Some(Ident) && left.text == "in" => true,
        (Ident | Number | CloseBrace | CloseBracket | CloseParen | CloseSequence, OpenBracket) => false,
        (Bang, _) => false,
        (Minus, _) => before.is_some_and(|kind| !precedes_negation(kind)),
        (OpenBrace, CloseBrace) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (CloseSequence, OpenInterpolation | OpenDirective) => false,
        (left, right) => left.bracket_change() <= 0 && right.bracket_change() >= 0,
    }
}

fn precedes_negation(kind: TokenKind) -> bool {
    matches!(kind, OpenParen | OpenBrace | OpenBracket | Assign | Colon | Comma | Question)
        || matches!(kind, Plus | Minus | Star | Slash | Percent | And | Or | Bang)
        || matches!(kind, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
}
