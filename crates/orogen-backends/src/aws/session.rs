//! Keeps credentials for as long as they last.

use aws_credential_types::Credentials;
use jiff::{SignedDuration, Timestamp};

use crate::BackendError;

/// Credentials are renewed this long before they expire, or else halfway through the time that they have left.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(5);

#[derive(Default)]
pub struct Session {
    credentials: Option<Credentials>,
    /// When to renew them.
    due: Option<Timestamp>,
}

impl Session {
    /// The credentials, unless they are due.
    pub fn current(&self, now: Timestamp) -> Option<Credentials> {
        if self.due.is_some_and(|due| due <= now) { None } else { self.credentials.clone() }
    }

    /// Takes the outcome of a sign-in. If that failed, the last credentials serve until they expire,
    /// since a CI job's token often ends long before the role that it bought.
    pub fn renew(
        &mut self,
        outcome: Result<Credentials, BackendError>,
        now: Timestamp,
    ) -> Result<Credentials, BackendError> {
        let last = self.credentials.clone().filter(|last| expiry(last).is_some_and(|expiry| expiry > now));
        let credentials = outcome.or_else(|error| last.ok_or(error))?;
        self.due = expiry(&credentials).map(|expiry| {
            let margin = (expiry.duration_since(now) / 2).clamp(SignedDuration::ZERO, RENEWAL_MARGIN);
            expiry.checked_sub(margin).unwrap_or(expiry)
        });
        Ok(self.credentials.insert(credentials).clone())
    }

    /// Drops credentials that a service has refused, unless another thread has replaced them already.
    pub fn discard(&mut self, refused: &Credentials) {
        if self.credentials.as_ref() == Some(refused) {
            *self = Self::default();
        }
    }
}

fn expiry(credentials: &Credentials) -> Option<Timestamp> {
    credentials.expiry()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::invalid;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn until(second: i64) -> Result<Credentials, BackendError> {
        Ok(Credentials::new("id", "secret", None, Some(at(second).try_into().unwrap()), "test"))
    }

    #[test]
    fn credentials_are_due_before_they_expire_however_short_they_live() {
        for (expiry, due) in [(3600, 3300), (60, 30)] {
            let mut session = Session::default();
            session.renew(until(expiry), at(0)).unwrap();
            assert_eq!((session.current(at(due - 1)).is_some(), session.current(at(due)).is_some()), (true, false));
        }
    }

    #[test]
    fn a_failed_renewal_matters_only_once_they_have_expired() {
        let mut session = Session::default();
        let first = session.renew(until(3600), at(0)).unwrap();
        assert_eq!(session.renew(Err(invalid("no")), at(3400)), Ok(first));
        assert_eq!((session.current(at(3499)).is_some(), session.current(at(3500)).is_some()), (true, false));
        assert_eq!(session.renew(Err(invalid("no")), at(3600)), Err(invalid("no")));
    }
}
