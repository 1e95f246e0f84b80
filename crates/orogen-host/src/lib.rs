//! What Orogen takes from the machine that it runs on, as values.
//!
//! No other library crate reads the process's directory or variables, so several root modules can run side by side
//! in one process. This crate has never heard of a configuration or a state.

mod cancel;
mod command;
mod env;
mod files;
#[cfg(feature = "network")]
pub mod http;
mod last_use;
mod paths;
mod private;
mod replace;
#[cfg(feature = "network")]
mod retry;
#[cfg(feature = "network")]
pub mod tls;

pub use cancel::Cancel;
pub use env::Env;
pub use files::Files;
pub use last_use::{note_use, unused_for};
pub use paths::{is_misread, real_path, with_slashes};
pub use private::{append_private, create_private, private_file};
pub use replace::{is_in_use, rename, replace_file};
#[cfg(feature = "network")]
pub use retry::{Attempt, Retry};

/// The stack of a thread that parses or evaluates, which recurses up to the documented limits of nesting.
/// What is never touched costs no memory.
pub const STACK_BYTES: usize = 256 << 20;
