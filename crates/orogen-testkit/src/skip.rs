//! A test whose tool or server cannot be had says so by name. In CI that is a failure.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use crate::testbed::Testbed;

/// Names a file that collects one line for each skipped test.
pub const SKIP_LOG_VARIABLE: &str = "OROGEN_SKIP_LOG";

/// The path of a program, or `None` once the calling test is reported as skipped.
///
/// ```text
/// let Some(terragrunt) = require_tool("terragrunt") else { return };
/// ```
#[must_use]
pub fn require_tool(name: &str) -> Option<PathBuf> {
    let found = Testbed::locate().tool(name);
    if found.is_none() {
        skip(&format!("{name} is not installed"));
    }
    found
}

/// Whether a [`Sandbox`](crate::Sandbox) can install these providers, each as `hashicorp/NAME`.
/// If not, the calling test is reported as skipped.
#[must_use]
pub fn require_providers(names: &[&str]) -> bool {
    let testbed = Testbed::locate();
    let missing = names.iter().find(|name| !testbed.has_provider(name));
    missing.inspect(|name| skip(&format!("the {name} provider is not installed"))).is_none()
}

/// Reports the calling `#[test]` as skipped.
pub fn skip(reason: &str) {
    if let Err(refusal) = skip_named(std::thread::current().name().unwrap_or("a test"), reason) {
        panic!("{refusal}");
    }
}

/// Reports a test as skipped, or gives an error when `CI` is set.
pub fn skip_named(test: &str, reason: &str) -> Result<(), String> {
    if std::env::var_os("CI").is_some_and(|value| !value.is_empty()) {
        return Err(format!("{reason}, and CI skips no test; `cargo xtask setup` installs what tests need"));
    }
    let line = format!("skipped {test}: {reason}\n");
    // Written to the stream itself, because the test harness captures `eprintln!`.
    let mut log: Box<dyn Write> = match std::env::var_os(SKIP_LOG_VARIABLE) {
        Some(path) => Box::new(OpenOptions::new().append(true).open(path).map_err(|cause| cause.to_string())?),
        None => Box::new(std::io::stderr()),
    };
    log.write_all(line.as_bytes()).map_err(|cause| cause.to_string())
}
