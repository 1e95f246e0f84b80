#![allow(clippy::unwrap_used)]

mod diagnostics;
mod documents;
mod events;
mod recorded;
mod support;
