//! What Orogen's tests share: outside tools and servers, scratch directories, the `.case` runner, the generator of
//! cases and the benchmark. Also the building of releases.

// This is not the product, so it may use the process's own directory and variables.
#![allow(clippy::disallowed_methods)]

pub mod bench;
pub mod cargo;
pub mod case;
pub mod dist;
pub mod emulate;
pub mod generate;
pub mod registry;
mod sandbox;
pub mod servers;
mod skip;
#[cfg(unix)]
pub mod sshd;
pub mod terragrunt;
pub mod testbed;

pub use sandbox::{Finished, Sandbox, free_port, wait_until};
pub use skip::{SKIP_LOG_VARIABLE, require_providers, require_tool, skip, skip_named};
