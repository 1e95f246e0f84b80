//! How a command ends.

use std::fmt::Display;

use orogen_syntax::{Diagnostic, Diagnostics};

/// A process exit status. Wrappers depend on these exact numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Exit = Exit(0);
    /// Any error, a mistake on the command line included.
    pub const FAILURE: Exit = Exit(1);
    /// `plan -detailed-exitcode` found changes.
    pub const CHANGES: Exit = Exit(2);
    pub const PANIC: Exit = Exit(11);
}

/// A result whose error is ready to be shown.
pub type Fallible<T> = Result<T, Diagnostics>;

/// What a command returns. An `Err` is reported and exits with [`Exit::FAILURE`].
pub type Outcome = Fallible<Exit>;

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
