//! The results of a list as a table: one line for each, with its identity and its name.

use orogen_plan::Listing;
use orogen_syntax::to_source;
use orogen_value::Value;

use crate::escape::inert;
use crate::style::put;

pub(super) fn write_listing(out: &mut String, listing: &Listing) {
    let identities: Vec<_> = listing.found.iter().map(|found| one_line(&identity_text(&found.identity))).collect();
    let Some(width) = identities.iter().map(|identity| identity.chars().count()).max() else { return };
    for (found, identity) in listing.found.iter().zip(&identities) {
        let padding = " ".repeat(width - identity.chars().count());
        put!(out, "{}   {identity}{padding}   {}\n", listing.addr, one_line(&found.display_name));
    }
    out.push('\n');
}

fn identity_text(identity: &Value) -> String {
    let parts = identity.fields().unwrap_or_default().iter().map(|(name, part)| format!("{name}={}", part_text(part)));
    parts.collect::<Vec<_>>().join(",")
}

fn part_text(part: &Value) -> String {
    if !part.marks().is_empty() {
        "(sensitive value)".into()
    } else if part.is_null() {
        "<null>".into()
    } else if let Some(items) = part.items() {
        format!("[{}]", items.iter().map(part_text).collect::<Vec<_>>().join(","))
    } else {
        part.as_str().map_or_else(|| to_source(part), str::to_owned)
    }
}

/// Whoever can name an object must not be able to forge a line, or to drive the terminal.
fn one_line(text: &str) -> String {
    inert(&text.replace('\n', "\\n").replace('\r', "\\r")).to_string()
}
