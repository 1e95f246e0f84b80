#![allow(clippy::unwrap_used)]

mod corpus;
mod diagnostics;
mod fixture;
mod language;
mod limits;
mod providers;
mod text;
