//! The built-in functions. Each module holds a table of [`Function`]s with their bodies.

mod args;
mod assume;
mod control;
mod conversion;
mod definition;
mod failure;
mod float_math;
mod invoke;
mod lists;
mod maps;
mod marks;
mod numeric;
mod search;
mod sets;
mod signature;
mod templates;
mod text;
mod tfvars;

use std::sync::LazyLock;

use foldhash::HashMap;
use orogen_syntax::{Call, Diagnostic, suggestion};

pub(crate) use args::Args;
pub(crate) use definition::{Body, Function, Kinds, Param, Shape};
pub(crate) use failure::Failure;
pub(crate) use invoke::{Outcome, invoke_external};
pub use signature::{ParameterSignature, Signature, provider_signatures, signatures};
pub(crate) use templates::Template;
pub use text::decode_yaml;
pub(crate) use text::{Pattern, file_digest, matching_files};

/// The functions that can be called with or without `core::`.
fn core_functions() -> impl Iterator<Item = &'static Function> {
    let tables = [
        assume::FUNCTIONS,
        control::FUNCTIONS,
        conversion::FUNCTIONS,
        lists::FUNCTIONS,
        maps::FUNCTIONS,
        marks::FUNCTIONS,
        numeric::FUNCTIONS,
        search::FUNCTIONS,
        sets::FUNCTIONS,
        templates::FUNCTIONS,
    ];
    tables.into_iter().chain(text::TABLES.iter().copied()).flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> =
        LazyLock::new(|| core_functions().map(|function| (function.name, function)).collect());
    let core = BY_NAME.get(name.strip_prefix("core::").unwrap_or(name)).copied();
    core.or_else(|| tfvars::FUNCTIONS.iter().find(|function| function.name == name))
}

pub(crate) fn unknown_function(call: &Call) -> Diagnostic {
    let name = call.name.strip_prefix("core::").unwrap_or(&call.name);
    let names = core_functions().chain(tfvars::FUNCTIONS).map(|function| function.name);
    let advice = match (name, suggestion(name, names), call.provider_function()) {
        ("type", ..) => " It exists only in the console, as the outermost call: type(value).".to_owned(),
        ("list", ..) => " Write tolist([a, b]) instead.".to_owned(),
        ("map", ..) => " Write tomap({ a = b }) instead.".to_owned(),
        (_, near, Some((provider, ..))) if near.is_empty() => {
            format!(" Check that {provider:?} is in required_providers, and that its version has this function.")
        }
        (_, near, _) => near,
    };
    Diagnostic::error("Call to unknown function", format!("There is no function named {:?}.{advice}", call.name))
}
