//! Why a service could not be used.

use std::fmt::Display;

use orogen_host::http::{self, StatusCode};
use orogen_host::tls;

/// It displays as a clause that holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{clause}")]
pub struct BackendError {
    kind: ErrorKind,
    clause: String,
    is_from_sign_in: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument, variable, file, program or certificate cannot be used, so the request was not made.
    Invalid,
    /// These credentials may not do this.
    Denied,
    NotFound,
    /// A condition of the request does not hold.
    Conflict,
    /// There was no answer, or the service cannot serve now. It may have acted all the same.
    Unreachable,
    /// The service answered with something else that cannot be used.
    Unexpected,
}

impl ErrorKind {
    /// What an error status means.
    pub(crate) fn of(status: StatusCode) -> Self {
        match status.as_u16() {
            // A service that lacks the operation will not allow it to anyone.
            401 | 403 | 405 | 501 => Self::Denied,
            404 => Self::NotFound,
            409 | 412 => Self::Conflict,
            _ if http::is_transient(status) => Self::Unreachable,
            _ => Self::Unexpected,
        }
    }

    /// As [`Self::of`], for a token service. OAuth refuses credentials with 400.
    pub(crate) fn of_token_service(status: StatusCode) -> Self {
        if status == StatusCode::BAD_REQUEST { Self::Denied } else { Self::of(status) }
    }
}

impl BackendError {
    pub fn new(kind: ErrorKind, clause: impl Display) -> Self {
        Self { kind, clause: clause.to_string(), is_from_sign_in: false }
    }

    /// For a clause that names the argument or variable that cannot be used.
    pub fn invalid(clause: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, clause)
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether it arose while credentials were fetched. The kind then says nothing of the service that they are for.
    pub fn is_from_sign_in(&self) -> bool {
        self.is_from_sign_in
    }

    pub(crate) fn at_sign_in(self) -> Self {
        Self { is_from_sign_in: true, ..self }
    }

    /// The same, with `context` and a colon before it.
    pub(crate) fn context(self, context: impl Display) -> Self {
        Self { clause: format!("{context}: {}", self.clause), ..self }
    }
}

pub(crate) fn invalid(clause: impl Display) -> BackendError {
    BackendError::invalid(clause)
}

pub(crate) fn unexpected(clause: impl Display) -> BackendError {
    BackendError::new(ErrorKind::Unexpected, clause)
}

impl From<http::Error> for BackendError {
    fn from(error: http::Error) -> Self {
        Self::new(if error.is_transient() { ErrorKind::Unreachable } else { ErrorKind::Invalid }, error)
    }
}

impl From<tls::Error> for BackendError {
    fn from(error: tls::Error) -> Self {
        invalid(error)
    }
}
