//! Makes what providers and provisioners say fit to show: placed in the configuration, and without secrets.

use std::fmt::Display;

use orogen_config::TypedBody;
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::{Path, Value};

/// Hiding a shorter text would garble a message, and so give the text away.
const SHORTEST_HIDDEN: usize = 3;

/// The texts of the marked parts of some values, longest first.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(values: &[&Value]) -> Self {
        let mut secrets = Self(Vec::new());
        values.iter().for_each(|value| secrets.collect(value, false));
        secrets.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }

    fn collect(&mut self, value: &Value, inside_secret: bool) {
        let is_secret = inside_secret || !value.marks().is_empty();
        if !is_secret && value.deep_marks().is_empty() {
            return;
        }
        let text = value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string));
        if let Some(text) = text.filter(|text| text.len() >= SHORTEST_HIDDEN) {
            // Providers usually quote a value with its escapes, and some escape all that is not ASCII.
            let quoted = format!("{text:?}");
            let quoted = &quoted[1..quoted.len() - 1];
            if !text.is_ascii() {
                let as_bytes = |c: char| c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect();
                let as_code_point = |c: char| match u32::from(c) {
                    code @ ..=0xffff => format!("\\u{code:04x}"),
                    code => format!("\\U{code:08x}"),
                };
                self.0.extend([escape_non_ascii(quoted, as_bytes), escape_non_ascii(quoted, as_code_point)]);
            }
            self.0.extend([quoted.to_owned(), text]);
        }
        value.children().for_each(|child| self.collect(child, is_secret));
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret.as_str()))
    }

    /// The strings in `value` that hold one.
    pub fn paths_in(&self, value: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        value.walk(|path, part| {
            if part.as_str().is_some_and(|text| self.occur_in(text)) {
                paths.push(path.to_vec());
            }
            true
        });
        paths
    }

    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| text.replace(secret.as_str(), "(sensitive value)"))
    }
}

fn escape_non_ascii(text: &str, escape: impl Fn(char) -> String) -> String {
    text.chars().map(|c| if c.is_ascii() { c.to_string() } else { escape(c) }).collect()
}

/// Points diagnostics at the argument that they name, or else at `header`, and hides the marked parts of `values`.
pub fn locate(
    diagnostics: Diagnostics,
    body: Option<&TypedBody>,
    header: Option<&Span>,
    addr: &dyn Display,
    values: &[&Value],
) -> Diagnostics {
    if diagnostics.is_empty() {
        return diagnostics;
    }
    let secrets = Secrets::of(values);
    let locate = |mut diagnostic: Diagnostic| {
        let argument = body.zip(diagnostic.path.as_ref()).and_then(|(body, path)| body.span_of(path));
        diagnostic.span = diagnostic.span.or_else(|| argument.or(header).cloned());
        diagnostic.address.get_or_insert_with(|| addr.to_string());
        Diagnostic { summary: secrets.hide(diagnostic.summary), detail: secrets.hide(diagnostic.detail), ..diagnostic }
    };
    diagnostics.into_iter().map(locate).collect()
}
