//! Servers for the backends to talk to, all on loopback: real ones, emulators, stand-ins and proxies.
//!
//! A `start` that gives `None` has reported the calling test as skipped.

mod azurite;
mod certificates;
mod consul;
mod gcs;
mod hcp;
mod http_state;
mod key_services;
mod kubernetes;
mod minio;
mod moto;
mod postgres;
mod process;
mod proxy;
mod tunnel;
mod web;

pub use azurite::Azurite;
pub use certificates::Certificates;
pub use consul::Consul;
pub use gcs::cloud_storage;
pub use hcp::Hcp;
pub use http_state::http_state;
pub use key_services::{cloud_kms, key_vault};
pub use kubernetes::Kubernetes;
pub use minio::Minio;
pub use moto::Moto;
pub use postgres::Postgres;
pub use proxy::{Faults, Proxy};
pub use tunnel::Tunnel;
pub use web::{Answer, Call, Web};
