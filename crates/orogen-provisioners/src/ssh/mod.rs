//! Reaching another machine over SSH.

mod agent;
mod auth;
mod host_key;
mod platform;
mod proxy;
pub mod scp;
mod session;
mod settings;

use tokio::io::{AsyncRead, AsyncWrite};

pub use platform::Platform;
pub use session::Session;
pub use settings::Settings;

/// Bytes both ways: a socket, a proxy's tunnel or a bastion's channel.
trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
