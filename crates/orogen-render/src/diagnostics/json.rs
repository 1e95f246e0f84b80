//! Diagnostics as JSON, for `validate -json` and the event stream.

use orogen_syntax::{Diagnostic, Pos, Span};
use serde_json::{Value, json};

use super::snippet::{Outlines, Snippet};

pub fn diagnostic_json(diagnostic: &Diagnostic) -> Value {
    to_json(diagnostic, &mut Outlines::default())
}

/// The whole output of `validate -json`.
pub fn validate_json(diagnostics: &[Diagnostic]) -> String {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let mut outlines = Outlines::default();
    let document = json!({
        "format_version": "1.0",
        "valid": errors == 0,
        "error_count": errors,
        "warning_count": diagnostics.len() - errors,
        "diagnostics": diagnostics.iter().map(|diagnostic| to_json(diagnostic, &mut outlines)).collect::<Value>(),
    });
    format!("{document:#}\n")
}

pub(crate) fn to_json(diagnostic: &Diagnostic, outlines: &mut Outlines) -> Value {
    let mut object = json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "summary": diagnostic.summary,
        "detail": diagnostic.detail,
    });
    if let Some(address) = &diagnostic.address {
        object["address"] = json!(address);
    }
    if !diagnostic.related.is_empty() {
        let related = diagnostic.related.iter().map(|(span, note)| json!({ "range": range(span), "note": note }));
        object["orogen"] = json!({ "related": related.collect::<Value>() });
    }
    let Some(span) = &diagnostic.span else { return object };
    object["range"] = range(span);
    if let Some(snippet) = Snippet::of(span).filter(|_| !diagnostic.hide_source) {
        let values =
            diagnostic.values.iter().map(|(name, statement)| json!({ "traversal": name, "statement": statement }));
        object["snippet"] = json!({
            "context": outlines.enclosing_block(span),
            "code": snippet.code,
            "start_line": snippet.first_line,
            "highlight_start_offset": snippet.highlight.start,
            "highlight_end_offset": snippet.highlight.end,
            "values": values.collect::<Value>(),
        });
    }
    object
}

fn range(span: &Span) -> Value {
    let position = |at: Pos| json!({ "line": at.line, "column": at.column, "byte": at.byte });
    json!({ "filename": span.file.name, "start": position(span.start_pos()), "end": position(span.end_pos()) })
}
