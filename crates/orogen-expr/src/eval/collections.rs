//! Tuple and object constructors, and `for` expressions.

use orogen_syntax::{Diagnostic, Expr, For, ObjectItem, Traversal};
use orogen_value::{Kind, Marks, Str, Type, Value, convert, quote};

use super::{Evaluator, Local};
use crate::limits;

/// What a constructor has gathered so far.
#[derive(Default)]
struct Gathered {
    items: Vec<Value>,
    entries: Vec<(Str, Value)>,
    /// The marks of whatever decided the result's keys or length.
    marks: Marks,
    has_unknown_shape: bool,
    weight: usize,
}

impl Gathered {
    fn finish(self, build: impl FnOnce(Gathered) -> Value) -> Value {
        let marks = self.marks;
        if self.has_unknown_shape { Value::dynamic() } else { build(self) }.into_marked(marks)
    }

    /// Sorts the entries and finds a key that occurs twice.
    fn repeated_key(&mut self) -> Option<Str> {
        self.entries.sort_by(|a, b| a.0.cmp(&b.0));
        self.entries.array_windows().find(|[a, b]| a.0 == b.0).map(|[a, _]| a.0.clone())
    }

    fn grouped(mut self) -> Value {
        self.entries.sort_by(|a, b| a.0.cmp(&b.0));
        let group = |run: &[(Str, Value)]| Value::tuple(run.iter().map(|(_, value)| value.clone()).collect());
        Value::object(self.entries.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0.clone(), group(run))))
    }
}

