#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod corpus;
mod diagnostics;
mod fixture;
mod language;
mod limits;
mod providers;
mod text;
