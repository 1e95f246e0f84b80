//! Puts the failures of a network into words.

use std::error::Error;
use std::io::ErrorKind;

/// Terragrunt and Terratest try a command again when its error has these words, as the peers' does.
pub const TIMED_OUT: &str = "tcp timeout (context deadline exceeded)";
const RESET: &str = "tcp read: connection reset by peer";

/// An error's message followed by those of its causes.
pub fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// As [`with_causes`], except that a reset and a timeout have the words that wrappers look for.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    interruption(error).map_or_else(|| with_causes(error), str::to_owned)
}

pub(super) fn interruption(error: &(dyn Error + 'static)) -> Option<&'static str> {
    causes(error).find_map(|cause| match cause.downcast_ref().map(std::io::Error::kind) {
        Some(ErrorKind::ConnectionReset) => Some(RESET),
        Some(ErrorKind::TimedOut) => Some(TIMED_OUT),
        _ => cause.downcast_ref().is_some_and(reqwest::Error::is_timeout).then_some(TIMED_OUT),
    })
}

/// The error itself, and then each of its causes.
pub(crate) fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // An I/O error does not give the error that it wraps as its source.
    std::iter::successors(Some(error), |&cause| match cause.downcast_ref().and_then(std::io::Error::get_ref) {
        Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
        None => cause.source(),
    })
}
