//! The environment variables that steer every command.

use orogen_addr::Dialect;
use orogen_host::Env;

use crate::error::{Fallible, error};

/// How their names begin.
const OWN_PREFIXES: &[&str] = &["TF_", "OROGEN_", "OPENTOFU_", "TERRAFORM_CONFIG"];

/// Refuses those of Orogen's own variables that are not UTF-8, since they would pass for unset.
pub fn check_variables(env: &Env) -> Fallible<()> {
    refuse_garbled_variables(env, OWN_PREFIXES)
}

/// The same for the variables with these prefixes. An input variable's value is checked where it is used.
pub fn refuse_garbled_variables(env: &Env, prefixes: &[&str]) -> Fallible<()> {
    for (name, value) in env.vars() {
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

/// The dialect that `OROGEN_DIALECT` names.
pub fn requested_dialect(env: &Env) -> Fallible<Option<Dialect>> {
    match env.var("OROGEN_DIALECT") {
        None => Ok(None),
        Some("opentofu") => Ok(Some(Dialect::OpenTofu)),
        Some("terraform") => Ok(Some(Dialect::Terraform)),
        Some(other) => {
            let detail = format!("OROGEN_DIALECT is {other:?}, but must be \"opentofu\" or \"terraform\".");
            Err(error("Unknown dialect", detail))
        }
    }
}
