//! Orogen beside the real Terragrunt: on Terragrunt's own fixtures, and for speed.

pub mod bench;
pub mod fixtures;

use std::path::Path;
use std::process::Command;

use crate::Sandbox;

/// Terragrunt, set up to run `engine` and to ask nothing.
pub fn command(sandbox: &Sandbox, engine: &Path, args: &[&str]) -> Command {
    let mut command = sandbox.command("terragrunt");
    command.args(args).env("TG_TF_PATH", engine).envs([("TG_NON_INTERACTIVE", "true"), ("TG_NO_COLOR", "true")]);
    // It would write to the user's own cache.
    command.env("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true");
    command
}
