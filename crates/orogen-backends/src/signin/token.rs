//! Credentials that outlast a long apply.

use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use orogen_host::Retry;
use orogen_host::http::{RequestBuilder, Response, StatusCode};

use super::{Expiring, Held};
use crate::BackendError;

type Fetch<T> = dyn Fn() -> Result<Expiring<T>, BackendError> + Send + Sync;

/// A credential that is fetched on first use, again shortly before it expires, and when a service refuses it.
pub struct Token<T = String> {
    fetch: Box<Fetch<T>>,
    held: Mutex<Held<Arc<T>>>,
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
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.discard_if(|value| refused.is_some_and(|refused| Arc::ptr_eq(refused, value)));
        if let Some(value) = held.current(now) {
            return Ok(value);
        }
        held.renew((self.fetch)().map(|new| new.map(Arc::new)), now).map_err(BackendError::at_sign_in)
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
