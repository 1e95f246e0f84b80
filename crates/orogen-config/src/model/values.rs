use orogen_expr::TypeConstraint;
use orogen_syntax::{Diagnostic, Expr, Span, Traversal};
use orogen_value::{Marks, PathError, Str, Type, Value};

/// A `variable` block.
#[derive(Clone)]
pub struct Variable {
    pub name: Str,
    pub header: Span,
    /// `None` when the block has no `type`.
    pub constraint: Option<TypeConstraint>,
    /// Already converted to the type. `None` makes the variable required.
    pub default: Option<Value>,
    pub description: Option<Str>,
    pub nullable: bool,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// The author's message to callers.
    pub deprecated: Option<Str>,
    /// `const`: whether the variable must (true) or must not (false) take part in early evaluation.
    pub constant: Option<bool>,
    pub validations: Vec<Condition>,
}

/// Why a variable refuses the value it was given. The text continues "The value for var.x ...", and quotes no value.
#[derive(Debug, thiserror::Error)]
pub enum VariableError {
    #[error("is missing, and the variable has no default")]
    Missing,
    #[error("is null, but the variable is not nullable and has no default")]
    Null,
    #[error("does not fit the variable's type: {0}")]
    Type(String),
}

impl Variable {
    /// The declared type, without its notes on optional attributes.
    pub fn ty(&self) -> Type {
        self.constraint.as_ref().map_or(Type::Dynamic, |constraint| constraint.ty.without_optional())
    }

    pub fn is_required(&self) -> bool {
        self.default.is_none()
    }

    /// The marks that the declaration puts on every value of the variable.
    pub fn marks(&self) -> Marks {
        let sensitive = if self.sensitive { Marks::SENSITIVE } else { Marks::NONE };
        if self.ephemeral { sensitive | Marks::EPHEMERAL } else { sensitive }
    }

    /// Applies the default, `nullable` and the type to what the caller gave. It does not add [`Variable::marks`].
    pub fn prepare(&self, given: Option<&Value>) -> Result<Value, VariableError> {
        match (given, &self.constraint) {
            (None, _) => self.default.clone().ok_or(VariableError::Missing),
            (Some(given), _) if given.is_null() && !self.nullable => self.default.clone().ok_or(VariableError::Null),
            (Some(given), None) => Ok(given.clone()),
            (Some(given), Some(constraint)) => constraint.convert(given).map_err(|error| {
                // The path may hold map keys, which are part of the secret.
                let secret = self.is_secret() || !given.deep_marks().is_empty();
                VariableError::Type(if secret { error.message } else { describe_mismatch(&error) })
            }),
        }
    }

    /// [`Variable::prepare`], with a failure reported at `span`, or else at the declaration.
    pub fn prepare_at(&self, given: Option<&Value>, span: Option<&Span>) -> Result<Value, Diagnostic> {
        self.prepare(given).map_err(|error| {
            let summary = match error {
                VariableError::Missing => "No value for required variable",
                _ => "Invalid value for input variable",
            };
            let error = Diagnostic::error(summary, format!("The value for var.{} {error}.", self.name));
            match span {
                Some(span) if self.is_secret() => error.at(span).without_source(),
                Some(span) => error.at(span).related(&self.header, "declared here"),
                None => error.at(&self.header),
            }
        })
    }

    /// Whether its values must stay out of messages.
    pub fn is_secret(&self) -> bool {
        self.sensitive || self.ephemeral
    }
}

/// A failed conversion as the end of a sentence.
pub(crate) fn describe_mismatch(error: &PathError) -> String {
    if error.path.is_empty() {
        error.message.clone()
    } else {
        format!("at {}, {}", orogen_value::format_path(&error.path), error.message)
    }
}

/// One name in a `locals` block.
#[derive(Clone)]
pub struct Local {
    pub name: Str,
    pub expr: Expr,
    pub span: Span,
}

/// An `output` block.
#[derive(Clone)]
pub struct Output {
    pub name: Str,
    pub header: Span,
    pub expr: Expr,
    /// `type`: the value is converted to it.
    pub constraint: Option<TypeConstraint>,
    pub description: Option<Str>,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// The author's message to callers.
    pub deprecated: Option<Str>,
    pub depends_on: Vec<Traversal>,
    pub preconditions: Vec<Condition>,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone)]
pub struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
    pub header: Span,
}

/// A `check` block.
#[derive(Clone)]
pub struct Check {
    pub name: Str,
    pub header: Span,
    /// Its scoped data source, which is among the module's resources.
    pub data: Option<orogen_addr::Resource>,
    pub asserts: Vec<Condition>,
}
