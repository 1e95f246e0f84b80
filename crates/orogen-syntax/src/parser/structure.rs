//! Files, blocks and attributes, and recovery from errors in them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use orogen_value::{Str, Value};

use super::{Newlines, Parsed, Parser};
use crate::body::duplicate_argument;
use crate::lexer::{Token, TokenKind};
use crate::{Attribute, Block, Body, Expr};

/// After this many errors the rest of a file is skipped: it is probably not configuration at all.
const MAX_ERRORS: usize = 50;

#[derive(Default)]
struct Items {
    attributes: Vec<Attribute>,
    blocks: Vec<Block>,
}

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Body {
        let items = self.items(TokenKind::End);
        self.body(items, 0)
    }

    /// Reads items up to `closer` or the end of the file, and leaves that token.
    fn items(&mut self, closer: TokenKind) -> Items {
        let mut items = Items::default();
        loop {
            while self.eat(TokenKind::Newline) {}
            if self.at(closer) || self.at(TokenKind::End) {
                return items;
            }
            let first = self.next;
            if let Err(error) = self.item(&mut items) {
                self.diagnostics.push(*error);
                self.recover(first, closer);
            }
        }
    }

    fn body(&mut self, mut items: Items, start: u32) -> Body {
        self.drop_duplicates(&mut items.attributes);
        Body::native(items.attributes, items.blocks, self.span(start, self.taken_to))
    }

    fn drop_duplicates(&mut self, attributes: &mut Vec<Attribute>) {
        const FEW: usize = 16;
        let repeats = |(at, later): (usize, &Attribute)| attributes[..at].iter().any(|a| a.name == later.name);
        if attributes.len() <= FEW && !attributes.iter().enumerate().any(repeats) {
            return;
        }
        let mut positions = HashMap::with_capacity(attributes.len());
        for attribute in std::mem::take(attributes) {
            match positions.entry(attribute.name.clone()) {
                Entry::Occupied(first) => {
                    self.diagnostics.push(duplicate_argument(&attribute, &attributes[*first.get()]));
                }
                Entry::Vacant(slot) => {
                    slot.insert(attributes.len());
                    attributes.push(attribute);
                }
            }
        }
    }

    fn item(&mut self, items: &mut Items) -> Parsed<()> {
        if self.at(TokenKind::OpenQuote) {
            return Err(self.error(self.peek(), "Invalid argument name", "Argument names are written without quotes."));
        }
        let name = self.expect(TokenKind::Ident, "Argument or block definition required", "an argument or a block")?;
        if self.eat(TokenKind::Assign) {
            let value = self.expression();
            // A placeholder keeps a broken argument from being reported as missing too.
            let placeholder = |_: &_| Expr::literal(Value::dynamic(), self.token_span(name));
            items.attributes.push(self.attribute(name, value.as_ref().map_or_else(placeholder, Expr::clone)));
            value?;
            self.end_of_line("Missing newline after argument", "a line break after the argument")
        } else {
            items.blocks.push(self.block(name)?);
            self.end_of_line("Missing newline after block definition", "a line break after the block")
        }
    }

    fn end_of_line(&mut self, summary: &str, expected: &str) -> Parsed<()> {
        if self.eat(TokenKind::Newline) || self.at(TokenKind::End) {
            return Ok(());
        }
        Err(self.unexpected(summary, expected))
    }

    fn attribute(&self, name: Token, expr: Expr) -> Attribute {
        let (name_span, span) = (self.token_span(name), self.span_from(name.start));
        Attribute { name: name.text(self.source).into(), name_span, expr, span }
    }

    fn block(&mut self, kind: Token) -> Parsed<Block> {
        let mut labels = Vec::new();
        while !self.at(TokenKind::OpenBrace) {
            let start = self.peek().start;
            let label: Str = match self.peek().kind {
                TokenKind::Ident => self.take().text(self.source).into(),
                TokenKind::OpenQuote => self.plain_string()?,
                _ if labels.is_empty() => {
                    let expected = "`=` to set an argument, or `{` to open a block";
                    return Err(self.unexpected("Argument or block definition required", expected));
                }
                _ => return Err(self.unexpected("Invalid block definition", "`{` on the same line as the labels")),
            };
            labels.push((label, self.span_from(start)));
        }
        let header = self.span_from(kind.start);
        let open = self.take();
        let items = self.nested(Newlines::Significant, |parser| match parser.peek().kind {
            TokenKind::Newline | TokenKind::CloseBrace | TokenKind::End => parser.block_lines(open),
            _ => parser.single_line_block(open),
        })?;
        Ok(Block { kind: kind.text(self.source).into(), labels, body: self.body(items, open.start), header })
    }

    fn block_lines(&mut self, open: Token) -> Parsed<Items> {
        let reported = self.diagnostics.len();
        let items = self.items(TokenKind::CloseBrace);
        if !self.eat(TokenKind::CloseBrace) && self.diagnostics.len() == reported {
            let error = self.unclosed(open, "Unclosed configuration block");
            self.diagnostics.push(*error);
        }
        Ok(items)
    }

    fn single_line_block(&mut self, open: Token) -> Parsed<Items> {
        const SUMMARY: &str = "Invalid single-line block";
        let name = self.expect(TokenKind::Ident, SUMMARY, "an argument or a line break")?;
        self.expect(TokenKind::Assign, SUMMARY, "`=`, since a block on one line holds one argument and no blocks")?;
        let value = self.expression()?;
        let attribute = self.attribute(name, value);
        if !self.eat(TokenKind::CloseBrace) {
            return Err(self.unexpected_within(open, SUMMARY, "`}`, since a block on one line holds one argument"));
        }
        Ok(Items { attributes: vec![attribute], blocks: Vec::new() })
    }

    /// Moves past the broken item that starts at token `first`. If its brackets do not pair up, or it has
    /// swallowed the rest of its block, what follows cannot be placed, and the rest of the file is skipped.
    fn recover(&mut self, first: usize, closer: TokenKind) {
        let failed_at = self.next;
        let mut open = Vec::new();
        self.next = self.tokens.len() - 1;
        if self.diagnostics.len() >= MAX_ERRORS {
            return;
        }
        for (index, token) in self.tokens.iter().enumerate().skip(first) {
            match token.kind {
                // A line that cannot start an item continues the broken one.
                TokenKind::Newline | TokenKind::LineComment
                    if open.is_empty() && index >= failed_at && starts_item(&self.tokens[index + 1..], closer) =>
                {
                    self.next = index;
                    return;
                }
                kind if kind == closer && open.is_empty() => {
                    self.next = index;
                    return;
                }
                TokenKind::MissingQuote => return,
                TokenKind::OpenBrace => open.push(TokenKind::CloseBrace),
                TokenKind::OpenBracket => open.push(TokenKind::CloseBracket),
                TokenKind::OpenParen => open.push(TokenKind::CloseParen),
                TokenKind::OpenInterpolation | TokenKind::OpenDirective => open.push(TokenKind::CloseSequence),
                kind if kind.bracket_change() < 0 && open.pop() != Some(kind) => return,
                _ => {}
            }
        }
    }
}

fn starts_item(line: &[Token], closer: TokenKind) -> bool {
    use TokenKind::{Assign, Ident, OpenBrace, OpenQuote};
    match line {
        [first, ..] if first.kind == closer => true,
        [first, second, ..] => first.kind == Ident && matches!(second.kind, Assign | Ident | OpenBrace | OpenQuote),
        _ => false,
    }
}
