//! Finding and installing the modules that a configuration calls.

mod address;
mod buckets;
mod download;
mod fetch;
mod http;
mod install;
mod manifest;
mod registry;
mod source;
mod vcs;

pub use buckets::{CloudAccess, S3Object};
pub use fetch::Fetcher;
pub use install::{ModuleCall, ModuleInstaller, copy_module};
pub use manifest::{ModuleManifest, ModuleRecord, StaleModule};
pub use source::{ModuleSource, RegistryModule, RemoteSource, redact};
