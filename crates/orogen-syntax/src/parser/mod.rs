//! The native syntax: a recursive-descent parser that stops an item at its first error and resumes at the next item.

mod collections;
mod errors;
mod expression;
mod structure;
mod template;
mod text;
mod traversal;

use std::sync::Arc;

use orogen_value::Str;

pub(crate) use self::errors::{check_size, too_deep};
use crate::lexer::{Mode, Token, TokenKind, tokenize};
use crate::{Body, Diagnostic, Diagnostics, Expr, ExprKind, MAX_CHAIN, MAX_NESTING, SourceFile, Span, Traversal};

/// Parses a configuration or variables file. After errors the body holds the items that could be read.
pub fn parse_file(file: &Arc<SourceFile>) -> (Body, Diagnostics) {
    let (body, _, diagnostics) = parse_file_with_tokens(file);
    (body, diagnostics)
}

pub(crate) fn parse_file_with_tokens(file: &Arc<SourceFile>) -> (Body, Vec<Token>, Diagnostics) {
    let span = Span::whole(file);
    if let Err(error) = check_size(file) {
        return (Body::empty(span), Vec::new(), error.into());
    }
    let mut parser = Parser::new(&file.text, &span, 0, Mode::Code);
    let body = parser.file();
    (body, parser.tokens, parser.diagnostics)
}

/// Parses a text that is one expression, on any number of lines.
pub fn parse_expression(file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    check_size(file)?;
    Parser::new(&file.text, &Span::whole(file), 0, Mode::Code).whole(Parser::expression)
}

/// Parses a text that is one template, as `templatefile` reads.
pub fn parse_template(file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    check_size(file)?;
    Parser::new(&file.text, &Span::whole(file), 0, Mode::Template).whole(Parser::bare_template)
}

/// Parses a text that is one name with attributes and literal keys, such as a resource address.
pub fn parse_traversal(file: &Arc<SourceFile>) -> Result<Traversal, Diagnostics> {
    check_size(file)?;
    Parser::new(&file.text, &Span::whole(file), 0, Mode::Code).whole(Parser::static_traversal)
}

/// The content of a JSON string starts after its quote. Escapes make positions after them approximate.
const JSON_QUOTE: u32 = 1;

pub(crate) fn embedded_template(text: &str, string: &Span) -> Result<Expr, Diagnostics> {
    Parser::new(text, string, JSON_QUOTE, Mode::Template).whole(Parser::bare_template)
}

pub(crate) fn embedded_expression(text: &str, string: &Span) -> Result<Expr, Diagnostics> {
    Parser::new(text, string, JSON_QUOTE, Mode::Code).whole(Parser::expression)
}

pub(crate) fn embedded_traversal(text: &str, string: &Span) -> Result<Traversal, Diagnostics> {
    Parser::new(text, string, JSON_QUOTE, Mode::Code).whole(Parser::static_traversal)
}

/// The error is boxed to keep the frames of deep recursion small.
type Parsed<T> = Result<T, Box<Diagnostic>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Newlines {
    Significant,
    Ignored,
}

struct Parser<'a> {
    source: &'a str,
    file: &'a Arc<SourceFile>,
    /// Where `source` starts in `file`.
    offset: u32,
    tokens: Vec<Token>,
    next: usize,
    /// The end of the last token taken.
    taken_to: u32,
    newlines: Newlines,
    nesting: usize,
    diagnostics: Diagnostics,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, within: &'a Span, skip: u32, mode: Mode<'a>) -> Self {
        Self {
            source,
            file: &within.file,
            offset: within.start + skip,
            tokens: tokenize(source, mode),
            next: 0,
            taken_to: 0,
            newlines: Newlines::Significant,
            nesting: 0,
            diagnostics: Diagnostics::new(),
        }
    }

    fn whole<T>(mut self, parse: fn(&mut Self) -> Parsed<T>) -> Result<T, Diagnostics> {
        self.newlines = Newlines::Ignored;
        let result = parse(&mut self).and_then(|parsed| {
            self.expect(TokenKind::End, "Extra characters after expression", "the end of the expression")?;
            Ok(parsed)
        });
        result.map_err(|error| (*error).into())
    }

    /// The next token that matters, and its index. A line comment stands for the line ending in it.
    fn lookahead(&self) -> (Token, usize) {
        let mut index = self.next;
        loop {
            let token = self.tokens[index];
            match (token.kind, self.newlines) {
                (TokenKind::BlockComment, _) | (TokenKind::LineComment | TokenKind::Newline, Newlines::Ignored) => {
                    index += 1;
                }
                (TokenKind::LineComment, _) => return (Token { kind: TokenKind::Newline, ..token }, index),
                _ => return (token, index),
            }
        }
    }

    fn peek(&self) -> Token {
        self.lookahead().0
    }

    fn take(&mut self) -> Token {
        let (token, index) = self.lookahead();
        self.next = index + usize::from(token.kind != TokenKind::End);
        self.taken_to = token.end;
        token
    }

    fn at(&self, kind: TokenKind) -> bool {
        self.peek().kind == kind
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.at(kind);
        if found {
            self.take();
        }
        found
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek().text(self.source) == keyword && self.eat(TokenKind::Ident)
    }

    fn expect(&mut self, kind: TokenKind, summary: &str, expected: &str) -> Parsed<Token> {
        if self.at(kind) { Ok(self.take()) } else { Err(self.unexpected(summary, expected)) }
    }

    fn name(&mut self, summary: &str, expected: &str) -> Parsed<Str> {
        Ok(self.expect(TokenKind::Ident, summary, expected)?.text(self.source).into())
    }

    /// Runs `parse` one level deeper, with its own treatment of line endings.
    fn nested<T>(&mut self, newlines: Newlines, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting >= MAX_NESTING {
            return Err(too_deep(&self.token_span(self.peek())).into());
        }
        let outer = std::mem::replace(&mut self.newlines, newlines);
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        self.newlines = outer;
        result
    }

    /// An expression that runs from `start` to the last token taken.
    fn node(&self, kind: ExprKind, start: u32) -> Parsed<Expr> {
        self.node_at(kind, self.span_from(start))
    }

    fn node_at(&self, kind: ExprKind, span: Span) -> Parsed<Expr> {
        let expr = Expr::new(kind, span);
        if expr.height() > MAX_CHAIN { Err(errors::too_long(expr.span()).into()) } else { Ok(expr) }
    }

    fn span(&self, start: u32, end: u32) -> Span {
        Span::new(self.file, self.offset + start, self.offset + end)
    }

    fn span_from(&self, start: u32) -> Span {
        self.span(start, self.taken_to.max(start))
    }

    fn token_span(&self, token: Token) -> Span {
        self.span(token.start, token.end)
    }
}
