//! Runs provider plugins and speaks to them over gRPC, in protocols 5 and 6.
//!
//! [`Plugins`] is the way in: each root module has its own, and any number share one [`PluginHost`].
//! Nothing is started, not even the I/O thread, until a plugin is needed.

mod cache;
mod client;
mod connection;
mod fingerprint;
mod grpc;
mod handshake;
mod host;
mod launch;
mod log;
mod plugins;
mod process;
mod schemas;
mod settings;
mod tls;
pub mod wire;

pub use handshake::{Address, MAGIC_COOKIE};
pub use host::PluginHost;
pub use log::{Log, LogLevel, LogRecord};
pub use plugins::{Package, Plugins};
pub use settings::{Reattach, Settings};
