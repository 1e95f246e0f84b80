//! Attributes, indexes and splats.

use orogen_syntax::{Diagnostic, Expr, Span, Step, Suggestions, alternatives};
use orogen_value::{Kind, PathError, Str, Type, Unknown, Value, convert, describe};

use super::Evaluator;

/// Why a step leads nowhere. It is put into words only if it is shown, as `try` discards most.
pub(super) struct Fault {
    container: Value,
    key: Value,
    is_attribute: bool,
    bad_key: Option<Box<PathError>>,
}

impl Fault {
    pub fn diagnostic(&self, concealing: bool, suggestions: &Suggestions) -> Diagnostic {
        let summary = match (self.is_attribute, self.container.is_null()) {
            (true, true) => "Attempt to get attribute from null value",
            (false, true) => "Attempt to index null value",
            (true, false) if matches!(self.container.type_ref(), Type::Map(_)) => "Missing map element",
            (true, false) => "Unsupported attribute",
            (false, false) => "Invalid index",
        };
        let is_secret = concealing || !self.container.marks().is_empty();
        let key = if concealing && !self.is_attribute { "a sensitive value".to_owned() } else { describe(&self.key) };
        Diagnostic::error(summary, self.detail(&key, is_secret, suggestions))
    }

    fn detail(&self, key: &str, is_secret: bool, suggestions: &Suggestions) -> String {
        let others = || suggestions.among(self.container.len().unwrap_or(0), || self.near_key(is_secret));
        let ty = self.container.type_ref();
        let parts = if self.is_attribute { "attributes" } else { "elements" };
        match (ty, &self.bad_key) {
            _ if self.container.is_null() => format!("This value is null, so it has no {parts}."),
            _ if self.key.is_null() => "The key is null.".to_owned(),
            (_, Some(error)) => format!("This key cannot select an element of {}: {error}.", ty.with_article()),
            (Type::Object(_), _) => format!("This object has no attribute named {key}.{}", others()),
            (Type::Map(_), _) => format!("This map has no element with the key {key}.{}", others()),
            (Type::List(_) | Type::Set(_) | Type::Tuple(_), _) if self.is_attribute => format!(
                "This value is {}, so it has no attributes. To read {key} from every element, put [*] before it.",
                ty.with_article()
            ),
            (Type::Set(_), _) => "The elements of a set have no keys. Use a for expression, or tolist.".to_owned(),
            (Type::List(_) | Type::Tuple(_), _) => match self.container.len().filter(|_| !is_secret) {
                Some(0) => format!("There is no element at index {key}: the {} is empty.", ty.keyword()),
                Some(length) => format!("There is no element at index {key}: the indexes are 0 to {}.", length - 1),
                None => format!("There is no element at index {key}."),
            },
            _ => format!("This value is {}, so it has no {parts}.", ty.with_article()),
        }
    }

    fn near_key(&self, is_secret: bool) -> String {
        let Some(key) = self.key.as_str().filter(|_| !is_secret && self.key.marks().is_empty()) else {
            return String::new();
        };
        match self.container.type_ref() {
            Type::Object(object) => alternatives(key, object.iter().map(|(name, _)| name)),
            _ => alternatives(key, self.container.fields().unwrap_or_default().iter().map(|(name, _)| name)),
        }
    }
}

pub(super) fn follow<'s>(value: &Value, steps: &'s [Step]) -> Result<Value, (&'s Step, Fault)> {
    // Borrow for as long as the steps are plain, so that only the last value is cloned.
    let (mut current, mut rest, mut marks) = (value, steps, value.marks());
    while let Some((step, after)) = rest.split_first() {
        let Some(child) = (match step {
            Step::Attr(name, _) => current.get(name),
            Step::Index(key, _) => plain_element(current, key),
        }) else {
            break;
        };
        (current, rest, marks) = (child, after, marks | child.marks());
    }
    rest.iter().try_fold(current.marked(marks), |value, step| {
        match step {
            Step::Attr(name, _) => attribute(&value, name),
            Step::Index(key, _) => element(&value, key),
        }
        .map_err(|fault| (step, fault))
    })
}

/// The element, if the container is known and the key needs no conversion.
fn plain_element<'v>(container: &'v Value, key: &Value) -> Option<&'v Value> {
    match container.kind() {
        Kind::List(items) | Kind::Tuple(items) => items.get(position(key)?),
        _ => container.get(key.as_str()?),
    }
}

fn position(key: &Value) -> Option<usize> {
    usize::try_from(key.as_i64()?).ok()
}

fn attribute(container: &Value, name: &Str) -> Result<Value, Fault> {
    let found = match container.as_unknown().map(|unknown| &unknown.ty) {
        Some(Type::Dynamic) => Some(Value::dynamic()),
        Some(Type::Map(element)) => Some(Value::unknown(Type::clone(element))),
        Some(ty) => ty.attribute(name).cloned().map(Value::unknown),
        None => container.get(name).cloned(),
    };
    let fault = || Fault { container: container.clone(), key: Value::string(name), is_attribute: true, bad_key: None };
    Ok(found.ok_or_else(fault)?.into_marked(container.marks()))
}

