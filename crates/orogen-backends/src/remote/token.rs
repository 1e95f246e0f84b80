//! Bearer tokens that outlast a long apply.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::BackendError;

/// Shorter than the life that any of the issuers leaves a token that it has cached.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(180);

/// A token that is fetched on first use, and again every few minutes.
pub struct Token {
    fetch: Box<dyn Fn() -> Result<String, BackendError> + Send + Sync>,
    current: Mutex<Option<(String, Instant)>>,
}

impl Token {
    pub fn new(fetch: impl Fn() -> Result<String, BackendError> + Send + Sync + 'static) -> Self {
        Self { fetch: Box::new(fetch), current: Mutex::default() }
    }

    pub fn get(&self) -> Result<String, BackendError> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let token = match current.as_ref() {
            Some((token, fetched)) if fetched.elapsed() < RENEWAL_INTERVAL => return Ok(token.clone()),
            // A CI job's identity token often expires long before the access token that it bought.
            Some((token, _)) => (self.fetch)().unwrap_or_else(|_| token.clone()),
            None => (self.fetch)().map_err(BackendError::at_sign_in)?,
        };
        *current = Some((token.clone(), Instant::now()));
        Ok(token)
    }
}
