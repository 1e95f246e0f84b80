//! Operators, terms and function calls.

use orogen_value::{Number, Type, Value};

use super::{Newlines, Parsed, Parser};
use crate::lexer::{Token, TokenKind};
use crate::{BinaryOp, Call, Expr, ExprKind, Traversal, UnaryOp};

/// The operator that a token stands for and its precedence; higher binds tighter.
fn binary_operator(kind: TokenKind) -> Option<(BinaryOp, u8)> {
    Some(match kind {
        TokenKind::Or => (BinaryOp::Or, 0),
        TokenKind::And => (BinaryOp::And, 1),
        TokenKind::Equal => (BinaryOp::Equal, 2),
        TokenKind::NotEqual => (BinaryOp::NotEqual, 2),
        TokenKind::Less => (BinaryOp::Less, 3),
        TokenKind::LessOrEqual => (BinaryOp::LessOrEqual, 3),
        TokenKind::Greater => (BinaryOp::Greater, 3),
        TokenKind::GreaterOrEqual => (BinaryOp::GreaterOrEqual, 3),
        TokenKind::Plus => (BinaryOp::Add, 4),
        TokenKind::Minus => (BinaryOp::Subtract, 4),
        TokenKind::Star => (BinaryOp::Multiply, 5),
        TokenKind::Slash => (BinaryOp::Divide, 5),
        TokenKind::Percent => (BinaryOp::Modulo, 5),
        _ => return None,
    })
}

impl Parser<'_> {
    /// A chain of conditionals is read in a loop, so that its length does not count as nesting.
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let mut branches = Vec::new();
        let mut expr = loop {
            let start = self.peek().start;
            let operand = self.binary(0)?;
            if !self.eat(TokenKind::Question) {
                break operand;
            }
            let if_true = self.nested(self.newlines, Self::expression)?;
            self.expect(TokenKind::Colon, "Missing false expression in conditional", "`:` and the result for false")?;
            branches.push((start, operand, if_true));
        };
        for (start, condition, if_true) in branches.into_iter().rev() {
            expr = self.node(ExprKind::Conditional { condition, if_true, if_false: expr }, start)?;
        }
        Ok(expr)
    }

    fn binary(&mut self, lowest: u8) -> Parsed<Expr> {
        let start = self.peek().start;
        let mut left = self.operand()?;
        while let Some((op, precedence)) = binary_operator(self.peek().kind).filter(|&(_, level)| level >= lowest) {
            self.take();
            let right = self.binary(precedence + 1)?;
            left = self.node(ExprKind::Binary { op, left, right }, start)?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let term = match first.kind {
            TokenKind::Minus => return self.unary(UnaryOp::Negate),
            TokenKind::Bang => return self.unary(UnaryOp::Not),
            TokenKind::Ident => self.named_term()?,
            TokenKind::Number => ExprKind::Literal(self.number()?),
            TokenKind::OpenQuote | TokenKind::OpenHeredoc => self.delimited_template()?,
            TokenKind::OpenParen => self.nested(Newlines::Ignored, Self::parenthesized)?,
            TokenKind::OpenBracket => self.nested(Newlines::Ignored, Self::tuple)?,
            TokenKind::OpenBrace => self.nested(Newlines::Ignored, Self::object)?,
            _ => return Err(self.unexpected("Invalid expression", "an expression")),
        };
        self.accessors(term, first.start)
    }

    fn unary(&mut self, op: UnaryOp) -> Parsed<Expr> {
        let start = self.take().start;
        let operand = self.nested(self.newlines, Self::operand)?;
        self.node(ExprKind::Unary { op, operand }, start)
    }

    fn parenthesized(&mut self) -> Parsed<ExprKind> {
        self.take();
        let inner = self.expression()?;
        self.expect(TokenKind::CloseParen, "Unbalanced parentheses", "`)`")?;
        Ok(ExprKind::Parenthesized(inner))
    }

    pub(super) fn number(&mut self) -> Parsed<Value> {
        let token = self.take();
        Number::parse(token.text(self.source))
            .map(Value::number)
            .map_err(|_| self.error(token, "Invalid number literal", "This is malformed, or too large for a number."))
    }

    fn named_term(&mut self) -> Parsed<ExprKind> {
        let name = self.take();
        if matches!(self.peek().kind, TokenKind::OpenParen | TokenKind::DoubleColon) {
            return self.call(name);
        }
        Ok(match name.text(self.source) {
            "true" => ExprKind::Literal(Value::bool(true)),
            "false" => ExprKind::Literal(Value::bool(false)),
            "null" => ExprKind::Literal(Value::null(Type::Dynamic)),
            root => {
                ExprKind::Traversal(Traversal { root: root.into(), steps: Vec::new(), span: self.token_span(name) })
            }
        })
    }

    fn call(&mut self, first: Token) -> Parsed<ExprKind> {
        let mut name = std::borrow::Cow::Borrowed(first.text(self.source));
        while self.eat(TokenKind::DoubleColon) {
            let part = self.expect(TokenKind::Ident, "Missing function name", "a name after `::`")?;
            name.to_mut().extend(["::", part.text(self.source)]);
        }
        let name_span = self.span_from(first.start);
        let open = self.expect(TokenKind::OpenParen, "Missing open parenthesis", "`(` after the function's name")?;
        let (args, expand_final) = self.nested(Newlines::Ignored, |parser| parser.arguments(open))?;
        Ok(ExprKind::Call(Call { name: name.as_ref().into(), name_span, args, expand_final }))
    }

    fn arguments(&mut self, open: Token) -> Parsed<(Vec<Expr>, bool)> {
        let mut args = Vec::new();
        while !self.eat(TokenKind::CloseParen) {
            args.push(self.expression()?);
            if self.eat(TokenKind::Ellipsis) {
                let expected = "`)`, since only the last argument can be expanded with `...`";
                self.expect(TokenKind::CloseParen, "Missing closing parenthesis", expected)?;
                return Ok((args, true));
            }
            if !self.eat(TokenKind::Comma) && !self.at(TokenKind::CloseParen) {
                return Err(self.unexpected_within(open, "Missing argument separator", "`,` or `)`"));
            }
        }
        Ok((args, false))
    }
}
