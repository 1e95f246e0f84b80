//! Templates. They are read as a flat list of parts, trimmed, and then nested by their directives.

use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::Range;

use orogen_value::{Str, Value};

use super::text::{dedent, narrow};
use super::{Newlines, Parsed, Parser};
use crate::lexer::{Token, TokenKind};
use crate::{Diagnostic, Expr, ExprKind, For};

pub(super) enum Part<'a> {
    Text(Cow<'a, str>, Range<u32>),
    Interpolation(Expr),
    Directive(Directive, Range<u32>),
}

pub(super) enum Directive {
    If(Expr),
    For(Option<Str>, Str, Expr),
    Close(Closer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Closer {
    Else,
    EndIf,
    EndFor,
    /// The end of the template itself.
    End,
}

impl Closer {
    fn describe(self) -> &'static str {
        match self {
            Closer::Else => "`%{ else }`",
            Closer::EndIf => "`%{ endif }`",
            Closer::EndFor => "`%{ endfor }`",
            Closer::End => "the end of the template",
        }
    }
}

type Parts<'a> = Peekable<std::vec::IntoIter<Part<'a>>>;

/// The expressions up to a closing directive, and that directive.
struct Section {
    items: Vec<Expr>,
    /// The section is one piece of text, or empty.
    plain: bool,
    closer: Closer,
    closer_range: Range<u32>,
}

impl<'a> Parser<'a> {
    pub(super) fn bare_template(&mut self) -> Parsed<Expr> {
        let parts = self.parts()?;
        let kind = self.assemble(parts, self.peek())?;
        self.node(kind, 0)
    }

    /// A quoted string or a heredoc.
    pub(super) fn delimited_template(&mut self) -> Parsed<ExprKind> {
        // Most strings are plain text, and need no list of parts.
        if let [open, text, close, ..] = self.tokens[self.lookahead().1..]
            && (open.kind, text.kind, close.kind)
                == (TokenKind::OpenQuote, TokenKind::QuotedText, TokenKind::CloseQuote)
        {
            return Ok(ExprKind::Literal(Value::string(self.plain_string()?)));
        }
        let open = self.take();
        let mut parts = self.parts()?;
        if !matches!(self.peek().kind, TokenKind::CloseQuote | TokenKind::CloseHeredoc) {
            return Err(self.unterminated(open));
        }
        if open.text(self.source).starts_with("<<-") {
            dedent(&mut parts);
        }
        let close = self.take();
        self.assemble(parts, close)
    }

    /// A `~` trims only the text next to it, and in a heredoc no more than one line of that.
    fn parts(&mut self) -> Parsed<Vec<Part<'a>>> {
        let mut parts = Vec::new();
        let mut trim_next = false;
        loop {
            let token = self.peek();
            match token.kind {
                TokenKind::QuotedText | TokenKind::RawText => {
                    let mut text = self.text()?;
                    if std::mem::take(&mut trim_next) {
                        narrow(&mut text, str::trim_start);
                    }
                    parts.push(Part::Text(text, token.start..token.end));
                }
                TokenKind::OpenInterpolation | TokenKind::OpenDirective => {
                    if let Some(Part::Text(text, _)) = parts.last_mut()
                        && token.text(self.source).ends_with('~')
                    {
                        narrow(text, str::trim_end);
                    }
                    parts.push(self.nested(Newlines::Ignored, Self::sequence)?);
                    trim_next = self.source[..self.taken_to as usize].ends_with("~}");
                }
                _ => return Ok(parts),
            }
        }
    }

