//! Installs providers and modules, and finds the ones that are installed.
//!
//! This crate knows registries, mirrors and the files under `.terraform`. It has never heard of
//! the engine, does not load configurations, and prints nothing.
//!
//! A relative path that it is given starts from the directory of an `Env`: the one that is passed along, or else the
//! one that the [`CliConfig`] was loaded with. Paths are made absolute on the way in, and relative again in messages.

mod archive;
mod cache;
mod cli_config;
mod credentials;
mod error;
mod files;
mod hash;
mod host;
mod installed;
mod lock_file;
mod login;
mod modules;
mod net;
mod parallel;
mod platform;
mod program;
mod providers;
mod report;
mod sys;
mod user;

pub use cache::{CacheItem, SCHEMAS_DIR, cache_items};
pub use cli_config::{CliConfig, Location, Method};
pub use credentials::TokenStore;
pub use error::{Error, Result};
pub use host::normalize_host;
pub use installed::{InstalledProviders, ProviderPackage, Requirements};
pub use lock_file::{LOCK_FILE_NAME, LockFile, ProviderLock};
pub use login::{Login, OAuthFlow};
pub use modules::*;
pub use net::Network;
pub use platform::Platform;
pub use providers::{Catalog, Installation, install_providers, lock_providers, mirror_providers};
pub use report::{Event, Reporter, Trust};
pub use user::cache_dir;
