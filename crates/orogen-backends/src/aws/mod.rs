//! Signed requests to AWS, with the credential chain that its other tools use.

mod client;
mod credentials;
mod settings;
mod sts;

pub use client::{Client, Request, ServiceError};
pub use settings::{Settings, schema};
