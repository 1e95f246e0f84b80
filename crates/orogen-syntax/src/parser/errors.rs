//! Syntax errors. They describe tokens and never quote them, since a variables file may hold secrets.

use std::sync::Arc;

use super::Parser;
use crate::lexer::{Token, TokenKind};
use crate::{Diagnostic, MAX_CHAIN, MAX_FILE_BYTES, MAX_NESTING, SourceFile, Span};

impl Parser<'_> {
    pub(super) fn error(&self, token: Token, summary: &str, detail: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(summary, detail).at(&self.token_span(token)))
    }

    /// An error at the next token, which is not what the grammar expects.
    pub(super) fn unexpected(&self, summary: &str, expected: &str) -> Box<Diagnostic> {
        let token = self.peek();
        let found = match token.kind {
            TokenKind::Invalid => return self.invalid_character(token),
            TokenKind::Ident => "a name".into(),
            TokenKind::Number => "a number".into(),
            TokenKind::Newline => "the end of the line".into(),
            TokenKind::End => "the end of the input".into(),
            TokenKind::OpenHeredoc => "a heredoc".into(),
            TokenKind::OpenQuote | TokenKind::QuotedText | TokenKind::RawText => "a string".into(),
            TokenKind::CloseQuote | TokenKind::CloseHeredoc | TokenKind::MissingQuote => "the end of the string".into(),
            _ => format!("`{}`", token.text(self.source)),
        };
        self.error(token, summary, format!("Expected {expected}, but found {found}."))
    }

    /// Like [`Self::unexpected`], but if the input ends here the bracket that is still open takes the blame.
    pub(super) fn unexpected_within(&self, open: Token, summary: &str, expected: &str) -> Box<Diagnostic> {
        if self.at(TokenKind::End) {
            self.unclosed(open, "Unclosed bracket")
        } else {
            self.unexpected(summary, expected)
        }
    }

    pub(super) fn unclosed(&self, open: Token, summary: &str) -> Box<Diagnostic> {
        let detail = format!("This `{}` is never closed, or one after it is not.", open.text(self.source));
        self.error(open, summary, detail)
    }

    fn invalid_character(&self, token: Token) -> Box<Diagnostic> {
        let detail = match token.text(self.source) {
            comment if comment.starts_with("/*") => {
                let opening = Token { end: token.start + 2, ..token };
                return self.error(opening, "Unterminated comment", "This comment has no closing `*/`.");
            }
            "'" | "`" => "Strings are written in double quotes (\"), or as a heredoc (<<EOT) for several lines.",
            "“" | "”" | "‘" | "’" => {
                "This is a typographic quote. Strings are written in straight double quotes (\")."
            }
            ";" => "Arguments are separated by line breaks, and the items of a collection by commas.",
            "&" | "|" | "^" | "~" => "There are no bitwise operators. The logical ones are `&&`, `||` and `!`.",
            "$" => "`${...}` is only valid inside a string. Outside one, write the expression alone.",
            "\r" => "A carriage return is only valid before a line feed. Save the file with LF or CRLF line endings.",
            "\0" => "This is a zero byte. If the file is UTF-16 without a byte order mark, save it as UTF-8.",
            blank if blank.starts_with(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')) => {
                "This invisible character is not a plain space. Delete it, or replace it with one."
            }
            _ => "This character is only valid inside a string or a comment.",
        };
        self.error(token, "Invalid character", detail)
    }
}

pub(crate) fn check_size(file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
    if file.text.len() <= MAX_FILE_BYTES {
        return Ok(());
    }
    Err(Diagnostic::error("File too large", format!("{} {}.", file.name, crate::DecodeError::TooLarge)))
}

pub(crate) fn too_deep(span: &Span) -> Diagnostic {
    let detail = format!("Blocks, brackets and templates can be nested at most {MAX_NESTING} levels deep.");
    Diagnostic::error("Nesting too deep", detail).at(span)
}

pub(super) fn too_long(span: &Span) -> Diagnostic {
    let detail = format!(
        "An expression can chain at most {MAX_CHAIN} operators, conditionals and indexes. Split it into local values."
    );
    Diagnostic::error("Expression too long", detail).at(span)
}
