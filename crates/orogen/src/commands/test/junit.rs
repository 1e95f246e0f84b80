//! The results of tests as JUnit XML.

use std::fmt::Write;

use orogen_render::{Grouping, Style};
use orogen_syntax::Diagnostic;
use orogen_test::{RunReport, Status};

use super::view::FileResults;

/// One suite for each file, and one case for each run.
pub fn report(files: &[FileResults], style: Style) -> String {
    let style = Style { color: false, ..style };
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    for FileResults { path, runs, cleanup } in files {
        let count = |status| runs.iter().filter(|run| run.status == status).count();
        let (path, [skipped, failures, errors]) =
            (escaped(path), [Status::Skip, Status::Fail, Status::Error].map(count));
        let totals = format!(r#"tests="{}" skipped="{skipped}" failures="{failures}" errors="{errors}""#, runs.len());
        _ = writeln!(xml, r#"  <testsuite name="{path}" {totals}>"#);
        runs.iter().for_each(|run| add_case(&mut xml, &path, run, &style));
        if !cleanup.is_empty() {
            _ = writeln!(xml, "    <system-err>{}</system-err>", shown(cleanup, &style));
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn add_case(xml: &mut String, escaped_path: &str, run: &RunReport, style: &Style) {
    _ = write!(xml, r#"    <testcase name="{}" classname="{escaped_path}""#, escaped(&run.name));
    if run.status != Status::Skip {
        _ = write!(xml, r#" time="{:.6}" timestamp="{:.0}""#, run.elapsed.as_secs_f64(), run.started);
    }
    *xml += ">\n";
    let errors: Vec<&Diagnostic> = run.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect();
    let text = shown(&run.diagnostics, style);
    let mut add = |element: &str, message: &str| {
        _ = writeln!(xml, r#"      <{element} message="{}">{text}</{element}>"#, escaped(message));
    };
    match (run.status, errors.first()) {
        (Status::Skip, _) => add("skipped", "An earlier run had an error, or the test was interrupted"),
        (Status::Fail, Some(first)) => {
            add("failure", &format!("{} of {} assertions failed: {}", errors.len(), run.assertions, first.detail));
        }
        (Status::Error, Some(first)) => add("error", &first.summary),
        _ if text.is_empty() => {}
        _ => _ = writeln!(xml, "      <system-err>{text}</system-err>"),
    }
    *xml += "    </testcase>\n";
}

fn shown(diagnostics: &[Diagnostic], style: &Style) -> String {
    let text = orogen_render::diagnostics_text(diagnostics, style, Grouping::default());
    escaped(&(text.warnings + &text.errors))
}

/// XML has no way to write most control characters, so they become the replacement character.
fn escaped(text: &str) -> String {
    let is_illegal = |c: char| (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_illegal, "\u{fffd}")).into_owned()
}