fn element(container: &Value, key: &Value) -> Result<Value, Fault> {
    // As in the peers, a key passes on its marks only when it picks from a known list, tuple or map.
    let key_counts = key.is_known() && container.is_known() && !matches!(container.kind(), Kind::Object(_));
    let marks = if key_counts { container.marks() | key.marks() } else { container.marks() };
    if let Some(found) = plain_element(container, key) {
        return Ok(found.marked(marks));
    }
    let fault = |bad_key| Fault { container: container.clone(), key: key.clone(), is_attribute: false, bad_key };
    if container.is_null() || key.is_null() {
        return Err(fault(None));
    }
    if container.is_untyped() || key.is_untyped() {
        return Ok(Value::dynamic().into_marked(marks));
    }
    let ty = container.type_ref();
    let key_type = match ty {
        Type::List(_) | Type::Tuple(_) => Type::Number,
        Type::Map(_) | Type::Object(_) => Type::String,
        _ => return Err(fault(None)),
    };
    let key = convert(key, &key_type).map_err(|error| fault(Some(Box::new(error))))?;
    let found = match ty {
        _ if !key.is_known() => Some(Value::unknown(ty.element().cloned().unwrap_or(Type::Dynamic))),
        _ if container.is_known() => plain_element(container, &key).cloned(),
        Type::Tuple(types) => position(&key).and_then(|index| types.get(index)).cloned().map(Value::unknown),
        Type::Object(object) => key.as_str().and_then(|name| object.get(name)).cloned().map(Value::unknown),
        Type::List(_) if position(&key).is_none() => None,
        _ => ty.element().cloned().map(Value::unknown),
    };
    Ok(found.ok_or_else(|| fault(None))?.into_marked(marks))
}

impl Evaluator<'_> {
    pub(super) fn fail_access(&mut self, expr: &Expr, span: &Span, fault: &Fault) -> Value {
        let (concealing, own) = (self.concealing, Suggestions::default());
        let suggestions = self.scope.map_or(&own, |scope| &scope.environment().caches.suggestions);
        self.fail(expr, || fault.diagnostic(concealing, suggestions).at(span))
    }

    pub(super) fn access(&mut self, expr: &Expr, source: &Expr, steps: &[Step]) -> Value {
        follow(&self.eval(source), steps).unwrap_or_else(|(step, fault)| self.fail_access(expr, step.span(), &fault))
    }

    pub(super) fn index(&mut self, expr: &Expr, collection: &Expr, key: &Expr, brackets: &Span) -> Value {
        let (collection, key) = (self.eval(collection), self.eval(key));
        element(&collection, &key).unwrap_or_else(|fault| self.fail_access(expr, brackets, &fault))
    }

    pub(super) fn splat(&mut self, source: &Expr, each: &Expr) -> Value {
        let Some(value) = self.eval_ok(source) else { return Value::dynamic() };
        let (outer_item, was_concealing) = (self.splat_item.take(), self.concealing);
        self.concealing |= !value.marks().is_empty();
        let result = match value.kind() {
            Kind::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => self.fail(source, || {
                let detail = "A splat needs a sequence that exists, and this list, set or tuple is null.";
                Diagnostic::error("Splat of null value", detail)
            }),
            Kind::Null(_) => Value::tuple(Vec::new()),
            Kind::Unknown(unknown) => self.splat_unknown(&value, unknown, each),
            Kind::Tuple(items) => Value::tuple(self.splat_each(items.iter().cloned(), each)),
            Kind::List(items) | Kind::Set(items) if items.is_empty() => {
                Value::list(self.splat_element_type(value.type_ref(), each), Vec::new())
            }
            Kind::List(items) | Kind::Set(items) => list_if_uniform(self.splat_each(items.iter().cloned(), each)),
            _ => Value::tuple(self.splat_each([value.clone()], each)),
        };
        (self.splat_item, self.concealing) = (outer_item, was_concealing);
        result.into_marked(value.marks())
    }

    fn splat_unknown(&mut self, value: &Value, unknown: &Unknown, each: &Expr) -> Value {
        match &unknown.ty {
            Type::Dynamic => Value::dynamic(),
            Type::List(_) | Type::Set(_) => {
                let ty = Type::list(self.splat_element_type(&unknown.ty, each));
                Value::refined(Unknown { min_len: unknown.min_len, max_len: unknown.max_len, ..Unknown::not_null(ty) })
            }
            Type::Tuple(types) => {
                let items = self.splat_each(types.iter().cloned().map(Value::unknown), each);
                Value::unknown_not_null(Type::tuple(items.iter().map(Value::ty)))
            }
            _ => {
                // A single value becomes a tuple of one element, or of none if it turns out to be null.
                let items = self.splat_each([value.clone()], each);
                if unknown.not_null { Value::tuple(items) } else { Value::dynamic() }
            }
        }
    }

    fn splat_element_type(&mut self, collection: &Type, each: &Expr) -> Type {
        self.splat_item = collection.element().cloned().map(Value::unknown);
        self.eval(each).ty()
    }

    fn splat_each(&mut self, items: impl IntoIterator<Item = Value>, each: &Expr) -> Vec<Value> {
        let (before, was_quiet) = (self.failures, self.quiet);
        let results = items.into_iter().map(|item| {
            self.splat_item = Some(item);
            self.quiet |= self.failures > before;
            self.eval(each)
        });
        let results = results.collect();
        self.quiet = was_quiet;
        results
    }
}

fn list_if_uniform(items: Vec<Value>) -> Value {
    let mut types = items.iter().filter(|item| !item.is_untyped()).map(Value::type_ref);
    let first = types.next().unwrap_or(&Type::Dynamic);
    if types.all(|ty| ty == first) { Value::list(first.clone(), items) } else { Value::tuple(items) }
}
