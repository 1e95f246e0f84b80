//! The settings outside `terragrunt.hcl` that would change what Terragrunt runs, and that are not built.

use orogen_host::Env;

use crate::{Result, not_built};

/// Each after `TG_`. The others only affect logs, prompts, caches and speed.
const UNBUILT_VARIABLES: [&str; 20] = [
    "AUTH_PROVIDER_CMD",
    "BACKEND_BOOTSTRAP",
    "CONFIG",
    "EXPERIMENT",
    "EXPERIMENTAL_ENGINE",
    "EXPERIMENT_MODE",
    "FILTER",
    "FILTERS_FILE",
    "FILTER_AFFECTED",
    "QUEUE_EXCLUDES_FILE",
    "QUEUE_EXCLUDE_DIR",
    "QUEUE_IGNORE_DAG_ORDER",
    "QUEUE_IGNORE_ERRORS",
    "QUEUE_INCLUDE_DIR",
    "QUEUE_INCLUDE_EXTERNAL",
    "QUEUE_INCLUDE_UNITS_READING",
    "SOURCE",
    "SOURCE_MAP",
    "UNITS_THAT_INCLUDE",
    "WORKING_DIR",
];

/// Each after `TERRAGRUNT_`: the names that earlier releases had.
const FORMER_VARIABLES: [&str; 10] = [
    "AUTH_PROVIDER_CMD",
    "CONFIG",
    "DOWNLOAD",
    "EXCLUDE_DIR",
    "FEATURE",
    "IAM_ROLE",
    "INCLUDE_DIR",
    "SOURCE",
    "SOURCE_MAP",
    "WORKING_DIR",
];

const FILTER_FILES: [&str; 2] = [".terragrunt-excludes", ".terragrunt-filters"];

pub fn refuse_unbuilt_variables(env: &Env) -> Result<()> {
    let current = UNBUILT_VARIABLES.iter().map(|name| format!("TG_{name}"));
    let mut names = current.chain(FORMER_VARIABLES.iter().map(|name| format!("TERRAGRUNT_{name}")));
    match names.find(|name| env.var(name).is_some_and(|value| value != "false")) {
        Some(name) => Err(not_built(&format!("The environment variable {name}"), "Unset it.")),
        None => Ok(()),
    }
}

/// For the directory in which a command on many units starts.
pub fn refuse_filter_files(env: &Env) -> Result<()> {
    match FILTER_FILES.iter().find(|name| env.path(name).exists()) {
        Some(name) => Err(not_built(&format!("The file {name}"), "Use exclude blocks, or \"exclude\" in orogen.toml.")),
        None => Ok(()),
    }
}
