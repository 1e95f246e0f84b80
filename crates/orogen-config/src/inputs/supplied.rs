//! Values that a wrapper such as Terragrunt supplies. They rank below every other source, and may be unknown.

use std::collections::BTreeMap;

use orogen_syntax::{Diagnostic, Span};
use orogen_value::{Path, Str, Value};

use super::{InputValue, Origin, takes_text};
use crate::Variable;

#[derive(Clone, Default)]
pub struct Supplied {
    pub named: BTreeMap<Str, SuppliedValue>,
    /// For any variable that nothing else sets, while it is not known which are supplied.
    pub unnamed: Option<SuppliedValue>,
}

/// It is read as the text of an environment variable would be.
#[derive(Clone)]
pub struct SuppliedValue {
    pub as_text: Value,
    /// `None` if the text is no constant expression.
    pub as_expression: Option<Value>,
    pub span: Span,
    pub feeds: Vec<Feed>,
}

/// An output of another root that changes in the same run, and that a value comes from.
#[derive(Clone, Debug)]
pub struct Feed {
    pub root: Str,
    /// `None` for any of them.
    pub output: Option<Str>,
    /// The parts of the value that it reaches.
    pub paths: Vec<Path>,
    /// It may name an object that does not exist yet.
    pub awaits_objects: bool,
    /// It is left for a later round.
    pub is_deferred: bool,
}

impl SuppliedValue {
    pub(super) fn read(&self, variable: &Variable) -> Result<InputValue, Diagnostic> {
        let value = if takes_text(variable) { Some(&self.as_text) } else { self.as_expression.as_ref() };
        let Some(value) = value.cloned() else {
            let detail = format!(
                "An input reaches its variable as text, and the type of var.{} has that read as a constant expression, \
                 which this text is not. Give the variable the type string, or the input a list or an object.",
                variable.name
            );
            let error = Diagnostic::error("Invalid value for input variable", detail).at(&self.span);
            return Err(Diagnostic { hide_source: variable.is_secret(), ..error });
        };
        Ok(InputValue { value, origin: Origin::Wrapper, span: Some(self.span.clone()), feeds: self.feeds.clone() })
    }
}
