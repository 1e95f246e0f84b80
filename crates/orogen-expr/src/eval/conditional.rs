//! `condition ? a : b`.

use std::cmp::Ordering;

use orogen_syntax::{Diagnostic, Expr, ExprKind};
use orogen_value::{Bound, PathStep, Type, Unknown, Value, convert, format_path, unify};

use super::Evaluator;

impl Evaluator<'_> {
    pub(super) fn conditional(&mut self, condition: &Expr, if_true: &Expr, if_false: &Expr) -> Value {
        let test = self.eval_ok(condition);
        let choice = test.as_ref().filter(|test| test.is_known()).and_then(|test| self.truth(condition, test));
        let mut branch = |expr, taken| if choice == Some(taken) { self.eval(expr) } else { self.eval_quietly(expr).0 };
        let (a, b) = (branch(if_true, true), branch(if_false, false));
        self.work += a.weight() + b.weight();
        let marks = a.marks() | b.marks() | test.as_ref().map(Value::marks).unwrap_or_default();
        let Some(ty) = common_type(&a, &b) else {
            let is_secret = self.concealing || !(a.deep_marks() | b.deep_marks()).is_empty();
            let span = if_true.span().to(if_false.span());
            let both = Expr::new(ExprKind::Tuple(vec![if_true.clone(), if_false.clone()]), span);
            return self.fail(&both, || inconsistent(&mismatch(a.type_ref(), b.type_ref(), is_secret)));
        };
        let (expr, value) = match choice {
            Some(true) => (if_true, a),
            Some(false) => (if_false, b),
            None if test.is_some_and(|test| !test.is_known()) => return either(&a, &b, ty).into_marked(marks),
            None => return Value::unknown(ty),
        };
        if *value.type_ref() == ty {
            return value.into_marked(marks);
        }
        convert(&value, &ty).map(|value| value.into_marked(marks)).unwrap_or_else(|error| {
            let reason = format!("This one does not convert to {}: {}.", ty.with_article(), error.message);
            self.fail(expr, || inconsistent(&reason));
            Value::unknown(ty)
        })
    }

    /// A known condition as a bool, or `None` after a failure or for an unknown that could be a bool.
    pub(super) fn truth(&mut self, condition: &Expr, value: &Value) -> Option<bool> {
        if let Some(truth) = value.as_bool() {
            return Some(truth);
        }
        let problem = match convert(value, &Type::Bool) {
            Ok(converted) if !converted.is_null() => return converted.as_bool(),
            Ok(_) => "it is null".to_owned(),
            Err(error) => error.to_string(),
        };
        self.fail(condition, || {
            Diagnostic::error("Invalid condition", format!("This condition is neither true nor false: {problem}."))
        });
        None
    }
}

fn common_type(a: &Value, b: &Value) -> Option<Type> {
    let is_bare_null = |value: &Value| value.is_null() && value.is_untyped() && !value.marks().restrict_use();
    match (a.type_ref(), b.type_ref()) {
        (_, ty) if is_bare_null(a) => Some(ty.clone()),
        (ty, _) if is_bare_null(b) => Some(ty.clone()),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Some(Type::Dynamic),
        (a, b) if a == b => Some(a.clone()),
        (a, b) => unify(&[a.clone(), b.clone()]),
    }
}

/// What is certain about a value that will be one of these two.
fn either(a: &Value, b: &Value, ty: Type) -> Value {
    if a.is_null() && b.is_null() {
        return Value::null(ty);
    }
    let mut unknown = Unknown { not_null: !a.may_be_null() && !b.may_be_null(), ..Unknown::new(ty) };
    match a.type_ref() {
        ty if ty != b.type_ref() => {}
        Type::Number => {
            let ((a_min, a_max), (b_min, b_max)) = (a.number_range(), b.number_range());
            unknown.min = outer_bound(a_min, b_min, Ordering::Less);
            unknown.max = outer_bound(a_max, b_max, Ordering::Greater);
        }
        Type::List(_) | Type::Set(_) | Type::Map(_) => {
            let ((a_min, a_max), (b_min, b_max)) = (a.length_range(), b.length_range());
            unknown.min_len = a_min.min(b_min);
            unknown.max_len = a_max.zip(b_max).map(|(a, b)| a.max(b));
        }
        _ => {}
    }
    Value::refined(unknown)
}

fn outer_bound(a: Option<Bound>, b: Option<Bound>, outward: Ordering) -> Option<Bound> {
    let (a, b) = a.zip(b)?;
    let order = a.value.compare(&b.value);
    Some(if order == outward || order.is_eq() && a.inclusive { a } else { b })
}

fn inconsistent(reason: &str) -> Diagnostic {
    Diagnostic::error(
        "Inconsistent conditional result types",
        format!("Both results must convert to one type. {reason}"),
    )
}

/// Names the innermost place where two types that do not unify part ways.
fn mismatch<'t>(mut a: &'t Type, mut b: &'t Type, is_secret: bool) -> String {
    let mut path = Vec::new();
    while let Some((step, inner_a, inner_b)) = clashing_part(a, b).filter(|_| !is_secret) {
        path.push(step);
        (a, b) = (inner_a, inner_b);
    }
    let lead = if path.is_empty() { "The".to_owned() } else { format!("At {}, the", format_path(&path)) };
    let only_in = |one: &Type, other: &Type| {
        let (one, other) = one.as_object().zip(other.as_object()).filter(|_| !is_secret)?;
        one.iter().map(|(name, _)| name.clone()).find(|name| other.get(name).is_none())
    };
    match (only_in(a, b), only_in(b, a), a, b) {
        (Some(name), ..) => format!("{lead} true result has the attribute {name:?}, which the false result lacks."),
        (_, Some(name), ..) => format!("{lead} false result has the attribute {name:?}, which the true result lacks."),
        (.., Type::Tuple(a), Type::Tuple(b)) if a.len() != b.len() => {
            format!(
                "{lead} tuples have lengths {} and {}, and their elements are too varied for a list.",
                a.len(),
                b.len()
            )
        }
        _ => format!("{lead} true result is {} and the false result is {}.", a.with_article(), b.with_article()),
    }
}

fn clashing_part<'t>(a: &'t Type, b: &'t Type) -> Option<(PathStep, &'t Type, &'t Type)> {
    let clashes = |(_, a, b): &(PathStep, &Type, &Type)| unify(&[Type::clone(a), Type::clone(b)]).is_none();
    match (a, b) {
        (Type::Object(a), Type::Object(b)) => {
            a.iter().filter_map(|(name, a)| Some((PathStep::Attr(name.clone()), a, b.get(name)?))).find(clashes)
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
            a.iter().zip(b.iter()).enumerate().map(|(index, (a, b))| (PathStep::Index(index), a, b)).find(clashes)
        }
        _ => None,
    }
}
