#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod archives;
mod cache;
mod credentials;
mod formats;
mod mirrors;
mod modules;
mod network_mirror;
mod registry;
mod roots;
mod user;
