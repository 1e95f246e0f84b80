//! Each `== NAME` section of a file in `tests/fixtures` is a configuration. A comment `#! error TEXT` or
//! `#! warning TEXT` expects a diagnostic on its line that holds TEXT, and no others are allowed.
//! A name that starts with `terraform:` picks that dialect.

use orogen_addr::Dialect;
use orogen_config::Config;

fn mismatches(name: &str, text: &str) -> Vec<String> {
    let mut files = crate::files(text);
    let mut expected = Vec::new();
    for (path, text) in &mut files.0 {
        let lines = text.lines().enumerate().map(|(index, line)| {
            let mut parts = line.split("#! ");
            let code = parts.next().unwrap();
            expected.extend(parts.map(|note| (format!("{path}:{}", index + 1), note.trim().to_owned())));
            format!("{code}\n")
        });
        *text = lines.collect();
    }

    let dialect = if name.starts_with("terraform:") { Dialect::Terraform } else { Dialect::OpenTofu };
    let mut wrong = Vec::new();
    for diagnostic in Config::from_files(&files, dialect, &crate::env()).1 {
        let place = diagnostic.span.as_ref().map(ToString::to_string).unwrap_or_default();
        let severity = if diagnostic.is_error() { "error " } else { "warning " };
        let message = format!("{}: {}", diagnostic.summary, diagnostic.detail);
        let fits = |(at, note): &(String, String)| {
            *at == place && note.strip_prefix(severity).is_some_and(|text| message.contains(text))
        };
        match expected.iter().position(fits) {
            Some(found) => drop(expected.remove(found)),
            None => wrong.push(format!("{name}: unexpected {severity}at {place}: {message}")),
        }
    }
    wrong.extend(expected.iter().map(|(at, note)| format!("{name}: missing at {at}: {note}")));
    wrong
}

#[test]
fn diagnostics_are_as_annotated() {
    let (mut cases, mut wrong) = (0, Vec::new());
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap() {
        let text = format!("\n{}", std::fs::read_to_string(entry.unwrap().path()).unwrap());
        for (name, case) in text.split("\n== ").skip(1).map(|case| case.split_once('\n').unwrap()) {
            wrong.extend(mismatches(name.trim(), case));
            cases += 1;
        }
    }
    assert!(cases > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}
