//! Recording failures, with the values that explain them.

use orogen_syntax::{Diagnostic, Diagnostics, Expr, Span, Traversal};
use orogen_value::{Marks, Value, describe};

use super::{Evaluator, access};
use crate::limits::{self, Exceeded};

const MAX_VALUES_SHOWN: usize = 8;

impl Evaluator<'_> {
    /// Records a failure and gives an unknown. `context` supplies the values shown, and the place by default.
    #[cold]
    pub fn fail(&mut self, context: &Expr, diagnostic: impl FnOnce() -> Diagnostic) -> Value {
        self.failures += 1;
        if !self.quiet && !self.abandoned {
            let mut diagnostic = diagnostic().or_at(context.span());
            diagnostic.values = self.values_in(context);
            self.errors.push(diagnostic);
        }
        Value::dynamic()
    }

    #[cold]
    pub fn fail_with(&mut self, diagnostics: Diagnostics) -> Value {
        self.failures += 1;
        if !self.quiet {
            self.errors.extend(diagnostics);
        }
        Value::dynamic()
    }

    #[cold]
    pub(super) fn fail_fatally(&mut self, diagnostic: Diagnostic) -> Value {
        if self.fatal.iter().all(|earlier| earlier.span != diagnostic.span) {
            self.fatal.push(diagnostic);
        }
        Value::dynamic()
    }

    #[cold]
    pub fn abandon(&mut self, exceeded: Exceeded, span: &Span) -> Value {
        if !std::mem::replace(&mut self.abandoned, true) {
            self.fatal.push(Diagnostic::error(exceeded.summary(), exceeded.detail()).at(span));
        }
        Value::dynamic()
    }

    /// Whether unmarked values may be parts of a marked one, so that errors must not quote them.
    pub fn is_concealing(&self) -> bool {
        self.concealing
    }

    /// The value that an expression built, unless it is past a limit.
    pub(super) fn within_limits(&mut self, value: Value, expr: &Expr) -> Value {
        match limits::check_value(&value) {
            Ok(()) => value,
            Err(exceeded) => self.abandon(exceeded, expr.span()),
        }
    }

    /// The value of an expression, or `None` if it failed.
    pub fn eval_ok(&mut self, expr: &Expr) -> Option<Value> {
        let before = self.failures;
        let value = self.eval(expr);
        (self.failures == before).then_some(value)
    }

    /// Evaluates and forgets any failure, except to say whether there was one.
    pub fn eval_quietly(&mut self, expr: &Expr) -> (Value, bool) {
        let (before, was_quiet) = (self.failures, std::mem::replace(&mut self.quiet, true));
        let value = self.eval(expr);
        self.quiet = was_quiet;
        (value, std::mem::replace(&mut self.failures, before) != before)
    }

    /// The errors of an expression, which are not recorded. There are none to see while quiet.
    pub fn errors_of(&mut self, expr: &Expr) -> Vec<Diagnostic> {
        if self.quiet {
            return Vec::new();
        }
        let (failures, shown) = (self.failures, self.errors.len());
        self.eval(expr);
        self.failures = failures;
        self.errors.split_off(shown)
    }

    fn values_in(&self, context: &Expr) -> Vec<(String, String)> {
        let mut values: Vec<(String, String)> = Vec::new();
        context.visit_traversals(&mut |traversal| {
            if values.len() < MAX_VALUES_SHOWN
                && let Some(shown) = self.deepest_value(traversal)
                && !values.contains(&shown)
            {
                values.push(shown);
            }
        });
        values
    }

    /// The longest leading part of a traversal that has a value, and a statement of that value.
    fn deepest_value(&self, traversal: &Traversal) -> Option<(String, String)> {
        let (mut value, mut used) = match self.local(&traversal.root) {
            Some(value) if self.concealing => (value.marked(Marks::SENSITIVE), 0),
            Some(value) => (value.clone(), 0),
            None => self.lookup(traversal).ok()?,
        };
        while let Some(Ok(inner)) = traversal.steps.get(used..=used).map(|step| access::follow(&value, step)) {
            (value, used) = (inner, used + 1);
        }
        let name =
            traversal.steps.iter().take(used).fold(traversal.root.to_string(), |name, step| format!("{name}{step}"));
        Some((name, format!("is {}", describe(&value))))
    }
}
