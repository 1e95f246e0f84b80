//! Tells a store's failures apart. `action` completes "Could not ... PLACE", and `cause` is a clause with no secret.

use std::fmt::Display;

use orogen_state::Error;

use crate::http::{NoAnswer, Response};

pub fn describe(action: &str, place: impl Display, cause: impl Display) -> String {
    format!("Could not {action} {place}: {}.", cause.to_string().trim_end().trim_end_matches('.'))
}

/// The service answered with something that cannot be used.
pub fn failure(action: &str, place: impl Display, cause: impl Display) -> Error {
    Error::Backend(describe(action, place, cause))
}

pub fn unanswered(action: &str, place: impl Display, failure: NoAnswer) -> Error {
    let text = describe(action, place, &failure);
    if failure.may_pass { Error::Unreachable(text) } else { Error::NotSent(text) }
}

/// The service answered with an error status.
pub fn refused(response: &Response, action: &str, place: impl Display, cause: impl Display) -> Error {
    let text = describe(action, place, cause);
    match response.status.as_u16() {
        // A service that lacks the operation will not allow it to anyone.
        401 | 403 | 405 | 501 => Error::Denied(text),
        404 => Error::Missing(text),
        _ if response.is_transient() => Error::Unreachable(text),
        _ => Error::Backend(text),
    }
}
