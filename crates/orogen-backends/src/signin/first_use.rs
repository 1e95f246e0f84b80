//! A set-up that needs the network.

use std::sync::{Arc, Mutex, PoisonError};

use crate::BackendError;

/// Keeps the first success. A failure is not kept, so an outage can be waited out.
pub struct OnFirstUse<T>(Mutex<Option<Arc<T>>>);

impl<T> Default for OnFirstUse<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> OnFirstUse<T> {
    pub fn get(&self, set_up: impl FnOnce() -> Result<T, BackendError>) -> Result<Arc<T>, BackendError> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(ready) => Ok(ready.clone()),
            None => Ok(slot.insert(Arc::new(set_up().map_err(BackendError::at_sign_in)?)).clone()),
        }
    }
}
