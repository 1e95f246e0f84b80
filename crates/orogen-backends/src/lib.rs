//! What the state needs from the network: remote stores, their locks, and key services.
//!
//! Variables, files and programs come from the [`orogen_host::Env`] that [`Arguments`] carries.

mod arguments;
pub mod aws;
mod azure;
mod error;
mod files;
pub mod google;
mod http;
pub mod keys;
pub mod remote;
mod runtime;
mod signin;

pub use arguments::Arguments;
pub use error::{BackendError, ErrorKind};

/// An environment with no variables and no home.
#[cfg(test)]
#[allow(clippy::disallowed_methods)]
fn bare_env() -> orogen_host::Env {
    orogen_host::Env::new(std::env::current_dir().unwrap(), [("", ""); 0])
}
