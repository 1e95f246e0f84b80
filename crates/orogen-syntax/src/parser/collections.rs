//! Tuple and object constructors and `for` expressions.

use orogen_value::Str;

use super::{Newlines, Parsed, Parser};
use crate::lexer::{Token, TokenKind};
use crate::{Expr, ExprKind, For, ObjectItem};

const INVALID_FOR: &str = "Invalid 'for' expression";

impl Parser<'_> {
    pub(super) fn tuple(&mut self) -> Parsed<ExprKind> {
        let open = self.take();
        if self.eat_keyword("for") {
            return self.for_expression(open);
        }
        let mut items = Vec::new();
        while !self.eat(TokenKind::CloseBracket) {
            items.push(self.expression()?);
            if !self.eat(TokenKind::Comma) && !self.at(TokenKind::CloseBracket) {
                return Err(self.unexpected_within(open, "Missing item separator", "`,` or `]`"));
            }
        }
        Ok(ExprKind::Tuple(items))
    }

    pub(super) fn object(&mut self) -> Parsed<ExprKind> {
        let open = self.take();
        if self.eat_keyword("for") {
            return self.for_expression(open);
        }
        self.newlines = Newlines::Significant;
        let mut items = Vec::new();
        loop {
            while self.eat(TokenKind::Newline) {}
            if self.eat(TokenKind::CloseBrace) {
                return Ok(ExprKind::Object(items));
            }
            let key = self.object_key()?;
            if !self.eat(TokenKind::Assign) && !self.eat(TokenKind::Colon) {
                return Err(self.unexpected_within(
                    open,
                    "Missing key/value separator",
                    "`=` and a value after the key",
                ));
            }
            items.push(ObjectItem { key, value: self.expression()? });
            if !self.eat(TokenKind::Comma) && !self.eat(TokenKind::Newline) && !self.at(TokenKind::CloseBrace) {
                return Err(self.unexpected_within(open, "Missing attribute separator", "a line break, `,` or `}`"));
            }
        }
    }

    fn object_key(&mut self) -> Parsed<Expr> {
        let key = self.expression()?;
        Ok(match key.as_traversal() {
            Some(traversal) => Expr::new(ExprKind::BareKey(traversal), key.span().clone()),
            None => key,
        })
    }

    /// `k, v in collection`, shared with the `for` directive of templates.
    pub(super) fn for_header(&mut self) -> Parsed<(Option<Str>, Str, Expr)> {
        let mut key_name = None;
        let mut value_name = self.name(INVALID_FOR, "a variable name after `for`")?;
        if self.eat(TokenKind::Comma) {
            let second = self.name(INVALID_FOR, "a second variable name after the comma")?;
            key_name = Some(std::mem::replace(&mut value_name, second));
        }
        if !self.eat_keyword("in") {
            return Err(self.unexpected(INVALID_FOR, "`in` after the variable names"));
        }
        Ok((key_name, value_name, self.expression()?))
    }

    fn for_expression(&mut self, open: Token) -> Parsed<ExprKind> {
        let builds_object = open.kind == TokenKind::OpenBrace;
        let (key_name, value_name, collection) = self.for_header()?;
        self.expect(TokenKind::Colon, INVALID_FOR, "`:` after the collection")?;

        let first = self.peek();
        let (mut key, mut value) = (None, self.expression()?);
        if self.eat(TokenKind::Arrow) {
            key = Some(std::mem::replace(&mut value, self.expression()?));
        }
        let ellipsis = self.peek();
        let group = self.eat(TokenKind::Ellipsis);
        let condition = if self.eat_keyword("if") { Some(self.expression()?) } else { None };
        let (closer, expected) =
            if builds_object { (TokenKind::CloseBrace, "`}`") } else { (TokenKind::CloseBracket, "`]`") };
        self.expect(closer, INVALID_FOR, expected)?;

        let (token, detail) = match (builds_object, &key) {
            (true, None) => (first, "In braces it builds an object, so it needs `key => value`."),
            (false, Some(_)) => {
                (first, "In square brackets it builds a tuple, which has no keys. Use braces for `=>`.")
            }
            (false, None) if group => (ellipsis, "Only a `for` in braces can group values with `...`."),
            _ => {
                return Ok(ExprKind::For(Box::new(For {
                    key_name,
                    value_name,
                    collection,
                    key,
                    value,
                    condition,
                    group,
                })));
            }
        };
        Err(self.error(token, INVALID_FOR, detail))
    }
}
