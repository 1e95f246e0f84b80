//! Reads `TF_ENCRYPTION`, and keeps all of it out of errors: a slip of a quote turns a passphrase into a name.

use orogen_host::Env;
use orogen_syntax::{Body, Code, Diagnostic, Diagnostics, SourceFile, Span};

use crate::error::Fallible;

/// The summary of the errors that quote nothing that `TF_ENCRYPTION` may have given.
pub const INVALID: &str = "Invalid encryption configuration";

const VARIABLE: &str = "TF_ENCRYPTION";

/// A value that is not UTF-8 was refused when the root was opened.
pub fn read(env: &Env) -> Fallible<Option<Body>> {
    let Some(text) = env.var(VARIABLE) else { return Ok(None) };
    let parse =
        if text.trim_start().starts_with('{') { orogen_syntax::parse_json_file } else { orogen_syntax::parse_file };
    let (body, diagnostics) = parse(&SourceFile::new(VARIABLE, text));
    // The parsers describe what they find without quoting it, except for the name of a repeated argument.
    let hide =
        |error: Diagnostic| if error.related.is_empty() { error.without_source() } else { without_secrets(error) };
    diagnostics.into_iter().map(hide).collect::<Diagnostics>().into_result(Some(body))
}

pub fn holds(span: &Span) -> bool {
    span.file.name == VARIABLE
}

/// An error about encryption, fit to show. Any line or value of these blocks may be a passphrase.
pub fn without_secrets(mut error: Diagnostic) -> Diagnostic {
    error.values.clear();
    let quotes_nothing = matches!(error.code, Some(Code::InvalidEncryption | Code::MissingArgument));
    if let Some(span) = error.span.as_ref().filter(|span| holds(span) && !quotes_nothing) {
        let hint = match error.code {
            // These suggest a name from the schema.
            Some(Code::UnsupportedName) => error.detail.rfind(" Did you mean ").map_or("", |at| &error.detail[at..]),
            Some(Code::InvalidReference) => " If this is meant as text, put it in double quotes.",
            _ => "",
        };
        let column = span.start_pos().column;
        error.detail = format!("The fault is at column {column}. Nothing from {VARIABLE} is quoted.{hint}");
        if error.summary.contains('"') {
            error.summary = INVALID.into();
        }
    }
    error.without_source()
}
