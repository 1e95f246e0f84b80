//! Servers for the backends to talk to, all on loopback: real ones, emulators, stand-ins and proxies.
//!
//! A `start` that gives `None` has reported the calling test as skipped.

#[cfg(unix)]
mod azurite;
mod certificates;
mod client;
#[cfg(unix)]
mod consul;
mod gcs;
mod hcp;
mod http_state;
mod key_services;
#[cfg(unix)]
mod kubernetes;
#[cfg(unix)]
mod minio;
#[cfg(unix)]
mod moto;
#[cfg(unix)]
mod postgres;
#[cfg(unix)]
mod process;
mod proxy;
mod tunnel;
mod web;

#[cfg(unix)]
pub use azurite::Azurite;
pub use certificates::Certificates;
#[cfg(unix)]
pub use consul::Consul;
pub use gcs::cloud_storage;
pub use hcp::Hcp;
pub use http_state::http_state;
pub use key_services::{cloud_kms, key_vault};
#[cfg(unix)]
pub use kubernetes::Kubernetes;
#[cfg(unix)]
pub use minio::Minio;
#[cfg(unix)]
pub use moto::Moto;
#[cfg(unix)]
pub use postgres::Postgres;
pub use proxy::{Faults, Proxy};
pub use tunnel::Tunnel;
pub use web::{Answer, Call, Web};
