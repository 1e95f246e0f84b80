//! What every command is given.

use orogen_host::Env;

use crate::identity::Identity;
use crate::outcome::{Fallible, error};
use crate::ui::Ui;

/// The process has already changed to the `-chdir` directory, so relative paths start there.
pub struct Context {
    pub ui: Ui,
    pub identity: Identity,
    pub env: Env,
}

/// For code that is not yet given an [`Env`].
pub fn process_env() -> Env {
    Env::from_process().expect("the directory was found at the start")
}

/// An environment variable. Empty counts as unset. [`refuse_garbled_variables`] has seen that it is text.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Refuses the environment variables with these prefixes that are not UTF-8, since they would pass for unset.
/// An input variable's value is checked where it is used.
pub fn refuse_garbled_variables(prefixes: &[&str]) -> Fallible<()> {
    for (name, value) in std::env::vars_os() {
        let shown = name.to_string_lossy();
        let part = if name.to_str().is_none() {
            "name"
        } else if value.to_str().is_none() && !shown.starts_with("TF_VAR_") {
            "value"
        } else {
            continue;
        };
        if prefixes.iter().any(|prefix| shown.starts_with(prefix)) {
            let detail = format!("The {part} of {shown} is not valid UTF-8. Convert it, or unset the variable.");
            return Err(error("Invalid environment variable", detail));
        }
    }
    Ok(())
}
