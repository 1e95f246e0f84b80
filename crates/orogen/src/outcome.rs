//! How a command ends.

pub use orogen_project::{Fallible, OrError, error};

/// A process exit status. Wrappers depend on these exact numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Exit = Exit(0);
    /// Any error, a mistake on the command line included.
    pub const FAILURE: Exit = Exit(1);
    /// `plan -detailed-exitcode` found changes, or `drift` found drift.
    pub const CHANGES: Exit = Exit(2);
    pub const PANIC: Exit = Exit(11);
}

/// What a command returns. An `Err` is reported and exits with [`Exit::FAILURE`].
pub type Outcome = Fallible<Exit>;
