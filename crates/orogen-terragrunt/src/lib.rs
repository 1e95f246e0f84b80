//! Reads Terragrunt's configuration, and lays out the directory in which a unit runs as Terragrunt does.
//!
//! A [`Tree`] evaluates a [`Unit`] with the outputs that a [`World`] gives it, which may be unknown or secret. This
//! crate knows nothing of modules, states or the network.

mod config;
mod environment;
mod evaluate;
mod file;
mod hooks;
mod inputs;
mod merge;
mod paths;
mod setup;
mod stage;
mod tree;
mod unit;
mod world;

pub use config::is_not_known_yet;
pub use environment::{refuse_filter_files, refuse_unbuilt_variables};
pub use file::is_for_inclusion;
pub use hooks::{HookSite, Moment};
pub use inputs::{Input, Inputs};
pub use paths::relative;
pub use setup::{Argument, Backend, Layout, Role, Setup, Source};
pub use stage::{Staged, copy_download, is_working_dir, working_dirs_below};
pub use tree::{Once, Tree};
pub use unit::{Exclusion, Unit};
pub use world::{AwsIdentity, Outputs, World};

/// The file that makes a directory a unit.
pub const UNIT_FILE: &str = "terragrunt.hcl";
/// Files that make a directory something else that Terragrunt would run.
pub const UNBUILT_FILES: [&str; 2] = ["terragrunt.stack.hcl", "terragrunt.hcl.json"];
/// Where a unit runs, unless it says otherwise.
pub const CACHE_DIR: &str = ".terragrunt-cache";
/// The release whose behaviour this crate has.
pub const RELEASE: &str = "1.0.6";

type Result<T> = std::result::Result<T, orogen_syntax::Diagnostic>;

/// The error for a feature of Terragrunt that is not built. `feature` starts a sentence.
pub fn not_built(feature: &str, advice: &str) -> orogen_syntax::Diagnostic {
    let detail = format!("{feature} is a feature of Terragrunt that Orogen does not have. {advice}");
    orogen_syntax::Diagnostic::error("Unsupported Terragrunt feature", detail.trim_end())
}
