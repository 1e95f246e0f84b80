//! Whole-command tests that a `.case` file cannot express.

#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod backend;
mod cloud_keys;
mod command_line;
#[cfg(unix)]
mod console;
mod crashes;
mod dialects;
#[cfg(unix)]
mod drift;
mod encryption;
mod example;
#[cfg(unix)]
mod generated_cases;
#[cfg(unix)]
mod generated_config;
#[cfg(unix)]
mod git_prompts;
mod imports;
mod install;
#[cfg(unix)]
mod interruptions;
#[cfg(unix)]
mod local_state;
#[cfg(unix)]
mod manual;
mod module_tests;
#[cfg(unix)]
mod pending_advice;
mod plan_files;
mod plan_formats;
#[cfg(unix)]
mod plan_inputs;
mod plan_page;
#[cfg(unix)]
mod progress;
#[cfg(unix)]
mod providers_on_a_terminal;
#[cfg(unix)]
mod query;
#[cfg(unix)]
mod remote;
#[cfg(unix)]
mod roots;
mod saved_plans;
#[cfg(unix)]
mod state;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod test_records;
#[cfg(unix)]
mod timings;
#[cfg(windows)]
mod windows;
#[cfg(unix)]
mod wrapper_patterns;
#[cfg(unix)]
mod wrappers;

use orogen_testkit::Sandbox;

const OROGEN: &str = env!("CARGO_BIN_EXE_orogen");

/// A scratch directory whose `main.tf` is `config`.
fn configured(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(OROGEN);
    sandbox.write("main.tf", config);
    sandbox
}

/// A link to the binary under a peer's name.
#[cfg(unix)]
fn link(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    let path = sandbox.path(name);
    std::os::unix::fs::symlink(OROGEN, &path).unwrap();
    path
}

fn json(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap_or_else(|cause| panic!("{cause} in:\n{text}"))
}
