//! Why a view cannot be produced.

use std::io;

use orogen_syntax::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("The provider {provider} has no schema for {addr}.")]
    NoSchema { addr: String, provider: String },
    #[error(
        "The stored attributes of {addr} do not fit its provider's schema: {problem}. \
         If the provider was upgraded, an apply with -refresh-only brings the state up to date."
    )]
    Undecodable { addr: String, problem: String },
    #[error("The state has no instance {0}.")]
    NoInstance(String),
    #[error("The output cannot be written: {0}.")]
    Io(#[from] io::Error),
}

impl From<RenderError> for Diagnostic {
    fn from(error: RenderError) -> Self {
        let summary = match error {
            RenderError::NoSchema { .. } => "Missing resource schema",
            RenderError::Undecodable { .. } => "Unreadable resource in the state",
            RenderError::NoInstance(_) => "No such instance",
            RenderError::Io(_) => "Failed to write output",
        };
        Diagnostic::error(summary, error.to_string())
    }
}
