//! When a credential is due for renewal, for every cloud.

use jiff::{SignedDuration, Timestamp};

use crate::BackendError;

/// Issuers that keep a token of their own give a new one only in its last few minutes.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(2);

pub struct Expiring<T = String> {
    pub value: T,
    /// `None` if the issuer does not say.
    pub expires: Option<Timestamp>,
}

impl<T> Expiring<T> {
    pub fn lasting(value: T) -> Self {
        Self { value, expires: None }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Expiring<U> {
        Expiring { value: convert(self.value), expires: self.expires }
    }
}

/// The last credential that a sign-in gave, if any.
pub struct Held<T>(Option<Term<T>>);

struct Term<T> {
    value: T,
    expires: Timestamp,
    renewal: Timestamp,
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone> Held<T> {
    /// The credential, unless it is due.
    pub fn current(&self, now: Timestamp) -> Option<T> {
        self.0.as_ref().filter(|term| now < term.renewal).map(|term| term.value.clone())
    }

    /// Takes the outcome of a sign-in, and gives the credential to use.
    pub fn renew(&mut self, outcome: Result<Expiring<T>, BackendError>, now: Timestamp) -> Result<T, BackendError> {
        let (value, expires) = match (outcome, &self.0) {
            // If it seems to have expired already, a clock is wrong, and only the service can tell.
            (Ok(new), _) => (new.value, new.expires.filter(|end| *end > now).unwrap_or(Timestamp::MAX)),
            // A CI job's identity token often expires long before the credential that it bought.
            (Err(_), Some(old)) if now < old.expires => (old.value.clone(), old.expires),
            (Err(error), _) => return Err(error),
        };
        let renewal = expires - RENEWAL_MARGIN.min(now.duration_until(expires) / 2);
        Ok(self.0.insert(Term { value, expires, renewal }).value.clone())
    }

    /// Drops the credential if it is the one that a service refused. Another thread may have replaced it already.
    pub fn discard_if(&mut self, was_refused: impl FnOnce(&T) -> bool) {
        self.0.take_if(|term| was_refused(&term.value));
    }
}
