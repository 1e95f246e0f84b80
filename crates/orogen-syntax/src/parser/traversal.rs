//! What may follow a term: attributes, indexes and splats.

use orogen_value::Value;

use super::{Newlines, Parsed, Parser};
use crate::lexer::{Token, TokenKind};
use crate::{Expr, ExprKind, Step, Traversal};

/// A term with the literal steps read after it so far. Those become one node when the run ends.
struct Run {
    term: ExprKind,
    start: u32,
    term_end: u32,
    steps: Vec<Step>,
    end: u32,
}

impl Parser<'_> {
    pub(super) fn accessors(&mut self, term: ExprKind, start: u32) -> Parsed<Expr> {
        let mut run = self.run(term, start);
        loop {
            let opener = self.peek();
            let term = if self.eat(TokenKind::Dot) {
                if !self.eat(TokenKind::Star) {
                    self.dotted_step(opener, &mut run)?;
                    continue;
                }
                ExprKind::Splat { source: self.finish(run)?, each: self.attribute_splat(opener)? }
            } else if !self.eat(TokenKind::OpenBracket) {
                return self.finish(run);
            } else if self.eat(TokenKind::Star) {
                self.expect(TokenKind::CloseBracket, "Missing close bracket on splat index", "`]` after `[*`")?;
                let each = self.nested(self.newlines, |parser| parser.accessors(ExprKind::SplatItem, opener.start))?;
                ExprKind::Splat { source: self.finish(run)?, each }
            } else {
                let key = self.nested(Newlines::Ignored, Self::index_key)?;
                let brackets = self.span_from(opener.start);
                if let ExprKind::Literal(key) = key.kind() {
                    run.steps.push(Step::Index(key.clone(), brackets));
                    run.end = self.taken_to;
                    continue;
                }
                ExprKind::Index { collection: self.finish(run)?, key, brackets }
            };
            run = self.run(term, start);
        }
    }

    fn run(&self, term: ExprKind, start: u32) -> Run {
        Run { term, start, term_end: self.taken_to, steps: Vec::new(), end: self.taken_to }
    }

    fn finish(&self, Run { term, start, term_end, steps, end }: Run) -> Parsed<Expr> {
        let kind = match term {
            term if steps.is_empty() => term,
            ExprKind::Traversal(Traversal { root, .. }) => {
                ExprKind::Traversal(Traversal { root, steps, span: self.span(start, end) })
            }
            term => ExprKind::Access { source: Expr::new(term, self.span(start, term_end)), steps },
        };
        self.node_at(kind, self.span(start, end))
    }

    fn index_key(&mut self) -> Parsed<Expr> {
        let key = self.expression()?;
        self.expect(TokenKind::CloseBracket, "Missing close bracket on index", "`]`")?;
        Ok(key)
    }

    /// After a dot: an attribute name, or a number as the legacy form of an index.
    fn dotted_step(&mut self, dot: Token, run: &mut Run) -> Parsed<()> {
        let token = self.peek();
        run.steps.push(match token.kind {
            TokenKind::Number if token.text(self.source).contains('.') => {
                let detail = "Two indexes cannot be chained with dots. Write them in brackets, as in `[0][1]`.";
                return Err(self.error(token, "Invalid legacy index syntax", detail));
            }
            TokenKind::Number => Step::Index(self.number()?, self.span_from(dot.start)),
            _ => Step::Attr(self.name("Invalid attribute name", "a name after the dot")?, self.span_from(dot.start)),
        });
        run.end = self.taken_to;
        Ok(())
    }

    /// `.*` applies only the dotted steps after it to each element.
    fn attribute_splat(&mut self, marker: Token) -> Parsed<Expr> {
        let mut run = self.run(ExprKind::SplatItem, marker.start);
        while self.at(TokenKind::Dot) {
            let dot = self.take();
            if self.at(TokenKind::Star) {
                let detail = "One `.*` cannot follow another. Write `[*]` instead.";
                return Err(self.error(self.peek(), "Nested splat expression not allowed", detail));
            }
            self.dotted_step(dot, &mut run)?;
        }
        self.finish(run)
    }

    /// The stricter form that addresses take: no splats, no legacy indexes, and only numbers and strings as keys.
    pub(super) fn static_traversal(&mut self) -> Parsed<Traversal> {
        let start = self.peek().start;
        let root = self.name("Variable name required", "a name")?;
        let mut steps = Vec::new();
        while !self.at(TokenKind::End) {
            let step_start = self.peek().start;
            if self.eat(TokenKind::Dot) {
                let name = self.name("Attribute name required", "a name after the dot")?;
                steps.push(Step::Attr(name, self.span_from(step_start)));
                continue;
            }
            self.expect(TokenKind::OpenBracket, "Invalid character", "`.` or `[`")?;
            let key = match self.peek().kind {
                TokenKind::Number => self.number()?,
                TokenKind::OpenQuote => Value::string(self.plain_string()?),
                _ => return Err(self.unexpected("Index value required", "a number or a string in double quotes")),
            };
            self.expect(TokenKind::CloseBracket, "Unclosed index brackets", "`]`")?;
            steps.push(Step::Index(key, self.span_from(step_start)));
        }
        Ok(Traversal { root, steps, span: self.span_from(start) })
    }
}
