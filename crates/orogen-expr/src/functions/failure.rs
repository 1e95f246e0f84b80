//! Why a function call failed.

use std::fmt::Display;

use orogen_value::{NumberError, Path, PathError};

use crate::limits::Exceeded;

/// A lower-case phrase that never quotes an argument, with details that may.
#[derive(Debug)]
pub(crate) struct Failure {
    pub argument: Option<usize>,
    pub exceeded: Option<Exceeded>,
    /// Where in the argument the fault lies. Its keys may be secret.
    path: Path,
    message: String,
    details: Option<String>,
}

impl Failure {
    /// A failure of the call as a whole.
    pub fn new(message: impl Into<String>) -> Failure {
        Failure { argument: None, exceeded: None, path: Path::new(), message: message.into(), details: None }
    }

    /// A failure that points at one argument.
    pub fn argument(index: usize, message: impl Into<String>) -> Failure {
        Failure { argument: Some(index), ..Failure::new(message) }
    }

    /// Adds text that may quote the arguments, such as a library's error. It is left out if any is marked.
    pub fn details(self, details: impl Display) -> Failure {
        Failure { details: Some(details.to_string()), ..self }
    }

    pub fn conversion(index: usize, error: &PathError) -> Failure {
        Failure { path: error.path.clone(), ..Failure::argument(index, &error.message) }
    }

    /// The end of a sentence about the call.
    pub fn text(&self, is_secret: bool) -> String {
        match &self.details {
            None if is_secret => format!("{}.", self.message),
            None => format!("{}.", PathError { path: self.path.clone(), message: self.message.clone() }),
            Some(_) if is_secret => {
                format!("{}. The details involve a sensitive value, so they are not shown.", self.message)
            }
            Some(details) => format!("{}: {}.", self.message, details.trim_end_matches('.')),
        }
    }
}

impl From<Exceeded> for Failure {
    fn from(exceeded: Exceeded) -> Failure {
        Failure { exceeded: Some(exceeded), ..Failure::new(exceeded.summary()) }
    }
}

impl From<NumberError> for Failure {
    fn from(error: NumberError) -> Failure {
        Failure::new(error.to_string())
    }
}