impl Evaluator<'_> {
    pub(super) fn tuple(&mut self, expr: &Expr, items: &[Expr]) -> Value {
        let tuple = Value::tuple(items.iter().map(|item| self.eval(item)).collect());
        self.within_limits(tuple, expr)
    }

    pub(super) fn object(&mut self, expr: &Expr, items: &[ObjectItem], unique_keys: bool) -> Value {
        let mut gathered = Gathered { entries: Vec::with_capacity(items.len()), ..Gathered::default() };
        for item in items {
            let key = self.key(&item.key, &mut gathered);
            let value = self.eval(&item.value);
            gathered.entries.extend(key.map(|key| (key, value)));
        }
        if unique_keys && let Some(repeated) = gathered.repeated_key() {
            let written = items.iter().rfind(|item| item.key.as_literal_str() == Some(repeated.as_str()));
            let blamed = written.map_or(expr, |item| &item.key);
            self.reject_repeated_key(blamed, &mut gathered, "Duplicate object attribute", "");
        }
        if gathered.has_unknown_shape {
            return Value::dynamic();
        }
        self.within_limits(Value::object(gathered.entries).into_marked(gathered.marks), expr)
    }

    pub(super) fn bare_key(&mut self, expr: &Expr, traversal: &Traversal) -> Value {
        if traversal.steps.is_empty() {
            return Value::string(traversal.root.clone());
        }
        self.fail(expr, || {
            let detail =
                "Put this key in parentheses to use the value it refers to, or in quotes to use the text itself.";
            Diagnostic::error("Ambiguous attribute key", detail)
        })
    }

    fn key(&mut self, expr: &Expr, gathered: &mut Gathered) -> Option<Str> {
        let invalid = |problem: &str| Diagnostic::error("Invalid object key", format!("This is no key: {problem}."));
        let key = match self.eval_ok(expr).map(|key| convert(&key, &Type::String)) {
            Some(Ok(key)) if key.is_null() => self.fail(expr, || invalid("it is null")),
            Some(Ok(key)) => key,
            Some(Err(error)) => self.fail(expr, || invalid(&error.message)),
            None => Value::dynamic(),
        };
        gathered.marks |= key.marks();
        gathered.has_unknown_shape |= !key.is_known();
        key.as_string().cloned()
    }

    fn reject_repeated_key(&mut self, expr: &Expr, gathered: &mut Gathered, summary: &str, advice: &str) {
        if let Some(key) = gathered.repeated_key() {
            let is_secret = self.concealing || !gathered.marks.is_empty();
            let key = if is_secret { "A sensitive key".to_owned() } else { format!("The key {}", quote(&key)) };
            self.fail(expr, || Diagnostic::error(summary, format!("{key} occurs more than once.{advice}")));
        }
    }

    pub(super) fn for_expression(&mut self, expr: &Expr, clause: &For) -> Value {
        let collection = self.eval(&clause.collection);
        if collection.is_null() || collection.len().is_none() && collection.type_ref().is_primitive() {
            return self.fail(&clause.collection, || not_iterable(&collection));
        }
        if collection.is_untyped() {
            return Value::dynamic();
        }
        let mut gathered =
            Gathered { marks: collection.marks(), has_unknown_shape: !collection.is_known(), ..Gathered::default() };
        self.iterate(expr, clause, &collection, &mut gathered);
        let result = match &clause.key {
            None => gathered.finish(|gathered| Value::tuple(gathered.items)),
            Some(_) if clause.group => gathered.finish(Gathered::grouped),
            Some(key) => {
                let advice = " To gather the values of each key into a tuple, put ... after the value.";
                self.reject_repeated_key(key, &mut gathered, "Duplicate object key", advice);
                gathered.finish(|gathered| Value::object(gathered.entries))
            }
        };
        self.within_limits(result, expr)
    }

    fn iterate(&mut self, expr: &Expr, clause: &For, collection: &Value, gathered: &mut Gathered) {
        let (outer_locals, was_concealing, was_quiet) = (self.locals.len(), self.concealing, self.quiet);
        let failures = self.failures;
        self.concealing |= !collection.marks().is_empty();
        let placeholder = Value::null(Type::Dynamic);
        let names = clause.key_name.iter().chain([&clause.value_name]);
        self.locals.extend(names.map(|name| Local { name: name.clone(), value: placeholder.clone() }));
        let value_slot = self.locals.len() - 1;
        match (collection.len().unwrap_or(0), &clause.condition) {
            (0, Some(condition)) => {
                // With no elements to try it on, the condition must still make sense.
                self.locals[outer_locals..].iter_mut().for_each(|local| local.value = Value::dynamic());
                let test = self.eval(condition);
                self.truth(condition, &test);
                gathered.has_unknown_shape |= self.failures > failures;
            }
            (length, None) if clause.key.is_some() => gathered.entries.reserve_exact(length),
            (length, None) => gathered.items.reserve_exact(length),
            _ => {}
        }
        for (position, element) in collection.children().enumerate() {
            if clause.key_name.is_some() {
                self.locals[outer_locals].value = key_at(collection, position, element);
            }
            self.locals[value_slot].value = element.clone();
            self.gather(clause, gathered);
            // The first element that fails explains the fault; the others would repeat it.
            self.quiet |= self.failures > failures;
            if let Err(exceeded) = limits::check_elements(gathered.weight) {
                self.abandon(exceeded, expr.span());
            }
            if self.abandoned {
                break;
            }
        }
        self.locals.truncate(outer_locals);
        (self.concealing, self.quiet) = (was_concealing, was_quiet);
    }

    fn gather(&mut self, clause: &For, gathered: &mut Gathered) {
        if let Some(condition) = &clause.condition {
            let test = self.eval(condition);
            gathered.marks |= test.marks();
            let truth = self.truth(condition, &test);
            gathered.has_unknown_shape |= truth.is_none();
            if truth != Some(true) {
                return;
            }
        }
        let key = match clause.key.as_ref().map(|key| self.key(key, gathered)) {
            Some(None) => return,
            key => key.flatten(),
        };
        let value = self.eval(&clause.value);
        gathered.weight += value.weight() + 1;
        match key {
            Some(key) => gathered.entries.push((key, value)),
            None => gathered.items.push(value),
        }
    }
}

fn key_at(collection: &Value, position: usize, element: &Value) -> Value {
    match collection.kind() {
        Kind::Map(fields) | Kind::Object(fields) => Kind::String(fields[position].0.clone()).into(),
        Kind::Set(_) => element.clone(),
        _ => Value::number(position.into()),
    }
}

fn not_iterable(value: &Value) -> Diagnostic {
    let (summary, what) = if value.is_null() {
        ("Iteration over null value", "null".to_owned())
    } else {
        ("Iteration over non-iterable value", value.type_ref().with_article())
    };
    Diagnostic::error(summary, format!("A for expression needs a list, set, tuple, map or object, but this is {what}."))
}
