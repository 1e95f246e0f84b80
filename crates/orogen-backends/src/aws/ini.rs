//! The syntax of the shared configuration and credentials files, as the peers read it.
//!
//! The SDK's parser is not used: it refuses stray and indented lines, keeps quotes, and drops names that have spaces.

use std::collections::BTreeMap;

/// By name, in small letters. One that is nested is named `outer.inner`.
pub type Properties = BTreeMap<String, String>;

/// The line that those indented below it belong to.
struct Parent {
    name: String,
    indent: usize,
    has_value: bool,
}

/// The sections, by the text between their brackets. A line that means nothing is passed over.
pub fn parse(text: &str) -> BTreeMap<String, Properties> {
    let mut sections = BTreeMap::<String, Properties>::new();
    let (mut section, mut parent) = (None, None::<Parent>);
    for whole_line in text.lines() {
        let line = without_comment(whole_line).trim();
        if line.is_empty() {
            continue;
        }
        if line.starts_with('[') {
            // What follows a faulty heading is not added to the section before it.
            section = heading(line).map(|name| sections.entry(name.to_owned()).or_default());
            parent = None;
            continue;
        }
        let Some(properties) = section.as_deref_mut() else { continue };
        let indent = whole_line.len() - whole_line.trim_start().len();
        match (property(line), parent.as_ref().filter(|parent| indent > parent.indent)) {
            (Some((name, value)), Some(outer)) if !outer.has_value => {
                properties.insert(format!("{}.{name}", outer.name), value.to_owned());
            }
            (Some((name, value)), _) => {
                properties.insert(name.clone(), value.to_owned());
                parent = Some(Parent { name, indent, has_value: !value.is_empty() });
            }
            (None, Some(outer)) if outer.has_value => {
                properties.entry(outer.name.clone()).or_default().extend(["\n", line]);
            }
            (None, _) => {}
        }
    }
    sections
}

/// A comment starts a line or follows a space.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices(['#', ';']).map(|(at, _)| &line[..at]);
    marks.find(|before| before.is_empty() || before.ends_with([' ', '\t'])).unwrap_or(line)
}

fn heading(line: &str) -> Option<&str> {
    Some(line.split(['#', ';']).next()?.trim_end().strip_prefix('[')?.strip_suffix(']')?.trim())
}

fn property(line: &str) -> Option<(String, &str)> {
    let (name, value) = line.split_once(['=', ':'])?;
    Some((name.trim().to_ascii_lowercase(), unquoted(value.trim())))
}

/// Without a pair of quotes that encloses all of it.
pub fn unquoted(text: &str) -> &str {
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
