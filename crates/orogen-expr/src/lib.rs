//! The expression evaluator and the built-in functions.
//!
//! This crate knows nothing of modules or state: names get their values from a [`Scope`].

mod console;
mod environment;
mod eval;
mod file_query;
mod functions;
pub mod limits;
mod scope;
mod type_constraint;

pub use console::console_format;
pub use environment::{Caches, Environment};
pub use eval::{Memo, evaluate, evaluate_constant};
pub use file_query::{FileAspect, FileQuery};
pub use functions::{ParameterSignature, Signature, decode_yaml, provider_signatures, signatures};
pub use scope::{Bindings, CallError, ExternalError, ExternalFunction, ExternalParam, Scope};
pub use type_constraint::{TypeConstraint, type_to_source};
