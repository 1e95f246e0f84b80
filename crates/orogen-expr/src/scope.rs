//! How an expression reaches the names and provider functions around it.

use std::sync::Arc;

use orogen_syntax::{Call, Diagnostic, Span, Traversal};
use orogen_value::{Marks, Str, Type, Value};

use crate::{Environment, FileQuery};

pub trait Scope {
    /// The value of a traversal's leading part, and how many of its steps that used. The evaluator applies the rest.
    ///
    /// An error means that the reference is invalid in itself, so neither `try` nor a conditional hides it.
    /// For an instance key that does not exist, return the whole collection and leave the key unused.
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic>;

    fn environment(&self) -> &Environment;

    /// Where to keep costly results for other evaluations of the same expression.
    fn memo(&self) -> Option<&crate::Memo> {
        None
    }

    /// Called just before a function reads from the disk, with the marks that the path may have.
    fn note_file(&self, _query: FileQuery, _marks: Marks) {}

    /// The function `provider::PROVIDER::NAME`. For `provider::aws::west::f`, `provider` is `aws.west`.
    ///
    /// Where this finds nothing, `provider::terraform::*` is built in.
    fn provider_function(
        &self,
        _provider: &str,
        _name: &str,
        _span: &Span,
    ) -> Result<Option<Arc<dyn ExternalFunction>>, Diagnostic> {
        Ok(None)
    }

    /// Whether the scope has a function of its own by this name, which hides a built-in one.
    fn has_function(&self, _name: &str) -> bool {
        false
    }

    /// Calls such a function. The arguments' marks are put on the result. With `is_secret`, no error may quote one.
    fn call_function(&self, _call: &Call, _args: &[Value], _is_secret: bool) -> Result<Value, CallError> {
        Ok(Value::dynamic())
    }
}

/// See [`Scope::call_function`].
pub enum CallError {
    Failed(Diagnostic),
    /// Neither `try` nor a conditional hides it.
    Fatal(Diagnostic),
}

/// A function that a provider implements. It gets converted, unmarked arguments.
pub trait ExternalFunction: Send + Sync {
    fn params(&self) -> &[ExternalParam];
    fn variadic(&self) -> Option<&ExternalParam>;
    fn return_type(&self) -> &Type;
    fn call(&self, args: &[Value]) -> Result<Value, ExternalError>;
}

#[derive(Clone, Debug)]
pub struct ExternalParam {
    pub name: Str,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
}

#[derive(Clone, Debug)]
pub struct ExternalError {
    pub message: String,
    /// The position of the argument at fault.
    pub argument: Option<usize>,
}

/// A scope with extra root names, which hide those of its parent.
pub struct Bindings<'a> {
    parent: &'a dyn Scope,
    names: Vec<(Str, Value)>,
}

impl<'a> Bindings<'a> {
    pub fn new(parent: &'a dyn Scope) -> Bindings<'a> {
        Bindings { parent, names: Vec::new() }
    }

    pub fn with(mut self, name: impl Into<Str>, value: Value) -> Bindings<'a> {
        self.names.push((name.into(), value));
        self
    }
}

impl Scope for Bindings<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        match self.names.iter().rfind(|(name, _)| *name == traversal.root) {
            Some((_, value)) => Ok((value.clone(), 0)),
            None => self.parent.lookup(traversal),
        }
    }

    fn environment(&self) -> &Environment {
        self.parent.environment()
    }

    fn memo(&self) -> Option<&crate::Memo> {
        self.parent.memo()
    }

    fn note_file(&self, query: FileQuery, marks: Marks) {
        self.parent.note_file(query, marks);
    }

    fn provider_function(
        &self,
        provider: &str,
        name: &str,
        span: &Span,
    ) -> Result<Option<Arc<dyn ExternalFunction>>, Diagnostic> {
        self.parent.provider_function(provider, name, span)
    }
}