    fn sequence(&mut self) -> Parsed<Part<'a>> {
        let open = self.take();
        if open.kind == TokenKind::OpenInterpolation {
            let expr = self.expression()?;
            self.close_sequence(open, "Extra characters after interpolation expression")?;
            return Ok(Part::Interpolation(expr));
        }
        let directive = self.directive()?;
        self.close_sequence(open, "Extra characters in template directive")?;
        Ok(Part::Directive(directive, open.start..self.taken_to))
    }

    fn close_sequence(&mut self, open: Token, summary: &str) -> Parsed<()> {
        match self.peek().kind {
            TokenKind::OpenQuote | TokenKind::End => Err(self.unclosed(open, "Unclosed template sequence")),
            TokenKind::Colon => {
                let detail =
                    "Expected `}`, but found `:`. To pass `${` or `%{` on to another program, write `$${` or `%%{`.";
                Err(self.error(self.peek(), summary, detail))
            }
            _ => self.expect(TokenKind::CloseSequence, summary, "`}`").map(drop),
        }
    }

    fn directive(&mut self) -> Parsed<Directive> {
        if self.eat_keyword("if") {
            return Ok(Directive::If(self.expression()?));
        }
        if self.eat_keyword("for") {
            let (key_name, value_name, collection) = self.for_header()?;
            return Ok(Directive::For(key_name, value_name, collection));
        }
        let closers = [("else", Closer::Else), ("endif", Closer::EndIf), ("endfor", Closer::EndFor)];
        match closers.into_iter().find(|(keyword, _)| self.eat_keyword(keyword)) {
            Some((_, closer)) => Ok(Directive::Close(closer)),
            None => Err(self.unexpected("Invalid template directive", "`if`, `else`, `endif`, `for` or `endfor`")),
        }
    }

    fn assemble(&mut self, parts: Vec<Part<'a>>, end: Token) -> Parsed<ExprKind> {
        if let [Part::Interpolation(only)] = &parts[..] {
            return Ok(ExprKind::TemplateWrap(only.clone()));
        }
        let section = self.section(&mut parts.into_iter().peekable(), end, &[Closer::End])?;
        Ok(section.into_kind())
    }

    /// The last of `closers` is the one that an error asks for.
    fn section(&mut self, parts: &mut Parts<'a>, end: Token, closers: &[Closer]) -> Parsed<Section> {
        let mut section =
            Section { items: Vec::new(), plain: true, closer: Closer::End, closer_range: end.start..end.end };
        while let Some(part) = parts.next() {
            let item = match part {
                Part::Text(mut text, mut range) => {
                    while let Some(Part::Text(more, more_range)) = parts.next_if(|p| matches!(p, Part::Text(..))) {
                        text.to_mut().push_str(&more);
                        range.end = more_range.end;
                    }
                    section.items.push(Expr::literal(Value::string(text.as_ref()), self.span(range.start, range.end)));
                    continue;
                }
                Part::Interpolation(expr) => expr,
                Part::Directive(Directive::Close(closer), range) => {
                    (section.closer, section.closer_range) = (closer, range);
                    break;
                }
                Part::Directive(Directive::If(condition), range) => {
                    self.nested(self.newlines, |parser| parser.if_directive(condition, range, parts, end))?
                }
                Part::Directive(Directive::For(key_name, value_name, collection), range) => {
                    let body = self.nested(self.newlines, |parser| parser.section(parts, end, &[Closer::EndFor]))?;
                    let span = self.span(range.start, body.closer_range.end);
                    let value = self.section_node(body, range.end)?;
                    let clause =
                        For { key_name, value_name, collection, key: None, value, condition: None, group: false };
                    self.node_at(
                        ExprKind::TemplateJoin(Expr::new(ExprKind::For(Box::new(clause)), span.clone())),
                        span,
                    )?
                }
            };
            section.plain = false;
            section.items.push(item);
        }
        match closers.last() {
            Some(wanted) if !closers.contains(&section.closer) => {
                let detail = format!("Expected {}, but found {}.", wanted.describe(), section.closer.describe());
                let span = self.span(section.closer_range.start, section.closer_range.end);
                Err(Diagnostic::error("Unbalanced template directive", detail).at(&span).into())
            }
            _ => Ok(section),
        }
    }

    fn if_directive(&mut self, condition: Expr, range: Range<u32>, parts: &mut Parts<'a>, end: Token) -> Parsed<Expr> {
        let first = self.section(parts, end, &[Closer::Else, Closer::EndIf])?;
        let middle = first.closer_range.clone();
        let second = match first.closer {
            Closer::Else => self.section(parts, end, &[Closer::EndIf])?,
            closer => Section { items: Vec::new(), plain: true, closer, closer_range: middle.clone() },
        };
        let span = self.span(range.start, second.closer_range.end);
        let (if_true, if_false) = (self.section_node(first, range.end)?, self.section_node(second, middle.end)?);
        self.node_at(ExprKind::Conditional { condition, if_true, if_false }, span)
    }

    fn section_node(&self, section: Section, start: u32) -> Parsed<Expr> {
        let span = self.span(start, section.closer_range.start.max(start));
        self.node_at(section.into_kind(), span)
    }
}

impl Section {
    fn into_kind(self) -> ExprKind {
        match self.items.first().map(Expr::kind) {
            None => ExprKind::Literal(Value::string("")),
            Some(ExprKind::Literal(text)) if self.plain => ExprKind::Literal(text.clone()),
            _ => ExprKind::Template(self.items),
        }
    }
}
