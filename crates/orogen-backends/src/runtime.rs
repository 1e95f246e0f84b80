//! Runs the sign-in libraries, which are asynchronous.

use orogen_host::http::with_causes;

use crate::error::{BackendError, invalid};

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, BackendError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(runtime.map_err(|error| invalid(with_causes(&error)))?.block_on(work))
}
