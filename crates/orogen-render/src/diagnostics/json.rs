//! Diagnostics as JSON, for `validate -json` and the event stream. Members come in the peers' order.

use orogen_syntax::{Diagnostic, Span};

use super::snippet::{Outlines, Snippet};
use crate::json::Json;

/// The whole output of `validate -json`.
pub fn validate_json(diagnostics: &[Diagnostic]) -> String {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let (mut json, mut outlines) = (Json::default(), Outlines::default());
    json.object(|json| {
        json.key("format_version").string("1.0");
        json.key("valid").bool(errors == 0);
        json.key("error_count").raw(errors);
        json.key("warning_count").raw(diagnostics.len() - errors);
        json.key("diagnostics").list(diagnostics, |json, diagnostic| json.diagnostic(diagnostic, &mut outlines));
    });
    json.into_indented()
}

impl Json {
    pub(crate) fn diagnostic(&mut self, diagnostic: &Diagnostic, outlines: &mut Outlines) {
        self.object(|json| {
            json.key("severity").string(if diagnostic.is_error() { "error" } else { "warning" });
            json.key("summary").string(&diagnostic.summary);
            json.key("detail").string(&diagnostic.detail);
            json.text_if_any("address", diagnostic.address.as_deref());
            if let Some(span) = &diagnostic.span {
                range(json, span);
                if let Some(found) = Snippet::of(span).filter(|_| !diagnostic.hide_source) {
                    json.key("snippet")
                        .object(|json| snippet(json, &found, outlines.enclosing_block(span), diagnostic));
                }
            }
            if diagnostic.root.is_some() || !diagnostic.related.is_empty() {
                json.key("orogen").object(|json| {
                    json.text_if_any("root", diagnostic.root.as_deref());
                    json.list_if_any("related", &diagnostic.related, related);
                });
            }
        });
    }
}

fn snippet(json: &mut Json, snippet: &Snippet, context: Option<&str>, diagnostic: &Diagnostic) {
    match context {
        Some(context) => json.key("context").string(context),
        None => json.key("context").raw("null"),
    }
    json.key("code").string(snippet.code);
    json.key("start_line").raw(snippet.first_line);
    json.key("highlight_start_offset").raw(snippet.highlight.start);
    json.key("highlight_end_offset").raw(snippet.highlight.end);
    json.key("values").list(&diagnostic.values, |json, (name, statement)| {
        json.map([("traversal", name), ("statement", statement)], Json::display);
    });
}

fn related(json: &mut Json, (span, note): &(Span, String)) {
    json.object(|json| {
        range(json, span);
        json.key("note").string(note);
    });
}

fn range(json: &mut Json, span: &Span) {
    json.key("range").object(|json| {
        json.key("filename").string(&span.file.name);
        for (key, at) in [("start", span.start_pos()), ("end", span.end_pos())] {
            json.key(key).map([("line", at.line), ("column", at.column), ("byte", at.byte)], Json::raw);
        }
    });
}
