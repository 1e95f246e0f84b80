//! Runs a module's tests.
//!
//! [`load_suite`] finds the test files and the modules that they name. A [`Runner`] plays one file: it plans and
//! applies each run in a state of its own, checks the assertions, and destroys what was made. It has no
//! terminal: progress goes to a [`Reporter`].

mod assertions;
mod expectations;
mod mock;
mod processes;
mod providers;
mod report;
mod run;
mod runner;
mod schedule;
mod scope;
mod setup;
mod stand_ins;
mod states;
mod suite;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use report::{Cleanup, Evidence, Reporter, RunReport, Status};
pub use runner::Runner;
pub use states::{Leftover, Records, Remains, States};
pub use suite::{SuiteFile, load_suite};

/// A run that panics must not keep the others from cleaning up.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
