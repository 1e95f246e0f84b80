//! Calls to functions that providers implement.

use std::sync::Arc;

use orogen_expr::{Environment, ExternalError, ExternalFunction, ExternalParam, Scope, evaluate};
use orogen_syntax::{Diagnostic, Diagnostics, Span, Traversal};
use orogen_value::{Marks, Type, Value};

use crate::fixture::{Fixture, parse};

/// Doubles a string, and rejects a long one by quoting it.
struct Twice([ExternalParam; 1]);

impl ExternalFunction for Twice {
    fn params(&self) -> &[ExternalParam] {
        &self.0
    }

    fn variadic(&self) -> Option<&ExternalParam> {
        None
    }

    fn return_type(&self) -> &Type {
        &Type::String
    }

    fn call(&self, args: &[Value]) -> Result<Value, ExternalError> {
        assert!(args[0].deep_marks().is_empty());
        match args[0].as_str().unwrap() {
            text if text.len() > 3 => Err(ExternalError { message: format!("{text} is too long"), argument: Some(0) }),
            text => Ok(Value::string(text.repeat(2))),
        }
    }
}

struct WithProvider(Fixture);

impl Scope for WithProvider {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        self.0.lookup(traversal)
    }

    fn environment(&self) -> &Environment {
        self.0.environment()
    }

    fn provider_function(
        &self,
        provider: &str,
        name: &str,
        _: &Span,
    ) -> Result<Option<Arc<dyn ExternalFunction>>, Diagnostic> {
        let param = ExternalParam { name: "text".into(), ty: Type::String, allow_null: false, allow_unknown: false };
        Ok(matches!((provider, name), ("demo" | "demo.west", "twice")).then(|| Arc::new(Twice([param])) as _))
    }
}

fn run(source: &str) -> Result<Value, Diagnostics> {
    evaluate(&parse(source)?, &WithProvider(Fixture::new()))
}

#[test]
fn arguments_are_converted_and_marks_return() {
    assert_eq!(run("provider::demo::twice(var.secret.number)"), Ok(Value::string("22").marked(Marks::SENSITIVE)));
    assert_eq!(run(r#"provider::demo::west::twice("a")"#), Ok(Value::string("aa")));
    assert_eq!(run("provider::demo::twice(local.id)"), Ok(Value::unknown(Type::String)));
}

#[test]
fn failures_name_the_cause_unless_it_is_secret() {
    let detail = |source| run(source).unwrap_err()[0].detail.clone();
    assert!(detail("provider::demo::twice(null)").contains("must not be null"));
    assert!(detail("provider::demo::thrice(1)").contains("required_providers"));
    assert!(detail(r#"provider::demo::twice("abcd")"#).contains("abcd is too long"));
    assert!(!detail("provider::demo::twice(var.secret.string)").contains("hunter2"));
}
