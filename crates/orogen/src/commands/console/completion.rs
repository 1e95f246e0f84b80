//! Completes the names in an expression.

use std::collections::BTreeSet;

use orogen_config::Module;
use orogen_expr::Scope;
use orogen_syntax::{is_identifier, parse_expression};
use orogen_value::Type;

const ALWAYS: [&str; 4] = ["path.cwd", "path.module", "path.root", "terraform.workspace"];

pub struct Names<'a> {
    pub scope: &'a dyn Scope,
    pub module: Option<&'a Module>,
}

impl Names<'_> {
    /// Where the last name in `text` starts, and what it may become.
    fn completions(&self, text: &str) -> (usize, Vec<String>) {
        let reference = &text[start_of_reference(text)..];
        let (before, begun) = reference.rsplit_once('.').unwrap_or(("", reference));
        let prefix = &reference[..reference.len() - begun.len()];
        let mut names = BTreeSet::new();
        for address in self.declared() {
            // Only as far as the next dot.
            names.extend(
                address.strip_prefix(prefix).and_then(|rest| rest.split_inclusive('.').next()).map(String::from),
            );
        }
        if before.is_empty() {
            names.extend(orogen_expr::signatures().into_keys().map(|name| format!("{name}(")));
        } else {
            names.extend(self.attributes(before).unwrap_or_default());
        }
        (text.len() - begun.len(), names.into_iter().filter(|name| name.starts_with(begun)).collect())
    }

    fn declared(&self) -> Vec<String> {
        let mut addresses = Vec::from(ALWAYS.map(String::from));
        if let Some(module) = self.module {
            addresses.extend(module.variables.keys().map(|name| format!("var.{name}")));
            addresses.extend(module.locals.keys().map(|name| format!("local.{name}")));
            addresses.extend(module.module_calls.keys().map(|name| format!("module.{name}")));
            addresses.extend(module.resources.keys().map(ToString::to_string));
        }
        addresses
    }

    /// The keys of a secret are secret too.
    fn attributes(&self, reference: &str) -> Option<Vec<String>> {
        let value = orogen_expr::evaluate(&parse_expression(&super::source(reference)).ok()?, self.scope).ok()?;
        let names: Vec<_> = match value.type_ref() {
            _ if !value.marks().is_empty() => Vec::new(),
            Type::Object(object) => object.iter().map(|(name, _)| name).collect(),
            _ => value.fields()?.iter().map(|(key, _)| key).collect(),
        };
        Some(names.into_iter().filter(|name| is_identifier(name)).map(ToString::to_string).collect())
    }
}

/// Goes back over names, dots and whole pairs of brackets.
fn start_of_reference(text: &str) -> usize {
    let mut depth = 0;
    for (at, letter) in text.char_indices().rev() {
        match letter {
            ']' => depth += 1,
            '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.') => {}
            _ => return at + letter.len_utf8(),
        }
    }
    0
}

impl rustyline::completion::Completer for Names<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.completions(line.get(..at).unwrap_or(line)))
    }
}

impl rustyline::hint::Hinter for Names<'_> {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Names<'_> {}

impl rustyline::validate::Validator for Names<'_> {}

impl rustyline::Helper for Names<'_> {}
