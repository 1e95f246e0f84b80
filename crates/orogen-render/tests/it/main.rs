#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod diagnostics;
mod documents;
mod events;
mod recorded;
mod support;
