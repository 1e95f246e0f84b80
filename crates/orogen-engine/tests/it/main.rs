//! The engine, driven through its public interface against the scriptable provider.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod addresses;
mod faults;
mod model;
mod properties;
mod rig;
mod scale;
mod scenarios;
mod slow_backend;
mod waiting;
