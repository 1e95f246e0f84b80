//! Errors and warnings, for people and for tools.

mod json;
mod snippet;
mod text;

pub use json::validate_json;
pub(crate) use snippet::Outlines;
pub use text::{DiagnosticsText, Grouping, diagnostics_text};
