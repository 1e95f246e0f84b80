//! Tells a store's failures apart. `action` completes "Could not ... PLACE", and `cause` is a clause with no secret.

use std::fmt::Display;

use orogen_host::http::Response;
use orogen_state::Error;

use crate::{BackendError, ErrorKind};

pub fn describe(action: &str, place: impl Display, cause: impl Display) -> String {
    format!("Could not {action} {place}: {}.", cause.to_string().trim_end().trim_end_matches('.'))
}

/// The service answered with something that cannot be used.
pub fn failure(action: &str, place: impl Display, cause: impl Display) -> Error {
    Error::Backend(describe(action, place, cause))
}

/// The service answered with an error status.
pub fn refused(response: &Response, action: &str, place: impl Display, cause: impl Display) -> Error {
    store_error(action, place, BackendError::new(ErrorKind::of(response.status), cause))
}

pub fn store_error(action: &str, place: impl Display, error: BackendError) -> Error {
    let text = describe(action, place, &error);
    if error.is_from_sign_in() {
        return Error::NotSent(text);
    }
    match error.kind() {
        ErrorKind::Invalid => Error::NotSent(text),
        ErrorKind::Denied => Error::Denied(text),
        ErrorKind::NotFound => Error::Missing(text),
        ErrorKind::Unreachable => Error::Unreachable(text),
        // Only a caller that set a condition knows whether the state has changed.
        ErrorKind::Conflict | ErrorKind::Unexpected => Error::Backend(text),
    }
}
