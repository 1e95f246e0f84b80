//! Carries the text view into documents.
//!
//! The text view spells out any escape character in users' text, so the colour codes in it are all its own, and
//! tell a symbol from a line of text that merely looks like one.

use std::fmt::{self, Display};

use crate::style::{Style, put};

/// The style of text that goes into a document. Documents are passed around, so they never show a secret.
pub(super) fn document_style(style: &Style) -> Style {
    Style { color: true, show_sensitive: false, ..*style }
}

/// The runs of coloured text, each with the colour code that comes before it.
pub(super) fn runs(text: &str) -> impl Iterator<Item = (Option<u8>, &str)> {
    text.split("\x1b[").enumerate().map(|(index, run)| match run.split_once('m') {
        Some((code, rest)) if index > 0 => (code.parse().ok(), rest),
        _ => (None, run),
    })
}

/// Appends coloured text as HTML, with a class for each colour code.
pub(super) fn push_html(out: &mut String, text: &str) {
    let mut open = 0;
    for (code, run) in runs(text) {
        match code {
            Some(0) => out.extend(std::iter::repeat_n("</i>", std::mem::take(&mut open))),
            Some(code) => {
                open += 1;
                put!(out, "<i class=c{code}>");
            }
            None => {}
        }
        put!(out, "{}", html(run));
    }
}

/// Text for an element or a quoted attribute.
pub(super) fn html(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut start = 0;
        for (at, found) in text.match_indices(['&', '<', '>', '"']) {
            f.write_str(&text[start..at])?;
            f.write_str(match found {
                "&" => "&amp;",
                "<" => "&lt;",
                ">" => "&gt;",
                _ => "&quot;",
            })?;
            start = at + 1;
        }
        f.write_str(&text[start..])
    })
}
