//! Remembers the results of costly expressions, so that a block's instances do not each work out `a[*].id`.
//!
//! A result is used again only while every name in its expression has the very value that it had.

use std::cell::RefCell;

use foldhash::HashMap;
use orogen_syntax::{Expr, ExprKind};
use orogen_value::Value;

use super::Evaluator;
use crate::functions;

/// An expression that handles fewer elements is cheaper to evaluate again.
const WORTH_KEEPING: usize = 64;

/// Belongs to one evaluation of one configuration.
#[derive(Default)]
pub struct Memo(RefCell<HashMap<*const ExprKind, Entry>>);

struct Entry {
    /// Keeps the key from being the address of another expression.
    _expr: Expr,
    /// The values of its names, and its result.
    last: Option<(Vec<Value>, Value)>,
    /// Since the last use. An expression whose names always change is kept ever more rarely.
    misses: usize,
}

impl Evaluator<'_> {
    pub(super) fn eval_or_recall(&mut self, expr: &Expr) -> Value {
        let Some(Memo(entries)) = self.memo.filter(|_| self.splat_item.is_none() && self.template_depth == 0) else {
            return self.eval_kind(expr);
        };
        let key = std::ptr::from_ref(expr.kind());
        if let Some(entry) = entries.borrow_mut().get_mut(&key) {
            match entry.last.take() {
                Some((inputs, result)) if self.has_inputs(expr, &inputs) => {
                    (entry.last, entry.misses) = (Some((inputs, result.clone())), 0);
                    return result;
                }
                _ => entry.misses += 1,
            }
        }
        let (work, trouble) = (self.work, (self.failures, self.fatal.len()));
        let result = self.eval_kind(expr);
        if self.work - work >= WORTH_KEEPING && (self.failures, self.fatal.len()) == trouble && !self.abandoned {
            let mut entries = entries.borrow_mut();
            let entry = entries.entry(key).or_insert_with(|| Entry { _expr: expr.clone(), last: None, misses: 0 });
            if (entry.misses + 1).is_power_of_two() && is_pure(expr) {
                entry.last = self.inputs(expr).map(|inputs| (inputs, result.clone()));
            }
        }
        result
    }

    fn inputs(&self, expr: &Expr) -> Option<Vec<Value>> {
        let mut inputs = Vec::new();
        expr.visit_traversals(&mut |traversal| {
            inputs.push(self.local(&traversal.root).cloned().or_else(|| Some(self.lookup(traversal).ok()?.0)));
        });
        inputs.into_iter().collect()
    }

    fn has_inputs(&self, expr: &Expr, kept: &[Value]) -> bool {
        self.inputs(expr).is_some_and(|inputs| inputs.iter().zip(kept).all(|(now, then)| now.is_identical(then)))
    }
}

/// Whether its result follows from its names alone. A template may call any function.
fn is_pure(expr: &Expr) -> bool {
    expr.function_calls().iter().all(|call| {
        let name = call.name.trim_start_matches("core::");
        let is_volatile = matches!(name, "timestamp" | "uuid" | "bcrypt" | "templatestring");
        !is_volatile && !name.contains("::") && functions::find(name).is_some_and(|function| function.reads.is_none())
    })
}
