//! The evaluator.
//!
//! An expression that fails still gives a value, usually an unknown, and records the failure on the side.
//! A conditional needs that: the type of the branch not taken counts even if evaluating it failed.

mod access;
mod call;
mod collections;
mod conditional;
mod memo;
mod operators;
mod render;
mod report;
mod template;

use orogen_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Traversal};
use orogen_value::{Marks, Str, Value};

use crate::Scope;
use crate::limits::{Exceeded, MAX_EVALUATION_DEPTH};

pub use memo::Memo;
pub(crate) use template::unknown_with_prefix;

pub fn evaluate(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    let mut evaluator = Evaluator::new(Some(scope));
    let value = match expr.kind() {
        ExprKind::Call(call) if call.name == "type" && call.args.len() == 1 && scope.environment().console => {
            Value::null(evaluator.eval(&call.args[0]).ty()).into_marked(Marks::TYPE)
        }
        _ => evaluator.eval(expr),
    };
    evaluator.finish(value)
}

/// Evaluates where neither variables nor functions are allowed. JSON strings are taken as plain text.
pub fn evaluate_constant(expr: &Expr) -> Result<Value, Diagnostics> {
    let mut evaluator = Evaluator::new(None);
    let value = evaluator.eval(expr);
    evaluator.finish(value)
}

/// A name bound by `for` or by the variables of a template.
struct Local {
    name: Str,
    value: Value,
}

pub(crate) struct Evaluator<'a> {
    scope: Option<&'a dyn Scope>,
    memo: Option<&'a Memo>,
    /// Counts the expressions evaluated, and the elements that calls and conditionals were given.
    work: usize,
    locals: Vec<Local>,
    /// While a template is rendered, its variables, which stand in for the scope's.
    template_variables: Option<Value>,
    template_depth: usize,
    splat_item: Option<Value>,
    /// The unfinished text of every template being evaluated, innermost last.
    text: String,
    depth: usize,
    /// Set while locals hold unmarked parts of a marked value, which errors must not show.
    concealing: bool,
    /// Set while failures are only counted, as they will not be shown.
    quiet: bool,
    failures: usize,
    errors: Vec<Diagnostic>,
    /// Errors that nothing in the expression can hide.
    fatal: Vec<Diagnostic>,
    /// Set once a limit is passed, to end the evaluation quickly.
    abandoned: bool,
}

impl<'a> Evaluator<'a> {
    fn new(scope: Option<&'a dyn Scope>) -> Evaluator<'a> {
        Evaluator {
            scope,
            memo: scope.and_then(Scope::memo),
            work: 0,
            locals: Vec::new(),
            template_variables: None,
            template_depth: 0,
            splat_item: None,
            text: String::new(),
            depth: 0,
            concealing: false,
            quiet: false,
            failures: 0,
            errors: Vec::new(),
            fatal: Vec::new(),
            abandoned: false,
        }
    }

    fn finish(mut self, value: Value) -> Result<Value, Diagnostics> {
        if self.errors.is_empty() && self.fatal.is_empty() {
            return Ok(value);
        }
        self.fatal.append(&mut self.errors);
        Err(Diagnostics::from(self.fatal).finish())
    }

    pub fn eval(&mut self, expr: &Expr) -> Value {
        if self.abandoned {
            return Value::dynamic();
        }
        if self.depth >= MAX_EVALUATION_DEPTH {
            return self.abandon(Exceeded::EvaluationDepth, expr.span());
        }
        self.depth += 1;
        self.work += 1;
        let value = match expr.kind() {
            ExprKind::Splat { .. } | ExprKind::For(_) | ExprKind::Call(_) | ExprKind::Conditional { .. } => {
                self.eval_or_recall(expr)
            }
            _ => self.eval_kind(expr),
        };
        self.depth -= 1;
        value
    }

    fn eval_kind(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Traversal(traversal) => self.traversal(expr, traversal),
            ExprKind::Access { source, steps } => self.access(expr, source, steps),
            ExprKind::Index { collection, key, brackets } => self.index(expr, collection, key, brackets),
            ExprKind::Splat { source, each } => self.splat(source, each),
            ExprKind::SplatItem => self.splat_item.clone().unwrap_or_else(Value::dynamic),
            ExprKind::Call(call) => self.call(expr, call),
            ExprKind::Unary { op, operand } => self.unary(*op, operand),
            ExprKind::Binary { op, left, right } => self.binary(expr, *op, left, right),
            ExprKind::Conditional { condition, if_true, if_false } => self.conditional(condition, if_true, if_false),
            ExprKind::Parenthesized(inner) | ExprKind::TemplateWrap(inner) => self.eval(inner),
            ExprKind::Tuple(items) => self.tuple(expr, items),
            ExprKind::Object(items) => self.object(expr, items, false),
            ExprKind::JsonObject(items) => self.object(expr, items, true),
            ExprKind::BareKey(traversal) => self.bare_key(expr, traversal),
            ExprKind::For(clause) => self.for_expression(expr, clause),
            ExprKind::Template(parts) => self.template(expr, parts),
            ExprKind::TemplateJoin(pieces) => self.template_join(pieces),
            ExprKind::JsonString(string) if self.scope.is_none() => Value::string(string.text.clone()),
            ExprKind::JsonString(string) => match string.template() {
                Ok(template) => self.eval(template),
                Err(diagnostics) => self.fail_with(diagnostics),
            },
        }
    }

    fn local(&self, name: &Str) -> Option<&Value> {
        match self.locals.iter().rfind(|local| local.name == *name) {
            Some(local) => Some(&local.value),
            None => self.template_variables.as_ref()?.get(name),
        }
    }

    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        match self.scope {
            Some(scope) => scope.lookup(traversal),
            None => Err(Diagnostic::error("Variables not allowed", "Only a constant value can be used here.")),
        }
    }

    fn traversal(&mut self, expr: &Expr, traversal: &Traversal) -> Value {
        let followed = match self.local(&traversal.root) {
            Some(value) => access::follow(value, &traversal.steps),
            None => match self.lookup(traversal) {
                Ok((value, used)) if used >= traversal.steps.len() => return value,
                Ok((value, used)) => access::follow(&value, &traversal.steps[used..]),
                Err(diagnostic) => return self.fail_fatally(diagnostic.or_at(&traversal.span)),
            },
        };
        followed.unwrap_or_else(|(step, fault)| self.fail_access(expr, step.span(), &fault))
    }
}
