//! The library, used as a program that embeds it would.

#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod locked;
#[cfg(unix)]
mod side_by_side;
#[path = "../support/mod.rs"]
mod support;
