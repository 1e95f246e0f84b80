//! Credentials that outlast a long apply.

use std::sync::{Arc, Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use orogen_host::Retry;
use orogen_host::http::{RequestBuilder, Response, StatusCode};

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

type Fetch<T> = dyn Fn() -> Result<Expiring<T>, BackendError> + Send + Sync;

/// A credential that is fetched on first use, again shortly before it expires, and when a service refuses it.
pub struct Token<T = String> {
    fetch: Box<Fetch<T>>,
    held: Mutex<Option<Held<T>>>,
}

struct Held<T> {
    value: Arc<T>,
    expires: Timestamp,
    renewal: Timestamp,
}

impl<T> Token<T> {
    pub fn new(fetch: impl Fn() -> Result<Expiring<T>, BackendError> + Send + Sync + 'static) -> Self {
        Self { fetch: Box::new(fetch), held: Mutex::default() }
    }

    /// Sends what `request` builds, with the usual retries. After a 401 it does so once more, with a new credential.
    pub fn send(&self, request: impl Fn(&T) -> Result<RequestBuilder, BackendError>) -> Result<Response, BackendError> {
        let first = self.get(Timestamp::now(), None)?;
        let response = Retry::default().send(|| request(&first))?;
        if response.status != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let second = self.get(Timestamp::now(), Some(&first))?;
        Retry::default().send(|| request(&second))
    }

    /// Requests that were refused together share one renewal.
    fn get(&self, now: Timestamp, refused: Option<&Arc<T>>) -> Result<Arc<T>, BackendError> {
        let mut slot = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|held| refused.is_some_and(|refused| Arc::ptr_eq(refused, &held.value)));
        if let Some(held) = &*slot
            && now < held.renewal
        {
            return Ok(held.value.clone());
        }
        let (value, expires) = match ((self.fetch)(), &*slot) {
            // If it seems to have expired already, a clock is wrong, and only the service can tell.
            (Ok(new), _) => (Arc::new(new.value), new.expires.filter(|end| *end > now).unwrap_or(Timestamp::MAX)),
            // A CI job's identity token often expires long before the access token that it bought.
            (Err(_), Some(old)) if now < old.expires => (old.value.clone(), old.expires),
            (Err(error), _) => return Err(error.at_sign_in()),
        };
        let renewal = expires - RENEWAL_MARGIN.min(now.duration_until(expires) / 2);
        *slot = Some(Held { value: value.clone(), expires, renewal });
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::invalid;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Each fetch takes the next of `expiries`, and gives it as the value. `None` fails.
    fn token<const N: usize>(expiries: [Option<i64>; N]) -> Token<i64> {
        let expiries = Mutex::new(expiries.into_iter());
        Token::new(move || match expiries.lock().unwrap().next().expect("no further fetch") {
            Some(end) => Ok(Expiring { value: end, expires: Some(at(end)) }),
            None => Err(invalid("refused")),
        })
    }

    fn values<const N: usize>(token: &Token<i64>, seconds: [i64; N]) -> [Option<i64>; N] {
        seconds.map(|now| token.get(at(now), None).ok().map(|value| *value))
    }

    #[test]
    fn is_renewed_shortly_before_it_expires() {
        assert_eq!(values(&token([Some(3600), Some(7000)]), [0, 3479, 3480]), [3600, 3600, 7000].map(Some));
        assert_eq!(values(&token([Some(10), Some(15)]), [0, 4, 5]), [10, 10, 15].map(Some));
    }

    #[test]
    fn serves_until_it_expires_if_it_cannot_be_renewed() {
        let token = token([Some(3600), None, None, Some(9000)]);
        let expected = [Some(3600), Some(3600), Some(3600), None, Some(9000)];
        assert_eq!(values(&token, [0, 3500, 3549, 3600, 3601]), expected);
    }

    #[test]
    fn a_wrong_clock_does_not_renew_it_for_each_request() {
        assert_eq!(values(&token([Some(10)]), [500, 501]), [Some(10); 2]);
    }

    #[test]
    fn is_renewed_once_for_requests_that_were_refused_together() {
        let token = token([Some(3600), Some(3601)]);
        let refused = token.get(at(0), None).unwrap();
        assert_eq!([1, 2].map(|now| *token.get(at(now), Some(&refused)).unwrap()), [3601; 2]);
    }
}
