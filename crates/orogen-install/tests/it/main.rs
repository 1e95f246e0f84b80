#![allow(clippy::unwrap_used)]

mod archives;
mod cache;
mod credentials;
mod formats;
mod mirrors;
mod modules;
mod registry;
mod user;
