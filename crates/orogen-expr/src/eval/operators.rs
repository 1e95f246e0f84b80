//! Unary and binary operators.

use std::cmp::Ordering;

use orogen_syntax::{BinaryOp, Diagnostic, Expr, UnaryOp};
use orogen_value::{Number, NumberError, Type, Value, convert};

use super::Evaluator;

impl Evaluator<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Value {
        let ty = if op == UnaryOp::Not { Type::Bool } else { Type::Number };
        let Some(value) = self.operand(operand, &ty) else { return Value::unknown(ty) };
        let result = match (value.as_bool(), value.as_number()) {
            (Some(value), _) => Value::bool(!value),
            (_, Some(number)) => Value::number(number.negated()),
            // Negating an unknown number drops its marks in the peers; they return once it is known.
            _ if op == UnaryOp::Negate => return Value::unknown_not_null(ty),
            _ => Value::unknown_not_null(ty),
        };
        result.into_marked(value.marks())
    }

    pub(super) fn binary(&mut self, expr: &Expr, op: BinaryOp, left: &Expr, right: &Expr) -> Value {
        match op {
            BinaryOp::And => self.logical(false, left, right),
            BinaryOp::Or => self.logical(true, left, right),
            BinaryOp::Equal => self.equality(true, left, right),
            BinaryOp::NotEqual => self.equality(false, left, right),
            BinaryOp::Less => self.comparison(Ordering::Less, false, left, right),
            BinaryOp::LessOrEqual => self.comparison(Ordering::Less, true, left, right),
            BinaryOp::Greater => self.comparison(Ordering::Greater, false, left, right),
            BinaryOp::GreaterOrEqual => self.comparison(Ordering::Greater, true, left, right),
            BinaryOp::Add => self.arithmetic(expr, Number::checked_add, left, right),
            BinaryOp::Subtract => self.arithmetic(expr, Number::checked_sub, left, right),
            BinaryOp::Multiply => self.arithmetic(expr, Number::checked_mul, left, right),
            BinaryOp::Divide => self.arithmetic(expr, Number::checked_div, left, right),
            BinaryOp::Modulo => self.arithmetic(expr, Number::checked_rem, left, right),
        }
    }

    /// The operand as a value of the type that is not null, or `None` after a failure.
    fn operand(&mut self, expr: &Expr, ty: &Type) -> Option<Value> {
        let value = self.eval_ok(expr)?;
        if value.is_null() {
            self.fail_null_operand(expr, ty);
            return None;
        }
        self.convert_operand(expr, value, ty)
    }

    fn convert_operand(&mut self, expr: &Expr, value: Value, ty: &Type) -> Option<Value> {
        if value.type_ref() == ty {
            return Some(value);
        }
        let invalid = |error| Diagnostic::error("Invalid operand", format!("This operand is unsuitable: {error}."));
        convert(&value, ty).map_err(|error| self.fail(expr, || invalid(error))).ok()
    }

    fn fail_null_operand(&mut self, expr: &Expr, ty: &Type) {
        self.fail(expr, || Diagnostic::error("Invalid operand", format!("This operand is null, but must be a {ty}.")));
    }

    fn equality(&mut self, when_equal: bool, left: &Expr, right: &Expr) -> Value {
        let (Some(left), Some(right)) = (self.eval_ok(left), self.eval_ok(right)) else {
            return Value::unknown(Type::Bool);
        };
        maybe_bool(left.known_equality(&right).map(|equal| equal == when_equal))
            .into_marked(left.deep_marks() | right.deep_marks())
    }

    fn comparison(&mut self, wanted: Ordering, or_equal: bool, left: &Expr, right: &Expr) -> Value {
        let (Some(left), Some(right)) = (self.operand(left, &Type::Number), self.operand(right, &Type::Number)) else {
            return Value::unknown(Type::Bool);
        };
        let strict = known_order(&left, &right).map(|order| order == wanted);
        let result = match (strict, or_equal) {
            (Some(true), _) | (_, false) => strict,
            (_, true) => left.known_equality(&right).filter(|equal| *equal || strict.is_some()),
        };
        maybe_bool(result).into_marked(left.marks() | right.marks())
    }

    fn arithmetic(
        &mut self,
        expr: &Expr,
        operation: fn(&Number, &Number) -> Result<Number, NumberError>,
        left: &Expr,
        right: &Expr,
    ) -> Value {
        let (Some(left), Some(right)) = (self.operand(left, &Type::Number), self.operand(right, &Type::Number)) else {
            return Value::unknown(Type::Number);
        };
        let result = match left.as_number().zip(right.as_number()).map(|(a, b)| operation(a, b)) {
            Some(Ok(number)) => Value::number(number),
            None => Value::unknown_not_null(Type::Number),
            Some(Err(error)) => {
                self.fail(expr, || Diagnostic::error("Operation failed", format!("This has no result: {error}.")));
                Value::unknown(Type::Number)
            }
        };
        result.into_marked(left.marks() | right.marks())
    }

    /// `&&` and `||`. An operand with the `decisive` value settles the result, and excuses a failure of the other.
    fn logical(&mut self, decisive: bool, left: &Expr, right: &Expr) -> Value {
        // Where one side is enough, null counts as false.
        let truth = |value: &Value| value.is_known().then(|| value.as_bool().unwrap_or(false));
        let (failures, shown) = (self.failures, self.errors.len());
        let a = self.eval(left);
        let left_failures = (failures..self.failures, shown..self.errors.len());
        let a = self.convert_operand(left, a, &Type::Bool);
        let may_settle = left_failures.0.is_empty() && a.as_ref().is_some_and(|a| truth(a) != Some(!decisive));
        let b = if may_settle { self.eval_quietly(right).0 } else { self.eval(right) };
        let (Some(a), Some(b)) = (a, self.convert_operand(right, b, &Type::Bool)) else {
            return Value::unknown(Type::Bool);
        };
        let result = match (truth(&a), truth(&b)) {
            (Some(a), _) if a == decisive => Some(decisive),
            (_, Some(b)) if b == decisive => {
                self.failures -= left_failures.0.len();
                self.errors.drain(left_failures.1);
                Some(decisive)
            }
            (Some(_), Some(_)) if a.is_null() || b.is_null() => {
                self.fail_null_operand(if a.is_null() { left } else { right }, &Type::Bool);
                None
            }
            (Some(_), Some(_)) => Some(!decisive),
            _ => None,
        };
        maybe_bool(result).into_marked(a.marks() | b.marks())
    }
}

fn maybe_bool(value: Option<bool>) -> Value {
    value.map_or_else(|| Value::unknown_not_null(Type::Bool), Value::bool)
}

/// The order of two numbers, if they are known or their ranges lie apart.
fn known_order(a: &Value, b: &Value) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_number(), b.as_number()) {
        return Some(a.compare(b));
    }
    let is_below = |low: &Value, high: &Value| {
        low.number_range().1.zip(high.number_range().0).is_some_and(|(max, min)| max.value.compare(&min.value).is_lt())
    };
    is_below(a, b).then_some(Ordering::Less).or_else(|| is_below(b, a).then_some(Ordering::Greater))
}
