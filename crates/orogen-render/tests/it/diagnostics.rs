//! Diagnostics as text and as JSON.

use orogen_render::{Grouping, Style, diagnostics_text, validate_json};
use orogen_syntax::{Diagnostic, SourceFile, Span};

const SOURCE: &str = "locals {}\r\nresource \"a\" \"b\" {\r\n\tsize = \"é\" + var.x\r\n}\r\n";

fn span_of(source: &str, text: &str) -> Span {
    let start = source.find(text).unwrap();
    Span::new(&SourceFile::new("main.tf", source), start as u32, (start + text.len()) as u32)
}

fn text(diagnostics: &[Diagnostic], grouping: Grouping) -> String {
    let text = diagnostics_text(diagnostics, &Style::default(), grouping);
    text.warnings + &text.errors
}

#[test]
fn an_error_shows_its_place_values_and_relatives() {
    let error = Diagnostic::error("Invalid operand", "A number is required.")
        .at(&span_of(SOURCE, "var.x"))
        .about("a.b")
        .with_value("var.x", "is a list")
        .related(&span_of(SOURCE, "locals"), "declared here");
    let want = "
Error: Invalid operand

  with a.b,
  on main.tf line 3, in resource \"a\" \"b\":
   3: \tsize = \"é\" + var.x
      \t             ^^^^^
    ├────────────────
    │ var.x is a list

  see main.tf line 1: declared here
   1: locals {}
      ^^^^^^

A number is required.
";
    assert_eq!(text(std::slice::from_ref(&error), Grouping::default()), want);
    let document: serde_json::Value = validate_json(&[error]).parse().unwrap();
    let snippet = &document["diagnostics"][0]["snippet"];
    let offset = |key: &str| snippet[key].as_u64().unwrap() as usize;
    assert_eq!(
        &snippet["code"].as_str().unwrap()[offset("highlight_start_offset")..offset("highlight_end_offset")],
        "var.x"
    );
}

#[test]
fn hidden_source_stays_hidden() {
    let span = span_of("token = \"hunter2", "hunter2");
    let error = Diagnostic::error("Unclosed string", "").at(&span).related(&span, "opened here").without_source();
    let shown = text(std::slice::from_ref(&error), Grouping::default()) + &validate_json(&[error]);
    assert!(shown.contains("on main.tf line 1") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_huge_line_is_cut_and_any_span_is_safe() {
    let source = "é".repeat(100_000);
    let file = SourceFile::new("wide.tfvars", source);
    for (start, end) in [(0, 200_000), (1, 4), (100_001, 100_001), (200_000, 200_000), (300_000, 400_000)] {
        let error = Diagnostic::error("Too wide", "").at(&Span::new(&file, start, end));
        assert!(text(&[error], Grouping::default()).len() < 3000);
    }
}

#[test]
fn repeated_warnings_are_counted() {
    let warnings =
        ["locals", "size", "var.x"].map(|text| Diagnostic::warning("Old", "Use new.").at(&span_of(SOURCE, text)));
    assert!(text(&warnings, Grouping::default()).ends_with("Use new.\n\n(and 2 more similar warnings elsewhere)\n"));
    let apart = text(&warnings, Grouping { consolidate_warnings: false, ..Grouping::default() });
    assert_eq!(apart.matches("Warning: Old").count(), 3);
    let compact = text(&warnings, Grouping { compact_warnings: true, ..Grouping::default() });
    assert!(
        compact.contains("- Old\n  on main.tf line 1 (and 2 more)\n") && !compact.contains("Use new."),
        "{compact}"
    );
}
