//! Failures, in a form that is ready to be shown.

use std::fmt::Display;

use orogen_syntax::{Diagnostic, Diagnostics};

/// A result whose error holds at least one error, and perhaps warnings.
pub type Fallible<T> = Result<T, Diagnostics>;

/// One error with no place in the source.
pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error(summary.into(), detail.into()).into()
}

/// Turns a library's error into a diagnostic.
pub trait OrError<T> {
    /// The error's own text becomes the detail under `summary`.
    fn or_error(self, summary: impl Into<String>) -> Fallible<T>;
}

impl<T, E: Display> OrError<T> for Result<T, E> {
    fn or_error(self, summary: impl Into<String>) -> Fallible<T> {
        self.map_err(|cause| error(summary, cause.to_string()))
    }
}
