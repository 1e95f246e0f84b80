#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod fixtures;
mod inputs;
mod loading;
mod moves;
mod typed;

use orogen_addr::Dialect;
use orogen_config::{Config, MemoryFiles};
use orogen_host::Env;
use orogen_syntax::Diagnostics;
use orogen_value::{Value, json};

/// The text is `main.tf` until a line `-- PATH --` starts another file.
fn files(text: &str) -> MemoryFiles {
    let (mut files, mut path) = (MemoryFiles::default(), "main.tf");
    for line in text.lines() {
        match line.trim().strip_prefix("-- ").and_then(|line| line.strip_suffix(" --")) {
            Some(next) => path = next,
            None => files.0.entry(path.to_owned()).or_default().extend([line, "\n"]),
        }
    }
    files
}

fn env() -> Env {
    Env::from_process().unwrap()
}

fn config_in(dialect: Dialect, text: &str) -> Config {
    let (config, diagnostics) = Config::from_files(&files(text), dialect, &env());
    assert!(!diagnostics.has_errors(), "{diagnostics}");
    config
}

fn config(text: &str) -> Config {
    config_in(Dialect::OpenTofu, text)
}

/// Each diagnostic as `LINE SUMMARY`.
fn summaries(diagnostics: &Diagnostics) -> Vec<String> {
    let line = |span: Option<&orogen_syntax::Span>| span.map_or("-".to_owned(), |span| span.line().to_string());
    diagnostics.iter().map(|each| format!("{} {}", line(each.span.as_ref()), each.summary)).collect()
}

fn to_json(value: &Value) -> String {
    let mut bytes = Vec::new();
    json::write_plain(&mut bytes, &value.unmarked_deep());
    String::from_utf8(bytes).unwrap()
}
